"""An audit's tables of how well each group is decided and scored."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fairbound._audit import phrases
from fairbound._audit.performance import Performance
from fairbound._audit.summary import Summary
from fairbound._render import Block, LineChart, Noted, Paragraph, Section, Series, Span, Table, prose

_Writer = Callable[[float, Span | None], Noted]


def _share(value: float, interval: Span | None) -> Noted:
    """To two places, as error rates are usually published."""
    return prose.share(value, interval)._replace(value=prose.percent(value, places=2))


def _number(value: float, interval: Span | None) -> Noted:
    return Noted(prose.number(value), prose.span(interval))


_TABLES: tuple[tuple[str, _Writer, Sequence[str]], ...] = (
    ("Accuracy", _share, ("base_rate", "accuracy", "balanced_accuracy", "precision", "negative_predictive_value")),
    (
        "Error rates",
        _share,
        ("false_positive_rate", "false_negative_rate", "false_discovery_rate", "false_omission_rate"),
    ),
    ("Scores", _number, ("mean_score", "standardised_mean_difference", "auc")),
    ("Errors of the scores", _number, ("mean_error", "mean_absolute_error", "root_mean_squared_error")),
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
    """A section for each column, and for the crossing."""
    for each in summary.performance:
        by, blocks = f"by {phrases.crossing(each.columns)}", list[Block]()
        for caption, write, names in _TABLES:
            if names := [name for name in names if name in each.groups[0]]:
                header = ["AUC" if name == "auc" else name.replace("_", " ").capitalize() for name in names]
                rows = [
                    [own["group"], *(write(own[name], own[f"{name}_interval"]) for name in names)]
                    for own in each.groups
                ]
                blocks.append(Table(f"{caption} {by}", ["Group", *header], rows))
                blocks += [Paragraph(_KEYS[name].format(each.reference), aside=True) for name in names if name in _KEYS]
        if "calibration" in each.groups[0]:
            blocks.append(_calibration(each, by))
        pooled = ", and pool the strata" * bool(summary.within)
        yield Section(
            f"Performance {by}", [Paragraph(f"These figures are not part of the verdict{pooled}.", aside=True), *blocks]
        )


def _calibration(each: Performance, by: str) -> Table:
    header = ["Group", *(f"Score up to {band.up_to:.4g}" for band in each.groups[0]["calibration"])]
    rows: list[list[Any]] = [
        [
            own["group"],
            *(prose.share(band.rate, band.rate_interval) if band.rows else "" for band in own["calibration"]),
        ]
        for own in each.groups
    ]
    series = [
        Series(own["group"], [band.mean_score for band in bands], [band.rate for band in bands])
        for own in each.groups
        if (bands := [band for band in own["calibration"] if math.isfinite(band.mean_score)])
    ]
    chart = (
        LineChart("Mean score in the band", "Share with the favourable label", series, from_zero=False)
        if series
        else None
    )
    return Table(
        f"Calibration {by}: the share with the favourable label, in each band of the score", header, rows, chart
    )
