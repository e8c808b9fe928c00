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
    """A baseline that trains a classifier with the two-player game of Cotter, Jiang and Sridharan (2019).

    The first player is the model. It takes Adam steps on the sum of three terms: the hinge loss, and a hinge surrogate
    for each of the two sides of the constraint. The second player sets the weights of the three terms, using the true
    violations of the constraint.

    Models are stored during the game, and a single deterministic model is kept. It is the most accurate stored model
    whose violation is within 0.01 of the smallest violation. The model has an intercept and no regularisation. It is
    not guaranteed to meet `tau`, and `fit` warns if the training gap is more than 0.05 above `tau`.

    Args:
        tau: The gap to aim for.
        fairness_notion: `"DDP"` (demographic parity) or `"DEO"` (equal opportunity).
        kernel: The similarity function, as in `SearchFair`. With `"linear"`, the model is trained directly on the
            columns of `X`.
        gamma: The kernel coefficient. The default is 1 divided by the number of features.
        reason_points: How many training rows to use as landmarks, as in `SearchFair`. Give a share of the rows (a
            float) or a count.
        degree: The polynomial kernel's degree.
        max_iter: The number of minibatch steps.
        batch_size: The number of rows in each minibatch.
        learning_rate: The model's initial step size, which falls to 0 during the game.
        multiplier_rate: The second player's initial step size, which falls faster than the model's.
        random_state: The seed for the landmarks and the minibatches.

    Attributes:
        gap_: The true gap on the training rows. It is the rate of the group whose value sorts last, minus the other
            group's rate.
        coef_: The weight of each landmark in `reason_points_`. These weights are called alpha.
        intercept_: The constant that is added to every score.
        n_iter_: The number of steps that were taken.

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
        """Return each row's score. A score above 0 means that the model predicts ``classes_[1]``.

        Args:
            X: The features, as for `predict`.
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
