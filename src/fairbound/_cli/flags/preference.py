"""The flags of ``fit --preference``, and the model that they describe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from cyclopts import Group, Parameter

from fairbound._cli.flags.columns import TrainingColumnFlags
from fairbound._cli.flags.common import changed_flags
from fairbound._cli.flags.learner import DEFAULT_LEARNER, LearnerFlags

if TYPE_CHECKING:
    from fairbound._preference import PreferenceClassifier

_GROUP = Group(
    "Preference, in place of a bound",
    help="These models use the sensitive attribute in each decision, which some laws forbid in hiring and lending.",
    sort_key=2.5,
)
_ALLOWED = {
    "--model",
    "--test-size",
    "--seed",
    "--margin",
    "--person-id",
    "--independent-rows",
    "--sensitive",
    "--cut",
    "--group-label",
    "--where",
    "--drop-missing",
    "--target",
    "--favorable",
    "--drop",
}


@Parameter(name="*", group=_GROUP)
@dataclass(frozen=True, kw_only=True)
class PreferenceFlags:
    """One classifier for each group.

    Attributes:
        preference: Train one classifier for each group. With impact, each group is accepted at least as often as under
            parity. With treatment, no group would do better under another group's classifier.
        baseline_benefits: For impact, the least share of each group to accept, instead of its share under parity. Give
            0.4 for all groups, or Female=0.4 for each.
    """

    preference: Literal["impact", "treatment", "both"] | None = None
    baseline_benefits: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.preference is None and self.baseline_benefits:
            raise ValueError("--baseline-benefits needs --preference, such as impact.")

    def classifier(
        self, columns: TrainingColumnFlags, learner: LearnerFlags, others: Sequence[str]
    ) -> "PreferenceClassifier":
        """An unfitted model. A flag that it would ignore is an error, as are the ``others`` that were given."""
        from fairbound._preference import PreferenceClassifier

        assert self.preference is not None
        given = changed_flags(learner, DEFAULT_LEARNER) + changed_flags(columns, TrainingColumnFlags(target=""))
        given += [f"--model {learner.model}"] * (learner.model in ("boosted", "scores"))
        if flags := [flag for flag in (*given, *others) if flag not in _ALLOWED]:
            raise ValueError(f"--preference cannot be combined with {' or '.join(flags)}. Leave one out.")
        return PreferenceClassifier(
            learner.estimator(),
            preference=self.preference,
            baseline_benefits=self._benefits(),
            margin=learner.margin,
            random_state=learner.seed,
        )

    def _benefits(self) -> float | dict[str, float] | None:
        typed = [each.rpartition("=") for each in self.baseline_benefits]
        try:
            shares = {group: float(share) for group, _, share in typed}
        except ValueError:
            shares = {}
        if len(shares) < len(typed) or ("" in shares and len(shares) > 1):
            raise ValueError(
                "--baseline-benefits takes one share, as in 0.4, or one for each group, as in Female=0.4, "
                f"but got {' '.join(self.baseline_benefits)!r}."
            )
        return shares.get("", shares or None)


NO_PREFERENCE = PreferenceFlags()
