"""The published results, and how many standard errors ours lie from them."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl
from scipy.stats import t as student

from fairbound._reproduce.output import markdown_table
from fairbound._reproduce.preference.fits import TITLES, Method

_CONFIDENCE = 0.95
_MEASURES = ("test_accuracy", "benefit_0_under_0", "benefit_0_under_1", "benefit_1_under_1", "benefit_1_under_0")
# The measures in that order, as printed: by the authors' demonstration, and in the supplement's section C.
_DEMO: dict[str | None, tuple[str | None, ...]] = {
    None: ("0.840", "0.20", "0.19", "0.84", "0.81"),
    "parity": ("0.558", "0.53", None, "0.52"),
    "impact": ("0.758", "0.54", "0.20", "0.85", "0.96"),
    "both": ("0.742", "0.54", "0.36", "0.96", "0.96"),
}
_SUPPLEMENT: dict[str | None, tuple[str | None, ...]] = {
    None: ("0.96", "0.07", "0.17", "0.87"),
    "parity": ("0.61",),
    "treatment": ("0.93",),
    "impact": ("0.84",),
}
# For each experiment: the published results, and the experiment whose draws have the published sample's size.
_SOURCES = {"linear": (_DEMO, "demo"), "demo": (_DEMO, "demo"), "nonlinear": (_SUPPLEMENT, "nonlinear")}
_LEGEND = (
    "A published number comes from one sample, so it varies as one of our draws of that size does. The standard error "
    "of a difference combines that standard deviation, the standard error of our mean, and the published rounding. "
    f"A result differs if Student's t test finds so at the {_CONFIDENCE:.0%} level, with no adjustment for the number "
    "of comparisons. accuracy_lost is the unconstrained model's accuracy minus this model's, on the same test rows."
)


def published(experiment: str, method: Method) -> dict[str, str]:
    """The published counterparts of a method's measures, as printed."""
    if experiment not in _SOURCES or method.kind not in ("ramp", "intercept"):
        return {}
    printed = _SOURCES[experiment][0].get(method.preference, ())
    return {measure: value for measure, value in zip(_MEASURES, printed, strict=False) if value}


def compare(results: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """A row for each published number that has a counterpart, given each experiment's results on each split."""
    return pl.DataFrame([row for name in _SOURCES if name in results for row in _comparisons(name, results)])


def summary(comparison: pl.DataFrame) -> list[str]:
    rows = [
        [*row[:4], f"{row[4]:.3f}", f"{row[5]:.3f}", f"{row[6]:+.1f}", "differs" * row[7]]
        for row in comparison.iter_rows()
    ]
    header = ["Data", "Model", "Measure", "Published", "Ours", "Standard error", "Difference in standard errors", ""]
    return ["### Comparison with the published results", _LEGEND, markdown_table(header, rows)]


def _comparisons(experiment: str, results: Mapping[str, pl.DataFrame]) -> Iterator[dict[str, Any]]:
    ours, same_size = results[experiment], results[_SOURCES[experiment][1]]
    unconstrained = Decimal(published(experiment, Method("ramp", None))["test_accuracy"])
    for method, title in TITLES.items():
        printed = published(experiment, method)
        if printed and method.preference is not None:
            printed["accuracy_lost"] = str(unconstrained - Decimal(printed["test_accuracy"]))
        for measure, value in printed.items() if title in ours["model"] else ():
            draws, singles = (_values(each, title, measure) for each in (ours, same_size))
            # Rounding to a step h adds a variance of h^2 / 12. The accuracy lost is rounded twice.
            rounding = 100.0 ** -len(value.partition(".")[2]) / 12 * (2 if measure == "accuracy_lost" else 1)
            error = np.sqrt(singles.var(ddof=1) + draws.var(ddof=1) / len(draws) + rounding)
            distance = (draws.mean() - float(value)) / error
            yield {
                "table": ours["table"][0],
                "model": title,
                "measure": measure,
                "published": value,
                "ours": float(draws.mean()),
                "standard_error": float(error),
                "difference_in_standard_errors": float(distance),
                "differs": bool(abs(distance) > student.ppf((1 + _CONFIDENCE) / 2, len(singles) - 1)),
            }


def _values(results: pl.DataFrame, title: str, measure: str) -> Any:
    """One model's measure on each split, in the order of the splits."""
    if measure == "accuracy_lost":
        return _values(results, TITLES[Method("ramp", None)], "test_accuracy") - _values(
            results, title, "test_accuracy"
        )
    return results.filter(model=title)[measure].to_numpy()
