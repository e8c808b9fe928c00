"""The section on how well a model ranks test rows, and on the calibration of its risk."""

from fairbound._audit import Band
from fairbound._render import Cell, Element, LineChart, Paragraph, Section, Series, Table, count, level, number, percent
from fairbound._report.ranking import ScorePerformance
from fairbound._reporting import phrases

_RISK = (
    "The score makes the decisions, and the bound is about it. The risk is the chance of the unfavourable label, from "
    "the model without a bound. The risk has no fairness guarantee, so the bound does not cover decisions or prices "
    "that are based on it."
)


def ranking_section(ranking: ScorePerformance | None, n_rows: int, confidence: float | None) -> Section:
    """AUC by group, and the risk against what happened. ``n_rows`` were held out."""
    title = "AUC and calibration"
    if ranking is None:
        return Section(title, [Paragraph("Not measured. They need labelled rows that the model was not fitted to.")])
    size = "Rows" if ranking.groups[0].rows == ranking.n_rows else "Weight"
    header = ["Group", size, "AUC of the score", "AUC of the risk", "Mean risk", "Unfavourable labels"]
    several = len({each.columns for each in ranking.groups}) > 2
    rows: list[list[Cell]] = [
        [
            f"{phrases.intersection(each.columns)}: " * (several and bool(each.columns)) + each.group,
            count(each.rows),
            number(each.auc, each.auc_interval),
            number(each.risk_auc),
            percent(each.mean_risk),
            percent(each.observed),
        ]
        for each in ranking.groups
    ]
    note = f"On {f'a random {ranking.n_rows:,} of ' * (ranking.n_rows < n_rows)}the test rows."
    note += f" The {level(confidence)} intervals hold at any size, and so are wide." if confidence else ""
    if not ranking.calibration:
        absent = Paragraph("This model was saved without a calibrated risk. Fit it again to get one.")
        return Section(
            title, [Paragraph(note, aside=True), Table("AUC", header[:3], [row[:3] for row in rows]), absent]
        )
    elements: list[Element] = [Paragraph(_RISK), Paragraph(note, aside=True), Table("AUC and mean risk", header, rows)]
    return Section(title, [*elements, _calibration(ranking.calibration, size)])


def _calibration(bands: list[Band], size: str) -> Table:
    rows: list[list[Cell]] = [
        [str(at), count(band.rows), percent(band.mean_score), percent(band.rate, band.rate_interval)]
        for at, band in enumerate(bands, start=1)
    ]
    percents = [100 * band.mean_score for band in bands]
    diagonal = Series("If calibrated", [0, max(percents)], [0, max(band.mean_score for band in bands)])
    lines = [Series("Test rows", percents, [band.rate for band in bands]), diagonal]
    chart = LineChart("Mean risk in the band (%)", "Unfavourable labels", lines)
    return Table("Calibration of the risk", ["Band of risk", size, "Mean risk", "Unfavourable labels"], rows, chart)
