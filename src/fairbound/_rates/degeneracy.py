"""Noticing a model that meets its bound only by treating everyone alike."""

import warnings

from fairbound._base import DegenerateModelWarning
from fairbound._rates.counts import Counts

ADVICE = "Try a looser bound, fewer groups, more features, or with a rare label, balanced accuracy."
FEW = 0.02  # a decision given to no more than this share of the rows is hardly given at all
_LEAST_KEPT = 0.25  # of the share that the unconstrained model gives its rarer decision
_RARE_LABEL = 0.25  # from here down, the most accurate model often selects for the common label alone


def is_degenerate(counts: Counts, cap: float | None = None, unconstrained: Counts | None = None) -> bool:
    """Whether the rarer decision goes to at most 2% of the rows, or at most a quarter of the unconstrained share.

    A rare label or a tight cap on selection is a good reason for a rare decision. So the limit is never more than
    half of the cap, and the 2% is never more than half of the rarer label's share.
    """
    limit = min(FEW, counts.by_label.min() / counts.total / 2)
    if unconstrained is not None:
        limit = max(limit, _LEAST_KEPT * unconstrained.by_decision.min() / unconstrained.total)
    return bool(counts.by_decision.min() / counts.total <= min(limit, 1 if cap is None else cap / 2))


def cause_of_degeneracy(unconstrained: Counts | None, cap: float | None = None) -> str | None:
    """Why the bound is not to blame, if the model without it treats everyone alike too."""
    if unconstrained is None or not is_degenerate(unconstrained, cap):
        return None
    labels, decisions = unconstrained.by_label / unconstrained.total, unconstrained.by_decision / unconstrained.total
    alike = f"without a bound, {decisions.max():.1%} of the rows get one decision"
    if labels.min() > _RARE_LABEL or labels.argmax() != decisions.argmax():
        return f"The bound is not the cause: even {alike}. Add features that tell rows apart, or check the costs."
    return (
        f"The rare label is the cause, not the bound: only {labels.min():.1%} of the rows have it, and even {alike}. "
        "Aim for balanced accuracy, or give the errors costs."
    )


def warn_if_degenerate(
    counts: Counts, cap: float | None = None, unconstrained: Counts | None = None, stacklevel: int = 2
) -> None:
    """Raise a `DegenerateModelWarning` for a model that `is_degenerate`."""
    if is_degenerate(counts, cap, unconstrained):
        rejected, accepted = counts.by_decision / counts.total
        message = (
            f"The model gives the {'favourable' if accepted > rejected else 'unfavourable'} decision to "
            f"{max(accepted, rejected):.1%} of the rows. Treating everyone alike meets any bound on the gap, so this "
            f"is not useful evidence of fairness. {cause_of_degeneracy(unconstrained, cap) or ADVICE}"
        )
        warnings.warn(message, DegenerateModelWarning, stacklevel=stacklevel + 1)
