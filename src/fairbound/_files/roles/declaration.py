"""Which column plays which role. Training, audits, comparisons and monitoring all use this one description."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from fairbound._files.roles.outcome_codes import OutcomeCodes
from fairbound._files.roles.where import Condition
from fairbound._files.table import TableReader

Cuts = Mapping[str, Sequence[float]]
"""By column, the points at which to cut numbers into bands."""
Indicators = Mapping[str, Sequence[str]]
"""By sensitive attribute, the 0/1 columns that mark its groups."""

_SINGLE_COLUMN_ROLES = {
    "prediction": "--prediction",
    "target": "--target",
    "period": "--period",
    "weight": "--sample-weight",
    "counts": "--counts",
    "gain": "--gain",
    "person": "--person-id",
    "score": "--score",
    "identifier": "--id",
}
_SEVERAL_COLUMN_ROLES = {
    "probabilities": "--group-probability",
    "strata": "--strata",
    "stages": "--stage",
    "by": "--by",
}


@dataclass(frozen=True)
class Roles:
    """The column names that the user typed, by role, and how their values are to be read.

    Attributes:
        probabilities: The columns of estimated group membership, in place of ``sensitive``.
        score: The scores behind the decisions of an audit.
        controls: The columns that `regress` controls for, or that `match` compares.
        identifier: The column by which `match` names each row.
        labels: Each ``--group-label``, as typed.
        drop: Columns that must not become features.
        where: A SQL condition that selects the rows.
        codes: The codes of each outcome, if the labels or decisions have several.
        numeric_prediction: Whether the prediction is a score, and not a label.
        numeric_target: Whether the target is an amount, and not a label.
        drop_missing: Whether a row that lacks a needed value is left out, instead of raising an error.
        keep_unknown: Whether training keeps the rows whose group is missing.
        may_lack_labels: Whether a row needs no true label and no stratum, as in monitoring.
        independent: Whether the user has stated that the rows are independent, even if they seem to repeat people.
    """

    target: str | None = None
    sensitive: Sequence[str] = ()
    _: KW_ONLY
    prediction: str | None = None
    period: str | None = None
    weight: str | None = None
    counts: str | None = None
    gain: str | None = None
    strata: Sequence[str] = ()
    stages: Sequence[str] = ()
    by: Sequence[str] = ()
    score: str | None = None
    controls: Sequence[str] = ()
    identifier: str | None = None
    labels: Sequence[str] = ()
    person: str | None = None
    probabilities: Sequence[str] = ()
    indicators: Indicators = field(default_factory=dict)
    cuts: Cuts = field(default_factory=dict)
    drop: Sequence[str] = ()
    where: str | None = None
    codes: OutcomeCodes = field(default_factory=OutcomeCodes)
    numeric_prediction: bool = False
    numeric_target: bool = False
    drop_missing: bool = False
    keep_unknown: bool = False
    may_lack_labels: bool = False
    independent: bool = False

    @property
    def group_columns(self) -> list[str]:
        """The columns that the sensitive attributes are read from."""
        return [column for name in self.sensitive for column in self.indicators.get(name, [name])]

    @property
    def role_columns(self) -> list[str]:
        """The columns that have a role."""
        return [name for _, name in self._by_flag()]

    @property
    def columns(self) -> list[str]:
        """Every column that the file must have."""
        filtered = [] if self.where is None else Condition(self.where).columns
        return [*self.role_columns, *filtered]

    @property
    def numeric_columns(self) -> list[str]:
        """The columns that must hold numbers."""
        names = [*self.cuts, self.weight, self.counts, self.gain, self.score, *self.probabilities]
        names += [self.prediction] * self.numeric_prediction + [self.target] * self.numeric_target
        return [name for name in names if name is not None]

    def resolved(self, table: TableReader) -> "Roles":
        """The same roles with every name spelt as the file spells it. An unknown column is an error."""

        def require(names: Sequence[str]) -> list[str]:
            return list(dict.fromkeys(map(table.require, names)))

        def listed(texts: Sequence[str]) -> list[str]:
            return require(table.listed(texts))

        several: dict[str, Any] = {role: require(getattr(self, role)) for role in _SEVERAL_COLUMN_ROLES}
        typed = {role: getattr(self, role) for role in _SINGLE_COLUMN_ROLES}
        single: dict[str, Any] = {role: table.require(name) for role, name in typed.items() if name is not None}
        indicators = {name: require(columns) for name, columns in self.indicators.items()}
        for name, columns in indicators.items():
            if table.find(name) not in (None, *columns):
                raise ValueError(f"{name!r} names both a column and a set of --indicators. Give the set another name.")
        sensitive = list(dict.fromkeys(name if name in indicators else table.require(name) for name in self.sensitive))
        cuts = {table.require(name): sorted(set(points)) for name, points in self.cuts.items()}
        for name in cuts:
            if name in indicators or name not in (*sensitive, *several["strata"], *several["by"]):
                raise ValueError(f"--cut is for sensitive columns. Add --sensitive {name!r}.")
        return replace(
            self,
            **single,
            **several,
            sensitive=sensitive,
            indicators=indicators,
            cuts=cuts,
            controls=listed(self.controls),
            drop=listed(self.drop),
        )

    def check_one_role_each(self) -> None:
        """Raise an error if a column has two roles, which training does not allow."""
        for name in self.columns:
            if len(flags := [flag for flag, other in self._by_flag() if other == name]) > 1:
                raise ValueError(
                    f"Column {name!r} can be only one of the things that it is given as: {' and '.join(flags)}."
                )

    def _by_flag(self) -> list[tuple[str, str]]:
        """Each column that has a role, after the flag that gave it."""
        named = [("--sensitive", name) for name in self.sensitive if name not in self.indicators]
        named += [("--indicators", name) for columns in self.indicators.values() for name in columns]
        named += [(flag, name) for role, flag in _SEVERAL_COLUMN_ROLES.items() for name in getattr(self, role)]
        named += [("--control", name) for name in self.controls]
        named += [(flag, getattr(self, role)) for role, flag in _SINGLE_COLUMN_ROLES.items()]
        return [(flag, name) for flag, name in named if name is not None]
