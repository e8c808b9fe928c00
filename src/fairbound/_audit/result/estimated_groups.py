"""How reports show groups that are only estimated: both estimates, and what each assumes."""

from fairbound._audit.metrics import disparity
from fairbound._audit.metrics.records import Metrics
from fairbound._rates import RATES, Bound, Cells, Moments
from fairbound._render import Bullets, Cell, Element, Section, Table, count, percent
from fairbound._reporting.phrases import ASSUME, ASSUMPTIONS, UNCONFIRMED, by_estimator


def both_estimates(regression: Metrics, weighted: Metrics, bound: Bound, assume: str | None) -> str:
    """The sentences that stand beside a verdict."""
    basis = (
        f"The finding follows the estimate {by_estimator(assume)}, whose assumption was accepted and not tested."
        if assume
        else "Each estimate rests on an assumption that the data cannot test, so the finding relies on neither. A "
        f"verdict must hold however people are assigned to groups, as long as the probabilities are right. {ASSUME}"
    )
    return (
        f"The groups are estimated from probabilities. By regression {disparity.clause(regression, bound)}, and "
        f"by weighted counts {disparity.clause(weighted, bound)}. {basis}"
    )


def estimates_section(moments: Moments, cells: Cells, regression: Metrics, weighted: Metrics, bound: Bound) -> Section:
    """The bounded rates by both methods, side by side."""
    elements: list[Element] = []
    pairs = zip(regression.bounded, weighted.bounded, strict=True)
    worth = moments.evidence(cells).total
    for (own, other), compared in zip(pairs, cells.comparisons, strict=True):
        sizes = {name: count(round(size)) for name, size in zip(compared.names, worth[compared.cells], strict=True)}
        rows: list[list[Cell]] = [
            [
                group.group,
                count(group.rows),
                sizes.get(group.group, ""),
                percent(group.rate),
                percent(counted.rate),
            ]
            for group, counted in zip(own.groups, other.groups, strict=True)
        ]
        rows += [
            [name, "", "", write(own, bound), write(other, bound)]
            for name, write in (("Gap", disparity.gap), ("Ratio", disparity.ratio))
        ]
        header = ["Group", "Expected rows", "Effective size", "Regression", "Weighted counts"]
        elements.append(Table(f"{RATES[own.rate].title.capitalize()}, estimated in two ways", header, rows))
    last = f"{UNCONFIRMED} A group's effective size is the number of rows of known group that would be as precise."
    return Section("Estimated groups", [*elements, Bullets([*ASSUMPTIONS.values(), last])])
