"""SearchFair, from "Too Relaxed to Be Fair" (Lohaus, Perrot and von Luxburg, ICML 2020)."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fairbound._base import check_choice, check_count, check_positive, check_share
from fairbound._data import Floats
from fairbound._rates import warn_if_degenerate
from fairbound._searchfair.base import SimilarityClassifier, TwoGroupProblem
from fairbound._searchfair.bisection import bisect
from fairbound._solver import LOSSES, Minimum, Objective, Term, minimise

_NOTICEABLE_GAP = 0.01  # with a stop_criterion of 0, which is seldom reached, warn at its default instead


class Trial(NamedTuple):
    """One solve of the search: the multiplier, and the signed gap and the accuracy on the training rows."""

    multiplier: float
    gap: float
    accuracy: float


class SearchFair(SimilarityClassifier):
    """Algorithm 1 of "Too Relaxed to Be Fair" (Lohaus, Perrot and von Luxburg, 2020), for two groups.

    It minimises ``mean loss + lambda R + reg_beta |alpha|^2``, where R is a convex surrogate for the signed gap,
    and bisects lambda on the sign of the true gap. It returns the most accurate model seen with a gap within
    `stop_criterion`. If there is none, it returns the fairest, as in the paper, and warns; `FairClassifier`
    guarantees its bound instead.

    The search is theirs. They take DDP and the convex bounds from Wu, Zhang and Wu (2019), DEO from Donini et al.
    (2018), the linear relaxation from Zafar et al. (2017) and Donini et al., and classifiers on similarities to
    landmarks from Balcan, Blum and Srebro (2008).

    Args:
        fairness_notion: `"DDP"` (demographic parity) or `"DEO"` (equal opportunity).
        fairness_regularizer: R: `"wu"` for Wu et al.'s bounds, or `"linear"` for the difference of mean scores.
        wu_bound: The shape of those bounds: `"hinge"`, `"logistic"`, `"squared"` or `"exponential"`.
        loss_name: The loss, with the same choices.
        reg_beta: The ridge penalty.
        kernel: `"linear"`, `"rbf"`, `"poly"`, or a function of two matrices that returns their rows' similarities.
        gamma: The kernel's width, as in scikit-learn; by default one over the number of features.
        reason_points: The landmarks, as a share of the rows (a float) or a count; by default 70%, at most 1,000.
        lambda_min: The bracket's lower end.
        lambda_max: Its upper end, which is doubled until the gap changes sign.
        stop_criterion: Stop at a gap under this. With 0, every step is run, as in the paper, and only a gap
            above 0.01 is warned of.
        max_search_iter: The most halvings.
        degree: The polynomial kernel's degree.
        random_state: The seed for drawing the landmarks.

    Attributes:
        lambda_: The multiplier chosen: positive when it pushes the larger of the two group values down.
        trace_: Every solve in order, as `(multiplier, gap, accuracy)`; the gap is the larger group value's rate
            minus the other's.
        coef_: Alpha, the weight of each landmark in `reason_points_`.

    Examples:
        >>> from fairbound import SearchFair, datasets
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> model = SearchFair(kernel="rbf", reason_points=50, stop_criterion=0.05).fit(X, y, sensitive_features=group)
        >>> [(trial.multiplier, trial.gap > 0) for trial in model.trace_[:2]]  # the gap changes sign
        [(0.0, True), (1.0, False)]
        >>> accepted = model.decision_function(X) > 0
        >>> print(abs(accepted[group == "protected"].mean() - accepted[group == "unprotected"].mean()) < 0.05)
        True
        >>> model.predict([[2, 3], [4, -2]]).tolist(), model.score(X, y) > 0.75
        ([1, 0], True)
    """

    def __init__(
        self,
        fairness_notion: str = "DDP",
        fairness_regularizer: str = "wu",
        wu_bound: str = "hinge",
        loss_name: str = "hinge",
        reg_beta: float = 1e-3,
        kernel: Any = "linear",
        gamma: float | None = None,
        reason_points: float | None = None,
        lambda_min: float = 0,
        lambda_max: float = 1,
        stop_criterion: float = 0.01,
        max_search_iter: int = 10,
        *,
        degree: int = 3,
        random_state: Any = 0,
    ) -> None:
        super().__init__(fairness_notion, kernel, gamma, degree, reason_points, random_state)
        self.fairness_regularizer = fairness_regularizer
        self.wu_bound = wu_bound
        self.loss_name = loss_name
        self.reg_beta = reg_beta
        self.lambda_min = lambda_min
        self.lambda_max = lambda_max
        self.stop_criterion = stop_criterion
        self.max_search_iter = max_search_iter

    def _objective(self, problem: TwoGroupProblem, multiplier: float) -> Objective:
        """Problem 6 of the paper, ``risk + multiplier * R``, up to a constant.

        The linear R is ``mean_+ f - mean_- f``, where the means are over group +1 and group -1. Wu's is
        ``mean_+ loss(-f) + mean_- loss(f)``, and a negative multiplier exchanges the groups in it.
        """
        risk, cost = problem.risk(self.loss_name, self.reg_beta), multiplier * problem.contrast
        if self.fairness_regularizer == "linear":
            return Objective(risk.terms, risk.ridge, linear=cost)
        if multiplier == 0:
            return risk
        return Objective((*risk.terms, Term(self.wu_bound, np.maximum(-cost, 0), np.maximum(cost, 0))), risk.ridge)

    def _solve(self, problem: TwoGroupProblem) -> Floats:
        self._check_search()
        rows = problem.rows
        trace: list[Trial] = []
        solutions: list[Minimum] = []

        def gap_at(multiplier: float) -> float:
            """Solve at a multiplier, with a warm start from the nearest one so far, and record the trial."""
            nearest = np.argmin([abs(trial.multiplier - multiplier) for trial in trace[::-1]] or [0])
            start = solutions[-1 - nearest] if solutions else None
            solutions.append(minimise(rows, self._objective(problem, multiplier), start))
            counts = problem.counts(solutions[-1].coef)
            trace.append(Trial(multiplier, problem.signed_gap(counts), counts.accuracy))
            return trace[-1].gap

        sign = -1.0 if gap_at(0.0) < 0 else 1.0
        first = gap_at(sign * self.lambda_min) if self.lambda_min else trace[0].gap
        search = self.lambda_min, self.lambda_max, sign * first, self.stop_criterion, self.max_search_iter
        bisect(lambda size: sign * gap_at(sign * size), *search)

        # The fairest model seen; but of those under the criterion, which may include a constant one, the most accurate.
        ranks = [(max(abs(trial.gap), self.stop_criterion), -trial.accuracy) for trial in trace]
        best = ranks.index(min(ranks))
        self.lambda_, self.trace_ = trace[best].multiplier, trace
        self._warn(problem, trace[best], solutions[best])
        return solutions[best].coef

    def _check_search(self) -> None:
        check_choice("fairness_regularizer", self.fairness_regularizer, ("wu", "linear"))
        check_choice("wu_bound", self.wu_bound, LOSSES)
        check_choice("loss_name", self.loss_name, LOSSES)
        check_share("stop_criterion", self.stop_criterion)
        check_count("max_search_iter", self.max_search_iter, least=0)
        check_positive("lambda_max", self.lambda_max)
        if not 0 <= self.lambda_min <= self.lambda_max:
            raise ValueError(f"lambda_min must be from 0 to lambda_max, but got {self.lambda_min!r}.")

    def _warn(self, problem: TwoGroupProblem, trial: Trial, solution: Minimum) -> None:
        warn_if_degenerate(problem.counts(solution.coef))
        if abs(trial.gap) > (self.stop_criterion or _NOTICEABLE_GAP):
            message = (
                f"SearchFair's fairest model has a {self.fairness_notion} of {abs(trial.gap):.4f} on the training "
                "rows. Raise max_search_iter, or use FairClassifier, which meets its bound or raises."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        if not solution.converged:
            message = (
                f"The solver stopped up to {solution.remaining:.2g} above the minimum after {solution.steps} steps. "
                f"Scale X, or raise reg_beta (now {self.reg_beta:g})."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
