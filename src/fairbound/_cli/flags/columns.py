"""The flags that give columns their roles."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from fairbound._base import check_choice, listing
from fairbound._cli.flags.common import BOUND, COLUMNS
from fairbound._files.options import split_names, splits

if TYPE_CHECKING:
    import polars as pl

    from fairbound._audit import GroupNames
    from fairbound._files.roles.declaration import Roles


@Parameter(name="*", group=COLUMNS)
@dataclass(frozen=True, kw_only=True)
class GroupFlags:
    """The sensitive columns, the rows to keep, and whose each row is.

    Attributes:
        sensitive: A column of groups. Repeat for more; their intersection is compared too.
        cut: Cut a sensitive column, or the strata, into bands, as in age=25,40. Repeat for more.
        indicators: A sensitive attribute that is stored as one 0/1 column for each group, as in sex=male,female with
            --sensitive sex. Repeat for more.
        group_label: A name for a coded group, as in sex:1=Male. Repeat for more.
        where: Use only the rows that meet this SQL condition. The report says how many were left out.
        person_id: The column that identifies each person, if a person may have several rows. Splits keep a person's
            rows together, and uncertainty is computed over people. It is never a feature.
        independent_rows: State that the rows are independent, although an identifier recurs or many rows are identical.
    """

    sensitive: list[str] = field(default_factory=list)
    cut: Sequence[str] = ()
    indicators: Sequence[str] = ()
    group_label: Sequence[str] = ()
    where: str | None = None
    person_id: str | None = None
    independent_rows: bool = False

    def roles(self, **others: Any) -> "Roles":
        """The roles that these flags give, together with any others."""
        from fairbound._files.roles.declaration import Roles

        if self.person_id is not None and self.independent_rows:
            raise ValueError("--person-id says that a person's rows are dependent. Leave it or --independent-rows out.")
        others |= {"person": self.person_id, "independent": self.independent_rows}
        others |= {"labels": self.group_label, "where": self.where}
        return Roles(sensitive=self.sensitive, cuts=self._cuts(), indicators=self._indicators(), **others)

    def named(self, flag: str, typed: Sequence[str], groups: "pl.DataFrame") -> dict[str, Any] | None:
        """The group that a flag names in each column, by its label or its code, among groups that have been read."""
        from fairbound._files.roles.group_names import named_groups

        return named_groups(flag, typed, groups, self.naming(groups))

    def naming(self, groups: "pl.DataFrame") -> "GroupNames":
        """The labels of these groups, and any attributes that have been read as their indicator columns."""
        from fairbound._files.roles.group_names import group_naming
        from fairbound._files.roles.labels import spell

        indicators = {
            name: own
            for name, own in self._indicators().items()
            if all(spell(column, groups.columns) in groups.columns for column in own)
        }
        return group_naming(indicators, self.group_label, groups)

    def _cuts(self) -> dict[str, list[float]]:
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

    def _indicators(self) -> dict[str, list[str]]:
        """Each attribute's 0/1 columns, which are listed as in a line of CSV."""
        found: dict[str, list[str]] = {}
        for text in self.indicators:
            pairs = splits(text, "=") or [("", "")]
            name, listed = next((pair for pair in reversed(pairs) if pair[0] in self.sensitive), pairs[0])
            if not (columns := split_names(listed)) or not all(columns):
                raise ValueError(f"--indicators takes a name and 0/1 columns, as in sex=male,female, but got {text!r}.")
            if name not in self.sensitive:
                raise ValueError(f"--indicators makes a sensitive column. Add --sensitive {name!r}.")
            found.setdefault(name, []).extend(columns)
        return found


