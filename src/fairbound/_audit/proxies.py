"""What must be said of groups that are only estimated: both estimates, what each assumes, and signs of trouble."""

from collections.abc import Iterator

import numpy as np

from fairbound._audit import phrases
from fairbound._audit.figures import Figures
from fairbound._rates import LEAST_WORTH, RATES, Bound, Cells, Moments
from fairbound._render import Block, Bullets, Noted, Section, Table, prose

ASSUMPTIONS = {
    "regression": (
        "The regression of decisions on the probabilities is right if the probabilities are calibrated, and if "
        "decisions (and labels, where the rate needs them) depend on the probabilities only through the true group. "
        "It can be far off, in either direction, if place or name also sways decisions within a group."
    ),
    "weighted_counts": (
        "The weighted counts share each row out by its probabilities. They are right if those are calibrated, and if "
        "people with the same probabilities are decided alike whatever their true group. Otherwise they tend to "
        "understate a gap."
    ),
}
UNCONFIRMED = (
    "The data cannot confirm either assumption, and the truth need not lie between the two estimates. A model that was "
    "trained to meet a bound on one of them tends to break its assumption."
)
ASSUME = "To accept one estimator's assumption, give assume='regression' or 'weighted' (--assume)."

_IMPOSSIBLE = 3  # standard errors beyond 0 or 1; chance puts an estimate there about once in a thousand


def by_estimator(assume: str | None) -> str:
    """How the main figures about estimated groups are made."""
    return "by weighted counts" if assume == "weighted" else "by regression"


def if_assumed(assume: str | None) -> str:
    """The condition that ends a finding about estimated groups."""
    return f", if the assumption of the {assume} estimator holds" * bool(assume)


def both_estimates(regression: Figures, weighted: Figures, bound: Bound, assume: str | None) -> str:
    """The sentences that stand beside a verdict."""
    basis = (
        f"The finding follows the estimate {by_estimator(assume)}, whose assumption was accepted and not tested."
        if assume
        else "Each estimate rests on an assumption that the data cannot test, so the finding relies on neither. A "
        f"verdict must hold however people are assigned to groups, as long as the probabilities are right. {ASSUME}"
    )
    return (
        f"The groups are estimated from probabilities. By regression {phrases.bounded_figures(regression, bound)}, and "
        f"by weighted counts {phrases.bounded_figures(weighted, bound)}. {basis}"
    )


def troubles(moments: Moments, cells: Cells) -> Iterator[str]:
    """The reasons, if any, why these probabilities cannot show that a bound is met."""
    found = moments.evidence(cells)

    def named(which: np.ndarray) -> str:
        return prose.series([cells.describe(cell) for cell in np.flatnonzero(which).tolist()])

    if (tangled := cells.groups @ ~moments.identified > 0).any():
        yield (
            f"The probabilities of {named(tangled)} are constant, or follow from those of other groups, so there is "
            "no estimate. Merge those groups, or use a proxy that tells them apart."
        )
    if (weak := ~tangled & (found.total < LEAST_WORTH)).any():
        yield (
            f"The probabilities say too little about {named(weak)}: less than {LEAST_WORTH} rows of known group would. "
            "Add rows, merge groups, or use a better proxy."
        )
    if moments.assume and (impossible := abs(found.estimates - found.rates) > _IMPOSSIBLE * found.errors).any():
        yield (
            f"The regression puts the rate of {named(impossible)} outside 0% to 100% by more than chance would, so "
            "its assumptions do not hold here. The rate is shown at the nearer end, and cannot pass."
        )


def estimates_section(moments: Moments, cells: Cells, regression: Figures, weighted: Figures, bound: Bound) -> Section:
    """The bounded rates by both methods, side by side."""
    blocks: list[Block] = []
    pairs = zip(regression.bounded, weighted.bounded, strict=True)
    worth = moments.evidence(cells).total
    for (own, other), compared in zip(pairs, cells.comparisons, strict=True):
        sizes = {
            name: prose.count(round(size)) for name, size in zip(compared.names, worth[compared.cells], strict=True)
        }
        rows: list[list[str | Noted]] = [
            [
                group.group,
                prose.count(group.rows),
                sizes.get(group.group, ""),
                prose.percent(group.rate),
                prose.percent(counted.rate),
            ]
            for group, counted in zip(own.groups, other.groups, strict=True)
        ]
        rows += [
            [name, "", "", write(own, bound), write(other, bound)]
            for name, write in (("Gap", phrases.gap), ("Ratio", phrases.ratio))
        ]
        header = ["Group", "Expected rows", "Worth in known rows", "Regression", "Weighted counts"]
        blocks.append(Table(f"{RATES[own.rate].title.capitalize()}, estimated in two ways", header, rows))
    last = f"{UNCONFIRMED} A group's worth is the number of rows of known group that would be as precise."
    return Section("Estimated groups", [*blocks, Bullets([*ASSUMPTIONS.values(), last])])
