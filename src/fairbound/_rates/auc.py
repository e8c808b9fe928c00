"""The area under the ROC curve, which measures how well scores rank the two labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Floats


def auc(scores: Floats, good: NDArray[np.bool_], weight: Floats | None = None) -> float:
    """The chance that a favourable row scores above an unfavourable one. It is NaN without both labels."""
    place = np.unique(scores, return_inverse=True)[1]
    weight = np.ones(len(scores)) if weight is None else weight
    return auc_of_counts(np.bincount(place, weight * good), np.bincount(place, weight * ~good))


def auc_of_counts(positives: NDArray[Any], negatives: NDArray[Any]) -> float:
    """The same from the weight of each label at each distinct score, lowest score first. A tie counts as half."""
    pairs = float(positives.sum()) * float(negatives.sum())
    return float(positives @ (np.cumsum(negatives) - negatives / 2) / pairs) if pairs else np.nan
