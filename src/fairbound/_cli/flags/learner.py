"""The flags that describe the model for ``fit`` and ``frontier``."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from cyclopts import Parameter

from fairbound._cli.flags.columns import TrainingColumnFlags
from fairbound._cli.flags.common import BOUND, MODEL, changed_flags

if TYPE_CHECKING:
    from fairbound._cli.flags.bound import BoundFlags
    from fairbound._estimators import FairClassifier, FairRegressor


class _Default(str):
    """A default value that can be distinguished from the same word when the user types it."""


@Parameter(name="*", group=MODEL)
@dataclass(frozen=True, kw_only=True)
class LearnerFlags:
    """What is learned, and from which rows.

    Attributes:
        model: The learner. Boosted needs the boosting extra. Scores makes an existing model's score fair.
        score: With --model scores, the column that holds the score.
        favorable_side: Which values of --score are favourable, if the labels do not show it clearly.
        monotone: For a boosted model, COL=+1 if a higher value must never lower the favourable score, or COL=-1 if
            it must never raise it. Repeat for more.
        strategy: With adjust or refit, ordinary boosted trees are grown first and made fair afterwards. With
            thresholds, each group gets its own threshold, so each decision uses the person's group.
        objective: What to maximise, subject to the bound.
        false_positive_cost: The cost of a wrong favourable decision.
        false_negative_cost: The cost of a wrong unfavourable decision.
        max_selection_rate: The largest share of all rows that may get the favourable decision.
        selection_rate: The share of all rows that gets the favourable decision, such as 0.85.
        tier: Make the bound hold also among the best-scoring share of people, such as 0.5. Repeat for more.
        margin: Aim inside the bound, so that it holds on new data. With --no-margin it holds only on the training data.
        test_size: The share of rows to keep as a test set for the report. With 0, every row is used in training.
        seed: The seed of the split and of the learner.
    """

    model: Literal["linear", "kernel", "boosted", "scores"] = "linear"
    score: str | None = None
    favorable_side: Literal["high", "low"] | None = None
    monotone: Sequence[str] = ()
    strategy: Annotated[Literal["adjust", "refit", "thresholds"], Parameter(show_default=False)] = cast(
        Any, _Default("adjust")
    )
    objective: Literal["accuracy", "balanced_accuracy"] = "accuracy"
    false_positive_cost: float = 1.0
    false_negative_cost: float = 1.0
    max_selection_rate: float | None = None
    selection_rate: Annotated[float | None, Parameter(group=BOUND)] = None
    tier: Annotated[Sequence[float], Parameter(group=BOUND)] = ()
    margin: Annotated[bool, Parameter(group=BOUND, negative="--no-margin")] = True
    test_size: float = 0.2
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.test_size < 1:
            raise ValueError(f"--test-size must be at least 0 and below 1, but got {self.test_size:g}.")
        if not 0 <= self.seed < 2**32:
            raise ValueError(f"--seed must be from 0 to {2**32 - 1}, but got {self.seed}.")

    def estimator(self) -> Any:
        from fairbound._learners import Boosted, EncodedTrees, Kernel, Linear, Scores

        afterwards = not isinstance(self.strategy, _Default) and self.strategy != "thresholds"
        if (self.model == "scores") != (self.score is not None):
            raise ValueError("--model scores and --score COL go together. Give both, or neither.")
        if self.favorable_side and self.score is None:
            raise ValueError("--favorable-side says how to read --score. Give that too, with --model scores.")
        if self.strategy == "refit" and self.model != "boosted":
            raise ValueError("--strategy is for --model boosted. Leave it out, or choose that model.")
        if self.monotone and (self.model != "boosted" or afterwards):
            raise ValueError("--monotone needs --model boosted, without --strategy.")
        if self.score is not None:
            return Scores(self.score, favorable_side=self.favorable_side)
        if self.model == "boosted":
            return EncodedTrees() if afterwards else Boosted(monotone_constraints=self._signs() or None)
        return Kernel() if self.model == "kernel" else Linear()

    def _signs(self) -> dict[str, int]:
        signs: dict[str, int] = {}
        for text in self.monotone:
            column, _, sign = text.rpartition("=")
            if not column or sign not in ("+1", "1", "-1") or signs.setdefault(column, int(sign)) != int(sign):
                raise ValueError(f"--monotone takes each column once, as COL=+1 or COL=-1, but got {text!r}.")
        return signs

    def classifier(self, columns: TrainingColumnFlags, **settings: Any) -> "FairClassifier":
        """An unfitted model."""
        from fairbound._estimators import FairClassifier

        return FairClassifier(
            self.estimator(),
            margin=self.margin,
            crossed=not columns.no_crossed,
            strategy="adjust" if isinstance(self.strategy, _Default) else self.strategy,
            objective=self.objective,
            false_positive_cost=self.false_positive_cost,
            false_negative_cost=self.false_negative_cost,
            max_selection_rate=self.max_selection_rate,
            selection_rate=self.selection_rate,
            tiers=tuple(self.tier) or None,
            unknown_groups=columns.unknown_groups,
            assume=columns.assume,
            random_state=self.seed,
            **settings,
        )

    def regressor(self, columns: TrainingColumnFlags, bound: "BoundFlags", **settings: Any) -> "FairRegressor":
        """An unfitted model. A flag that is only for labels is an error."""
        from fairbound._estimators import FairRegressor

        usable = replace(
            DEFAULT_LEARNER, model=self.model, margin=self.margin, test_size=self.test_size, seed=self.seed
        )
        flags = changed_flags(self, usable) + changed_flags(
            replace(bound, max_gap=None, min_group_size=None), type(bound)()
        )
        given = {"--favorable": columns.favorable, "--gain": columns.gain, "--strata": columns.strata}
        given |= {"--group-probability": columns.group_probability, "--assume": columns.assume}
        if flags := flags + [flag for flag, value in given.items() if value]:
            raise ValueError(f"--task regression cannot be combined with {', '.join(flags)}. Leave that out.")
        return FairRegressor(
            type(self)(model=self.model).estimator(),
            max_gap=bound.max_gap,
            min_group_size=bound.min_group_size,
            margin=self.margin,
            crossed=not columns.no_crossed,
            unknown_groups=columns.unknown_groups,
            random_state=self.seed,
            **settings,
        )


DEFAULT_LEARNER = LearnerFlags()