@Parameter(name="*", group=COLUMNS)
@dataclass(frozen=True, kw_only=True)
class PeopleFlags(GroupFlags):
    """Who is compared: the groups, known or estimated, the strata and the weights.

    Attributes:
        group_probability: The columns that hold each row's probability of being in each group, as estimated by a method
            such as BISG. A single column compares that group with everyone else. --sensitive may then name a column of
            the groups that are known, which is blank in the other rows.
        assume: With --group-probability, accept the assumption of this estimator, which the data cannot test. The
            result then follows its estimate.
        no_crossed: Compare each sensitive column on its own, and not their intersection.
        strata: A column, such as the department or the product, within whose values the groups are compared. Repeat
            for more: a stratum is then one combination of their values.
        sample_weight: A column of row weights.
        drop_missing: Leave out rows that lack a needed value, instead of stopping.
    """

    group_probability: Annotated[Sequence[str], Parameter(consume_multiple=True)] = ()
    assume: Literal["regression", "weighted"] | None = None
    no_crossed: bool = False
    strata: Sequence[str] = ()
    sample_weight: str | None = None
    drop_missing: bool = False

    def roles(self, **others: Any) -> "Roles":
        if not (self.sensitive or self.group_probability):
            raise ValueError("Name the groups with --sensitive, or their estimates with --group-probability.")
        return super().roles(
            probabilities=self.group_probability,
            strata=self.strata,
            weight=self.sample_weight,
            drop_missing=self.drop_missing,
            **others,
        )


@Parameter(name="*", group=COLUMNS)
@dataclass(frozen=True, kw_only=True)
class TrainingColumnFlags(PeopleFlags):
    """The roles in training. Every other column is a feature.

    Attributes:
        target: The column of labels, or of amounts.
        favorable: The favourable label. It may be left out for 0/1, -1/1, true/false and yes/no.
        drop: A column to leave out of the features, or several with commas between. Repeat for more. A --strata column
            is a feature unless you drop it.
        gain: A column of what the favourable decision earns for each row, negative for a loss. The total is
            maximised, in place of accuracy. It is not a feature.
        unknown_groups: Keep rows whose group is blank. They are used in training, but are not compared.
    """

    target: str
    favorable: str | None = None
    drop: Sequence[str] = ()
    gain: str | None = None
    unknown_groups: Annotated[Literal["refuse", "keep"], Parameter(group=BOUND)] = "refuse"

    def roles(self, **others: Any) -> "Roles":
        keep_unknown = self.unknown_groups == "keep"
        return super().roles(target=self.target, drop=self.drop, gain=self.gain, keep_unknown=keep_unknown, **others)

    def pos_label(self, labels: list[Any], *, several: bool = False) -> Any:
        """The target's favourable label; None if convention says which it is, or if it has ``several`` classes."""
        from fairbound._data.labels import MOST_CLASSES

        if several and 2 < len(labels) <= MOST_CLASSES and self.favorable is None:
            return None
        if len(labels) != 2:
            fix = " To predict each class, leave out --favorable." * (several and len(labels) > 2)
            if several and len(labels) > MOST_CLASSES:
                fix = f" Up to {MOST_CLASSES} classes can be predicted too. For amounts, give --task regression."
            raise ValueError(
                f"--target {self.target!r} must hold exactly two labels, but it has {len(labels):,}: "
                f"{listing(labels)}. Give rows of a favourable and an unfavourable label.{fix}"
            )
        if (label := favourable_label(self.favorable, labels, self.target)) is not None:
            check_choice("favourable label", label, labels)
        return label


NO_GROUPS, NO_PEOPLE = GroupFlags(), PeopleFlags()


def favourable_label(typed: str | None, labels: list[Any], *columns: str | None) -> Any:
    """The favourable label of these columns, in the file's spelling, or None if convention says which it is."""
    from fairbound._data import check_outcome_name, conventional_favourable
    from fairbound._files.roles.labels import spell

    if typed is not None:
        return spell(typed, labels)
    if len(labels) == 2 and conventional_favourable(labels) is None:
        raise ValueError(f"Which label is the favourable one? Give --favorable with one of {listing(labels)}.")
    for name in columns:
        check_outcome_name(name, labels)
    return None
