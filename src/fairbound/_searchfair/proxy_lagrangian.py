"""The proxy-Lagrangian classifier, which "Too Relaxed to Be Fair" calls "Cotter"."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from fairbound._base import check_count, check_positive, check_share
from fairbound._data import Floats
from fairbound._rates import warn_if_degenerate
from fairbound._searchfair.base import NOTICEABLE_EXCESS, SimilarityClassifier
from fairbound._searchfair.problem import TwoGroupProblem
from fairbound._searchfair.training_set import TrainingSet
from fairbound._searchfair.two_player_game import best_iterate, play

_RANK_TOLERANCE = 1e-10  # weaker directions among the landmarks are rounding, which inverting would blow up


class ProxyLagrangianClassifier(SimilarityClassifier):
    """The two-player game of Cotter, Jiang and Sridharan (2019), reduced to one deterministic model.

    The model takes Adam steps on the hinge loss plus hinge surrogates for the two sides of the constraint; its
    opponent weights the three by the true violations. Of the models stored on the way, the most accurate
    one whose violation is within 0.01 of the smallest is kept. It has an intercept and no regularisation, and does
    not guarantee `tau`: `fit` warns when the training gap is more than 0.05 above it.

    Args:
        tau: The gap to aim for.
        fairness_notion: `"DDP"` (demographic parity) or `"DEO"` (equal opportunity).
        kernel: The similarity, as in `SearchFair`. With `"linear"`, the steps are taken on the columns of X.
        gamma: The kernel's width; by default one over the number of features.
        reason_points: The landmarks, as in `SearchFair`: a share of the rows (a float) or a count.
        degree: The polynomial kernel's degree.
        max_iter: The number of minibatch steps.
        batch_size: The rows in each.
        learning_rate: The model's first step size, which falls to 0 over the game.
        multiplier_rate: The opponent's, which falls faster.
        random_state: The seed for the landmarks and the minibatches.

    Attributes:
        gap_: The true gap on the training rows: the larger group value's rate minus the other's.
        coef_: Alpha, the weight of each landmark in `reason_points_`.
        intercept_: What is added to every score.
        n_iter_: The steps taken.

    Examples:
        >>> from fairbound import datasets
        >>> from fairbound.baselines import ProxyLagrangianClassifier
        >>> data = datasets.make_preference(n_samples=1000)
        >>> X, y, group = data.X, data.y, data.sensitive_features
        >>> loose, tight = (
        ...     ProxyLagrangianClassifier(tau, max_iter=500).fit(X, y, sensitive_features=group) for tau in (1, 0.2)
        ... )
        >>> loose.gap_ > 0.5 > tight.gap_
        True
        >>> (loose.decision_function([[5, 5], [-5, -5]]) > 0).tolist()
        [True, False]
    """

    def __init__(
        self,
        tau: float = 0,
        *,
        fairness_notion: str = "DDP",
        kernel: Any = "linear",
        gamma: float | None = None,
        reason_points: float | None = None,
        degree: int = 3,
        max_iter: int = 3000,
        batch_size: int = 200,
        learning_rate: float = 0.05,
        multiplier_rate: float = 0.1,
        random_state: Any = 0,
    ) -> None:
        super().__init__(fairness_notion, kernel, gamma, degree, reason_points, random_state)
        self.tau = tau
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.multiplier_rate = multiplier_rate

    def decision_function(self, X: Any) -> Floats:
        """The score: above 0 means ``classes_[1]``.

        Args:
            X: The rows, as for `predict`.
        """
        return super().decision_function(X) + self.intercept_

    def _features(self, data: TrainingSet) -> tuple[Floats, Floats]:
        if self.kernel != "linear":
            # Adam takes the same step for each copy of a landmark, and its steps do not depend on a feature's scale.
            return data.merged(data.patterns) * data.copies, np.diag(data.copies).astype(float)
        # The combinations of landmarks that give back the columns of X, as far as the landmarks span them.
        extended = np.column_stack([data.merged.landmarks, np.ones(len(data.copies))])
        columns = np.linalg.pinv(extended, rtol=_RANK_TOLERANCE).T[:, :-1]
        return data.merged.times(data.patterns, columns), columns

    def _solve(self, problem: TwoGroupProblem) -> Floats:
        check_share("tau", self.tau)
        check_count("max_iter", self.max_iter)
        check_count("batch_size", self.batch_size)
        check_positive("learning_rate", self.learning_rate)
        check_positive("multiplier_rate", self.multiplier_rate)
        weights, intercepts = play(
            problem,
            tau=self.tau,
            steps=self.max_iter,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            multiplier_rate=self.multiplier_rate,
            rng=np.random.default_rng(check_random_state(self.random_state).randint(2**31)),
        )
        all_counts = list(map(problem.counts, weights @ problem.features.T + intercepts[:, None]))
        gaps = np.array([problem.signed_gap(counts) for counts in all_counts])
        best = best_iterate(1 - np.array([counts.accuracy for counts in all_counts]), np.abs(gaps) - self.tau)
        self.gap_, self.intercept_, self.n_iter_ = float(gaps[best]), float(intercepts[best]), self.max_iter

        warn_if_degenerate(all_counts[best], stacklevel=4)
        if abs(self.gap_) > self.tau + NOTICEABLE_EXCESS:
            message = (
                f"The game's best model has a {self.fairness_notion} of {abs(self.gap_):.3f} on the training "
                "rows. Scale X, raise max_iter, or use FairClassifier, which meets its bound or raises an error."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return weights[best]
