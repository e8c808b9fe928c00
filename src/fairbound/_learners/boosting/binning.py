"""The rows as LightGBM takes them: binned, with the costs of errors as weights."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairbound._data import Floats
from fairbound._learners.encoding.encoder import Layout
from fairbound._learners.trees.lightgbm_trees import for_lightgbm, lightgbm_module


def binned(
    coded: list[Any],
    code: NDArray[np.intp],
    weight: Floats,
    error: Floats,
    layout: Layout,
    settings: dict[str, Any],
    reference: Any = None,
) -> Any:
    """LightGBM's data set for a matrix in blocks. It has the bins of the ``reference``, if there is one.

    The costs become weights, which puts the threshold at 0. LightGBM's limits on leaves expect weights near 1.
    """
    priced = weight * np.abs(error)[code]
    data = lightgbm_module().Dataset(
        for_lightgbm(sparse.vstack(coded)) if sparse.issparse(coded[0]) else coded,
        (error < 0)[code].astype(np.float32),
        reference=reference,
        weight=priced if reference is not None or np.ptp(priced) else None,
        categorical_feature=layout.categorical,
        params=settings,
    )
    if not any(map(data.construct().feature_num_bin, range(len(layout.names)))):
        raise ValueError("No column varies enough for a tree to split on it. Give more rows or other columns.")
    return data
