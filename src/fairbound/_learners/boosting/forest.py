"""An ensemble as features: a row has a 1 for its leaf in each tree, so the coefficients are the leaves' values."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairbound._data import Floats
from fairbound._learners.encoding.encoder import Layout
from fairbound._learners.trees import lightgbm_text
from fairbound._learners.trees.lightgbm_trees import Trees, for_lightgbm

_CELLS = 2**20  # rows times trees at a time, which keeps a prediction's memory to a few megabytes


@dataclass(frozen=True, eq=False)
class Forest:
    """The trees' splits, in LightGBM's text format, and how columns are read for them."""

    text: str
    encoder: Layout

    @classmethod
    def of(cls, text: str, layout: Layout) -> "Forest":
        """Newly grown trees, without the categories and the ranges of training that no split depends on."""
        used = {column: codes for column, codes in lightgbm_text.used_codes(text).items() if codes}
        return cls(lightgbm_text.without_ranges(text), layout.with_only(used))

    @classmethod
    def joined(cls, forests: Sequence["Forest"], layout: Layout) -> "Forest":
        """The trees of several forests that were grown on one layout, one forest after another."""
        return cls.of(lightgbm_text.joined([each.text for each in forests]), layout)

    @cached_property
    def starts(self) -> NDArray[np.intp]:
        """Where each tree's leaves begin among the coefficients, and where the last ends."""
        return np.cumsum([0, *(int(tree["num_leaves"]) for tree in lightgbm_text.trees(self.text))])

    @property
    def values(self) -> Floats:
        """The leaves' values as they were grown."""
        return np.array(" ".join(tree["leaf_value"] for tree in lightgbm_text.trees(self.text)).split(), float)

    @cached_property
    def trees(self) -> Trees:
        return Trees(self.text, None)

    def times(self, X: Any, weights: Floats) -> Floats:
        coded, step = self.encoder.transform(X), max(_CELLS // len(self.starts), 1)
        parts = (self.indicators(self.leaves(coded[at : at + step])) @ weights for at in range(0, coded.shape[0], step))
        return np.concatenate([np.empty((0, *weights.shape[1:])), *parts])

    def contributions(self, X: Any, values: Floats) -> Floats:
        """With these leaf values, what each coded column adds to each row's sum, and then the baseline."""
        own = zip(lightgbm_text.trees(self.text), np.split(values, self.starts[1:-1]), strict=True)
        valued = (tree | {"leaf_value": lightgbm_text.spelt(leaves)} for tree, leaves in own)
        return self.trees.contributions(self.encoder.transform(X), valued)[:, 0]

    def indicators(self, leaves: NDArray[np.int32], first: int = 0) -> Any:
        """`leaves` as a sparse matrix with a column for each leaf. It adds up every row's trees in the same order."""
        starts, (rows, trees) = self.starts[first:] - self.starts[first], leaves.shape
        columns, ends = leaves + starts[:-1].astype(np.int32), np.arange(rows + 1, dtype=np.int32) * trees
        return sparse.csr_array((np.ones(columns.size), columns.ravel(), ends), (rows, starts[-1]))

    def leaves(self, coded: Any, first: int = 0) -> NDArray[np.int32]:
        """Each row's leaf in each tree from the ``first`` on."""
        if first == len(self.starts) - 1:
            return np.empty((coded.shape[0], 0), np.int32)
        found = self.trees.booster.predict(for_lightgbm(coded), start_iteration=first, pred_leaf=True)
        return found.reshape(coded.shape[0], -1)

    def leaf_counts(self, coded: Any) -> NDArray[np.intp]:
        """How many of some coded rows fall in each leaf."""
        step, counts = max(_CELLS // len(self.starts), 1), np.zeros(self.starts[-1], np.intp)
        for at in range(0, coded.shape[0], step):
            counts += np.bincount((self.leaves(coded[at : at + step]) + self.starts[:-1]).ravel(), None, len(counts))
        return counts

    def __getstate__(self) -> dict[str, Any]:
        return {"text": self.text, "encoder": self.encoder}
