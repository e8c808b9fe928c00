"""Classifiers that bound a surrogate for the gap, and never look at the gap itself."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fairbound._base import check_choice
from fairbound._data import Floats
from fairbound._rates import warn_if_degenerate
from fairbound._searchfair.base import NOTICEABLE_EXCESS, SimilarityClassifier
from fairbound._searchfair.cvxpy_programs import FEASIBLE, solve_convex_concave, solve_wu
from fairbound._searchfair.linear_constraint import solve_linear
from fairbound._searchfair.problem import TwoGroupProblem
from fairbound._solver import LOSSES


class RelaxedClassifier(SimilarityClassifier):
    """A baseline that constrains a *relaxation*, which is an approximation to the gap, instead of the true gap.

    It uses the same loss, ridge penalty and landmarks as `SearchFair`. A model can meet a relaxed constraint and still
    have a large true gap, which is the main finding of "Too Relaxed to Be Fair". `fit` warns if the training gap is
    more than 0.05 above the tolerance.

    Args:
        relaxation: The quantity that must be within `tau`. `"zafar"` and `"donini"` constrain the difference between
            the groups' mean scores. With the paper's normalisation, these two are the same constraint.
            `"convex_concave"` constrains the difference between the groups' means of `min(0, score)`, and finds only a
            local minimum. `"wu"` constrains a convex upper bound and a concave lower bound on the gap. If no model
            meets both of those constraints, `fit` warns and widens both tolerances just enough for a model to meet
            them. `None` applies no constraint. `"convex_concave"` and `"wu"` need the `baselines` extra.
        tau: The tolerance of the constraint. For `"wu"`, it is the upper tolerance, so the signed gap should be at most
            `tau`.
        tau_lower: The lower tolerance for `"wu"`, so the signed gap should be at least `-tau_lower`. The default is
            `tau`.
        fairness_notion: `"DDP"` (demographic parity) or `"DEO"` (equal opportunity).
        loss_name: `"hinge"`, `"logistic"`, `"squared"` or `"exponential"`.
        reg_beta: The strength of the ridge penalty.
        kernel: The similarity function, as in `SearchFair`.
        gamma: The kernel coefficient. The default is 1 divided by the number of features.
        reason_points: How many training rows to use as landmarks, as in `SearchFair`. Give a share of the rows (a
            float) or a count.
        degree: The polynomial kernel's degree.
        random_state: The seed for drawing the landmarks.

    Attributes:
        feasible_: Whether the model meets the relaxed constraint with the tolerances that you gave.
        violation_: The amount by which the model breaks the relaxed constraint. For `"wu"`, it is the amount that must
            be added to both tolerances.
        gap_: The true gap on the training rows. It is the rate of the group whose value sorts last, minus the other
            group's rate.
        coef_: The weight of each landmark in `reason_points_`. These weights are called alpha.

    Examples:
        The relaxed constraint is met and the true gap remains, so `fit` warns:

        >>> from fairbound import datasets
        >>> from fairbound.baselines import RelaxedClassifier
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> model = RelaxedClassifier("zafar", tau=0, reason_points=50).fit(X, y, sensitive_features=group)
        >>> model.feasible_, model.gap_ > 0.1
        (True, True)
    """

    def __init__(
        self,
        relaxation: str | None = "zafar",
        tau: float = 0,
        *,
        tau_lower: float | None = None,
        fairness_notion: str = "DDP",
        loss_name: str = "hinge",
        reg_beta: float = 1e-3,
        kernel: Any = "linear",
        gamma: float | None = None,
        reason_points: float | None = None,
        degree: int = 3,
        random_state: Any = 0,
    ) -> None:
        super().__init__(fairness_notion, kernel, gamma, degree, reason_points, random_state)
        self.relaxation = relaxation
        self.tau = tau
        self.tau_lower = tau_lower
        self.loss_name = loss_name
        self.reg_beta = reg_beta

    def _solve(self, problem: TwoGroupProblem) -> Floats:
        check_choice("relaxation", self.relaxation, ("zafar", "donini", "convex_concave", "wu", None))
        check_choice("loss_name", self.loss_name, LOSSES)
        if self.tau_lower is not None and self.relaxation != "wu":
            raise ValueError("Only relaxation='wu' has a separate lower tolerance. Leave tau_lower out.")
        lower = self.tau if self.tau_lower is None else self.tau_lower
        for name, tolerance in (("tau", self.tau), ("tau_lower", lower)):
            if not (isinstance(tolerance, Real) and 0 <= float(tolerance) < np.inf):
                raise ValueError(f"{name} must be a finite number from 0 up, but got {tolerance!r}.")

        if self.relaxation == "wu":
            coef, violation = solve_wu(problem, self.loss_name, self.reg_beta, self.tau, lower)
        elif self.relaxation == "convex_concave":
            coef, violation = solve_convex_concave(problem, self.loss_name, self.reg_beta, self.tau)
        else:
            coef, violation = self._solve_without_cvxpy(problem), 0.0
        counts = problem.counts(problem.features @ coef)
        self.feasible_, self.gap_ = bool(violation <= FEASIBLE), problem.signed_gap(counts)
        self.violation_ = 0.0 if self.feasible_ else float(violation)

        warn_if_degenerate(counts, stacklevel=4)
        if message := self._warning(lower):
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        return coef

    def _solve_without_cvxpy(self, problem: TwoGroupProblem) -> Floats:
        if self.relaxation:
            solution = solve_linear(problem, self.loss_name, self.reg_beta, self.tau)
        else:
            solution = problem.unconstrained(self.loss_name, self.reg_beta)
        if not solution.converged:
            message = f"The solver did not converge. Scale X, or raise reg_beta (now {self.reg_beta:g})."
            warnings.warn(message, ConvergenceWarning, stacklevel=5)
        return solution.coef

    def _warning(self, lower: float) -> str | None:
        """The warning to give if the relaxed constraint or the true gap is not within the tolerance."""
        if not self.feasible_ and self.relaxation == "wu":
            return (
                f"Wu's program is infeasible at tau={self.tau:g} and tau_lower={lower:g}. Both must grow by "
                f"{self.violation_:.3g}; the model returned solves that wider program."
            )
        if not self.feasible_:
            return f"The convex-concave procedure ended {self.violation_:.3g} outside its constraint. Raise tau."
        if self.relaxation and max(self.gap_ - self.tau, -self.gap_ - lower) > NOTICEABLE_EXCESS:
            return (
                f"The relaxed constraint is met, but the true {self.fairness_notion} on the training rows is "
                f"{abs(self.gap_):.3f}. FairClassifier bounds the gap itself."
            )
        return None
