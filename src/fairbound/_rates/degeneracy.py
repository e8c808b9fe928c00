"""Noticing a model that meets its bound only by treating everyone alike."""

import warnings

from fairbound._base.errors import DegenerateModelWarning
from fairbound._rates.cells import Floats

_FEW = 0.02


def is_degenerate(tally: Floats, cap: float | None = None) -> bool:
    """Whether the rarer decision goes to at most 2% of the rows.

    A rare label or a tight cap on selection is a good reason for a rare decision, so the limit is never more
    than half of the rarer label's share, or of the cap.
    """
    labels, decisions = tally.sum(axis=(0, 2)) / tally.sum(), tally.sum(axis=(0, 1)) / tally.sum()
    return bool(decisions.min() <= min(_FEW, labels.min() / 2, 1 if cap is None else cap / 2))


def warn_if_degenerate(tally: Floats, cap: float | None = None) -> None:
    """Raise a `DegenerateModelWarning` for a model that `is_degenerate`."""
    if is_degenerate(tally, cap):
        rejected, accepted = tally.sum(axis=(0, 1)) / tally.sum()
        message = (
            f"The model gives the {'favourable' if accepted > rejected else 'unfavourable'} decision to "
            f"{max(accepted, rejected):.1%} of the rows. Treating everyone alike meets any gap, so its fairness says "
            "little. Try a looser bound, fewer groups, more features, or with a rare label, balanced accuracy."
        )
        warnings.warn(message, DegenerateModelWarning, stacklevel=3)
