"""Explaining a failed certificate, and how many rows would probably earn one.

A fit is certified if the first model in the line passes. Its rates are nearly level on the rows that it was counted
on, so on the certification rows they differ by the chance in both samples. That chance is drawn many times.
"""

import numpy as np
from scipy.special import ndtri

from fairbound._data import Floats
from fairbound._rates import Bound, Cells, worst_case

_SUCCESS = 0.8  # the share of fits that the advice is to carry through
_DRAWS = 2000  # puts that share within about 0.01
_GROWTH = 1.05  # between the sizes tried, which is finer than the advice is accurate
_MOST_ROWS = 1e9  # no advice beyond this is of use
_NAMED = 12  # groups in the message


def shortfall(
    line: list[Floats], tally: Floats, cells: Cells, bound: Bound, confidence: float, share: float | None
) -> str:
    """The message for models with a ``line`` of tallies on the search's rows, the first of which failed with ``tally``.

    ``share`` is the part of the user's rows that the latter are, if they were split off.
    """
    accepted, total = cells.counts(tally)
    gap, ratio = worst_case(cells, accepted, total, 1 - confidence)
    seen_gap, seen_ratio = cells.disparity(cells.rates(tally))
    lines = [
        f"No model could be certified with {Bound(bound.max_gap, bound.min_ratio)} at confidence {confidence:g}, "
        f"on {tally.sum():,.0f} certification rows."
    ]
    if total.all():
        lines.append(
            f"There the fairest model has a gap of {seen_gap:.4f} and a ratio of {seen_ratio:.3f}, so these rows "
            f"could support a gap of about {np.ceil(gap * 1e3) / 1e3:g} or a ratio of {np.floor(ratio * 1e3) / 1e3:g}."
        )
    else:
        lines.append("A group with no rows there cannot pass, so these rows could support no bound.")
    counted = line[0]
    # On few rows the fairest model drifts towards one decision for all, which more rows may or may not undo.
    evenest = min(line, key=lambda each: abs(each[:, :, 1].sum() / each.sum() - 0.5))
    guesses = (_expected_rates(cells, counted, overall) for overall in (counted, evenest))
    size = max(
        _rows_wanted(rates, counted, tally, cells, bound, 1 - confidence, share is not None) for rates in guesses
    )
    if size < np.inf:
        if share is None:
            more = _rounded_up(size / counted.sum())
            rows = f"{_rounded_up(size):,.0f} certification rows"
            rows += f" and {more:,g} times the training rows" * bool(more > 1)
        else:
            rows = f"{_rounded_up(size / share):,.0f} rows in all, of which {share:.0%} are set aside,"
        lines.append(f"About {rows} would do, about four times in five.")
        needed = np.round(size * _shares(cells, counted + tally))
        if len(lacking := np.flatnonzero(needed > total)):
            wants = (
                f"{cells.describe(cell)} has {total[cell]:,.0f} and needs about {_rounded_up(needed[cell]):,.0f}"
                for cell in lacking[:_NAMED]
            )
            rest = f"; and {len(lacking) - _NAMED} more" * (len(lacking) > _NAMED)
            lines.append(f"Groups that lack certification rows: {'; '.join(wants)}{rest}.")
    lines.append(
        "Add rows, merge small groups, loosen the bound or lower the confidence. Retrying on the same rows voids "
        "the certificate: it needs fresh ones."
    )
    return " ".join(lines)


def _rows_wanted(
    rates: Floats, counted: Floats, tally: Floats, cells: Cells, bound: Bound, alpha: float, split: bool
) -> float:
    """How many certification rows would pass `_SUCCESS` of the time at these rates; infinite if none would.

    The counted rows grow in proportion if both were ``split`` from one table, and otherwise to at least as many.
    """
    shares, rates = _shares(cells, counted + tally), rates[:, None]
    noise = np.sqrt(rates * (1 - rates)) * np.random.default_rng(0).standard_normal((len(cells), _DRAWS))

    def passes(size: float) -> bool:
        learned = size * counted.sum() / tally.sum() if split else max(size, counted.sum())
        drawn = np.clip(rates + noise * np.sqrt((1 / size + 1 / learned) / shares[:, None]), 0, 1)
        total = size * shares
        unlucky = drawn[:, np.argsort(_strain(cells, drawn, total, bound, alpha))[int(_SUCCESS * _DRAWS)]]
        return bool(bound.admits(*worst_case(cells, unlucky * total, total, alpha)))

    too_few, enough = tally.sum() if split else 1.0, _MOST_ROWS
    if not passes(enough):
        return np.inf
    while enough > _GROWTH * too_few:
        middle = np.sqrt(too_few * enough)
        too_few, enough = (too_few, middle) if passes(middle) else (middle, enough)
    return float(enough)


def _shares(cells: Cells, tally: Floats) -> Floats:
    return cells.counts(tally)[1] / tally.sum()


def _expected_rates(cells: Cells, counted: Floats, overall: Floats) -> Floats:
    """Each comparison's rate in ``overall``, plus the differences left in ``counted``, but for one row in a cell."""
    (first, sizes), (accepted, _) = cells.counts(counted), cells.counts(overall)
    rates = np.empty(len(cells))
    for at in (each.cells for each in cells.comparisons):
        left = first[at] - sizes[at] * first[at].sum() / sizes[at].sum()
        rates[at] = accepted[at].sum() / sizes[at].sum() + (left - np.clip(left, -1, 1)) / sizes[at]
    return np.clip(rates, 0, 1)


def _strain(cells: Cells, rates: Floats, total: Floats, bound: Bound, alpha: float) -> Floats:
    """Roughly what part of the bound's allowance each column of rates would use up. It only ranks them."""
    margin = ndtri(1 - alpha) * np.sqrt(rates * (1 - rates) / total[:, None])
    strain = np.zeros(rates.shape[1])
    for each in cells.comparisons:
        high, low = (rates + margin)[each.cells].max(axis=0), (rates - margin)[each.cells].min(axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            if bound.max_gap is not None:
                strain = np.maximum(strain, (high - low) / bound.max_gap)
            if bound.min_ratio is not None:
                strain = np.maximum(strain, (1 - low / high) / (1 - bound.min_ratio))
    return strain


def _rounded_up(number: float) -> float:
    """To two significant digits."""
    unit = 10 ** (np.floor(np.log10(number)) - 1)
    return float(np.ceil(number / unit) * unit)
