"""SearchFair, from "Too Relaxed to Be Fair" (Lohaus, Perrot and von Luxburg, ICML 2020)."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fairbound._base import check_choice, check_count, check_positive, check_share
from fairbound._data import Blocks, Floats
from fairbound._rates import warn_if_degenerate
from fairbound._searchfair.base import NOTICEABLE_EXCESS, SimilarityClassifier
from fairbound._searchfair.bisection import bisect
from fairbound._searchfair.problem import TOLERANCE, TwoGroupProblem
from fairbound._solver import LOSSES, Duals, Minimum, Objective, Tolerance, midway

_NOTICEABLE_GAP = 0.01  # with a stop_criterion of 0, which is seldom reached, warn at its default instead
_ROUGHEST = 1e-2  # the tolerance of a solve whose gap is far from 0
_ZERO_GRADIENT = 1e-10, 1e-15  # a gradient is rounding under these shares of its own feature and of the largest one


class Trial(NamedTuple):
    """One solve of the search: the multiplier, and the signed gap and the accuracy on the training rows."""

    multiplier: float
    gap: float
    accuracy: float


class SearchFair(SimilarityClassifier):
    """A classifier for two groups that searches for the fairness penalty at which the gap is close to zero.

    This is Algorithm 1 of "Too Relaxed to Be Fair" (Lohaus, Perrot and von Luxburg, 2020). It minimises
    ``mean loss + lambda R + reg_beta |alpha|^2``, where R is a convex surrogate for the signed gap. It finds lambda by
    bisection, using the sign of the true gap on the training rows.

    Of the models that it tries, it returns the most accurate one whose gap is within `stop_criterion`. If there is
    none, it warns and returns the fairest model, as in the paper. It promises nothing about new data. If you need a
    model that meets a bound or else raises an error, use `FairClassifier`.

    The search is the work of Lohaus et al. They take the difference of demographic parity (DDP) and the convex bounds
    from Wu, Zhang and Wu (2019), and the difference of equal opportunity (DEO) from Donini et al. (2018). The linear
    relaxation comes from Zafar et al. (2017) and Donini et al. Classifiers that use similarities to landmarks come from
    Balcan, Blum and Srebro (2008).

    Args:
        fairness_notion: `"DDP"` (demographic parity) or `"DEO"` (equal opportunity).
        fairness_regularizer: The surrogate R. Give `"wu"` for the bounds of Wu et al., or `"linear"` for the difference
            between the groups' mean scores.
        wu_bound: The function used in the bounds of Wu et al.: `"hinge"`, `"logistic"`, `"squared"` or `"exponential"`.
        loss_name: The loss function, with the same choices as `wu_bound`.
        reg_beta: The strength of the ridge penalty.
        kernel: The similarity function: `"linear"`, `"rbf"`, `"poly"`, or your own function that takes two matrices and
            returns the similarities between their rows.
        gamma: The kernel coefficient, as in scikit-learn. The default is 1 divided by the number of features.
        reason_points: How many training rows to use as landmarks, as a share of the rows (a float) or as a count. The
            default is 70% of the rows, up to a maximum of 1,000.
        lambda_min: The lower end of the range in which to search for lambda.
        lambda_max: The upper end of that range. It is doubled until the gap changes sign.
        stop_criterion: The search stops when the absolute gap is below this value. With 0, the search runs every step,
            as in the paper, and warns only if the gap is above 0.01.
        max_search_iter: The maximum number of bisection steps.
        degree: The polynomial kernel's degree.
        random_state: The seed for drawing the landmarks.

    Attributes:
        lambda_: The chosen multiplier, lambda. It is positive if the penalty lowers the rate of the group whose value
            sorts last.
        trace_: A `(multiplier, gap, accuracy)` tuple for each multiplier that was tried. The gap is the rate of the
            group whose value sorts last, minus the other group's rate. If a gap is large, the search needs only its
            sign, so that trial's gap and accuracy are approximate.
        gradient_at_zero_: The result of the check in the paper's Appendix A. It is the smallest norm of the objective's
            gradient at the zero function, over the range of multipliers that was searched. If it is 0, the zero
            function is one of the solutions. The gap may then not be continuous in lambda, and `fit` warns.
        coef_: The weight of each landmark in `reason_points_`. These weights are called alpha.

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
            return Objective(risk.terms, risk.ridge, linear=problem.sizes @ cost)
        if multiplier == 0:
            return risk
        bound = problem.term(self.wu_bound, np.maximum(-cost, 0), np.maximum(cost, 0))
        return Objective((*risk.terms, bound), risk.ridge)

    def _solve(self, problem: TwoGroupProblem) -> Floats:
        self._check_search()
        solved: dict[float, tuple[Objective, Minimum]] = {}
        trials: dict[float, Trial] = {}
        exact: set[float] = set()

        def gap_at(multiplier: float, exactly: bool) -> float:
            if exactly:
                exact.add(multiplier)
            objective = self._objective(problem, multiplier)
            tolerance = TOLERANCE if exactly else self._tolerance(problem)
            solved[multiplier] = objective, self._minimum(problem, multiplier, objective, solved, tolerance)
            counts = problem.counts(problem.features @ solved[multiplier][1].coef)
            trials[multiplier] = Trial(multiplier, problem.signed_gap(counts), counts.accuracy)
            return trials[multiplier].gap

        def search(exactly: bool) -> None:
            first = gap_at(sign * self.lambda_min, exactly) if self.lambda_min else trials[0.0].gap
            settings = self.lambda_min, self.lambda_max, sign * first, self.stop_criterion, self.max_search_iter
            bisect(lambda size: sign * gap_at(sign * size, exactly), *settings)

        def chosen() -> Trial:
            """The fairest trial, solved exactly. Of several under the criterion, the most accurate is taken."""
            while True:
                best = min(trials.values(), key=lambda each: (max(abs(each.gap), self.stop_criterion), -each.accuracy))
                if best.multiplier in exact or abs(best.gap) <= self.stop_criterion + np.sqrt(TOLERANCE):
                    return best
                gap_at(best.multiplier, exactly=True)

        sign = -1.0 if gap_at(0.0, exactly=True) < 0 else 1.0
        search(exactly=False)
        # Where the objective is nearly flat, a rough solve can get even the sign of a large gap wrong.
        if abs((best := chosen()).gap) > self.stop_criterion + NOTICEABLE_EXCESS:
            search(exactly=True)
            best = chosen()
        self.lambda_, self.trace_ = best.multiplier, list(trials.values())
        searched = [self.lambda_min, self.lambda_max, *(abs(each) for each in trials if each)]
        self.gradient_at_zero_ = self._gradient_at_zero(problem, sign * min(searched), sign * max(searched))
        self._warn(problem, best, solved[best.multiplier][1])
        return solved[best.multiplier][1].coef

    def _tolerance(self, problem: TwoGroupProblem) -> Tolerance:
        """A tolerance that is the square of the gap's distance from `stop_criterion`, within limits.

        The error in the gap grows as the square root of the error in the objective, so the gap's sign is seldom wrong.
        """

        def from_scores(scores: Blocks[Floats]) -> float:
            gap = abs(problem.pattern_contrast @ (scores.parts[0] > 0))
            return min(max(max(gap - self.stop_criterion, 0) ** 2, TOLERANCE), _ROUGHEST)

        return from_scores

    def _minimum(
        self,
        problem: TwoGroupProblem,
        multiplier: float,
        objective: Objective,
        solved: dict[float, tuple[Objective, Minimum]],
        tolerance: Tolerance,
    ) -> Minimum:
        """Solve at a multiplier, starting between the solutions on each side of it, or else from the nearest one."""
        if multiplier == 0:
            return problem.unconstrained(self.loss_name, self.reg_beta)
        below, above = [each for each in solved if each <= multiplier], [each for each in solved if each >= multiplier]
        if below and above:
            start = solved[multiplier][1] if multiplier in solved else midway(solved[max(below)], solved[min(above)])
            return problem.solve(objective, start, tolerance)
        name = self.fairness_notion, self.fairness_regularizer, self.wu_bound, self.loss_name, self.stop_criterion
        nearest = solved[max(below) if below else min(above)][1]
        return problem.solve_as((*name, multiplier), objective, nearest, tolerance)

    def _gradient_at_zero(self, problem: TwoGroupProblem, nearest: float, farthest: float) -> float:
        """The gradient at ``f = 0`` is linear in the multiplier, so this is the distance from 0 to a line segment."""
        (block,), ones = problem.rows.parts, np.ones(len(problem.sizes))
        exact_hinge = Duals(ones, ones, 1.0)  # both of its sides are linear around a score of 0
        first, last = (
            block.weighted_sum(self._objective(problem, multiplier).rowwise(block, 0 * ones, exact_hinge)[1])
            for multiplier in (nearest, farthest)
        )
        along = last - first
        position = np.clip(-first @ along / max(along @ along, np.finfo(float).tiny), 0, 1)
        gradient, size = first + position * along, np.sqrt(problem.axes.strength)
        is_zero = np.all(np.abs(gradient) <= _ZERO_GRADIENT[0] * size + _ZERO_GRADIENT[1] * size.max())
        return 0.0 if is_zero else float(np.linalg.norm(gradient))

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
        warn_if_degenerate(problem.counts(problem.features @ solution.coef), stacklevel=5)
        if not self.gradient_at_zero_:
            message = (
                "The zero function solves SearchFair's problem at one of the multipliers, so the gap may jump past 0 "
                "there. Give more informative features, or change fairness_regularizer."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=5)
        if abs(trial.gap) > (self.stop_criterion or _NOTICEABLE_GAP):
            message = (
                f"SearchFair's fairest model has a {self.fairness_notion} of {abs(trial.gap):.4f} on the training "
                "rows. Raise max_search_iter, or use FairClassifier, which meets its bound or raises an error."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=5)
        if not solution.converged:
            message = (
                f"The solver stopped up to {solution.remaining:.2g} above the minimum after {solution.steps} steps. "
                f"Scale X, or raise reg_beta (now {self.reg_beta:g})."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=5)
