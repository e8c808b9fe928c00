"""The kernel learner: a linear model on similarities to landmarks."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from fairbound._base import check_count
from fairbound._data import Block, Blocks, Floats, dense, stacked
from fairbound._learners.convex.landmarks import ROWS_PER_LANDMARK, local_averages
from fairbound._learners.convex.linear import ConvexLearner
from fairbound._learners.convex.oracle import ConvexOracle
from fairbound._learners.convex.similarity import Similarity, check_kernel
from fairbound._learners.encoding.encoder import Encoder
from fairbound._learners.rule import Rule
from fairbound._solver import WIDEST_FACTORED


@dataclass(frozen=True, eq=False)
class Similarities:
    """The similarity of each encoded and scaled row to each landmark."""

    encoder: Encoder
    similarity: Similarity

    def times(self, X: Any, weights: Floats) -> Floats:
        return self.similarity.times(_standardised(self.encoder.transform(X), self.encoder), weights)


class Kernel(ConvexLearner):
    """A learner for non-linear models, which scores a row by its similarity to reference points called *landmarks*.

    A saved model contains its landmarks, so training rows are not used as landmarks. Instead, each landmark is the
    average of ten neighbouring rows, without their extreme values. If there are too few distinct rows for that, the
    remaining landmarks are random points.

    Args:
        kernel: The similarity function: `"rbf"`, `"poly"`, `"linear"`, or your own function that takes two matrices and
            returns the similarities between their rows. The function receives the scaled and encoded columns.
        gamma: The kernel coefficient, as in scikit-learn. The default is 0.5 divided by the total variance of the
            scaled columns.
        degree: The polynomial kernel's degree.
        landmarks: The number of landmarks. There are never more landmarks than rows.
        loss: `"logistic"`, `"hinge"`, `"squared"` or `"exponential"`.
        reg_beta: The strength of the penalty on the model's kernel norm. The default is that of `Linear` divided by 25,
            which is normally 0.2 divided by the number of rows.
        max_iter: The maximum number of Newton steps each time the solver runs. Too few steps can lower the accuracy,
            but the model still meets the bound on the rows that were used to tune it.

    Examples:
        No straight line separates these labels:

        >>> from fairbound import FairClassifier, Kernel, datasets
        >>> data = datasets.make_preference("nonlinear", n_samples=600)
        >>> X, y, group = data.X, data.y, data.sensitive_features
        >>> line = FairClassifier(max_gap=0.1).fit(X, y, sensitive_features=group)
        >>> curve = FairClassifier(Kernel(landmarks=30), max_gap=0.1).fit(X, y, sensitive_features=group)
        >>> curve.score(X, y) > line.score(X, y)
        True
    """

    __module__ = "fairbound"  # so that a pickle names the public class

    def __init__(
        self,
        kernel: Any = "rbf",
        *,
        gamma: float | None = None,
        degree: int = 3,
        landmarks: int = 300,
        loss: str = "logistic",
        reg_beta: float | None = None,
        max_iter: int = 500,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.landmarks = landmarks
        self.loss = loss
        self.reg_beta = reg_beta
        self.max_iter = max_iter

    def on_features(self, encoder: Encoder, rows: Blocks[Block], beta: float, seed: int) -> ConvexOracle:
        check_kernel(self.kernel, self.gamma, self.degree)
        check_count("landmarks", self.landmarks)
        landmarks = self._landmarks(encoder, rows, np.random.default_rng(seed))
        gamma = self.gamma or 0.5 / (float(np.sum(encoder.variance / encoder.scale**2)) or 1)
        features = Similarities(encoder, Similarity(self.kernel, gamma, self.degree, landmarks))
        whitening = features.similarity.whitening()
        ridge = np.full(whitening.shape[1], self.reg_beta or beta / 25)
        whitened = rows.map(_whitened, features, whitening)
        return ConvexOracle(whitened, ridge, partial(_rule, features, whitening), self.loss, self.max_iter)

    def _landmarks(self, encoder: Encoder, rows: Blocks[Block], rng: np.random.Generator) -> Floats:
        sample = _sample(encoder, rows, ROWS_PER_LANDMARK * self.landmarks, rng)
        averages = local_averages(sample, count := min(self.landmarks, sample.shape[0]), rng)
        points = rng.normal(encoder.mean, np.sqrt(encoder.variance), (count - len(averages), encoder.width))
        return np.vstack([averages, _standardised(points, encoder)])


class RowKernel(Kernel):
    """A kernel whose landmarks are training rows, for a paper's method that requires them. It cannot be saved."""

    def _landmarks(self, encoder: Encoder, rows: Blocks[Block], rng: np.random.Generator) -> Floats:
        return dense(_sample(encoder, rows, self.landmarks, rng))


def _standardised(encoded: Any, encoder: Encoder) -> Any:
    """Scaled, and centred unless that would make a wide sparse matrix dense."""
    if encoder.width > WIDEST_FACTORED:
        return encoded @ sparse.diags_array(1 / encoder.scale)
    return ((encoded.toarray() if sparse.issparse(encoded) else encoded) - encoder.mean) / encoder.scale


def _sample(encoder: Encoder, rows: Blocks[Block], size: int, rng: np.random.Generator) -> Any:
    """At most ``size`` standardised rows, drawn by position so that it does not matter where the blocks end."""
    sizes = np.array(rows.gather(len))
    drawn, ends = np.sort(rng.choice(sizes.sum(), min(size, sizes.sum()), replace=False)), np.cumsum(sizes)
    own = [drawn[(start <= drawn) & (drawn < end)] - start for start, end in zip(ends - sizes, ends, strict=True)]
    return stacked(rows.gather(_taken, Blocks(own), encoder))


def _taken(block: Block, rows: Any, encoder: Encoder) -> Any:
    return _standardised(block.X[rows], encoder)


def _whitened(block: Block, features: Similarities, whitening: Floats) -> Block:
    return replace(block, X=features.similarity.times(_standardised(block.X, features.encoder), whitening))


def _rule(features: Similarities, whitening: Floats, coef: Floats) -> Rule:
    return Rule(features, np.concatenate([whitening @ coef[:-1], coef[-1:]]))
