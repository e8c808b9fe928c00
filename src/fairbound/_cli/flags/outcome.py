"""The flags that say how to read a column of decisions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from fairbound._cli.flags.columns import favourable_label
from fairbound._cli.flags.common import COLUMNS

if TYPE_CHECKING:
    import polars as pl

    from fairbound._files.roles.outcome_codes import OutcomeCodes


@Parameter(name="*", group=COLUMNS)
@dataclass(frozen=True, kw_only=True)
class CodeFlags:
    """Which decisions are favourable.

    Attributes:
        favorable: The favourable label. It may be left out for 0/1, -1/1, true/false and yes/no. Repeat for
            several codes.
        unfavorable: A code of the unfavourable outcome; '' is a blank cell. Repeat for more. With --favorable
            too, rows with any other code are left out and counted.
    """

    favorable: Sequence[str] = ()
    unfavorable: Sequence[str] = ()

    @property
    def names_labels(self) -> bool:
        return bool(self.favorable or self.unfavorable)

    @property
    def codes(self) -> "OutcomeCodes":
        from fairbound._files.roles.outcome_codes import OutcomeCodes

        return OutcomeCodes(self.favorable, self.unfavorable)

    @property
    def typed_label(self) -> str | None:
        """The favourable label, before it is matched to the file's spelling."""
        return self.codes.labels[1] if self.codes else next(iter(self.favorable), None)

    def pos_label(self, *columns: "pl.Series | None") -> Any:
        """The favourable label of these columns as the file spells it, or None if convention says which it is."""
        if self.codes:
            return self.typed_label
        given = [column for column in columns if column is not None]
        labels = dict.fromkeys(label for each in given for label in each.drop_nulls().unique().sort().head(3))
        return favourable_label(self.typed_label, list(labels), *(column.name for column in given))


@Parameter(name="*", group=COLUMNS)
@dataclass(frozen=True, kw_only=True)
class DecisionFlags(CodeFlags):
    """A column of decisions or scores.

    Attributes:
        prediction: The column of decisions, or of scores if --threshold is given.
        threshold: The threshold of the scores. In an audit it may be the word median: then a score strictly above the
            median is favourable.
        favorable_side: Whether a score at or above the threshold is favourable (high), or one below it (low).
            It is needed whenever it could change the verdict.
        counts: A column that says how many people each row stands for.
    """

    prediction: str | None = None
    threshold: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    favorable_side: Literal["high", "low"] | None = None
    counts: str | None = None

    @property
    def cutoff(self) -> Any:
        """The threshold as a number if it is one. Any word is left for the settings to check."""
        try:
            return None if self.threshold is None else float(self.threshold)
        except ValueError:
            return self.threshold


NO_CODES, NO_DECISIONS = CodeFlags(), DecisionFlags()
