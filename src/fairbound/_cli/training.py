"""What ``fit`` and ``frontier`` share: their flags, the split of the rows, and the model to fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from cyclopts import Parameter

from fairbound._cli.audit import Members
from fairbound._cli.flags import BOUND, COLUMNS, MODEL, favourable_label
from fairbound._cli.naming import indicator_columns, named_groups
from fairbound._files.options import Note, Options

if TYPE_CHECKING:
    from fairbound._estimators import FairClassifier
    from fairbound._files.examples import Examples
    from fairbound._files.roles import Roles


@Parameter(name="*", group=COLUMNS)
@dataclass(frozen=True, kw_only=True)
class Columns(Members):
    """The columns that have a role, and who is compared.

    Attributes:
        target: The column of labels.
        favorable: The favourable label. It may be left out for 0/1, -1/1, true/false and yes/no.
        drop: A column to leave out of the features, or several with commas between. Repeat for more.
        indicators: A sensitive attribute that comes as one 0/1 column a group, as in sex=male,female with
            --sensitive sex. Repeat for more.
        gain: A column of what the favourable decision earns for each row, negative for a loss. The total is
            maximised, in place of accuracy. It is no feature.
        strata: A column, such as the product, within whose values like is compared with like. It stays a feature,
            unless --drop names it too.
        unknown_groups: Keep rows whose group is blank: they train and count in the selection rate, and enter no gap.
        control_group: Hold each group against this one alone; only a shortfall counts. With several sensitive
            columns, give COLUMN=GROUP for each.
    """

    target: str
    favorable: str | None = None
    drop: Sequence[str] = ()
    indicators: Sequence[str] = ()
    gain: str | None = None
    strata: str | None = None
    unknown_groups: Annotated[Literal["refuse", "keep"], Parameter(group=BOUND)] = "refuse"
    control_group: Annotated[Sequence[str], Parameter(group=BOUND)] = ()

    def __post_init__(self) -> None:
        if bool(self.sensitive) == bool(self.group_probability):
            raise ValueError("Name the groups with --sensitive, or else their estimates with --group-probability.")

    def roles(self, *shares: Any) -> "Roles":
        from fairbound._files.roles import Roles
        from fairbound._files.sides import Shares

        return Roles(
            self.target,
            self.sensitive,
            self.drop,
            self.sample_weight,
            self.cuts(),
            self.drop_missing,
            Shares(*shares),
            indicators=indicator_columns(self.indicators, self.sensitive),
            probabilities=self.group_probability,
            gain=self.gain,
            strata=self.strata,
            keep_unknown=self.unknown_groups == "keep",
        )


class _Untyped(str):
    """A default that can be told from the same word typed."""


@Parameter(name="*", group=MODEL)
@dataclass(frozen=True, kw_only=True)
class Learning:
    """What is learned, and from which rows.

    Attributes:
        model: The learner. Boosted needs the boosting extra.
        monotone: For a boosted model, COL=+1 if a higher value must never lower the favourable score, or COL=-1 if
            it must never raise it. Repeat for more.
        strategy: Make plain boosted trees fair afterwards, in this way, instead of steering them as they grow.
        objective: What to make as high as the bound allows.
        false_positive_cost: The cost of a wrong favourable decision.
        false_negative_cost: The cost of a wrong unfavourable decision.
        max_selection_rate: The largest share of all rows that may get the favourable decision.
        selection_rate: The share of all rows that gets the favourable decision, such as 0.85.
        tier: A further share, such as 0.5: the bound also holds where it is selected, by score. Repeat for more.
        test_size: The share of rows held out for the report; 0 trains on every row.
        seed: The seed of the split and of the learner.
    """

    model: Literal["linear", "kernel", "boosted"] = "linear"
    monotone: Sequence[str] = ()
    strategy: Annotated[Literal["adjust", "refit"], Parameter(show_default=False)] = cast(Any, _Untyped("adjust"))
    objective: Literal["accuracy", "balanced_accuracy"] = "accuracy"
    false_positive_cost: float = 1.0
    false_negative_cost: float = 1.0
    max_selection_rate: float | None = None
    selection_rate: Annotated[float | None, Parameter(group=BOUND)] = None
    tier: Annotated[Sequence[float], Parameter(group=BOUND)] = ()
    test_size: float = 0.2
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.test_size < 1:
            raise ValueError(f"--test-size must be at least 0 and below 1, but got {self.test_size:g}.")
        if not 0 <= self.seed < 2**32:
            raise ValueError(f"--seed must be from 0 to {2**32 - 1}, but got {self.seed}.")

    def estimator(self) -> Any:
        from fairbound._learners import Boosted, EncodedTrees, Kernel, Linear

        afterwards = not isinstance(self.strategy, _Untyped)
        if self.strategy == "refit" and self.model != "boosted":
            raise ValueError("--strategy is for --model boosted. Leave it out, or choose that model.")
        if self.monotone and (self.model != "boosted" or afterwards):
            raise ValueError("--monotone needs --model boosted, without --strategy.")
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

    def classifier(self, columns: Columns, **settings: Any) -> "FairClassifier":
        """An unfitted model."""
        from fairbound._estimators import FairClassifier

        return FairClassifier(
            self.estimator(),
            crossed=not columns.no_crossed,
            strategy="refit" if self.strategy == "refit" else "adjust",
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


DEFAULTS = Learning()


def reader(spread: bool) -> ModuleType:
    """The module that reads labelled rows: on a cluster's workers, or into memory."""
    return import_module("fairbound._files.folder" if spread else "fairbound._files.training")


def read_examples(
    data: Path, columns: Columns, reading: Options, note: Note, shares: tuple[Any, ...] = (), spread: bool = False
) -> tuple["Examples", Any]:
    """The table's rows, and its favourable label. ``shares`` are the fields of `Shares`."""
    from fairbound._base import check_choice, listing

    examples = reader(spread).read_training(data, columns.roles(*shares), reading, note)
    labels = examples.labels()
    if len(labels) != 2:
        raise ValueError(
            f"--target {columns.target!r} must hold exactly two labels, but it has {len(labels):,}: "
            f"{listing(labels)}. Give rows of a favourable and an unfavourable label."
        )
    if (pos_label := favourable_label(columns.favorable, labels, columns.target)) is not None:
        check_choice("favourable label", pos_label, labels)
    return examples, pos_label


def control_setting(columns: Columns, examples: "Examples") -> dict[str, Any]:
    """The control group, if there is one, as the table spells it and a model takes it."""
    from fairbound._audit import Naming

    if not columns.control_group:
        return {}
    groups = examples.pattern().known_groups()
    return {"control_group": named_groups("--control-group", columns.control_group, Naming(), groups)}
