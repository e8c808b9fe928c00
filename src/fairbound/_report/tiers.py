"""A model's bound at each of its cut-offs, as a table."""

from fairbound._audit import Figures, phrases
from fairbound._rates import Bound
from fairbound._render import Noted, Table, prose
from fairbound._report.samples import Sample


def tier_table(sample: Sample, bound: Bound) -> Table:
    """The model's own cut-off, which is 0, and then each tier's."""
    writers = {"gap": phrases.gap, "ratio": phrases.ratio} | phrases.bounded(bound)
    name, main = next(iter(phrases.bounded(bound).items()))

    def row(title: str, cutoff: float, own: Figures, *others: Figures | None) -> list[str | Noted]:
        figures = [write(own, bound) for write in writers.values()] + [main(each, bound) for each in others if each]
        return [title, f"{cutoff:z.4f}", prose.percent(own.selection_rate), *figures]

    rows = [row("The model's own", 0, sample.model, sample.unconstrained, sample.weighted_counts)]
    rows += [
        row(f"Tier of {prose.level(tier.share)}", tier.cutoff, tier.model, tier.unconstrained, tier.weighted_counts)
        for tier in sample.tiers
    ]
    header = ["Cut-off", "Score above", "Selected", *map(str.capitalize, writers)]
    header += [f"{name.capitalize()} without a bound"] * bool(sample.unconstrained)
    header += [f"{name.capitalize()} by weighted counts"] * bool(sample.weighted_counts)
    return Table("The bound at each cut-off of the favourable score", header, rows)
