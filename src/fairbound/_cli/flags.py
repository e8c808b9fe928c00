"""Flags that several commands share. A dataclass's fields become flags, and its docstring their help."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from fairbound._files.options import Options

COLUMNS = Group("Columns", sort_key=1)
BOUND = Group("Bound", sort_key=2)
MODEL = Group("Model", sort_key=3)
OUTPUT = Group("Output", sort_key=4)
READING = Group("Reading the table (each is detected if left out)", sort_key=5)

Data = Annotated[
    Path,
    Parameter(
        allow_leading_hyphen=True,
        help="Delimited text (also gzipped), Excel, Parquet (also a folder), Delta Lake, JSON Lines, SPSS, Stata, "
        "SAS, a zip of one of these, or - for standard input.",
    ),
]
Reading = Annotated[Options, Parameter(name="*", group=READING)]
Report = Annotated[
    Sequence[Path], Parameter(group=OUTPUT, help="Also write the report to this .html or .xlsx file. Repeat for both.")
]
Indicators = Annotated[
    Sequence[str],
    Parameter(
        group=COLUMNS,
        help="A sensitive attribute that comes as one 0/1 column a group, as in sex=male,female with --sensitive sex. "
        "Repeat for more.",
    ),
]
Overwrite = Annotated[
    bool, Parameter(group=OUTPUT, help="Let an output replace a file that is not an earlier output of the same kind.")
]
Json = Annotated[bool, Parameter(group=OUTPUT, help="Print JSON instead of text.")]
AnyConstraint = Annotated[
    Literal[
        "demographic_parity", "equal_opportunity", "false_positive_rate_parity", "equalized_odds", "predictive_parity"
    ],
    Parameter(group=BOUND, help="Which rates are compared across groups."),
]
MinRate = Annotated[float | None, Parameter(group=BOUND, help="A floor under every group's rate.")]
MinGroupSize = Annotated[
    float | None,
    Parameter(
        group=BOUND, help="A number of rows, or a share such as 0.02. Smaller groups are shown, but enter no gap."
    ),
]
DETECT = Options()


@Parameter(name="*", group=COLUMNS)
@dataclass(frozen=True, kw_only=True)
class People:
    """Who the rows are about.

    Attributes:
        sensitive: A column of groups. Repeat for more; the bound covers each column and their intersection.
        cut: Cut a sensitive column, or the strata, into bands, as in age=25,40. Repeat for more.
        no_crossed: Bound each sensitive column on its own, and not their intersection.
        sample_weight: A column of row weights.
        drop_missing: Leave out rows that lack a needed value, instead of stopping.
    """

    sensitive: list[str]
    cut: Sequence[str] = ()
    no_crossed: bool = False
    sample_weight: str | None = None
    drop_missing: bool = False

    def cuts(self) -> dict[str, list[float]]:
        """The cut points by column."""
        cuts: dict[str, list[float]] = {}
        for typed in self.cut:
            name, _, text = typed.rpartition("=")
            try:
                points = [float(point) for point in text.split(",")]
            except ValueError:
                points = [math.nan]
            if not name or not all(map(math.isfinite, points)):
                raise ValueError(f"--cut takes a column and numbers, as in age=25,40, but got {typed!r}.")
            cuts.setdefault(name, []).extend(points)
        return cuts


def favourable_label(typed: str | None, labels: list[Any], *columns: str | None) -> Any:
    """The favourable label of these columns, in the file's spelling; None if convention says which it is."""
    from fairbound._base import listing
    from fairbound._data import check_outcome_name, conventional_favourable
    from fairbound._files.people import spell

    if typed is not None:
        return spell(typed, labels)
    if len(labels) == 2 and conventional_favourable(labels) is None:
        raise ValueError(f"Which label is the favourable one? Give --favorable with one of {listing(labels)}.")
    for name in columns:
        check_outcome_name(name, labels)
    return None
