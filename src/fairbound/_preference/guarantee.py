"""What a `PreferenceClassifier` guarantees, and on which rows."""

from dataclasses import dataclass

from fairbound._data import Floats, Groups, Provenance
from fairbound._preference.search import CrossCounts
from fairbound._rates import Counts, is_degenerate

BASELINE_GAP = 0.01  # parity for all practical purposes; a gap of exactly 0 would call for a constant model
SENSITIVE_USE = (
    "This model uses the sensitive attribute in each decision, to choose the group's classifier. "
    "Some laws forbid that in hiring and lending."
)


@dataclass(frozen=True, eq=False, repr=False)
class PreferenceGuarantee:
    """What holds, exactly, on the training rows. Printing it says so in words.

    Attributes:
        preference: `"impact"`, `"treatment"` or `"both"`.
        margin: Whether room was left for new rows.
        grouping: The sensitive columns and the groups.
        tallies: Training rows by classifier, group, true label and decision, 1 being favourable.
        unconstrained_tally: Rows by group, label and decision, when each group is fitted alone.
        baseline_tally: The same for the parity baseline; None if the benefits were supplied.
        baseline_benefits: Each group's benefit under the baseline, or as supplied.
        provenance: What is needed to repeat the fit.
    """

    preference: str
    margin: bool
    grouping: Groups
    tallies: Floats
    unconstrained_tally: Floats
    baseline_tally: Floats | None
    baseline_benefits: Floats
    provenance: Provenance

    @property
    def benefits(self) -> Floats:
        """The share of each group (row) that each group's classifier (column) accepts."""
        return CrossCounts(self.tallies).benefits

    @property
    def n_rows(self) -> int:
        """The number of training rows."""
        return int(self.tallies[0].sum())

    @property
    def accuracy(self) -> float:
        """The accuracy on the training rows."""
        return CrossCounts(self.tallies).own.accuracy

    @property
    def degenerate(self) -> bool:
        """Whether (nearly) everyone gets the same decision."""
        return is_degenerate(CrossCounts(self.tallies).own, None, Counts.pooled(self.unconstrained_tally))

    @property
    def sensitive_use(self) -> str:
        """How the sensitive attribute is used."""
        return SENSITIVE_USE

    @property
    def promise(self) -> str:
        """The guarantee as one sentence."""
        baseline = "the supplied baseline asks" if self.baseline_tally is None else "under the parity baseline"
        parts = {
            "impact": f"at least as often as {baseline}",
            "treatment": "at least as often by its own classifier as by any other group's",
        }
        held = ", and ".join(text for name, text in parts.items() if self.preference in (name, "both"))
        return f"On the {self.n_rows:,} training rows, each group is accepted {held}."

    def __repr__(self) -> str:
        return f"{self.promise} Nothing is guaranteed on other rows. {self.sensitive_use}"
