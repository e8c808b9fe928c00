"""Which of the user's columns each output of a fitted transformer comes from."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from fairbound._data import Floats

MIXED = -1
"""In place of a column's position, for an output that depends on several columns."""

_ROW_WISE = "Normalizer", "KNNImputer", "IterativeImputer"  # their outputs keep their names, but mix the columns
_MARK = re.compile(r"<<(\d+)>>")


def origins_of(step: Any, given: Sequence[int], text: set[int] | None = None) -> list[int]:
    """For each output of a step, the origin of the one input that it depends on, or `MIXED`.

    ``given`` holds each input's origin. The origins of the columns that an encoder took as text are added to ``text``.
    """
    if step is None or isinstance(step, str):
        return [] if step == "drop" else list(given)
    if isinstance(step, FrozenEstimator):
        return origins_of(step.estimator, given, text)
    if isinstance(step, Pipeline):
        for _, each in step.steps:
            given = origins_of(each, given, text)
        return list(given)
    if isinstance(step, ColumnTransformer):
        return list(_of_each_part(step, given, text))
    if text is not None:
        categories = getattr(step, "categories_", ())
        text.update(at for at, own in zip(given, categories, strict=False) if any(isinstance(v, str) for v in own))
        text.update(given if hasattr(step, "vocabulary_") else ())
    if isinstance(step, FunctionTransformer) and (step.func is None or isinstance(step.func, np.ufunc)):
        return list(given)
    if not hasattr(step, "get_feature_names_out") or isinstance(step, FunctionTransformer):
        return [MIXED] * len(given)
    marked = copy(step)
    marked.feature_names_in_ = np.array([f"<<{at}>>" for at in range(len(given))], dtype=object)
    names = marked.get_feature_names_out(marked.feature_names_in_)
    if len(set(given)) == 1 or type(step).__name__ in _ROW_WISE:
        return [given[0] if len(set(given)) == 1 else MIXED] * len(names)
    found = ({given[int(at)] for at in _MARK.findall(name)} for name in names)
    return [each.pop() if len(each) == 1 else MIXED for each in found]


def _of_each_part(step: ColumnTransformer, given: Sequence[int], text: set[int] | None) -> Iterator[int]:
    import pandas as pd

    by_name = pd.Series(given, index=getattr(step, "feature_names_in_", None))
    for name, part, columns in step.transformers_:
        if width := (span := step.output_indices_[name]).stop - span.start:
            keys = [columns.start, columns.stop] if isinstance(columns, slice) else np.ravel(columns).tolist()
            chosen = (by_name.loc if any(isinstance(key, str) for key in keys) else by_name.iloc)[columns]
            found = origins_of(part, own := np.ravel(chosen).tolist(), text)
            yield from [own[0]] * width if len(own) == 1 else found if len(found) == width else [MIXED] * width


def by_origin(parts: Floats, steps: Sequence[Any], width: int) -> Floats:
    """Parts by output of some steps, on the last axis, added up by the ``width`` columns that they come from."""
    origins: Any = range(width)
    for step in steps:
        origins = origins_of(step, origins)
    if MIXED in origins or len(origins) != parts.shape[-1]:
        raise ValueError("its Pipeline mixes several columns before the classifier sees them")
    return parts @ np.eye(width)[origins] if steps else parts
