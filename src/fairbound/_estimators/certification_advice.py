"""Explaining a failed certificate, and how many rows would probably earn one.

A fit is certified if the most conservative model passes. Its rates are nearly equal on the validation set, so on the
certification rows they differ by the sampling error of both sets. A power calculation simulates that error.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from fairbound._base import argument
from fairbound._data import Floats
from fairbound._rates import RATE_METRICS, Bound, Cells, Counts, is_proven
from fairbound._rates.new_data.forecast import MOST_ROWS, least_sufficient

_SUCCESS = 0.8  # the share of fits that should pass with the advised number of rows
_DRAWS = 2000  # puts that share within about 0.01


def advice(
    path: list[Counts], tested: Counts, cells: Cells, bound: Bound, confidence: float, share: float | None
) -> str:
    """The message for a ``path`` of models, given by their validation counts, of which the first failed as ``tested``.

    ``share`` is the part of the user's rows that the certification rows are, if they were split off.
    """
    seen_gap, seen_ratio = tested.disparity(cells)
    total, (gap, ratio) = cells.counts(tested.weights)[1], tested.worst_case(cells, 1 - confidence)
    lines = [
        f"No model could be certified with {bound} at confidence {confidence:g}, "
        f"on {tested.total:,.0f} certification rows."
    ]
    if not np.isnan(gap):
        lines.append(
            f"On those rows the most conservative model has a gap of {seen_gap:.4f} and a ratio of {seen_ratio:.3f}. "
            f"After allowing for sampling error, they could support only a gap of about {np.ceil(gap * 1e3) / 1e3:g} "
            f"or a ratio of {np.floor(ratio * 1e3) / 1e3:g}."
        )
        lines += _supported_rates(tested, cells, bound, 1 - confidence)
    else:
        lines.append("A group with no rows there cannot pass, so these rows could support no bound.")
    # The first model may have a wider gap on its own rows than the others, to offset its overfitting.
    validation = replace(min(path, key=lambda each: each.disparity(cells)[0]), squares=None, people=None)
    # On few rows the fairest model drifts towards one decision for all, which more rows may or may not undo.
    evenest = min(path, key=lambda each: abs(each.selection_rate - 0.5))
    guesses = (_expected_rates(cells, validation, overall) for overall in (validation, evenest))
    size = max(
        _rows_wanted(rates, validation, tested, cells, bound, 1 - confidence, share is not None) for rates in guesses
    )
    # The advice simulates independent rows without strata, and would be too low for any others.
    if size < np.inf and not tested.strata and path[0].people is None:
        if share is None:
            more = _rounded_up(size / validation.total)
            rows = f"{_rounded_up(size):,.0f} certification rows"
            rows += f" and {more:,g} times as many training rows" * bool(more > 1)
        else:
            rows = f"{_rounded_up(size / share):,.0f} rows in all, of which {share:.0%} are set aside,"
        lines.append(f"As a rough estimate, a new attempt with {rows} would have an 80% chance of passing.")
        needed, smallest = size * _shares(cells, validation + tested), int(total.argmin())
        if needed[smallest] > total[smallest]:
            lines.append(
                f"The smallest group lacks certification rows: {cells.describe(smallest)} has {total[smallest]:,.0f} "
                f"and needs about {_rounded_up(needed[smallest]):,.0f}."
            )
    lines.append(
        f"Try merging small groups, or leaving them out with {argument('min_group_size')}. You can also add rows, "
        "loosen the bound or lower the confidence. A new attempt needs fresh rows, because retrying on the same ones "
        "voids the certificate."
    )
    return " ".join(lines)


def _rows_wanted(
    rates: Floats, validation: Counts, tested: Counts, cells: Cells, bound: Bound, alpha: float, split: bool
) -> float:
    """How many certification rows would pass `_SUCCESS` of the time at these rates; infinite if none would.

    The validation set grows in proportion if both were ``split`` from one data set, and otherwise to at least as many.
    """
    shares, rates, system = _shares(cells, validation + tested), rates[:, None], bound.system(cells)
    noise = np.sqrt(rates * (1 - rates)) * np.random.default_rng(0).standard_normal((len(cells), _DRAWS))

    def passes(size: float) -> bool:
        learned = size * validation.total / tested.total if split else max(size, validation.total)
        drawn = np.clip(rates + noise * np.sqrt((1 / size + 1 / learned) / shares[:, None]), 0, 1)
        total = size * shares
        margin = ndtri(1 - alpha) * np.sqrt(drawn * (1 - drawn) / total[:, None])  # rough, since it only ranks them
        unlucky = drawn[:, np.argsort(system.excess(drawn + margin, drawn - margin))[int(_SUCCESS * _DRAWS)]]
        return is_proven(system, unlucky * total, total, alpha)

    return least_sufficient(passes, tested.total if split else 1.0, MOST_ROWS)


def _shares(cells: Cells, tested: Counts) -> Floats:
    return cells.counts(tested.weights)[1] / tested.total


def _supported_rates(tested: Counts, cells: Cells, bound: Bound, tail: float) -> Iterator[str]:
    """For each bound on single rates, the tightest value that these rows could support."""
    found = [(tested.evidence(own), np.arange(len(own))) for own in cells.per_comparison()]
    for metric in bound.limits.keys() & RATE_METRICS:
        is_floor = "at_least" in bound.requirement(metric)
        limits = np.concatenate([(each.lower if is_floor else each.upper)(every, tail) for each, every in found])
        yield f"They could support a {'floor' if is_floor else 'ceiling'} of {RATE_METRICS[metric](limits):.3f}."


def _expected_rates(cells: Cells, validation: Counts, overall: Counts) -> Floats:
    """Each comparison's rate in ``overall``, plus the differences left in ``validation``, but for one row in a cell."""
    (first, sizes), (accepted, _) = cells.counts(validation.weights), cells.counts(overall.weights)
    rates = np.empty(len(cells))
    for at in (each.cells for each in cells.comparisons):
        left = first[at] - sizes[at] * first[at].sum() / sizes[at].sum()
        rates[at] = accepted[at].sum() / sizes[at].sum() + (left - np.clip(left, -1, 1)) / sizes[at]
    return np.clip(rates, 0, 1)


def _rounded_up(number: float) -> float:
    """To two significant digits."""
    unit = 10 ** (np.floor(np.log10(number)) - 1)
    return float(np.ceil(number / unit) * unit)
