"""The flags of ``fit --preference``, and the model that they describe."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal

from cyclopts import Group, Parameter

from fairbound._cli.training import DEFAULTS, Columns, Learning

if TYPE_CHECKING:
    from fairbound._preference import PreferenceClassifier

_GROUP = Group(
    "Preference, in place of a bound",
    help="These models use the sensitive attribute in each decision, which some laws forbid in hiring and lending.",
    sort_key=2.5,
)
_LEARNING = ("model", "test_size", "seed")
_COLUMNS = ("sensitive", "cut", "drop_missing", "target", "favorable", "drop")


@Parameter(name="*", group=_GROUP)
@dataclass(frozen=True, kw_only=True)
class Preferring:
    """One classifier for each group.

    Attributes:
        preference: Train a classifier for each group: no worse than parity (impact), or without envy (treatment).
        baseline_benefits: For impact, the share to accept instead of parity's: 0.4, or Female=0.4 for each group.
        margin: Accept a few more rows than needed, so that the preference is likelier to hold on new rows.
    """

    preference: Literal["impact", "treatment", "both"] | None = None
    baseline_benefits: Sequence[str] = ()
    margin: bool = False

    def __post_init__(self) -> None:
        if self.preference is None and (self.baseline_benefits or self.margin):
            raise ValueError("--baseline-benefits and --margin need --preference, such as impact.")

    def classifier(self, columns: Columns, learning: Learning, bound: dict[str, Any]) -> "PreferenceClassifier | None":
        """An unfitted model, or None without a preference. Flags that it would ignore are refused."""
        if self.preference is None:
            return None
        from fairbound._preference import PreferenceClassifier

        names = [field.name for field in fields(learning) if field.name not in _LEARNING]
        given = {name: getattr(learning, name) != getattr(DEFAULTS, name) for name in names}
        given |= {name: value not in (None, "demographic_parity") for name, value in bound.items()}
        given |= {
            field.name: getattr(columns, field.name) != field.default
            for field in fields(columns)
            if field.name not in _COLUMNS
        }
        given["model boosted"] = learning.model == "boosted"
        if flags := [f"--{name.replace('_', '-')}" for name, is_given in given.items() if is_given]:
            raise ValueError(f"--preference cannot be combined with {' or '.join(flags)}. Leave one out.")
        return PreferenceClassifier(
            learning.estimator(),
            preference=self.preference,
            baseline_benefits=self._benefits(),
            margin=self.margin,
            random_state=learning.seed,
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


NO_PREFERENCE = Preferring()
