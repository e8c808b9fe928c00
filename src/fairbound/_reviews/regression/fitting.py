"""Least squares and logistic regression with statsmodels, and robust standard errors of the groups' coefficients."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from statsmodels.base.model import LikelihoodModel
from statsmodels.genmod.families import Binomial, Gaussian

from fairbound._data import Floats, row_slices
from fairbound._reviews.regression.design import GROUP, Design, dependence_of, gram_of

# Under separation, each Newton step adds about 1 to the log odds of the separated rows, while the others settle.
_FIRST_STEPS, _LATER_STEPS, _MOST_ROUNDS = 15, 3, 20
_SETTLED, _STEADY, _DIVERGING = 1e-6, 0.01, 0.1  # changes in a row's log odds, in one more step
_FULL_LEVERAGE = 1 - 1e-8


class Sample(NamedTuple):
    """Each row's outcome, its weight, the number of people that it stands for, and its person if people recur."""

    y: Floats
    weight: Floats
    copies: Floats
    person: NDArray[Any] | None

    @property
    def mass(self) -> Floats:
        return self.weight * self.copies

    def only(self, rows: NDArray[np.bool_]) -> "Sample":
        return Sample(
            self.y[rows], self.weight[rows], self.copies[rows], None if self.person is None else self.person[rows]
        )


class Fit(NamedTuple):
    """A fitted regression.

    Attributes:
        coef: For each column of the design. It is 0 for one that follows from the others.
        effects: The groups' coefficients, with NaN for those that the data do not determine.
        errors: Their standard errors.
        freedom: The degrees of freedom of each of those.
        separated: The rows whose decision some columns determine.
        separated_by: For each of those, the owner of the columns that do most to determine it.
    """

    coef: Floats
    effects: Floats
    errors: Floats
    freedom: Floats
    separated: NDArray[np.bool_]
    separated_by: NDArray[np.intp]


class _SparseGLM(LikelihoodModel):
    """A generalised linear model with its canonical link, on a sparse design.

    statsmodels' own classes need a dense one, which takes gigabytes for a control with hundreds of categories.
    """

    def __init__(self, X: Any, sample: Sample, family: Any) -> None:
        super().__init__(sample.y)
        self.X, self.mass, self.family = X, sample.mass, family

    def mean(self, params: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.family.fitted(self.X @ params)

    def loglike(self, params: Floats) -> float:
        return self.family.loglike(self.endog, self.mean(params), freq_weights=self.mass)

    def score(self, params: Floats) -> Floats:
        return self.X.T @ (self.mass * (self.endog - self.mean(params)))

    def hessian(self, params: Floats) -> Floats:
        return -gram_of(self.X, self.mass * self.family.variance(self.mean(params)))

    def newton(self, start: Floats, steps: int) -> Floats:
        quiet = {"disp": False, "skip_hessian": True, "warn_convergence": False}
        return self.fit(start, method="newton", maxiter=steps, ridge_factor=0, **quiet).params


def fit(design: Design, sample: Sample, *, is_decision: bool) -> Fit:
    """Fit the model. Rows whose decision the columns determine are left out of it, as they are in the limit."""
    is_group, family = design.owner == GROUP, Binomial() if is_decision else Gaussian()
    separated, separated_by = np.zeros(len(sample.y), bool), np.zeros(len(sample.y), np.intp)
    coef, spread = np.zeros(len(design.owner)), np.full((2, len(design.owner)), np.nan)
    while not separated.all():
        rows = sample.only(~separated)
        dependence = dependence_of(gram_of(design.X[~separated], rows.mass))
        kept = dependence.independent
        model = _SparseGLM(design.X[~separated][:, kept], rows, family)
        found, diverging = _logistic(model) if is_decision else (model.newton(np.zeros(kept.sum()), 2), None)
        if diverging is None:
            coef[kept], wanted = found, is_group & dependence.estimable
            spread[:, wanted] = _robust_errors(model, found, rows, wanted[kept])
            break
        newly = np.flatnonzero(~separated)[diverging]
        separated[newly] = True
        separated_by[newly] = _main_owner(model, found, design.owner[kept], diverging)
    effects = np.where(np.isnan(spread[0]), np.nan, coef)
    errors, freedom = spread[:, is_group]
    return Fit(coef, effects[is_group], errors, freedom, separated, separated_by)


def _logistic(model: _SparseGLM) -> tuple[Floats, NDArray[np.bool_] | None]:
    """The coefficients; or, if they have no limit, the direction in which they grow and the rows that it separates."""
    coef = model.newton(np.zeros(model.X.shape[1]), _FIRST_STEPS)
    for _ in range(_MOST_ROUNDS):
        step = model.newton(coef, 1) - coef
        gains = (model.X @ step) * (2 * model.endog - 1)
        if abs(gains).max() < _SETTLED:
            return coef + step, None
        if gains.min() > -_STEADY and gains.max() > _DIVERGING:
            return step, gains > _DIVERGING
        coef = model.newton(coef + step, _LATER_STEPS)
    raise ValueError("The regression did not converge. Look for extreme values in the controls, or use fewer of them.")


def _main_owner(model: _SparseGLM, direction: Floats, owner: NDArray[np.intp], rows: NDArray[np.bool_]) -> Any:
    """For each separated row, the owner of the columns that move it furthest from the average row."""
    owners = np.unique(owner)
    parts = model.X @ (direction[:, None] * (owner[:, None] == owners))
    return owners[np.argmax((parts - parts.mean(axis=0))[rows] * (2 * model.endog[rows, None] - 1), axis=1)]


def _robust_errors(model: _SparseGLM, coef: Floats, rows: Sample, wanted: NDArray[np.bool_]) -> tuple[Floats, Floats]:
    """The HC3 standard errors of some coefficients, clustered by person, and their degrees of freedom.

    With B the inverse of X'WX, a row's influence on a coefficient is (XB)[row] * weight * residual, and HC3 divides it
    by 1 - leverage. The share of the information on a coefficient that one person holds is the partial leverage. With
    those shares as s, 1 / sum(s**2) people effectively determine the coefficient, and one less is its degrees of
    freedom. That widens the interval of a small group, whose variance is itself poorly known.
    """
    X, mean, inverse = model.X, model.mean(coef), np.linalg.inv(-model.hessian(coef))
    information = rows.weight * model.family.variance(mean)
    quadratic = [X[part].multiply(X[part] @ inverse).sum(axis=1) for part in row_slices(*X.shape)]
    leverage = (information * np.concatenate(quadratic))[:, None]
    loadings = X @ inverse[:, wanted]
    influence = loadings * (rows.weight * (rows.y - mean))[:, None]
    shares = loadings**2 * information[:, None] / inverse.diagonal()[wanted]
    copies, by_person = rows.copies, sparse.eye_array(len(mean))
    if rows.person is not None:
        person = np.unique(rows.person, return_inverse=True)[1]
        by_person = sparse.csr_array((copies, (person, np.arange(len(person)))))
        shares = by_person @ shares
        leverage, copies = np.maximum(leverage, shares[person]), np.ones(len(shares))
    influence = by_person @ (influence / (1 - leverage.clip(max=_FULL_LEVERAGE)) * (leverage < _FULL_LEVERAGE))
    return np.sqrt(copies @ influence**2), 1 / (copies @ shares**2) - 1
