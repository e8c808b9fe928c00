"""Detecting a code for "unknown", such as an age of -1 or 999, in a column that is about to be cut into bands.

Cut as a number, the code would put everyone of unknown age into the youngest or the oldest band.
"""

import re
import shlex
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from fairbound._data import Floats
from fairbound._files.options import Options
from fairbound._files.parsing.percentages import has_sign
from fairbound._files.table import CellBatch

_USUAL_CODE = re.compile(r"-[1-9]|-?(9+[5-9]|88+|77+)")
_MOST_CODES = 5  # at one end of a column: surveys tell "refused" from "not asked" and so on
_NEIGHBOURS = 10  # distinct values whose spacing shows how sparse the column is at that end
_FAR, _FAR_FOR_A_CODE = 5, 1.5  # times the widest of those spacings
_LEAST_SHARE = 0.15  # of the range of the other values: a smaller gap is not far outside, however densely they lie


def check_cut(column: pl.Series, batch: CellBatch, points: Sequence[float], options: Options) -> None:
    """Raise an error if cutting a column at these points could put people in the wrong band."""
    if options.percent is None and has_sign(batch.cells[column.name]).any() and (column < min(points)).all():
        raise ValueError(
            f"Column {column.name!r} holds percentages, and it is unclear whether --cut writes 12% as 0.12 or as 12. "
            "Give --percent fraction or --percent points."
        )
    twice = [] if batch.copies is None else [column.filter(batch.copies > 1)]
    _check_for_codes(pl.concat([column, *twice]), points, options)


def _check_for_codes(column: pl.Series, points: Sequence[float], options: Options) -> None:
    """Raise an error that asks about any value that looks like a code, unless the user has said what it is."""
    values, rows = np.unique(column.drop_nulls().to_numpy(), return_counts=True)
    real = pl.Series(options.for_column(column.name).not_missing, dtype=pl.String).cast(pl.Float64, strict=False)
    repeated = dict(zip(values, rows > 1, strict=True))
    suspects = {*_outlying(values, repeated), *_outlying(values[::-1], repeated)}
    negative = values[values < 0]
    if min(points) > 0 and len(negative) <= min(_MOST_CODES, len(values) - 2) and all(map(_is_usual_code, negative)):
        suspects.update(negative)
    if codes := [f"{value:.15g}" for value in sorted(suspects - set(real))]:
        others = values[~np.isin(values, list(suspects))]
        unknown, kept = (
            " ".join(f"{flag} {shlex.quote(f'{column.name}={code}')}" for code in codes)
            for flag in ("--missing", "--not-missing")
        )
        raise ValueError(
            f"Column {column.name!r} holds {' and '.join(codes)}, far from its other values ({others.min():.15g} to "
            f"{others.max():.15g}). If that is a code for unknown, give {unknown}. If it is a real value, give {kept}."
        )


def _is_usual_code(value: float) -> bool:
    return bool(_USUAL_CODE.fullmatch(f"{value:.15g}"))


def _outlying(values: Floats, repeated: dict[float, bool]) -> Iterator[float]:
    """Of distinct values in order from one end, the first few if a wide gap parts them from the rest."""
    steps = np.abs(np.diff(values))
    for count in range(1, min(_MOST_CODES, (len(values) - 1) // 2) + 1):
        gap, spacing, first = steps[count - 1], steps[count : count + _NEIGHBOURS].max(), values[:count]
        share = _LEAST_SHARE if len(steps) - count >= _NEIGHBOURS else _FAR  # a few values show no usual spacing
        # In a file of counts a code may have a single row, but one person may really be 99.
        if gap > _FAR_FOR_A_CODE * spacing and all(
            _is_usual_code(own) and (repeated[own] or own > 99) for own in first
        ):
            yield from first
        elif gap > max(_FAR * spacing, share * steps[count:].sum()):
            yield from filter(repeated.__getitem__, first)
