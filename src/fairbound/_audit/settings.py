"""What an audit is asked, checked before any row is read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, NamedTuple

from fairbound._audit.group_names import GroupNames
from fairbound._audit.metrics.adverse_impact import FOUR_FIFTHS
from fairbound._base import argument, check_choice, check_share
from fairbound._data import Query
from fairbound._rates import GROUP_ARGUMENTS, Bound, Criterion


class Origin(NamedTuple):
    """A command, the file that it read, and its filter."""

    command: str
    file: str | None = None
    sha256: str | None = None
    where: str | None = None


@dataclass(frozen=True)
class AuditSettings:
    """The arguments of `audit` that are not rows.

    Attributes:
        presumed_missing: By sensitive column, the values that a file's reader took to mean an unknown group
            without being told so. They are counted apart, so that the other reading can be tried.
        median: The median of all the scores, once it is known, if that is the threshold.
        origin: Where the rows came from and what was typed, if a command asked.
        outcome: The name of the column of decisions or scores, if it has one.
        accepts_missing: Whether the user has said that the verdict is to be about the people of known group alone.
        drops_undecided: Whether people who lack a stage's result or a score are left out, instead of raising an error.
        has_score_column: Whether scores were given beside the decisions.
        is_part: Whether the rows are one stage or one value of ``by``, in which some groups may be absent.
        event: What happened to those selected, such as "passed 'interview'", if the labels do not say.
    """

    criterion: Criterion = field(default_factory=Criterion)
    confidence: float = 0.95
    pos_label: Any = None
    threshold: float | str | None = None
    favorable_side: str | None = None
    reference: Any = None
    presumed_missing: Mapping[str, list[str]] = field(default_factory=dict)
    task: str = "binary"
    naming: GroupNames = field(default_factory=GroupNames)
    median: float | None = None
    origin: Origin | None = None
    assume: str | None = None
    outcome: str | None = None
    accepts_missing: bool = False
    rule: str | None = None
    drops_undecided: bool = False
    has_score_column: bool = False
    is_part: bool = False
    event: str | None = None

    def __post_init__(self) -> None:
        if self.confidence is None:
            raise ValueError("An audit needs a confidence, such as 0.95.")
        check_share("confidence", self.confidence, ends=False)
        check_choice("task", self.task, ("binary", "multiclass", "regression"))
        number = isinstance(self.threshold, Real) and math.isfinite(self.threshold)
        if not (number or isinstance(self.threshold, str | None)) or (
            not number and self.threshold not in (None, "median")
        ):
            raise ValueError(
                f"{argument('threshold')} must be a finite number or 'median', but got {self.threshold!r}."
            )
        if self.favorable_side is not None:
            check_choice("favorable_side", self.favorable_side, ("high", "low"))
            if not (self.has_scores or self.has_score_column):
                raise ValueError(
                    f"{argument('favorable_side')} says which side of a threshold is favourable. Give "
                    f"{argument('threshold')} too."
                )
        if self.rule is not None:
            self._check_rule()
        if self.task == "multiclass":
            self._refuse("every class is compared in turn", threshold=self.threshold, pos_label=self.pos_label)
        if self.task == "regression":
            self._refuse("every threshold is compared", threshold=self.threshold)
            why = f"at the last threshold any rate is near 0, so only {argument('max_gap')} can be met"
            self._refuse(why, **{name: getattr(self.bound, name) for name in GROUP_ARGUMENTS if name != "max_gap"})
            if not all(rate.has_fixed_rows for rate in self.criterion.rates):
                raise ValueError(
                    f"{self.criterion.constraint!r} needs one threshold. Give {argument('threshold')}, and leave "
                    f"{argument('task')} out."
                )

    def _check_rule(self) -> None:
        check_choice("rule", self.rule, ("four-fifths",))
        criterion, bound = self.criterion, self.bound
        idle = {name: getattr(bound, name) is not None for name in GROUP_ARGUMENTS}
        idle |= {"min_ratio": bound.min_ratio not in (None, FOUR_FIFTHS), "task": self.task != "binary"}
        idle |= {"constraint": criterion.needs_labels, "control_group": criterion.has_control}
        for name in filter(idle.get, idle):
            raise ValueError(
                f"{argument('rule', self.rule)} is a test of its own: it compares each group's selection rate with "
                f"0.8 of the highest. Leave out {argument(name)}, or the rule."
            )

    def query(self, *, score: Any = None, weight: Any = None) -> Query:
        """How an engine may summarise the columns of decisions and of weights, given their names.

        The median, and the gap at every threshold, depend on every score.
        """
        score, weight = (name if isinstance(name, str) else None for name in (score, weight))
        return Query((), weight, score, None if isinstance(self.threshold, str) else self.threshold)

    def under_rule(self) -> "AuditSettings":
        """With the bound that the rule stands for, if there is a rule."""
        return replace(self, criterion=self.criterion.updated(min_ratio=FOUR_FIFTHS)) if self.rule else self

    def _refuse(self, why: str, **idle: Any) -> None:
        for name, value in idle.items():
            if value is not None:
                raise ValueError(
                    f"With {argument('task', self.task)}, {why}. Leave {argument(name)} out, or leave "
                    f"{argument('task')} out."
                )

    @property
    def bound(self) -> Bound:
        return self.criterion.bound

    @property
    def has_scores(self) -> bool:
        return self.threshold is not None or self.task == "regression"

    @property
    def has_amounts(self) -> bool:
        """Whether the true values are amounts that the scores estimate, and not labels."""
        return self.task == "regression" and self.pos_label is None and not self.criterion.needs_labels

    @property
    def low(self) -> bool:
        return self.favorable_side == "low"

    @property
    def cutoff(self) -> float | None:
        return self.median if isinstance(self.threshold, str) else self.threshold
