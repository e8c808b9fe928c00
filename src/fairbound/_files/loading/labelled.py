"""Labelled data that have been read, and their split into training, test and certification sets."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairbound._data import Column, person_hashes
from fairbound._files.roles.values import RoleValues

TRAINING, TEST, CERTIFICATION = range(3)
_ARGUMENTS = {
    "features": "X",
    "target": "y",
    "groups": "sensitive_features",
    "probabilities": "group_probabilities",
    "weight": "sample_weight",
}


class SplitSizes(NamedTuple):
    """The share of the rows to test on, the share of the others to certify on, and the seed."""

    test: float = 0
    certification: float = 0
    seed: int = 0

    def draw(self, n_rows: int, *salt: int, person_id: Any = None) -> NDArray[np.int8]:
        """Assign each row, or each person, to a set. The draw ignores the data, since stratifying voids a certificate.

        One file of several has its own ``salt``. A person's set then follows from the identifier, to agree in all.
        """
        if person_id is not None:
            hashes = np.zeros(n_rows, np.int64)  # a row without a person is left out later
            hashes[person_id.is_not_null().to_numpy()] = person_hashes(person_id.drop_nulls())
            people, place = np.unique(hashes, return_inverse=True)
            if not salt:
                return self.draw(len(people))[place]
            odd = np.random.default_rng(self.seed).integers(2**63, dtype=np.uint64) | np.uint64(1)
            share = people.view(np.uint64) * odd / 2.0**64
            edges = self.test, self.test + self.certification * (1 - self.test)
            return np.select([share < edge for edge in edges], [TEST, CERTIFICATION], TRAINING).astype(np.int8)[place]
        rank = np.random.default_rng([self.seed, *salt] if salt else self.seed).permutation(n_rows)
        n_test = min(round(self.test * n_rows), n_rows - 1)
        n_aside = n_test + min(round(self.certification * (n_rows - n_test)), n_rows - n_test - 1)
        return np.select([rank < n_test, rank < n_aside], [TEST, CERTIFICATION], TRAINING).astype(np.int8)


NO_SPLIT = SplitSizes()


class TrainingLayout(NamedTuple):
    """What is needed to read another file like the training file.

    Attributes:
        columns: The description of each feature.
        source: How the file was read, as JSON for the model file.
        known: The distinct labels, groups and strata.
        independent: Whether the user has stated that the rows are independent.
    """

    columns: list[Column]
    source: dict[str, Any]
    known: RoleValues
    independent: bool = False


@dataclass(frozen=True)
class LabelledData:
    """Features, labels and groups.

    Attributes:
        subset: For each row, `TRAINING`, `TEST` or `CERTIFICATION`.
        position: Where each row stood in the file, if that is needed.
    """

    values: RoleValues
    subset: Any
    layout: TrainingLayout
    position: Any = None

    def labels(self) -> list[Any]:
        """The distinct labels, in order."""
        return self.values.target.unique().sort().to_list()

    def only(self, chosen: Any) -> "LabelledData":
        """The rows where a mask is true."""
        position = np.flatnonzero(chosen) if self.position is None else self.position[chosen]
        return LabelledData(self.values.only(chosen), self.subset[chosen], self.layout, position)

    def train_test(self) -> tuple["LabelledData", "LabelledData | None"]:
        """The rows to give to ``fit``, and the test set if there is one."""
        is_test = self.subset == TEST
        return (self.only(~is_test), self.only(is_test)) if is_test.any() else (self, None)

    def set_aside(self) -> Any:
        """A mask of the rows that nothing has been learned from."""
        return self.subset != TRAINING

    def arguments(self) -> dict[str, Any]:
        """The data as the keyword arguments of ``fit``, ``report`` and ``frontier``."""
        given = {_ARGUMENTS.get(role, role): column for role, column in self.values.present().items()}
        return given | {"person_id": False} if self.layout.independent else given
