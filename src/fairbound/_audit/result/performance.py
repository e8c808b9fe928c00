"""An audit's tables of how well each group is decided and scored."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from fairbound._audit.metrics.performance import Performance
from fairbound._audit.summary import Summary
from fairbound._render import (
    Cell,
    Element,
    LineChart,
    Number,
    Paragraph,
    Section,
    Series,
    Span,
    Table,
    number,
    percent,
)
from fairbound._reporting import (
    phrases,
)

_Writer = Callable[[float, Span | None], Number]
_share = partial(percent, places=2)  # as error rates are usually published

_TABLES: tuple[tuple[str, _Writer, Sequence[str]], ...] = (
    ("Accuracy", _share, ("base_rate", "accuracy", "balanced_accuracy", "precision", "negative_predictive_value")),
    (
        "Error rates",
        _share,
        ("false_positive_rate", "false_negative_rate", "false_discovery_rate", "false_omission_rate"),
    ),
    ("Scores", number, ("mean_score", "standardised_mean_difference", "auc")),
    ("Errors of the scores", number, ("mean_error", "mean_absolute_error", "root_mean_squared_error")),
)
_KEYS = {
    "false_positive_rate": (
        "Positive means favourable. A false positive is a favourable decision for a row with the unfavourable label, "
        "and a false negative is the opposite. The false positive and negative rates are shares of the rows with that "
        "label; the false discovery and omission rates, of the rows with that decision."
    ),
    "standardised_mean_difference": (
        "The standardised mean difference is against '{}', in pooled standard deviations. Its interval is "
        "approximate: it supposes scores that are about normal."
    ),
}


def performance_sections(summary: Summary) -> Iterator[Section]:
    """A section for each column, and for the intersection."""
    for each in summary.performance:
        by, elements = f"by {phrases.intersection(each.columns)}", list[Element]()
        for caption, write, metrics in _TABLES:
            if metrics := [name for name in metrics if name in each.groups[0]]:
                header = ["AUC" if name == "auc" else name.replace("_", " ").capitalize() for name in metrics]
                rows = [
                    [own["group"], *(write(own[name], own[f"{name}_interval"]) for name in metrics)]
                    for own in each.groups
                ]
                elements.append(Table(f"{caption} {by}", ["Group", *header], rows))
                elements += [
                    Paragraph(_KEYS[name].format(each.reference), aside=True) for name in metrics if name in _KEYS
                ]
        if "calibration" in each.groups[0]:
            elements.append(_calibration(each, by))
        pooled = ", and pool the strata" * bool(summary.stratified)
        yield Section(
            f"Performance {by}",
            [Paragraph(f"These metrics are not part of the verdict{pooled}.", aside=True), *elements],
        )


def _calibration(each: Performance, by: str) -> Table:
    header = ["Group", *(f"Score up to {band.up_to:.4g}" for band in each.groups[0]["calibration"])]
    rows: list[list[Cell]] = [
        [
            own["group"],
            *(percent(band.rate, band.rate_interval) if band.rows else "" for band in own["calibration"]),
        ]
        for own in each.groups
    ]
    lines = [
        Series(own["group"], [band.mean_score for band in bands], [band.rate for band in bands])
        for own in each.groups
        if (bands := [band for band in own["calibration"] if math.isfinite(band.mean_score)])
    ]
    chart = (
        LineChart("Mean score in the band", "Share with the favourable label", lines, from_zero=False)
        if lines
        else None
    )
    return Table(
        f"Calibration {by}: the share with the favourable label, in each band of the score", header, rows, chart
    )
