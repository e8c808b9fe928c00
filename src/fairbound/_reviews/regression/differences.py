"""Each group's difference from the reference before and after the controls, and what each control explains."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve
from scipy.special import expit, stdtr, stdtrit

from fairbound._data import Floats
from fairbound._rates import share_of
from fairbound._render import Span
from fairbound._reviews.people import People, View
from fairbound._reviews.regression.design import INTERCEPT, Dependence, Design, dependence_of, design_of, gram_of
from fairbound._reviews.regression.fitting import Fit, Sample, fit

_RIDGE = 1e-9  # lets the categories that a pair of groups lacks stay in the matrix
_EXACT = 1e-9  # of the outcome's standard deviation: a smaller difference or error is rounding
_LEAST_FREEDOM = 0.5  # a group of two people has about 1, and a group of one about 0


class Estimate(NamedTuple):
    """A coefficient: a difference of amounts, of their logarithms, or of log odds. It is NaN if there is none."""

    value: float
    interval: Span | None
    p_value: float

    def __neg__(self) -> "Estimate":
        return Estimate(-self.value, self.interval and (-self.interval[1], -self.interval[0]), self.p_value)


class Explained(NamedTuple):
    """How much of a raw difference one control explains, and how well it tells the two groups apart (R squared)."""

    control: str
    amount: float
    proxy_strength: float


@dataclass(frozen=True)
class Difference:
    """One group against the reference.

    Attributes:
        mean: The group's mean outcome, which for a decision is its selection rate.
        raw_gap: That minus the reference group's.
        explained: Each control's part of that gap.
        adjusted_gap: What is left of it. For an amount it is the adjusted coefficient.
    """

    group: str
    rows: float
    mean: float
    raw: Estimate
    adjusted: Estimate
    raw_gap: float
    explained: list[Explained]
    adjusted_gap: float

    def reversed(self, reference: str) -> "Difference":
        """The same difference, as that of the reference group from this one."""
        return replace(
            self,
            group=reference,
            raw=-self.raw,
            adjusted=-self.adjusted,
            raw_gap=-self.raw_gap,
            adjusted_gap=-self.adjusted_gap,
        )


@dataclass(frozen=True)
class Regression:
    """The regression for one sensitive column, or for their intersection.

    Attributes:
        design: Its design matrix.
        dependence: Which of its columns follow from the others.
        sample: Its rows, which are those of the groups that are compared.
        means: The mean outcome of each group of the ``view``.
        is_exact: Whether the controls and the group determine an amount without any error.
    """

    view: View
    design: Design
    dependence: Dependence
    sample: Sample
    adjusted: Fit
    means: Floats
    differences: list[Difference]
    is_exact: bool

    @property
    def columns(self) -> tuple[str, ...]:
        return self.view.groups.columns

    @property
    def reference(self) -> str:
        return self.view.groups.names[self.view.reference]


def regression_of(people: People, outcome: Floats, view: View) -> Regression:
    """``outcome`` takes the place of the people's own, since it may be its logarithm."""
    rows, ones, is_decision = people.rows, np.ones(len(outcome)), not people.settings.has_scores
    weight, copies = (ones if own is None else own for own in (rows.weight, rows.people))
    used = (view.group >= 0) & (weight > 0)
    sample, group = Sample(outcome, weight, copies, rows.surveyed.details.person).only(used), view.group[used]
    members = (group[:, None] == np.arange(len(view.groups))) * sample.mass[:, None]
    if not members.any(axis=0).all():
        raise ValueError(f"Every weight in {view.groups.names[members.any(axis=0).argmin()]!r} is zero. Leave it out.")
    design = design_of([each.only(used) for each in people.controls], group, view.reference)
    raw, adjusted = (fit(own, sample, is_decision=is_decision) for own in (design.only(design.owner < 0), design))
    averaging, others = (members / members.sum(axis=0)).T, np.delete(np.arange(len(view.groups)), view.reference)
    means, parts = averaging @ sample.y, averaging @ _parts(design, sample, adjusted, len(people.controls), is_decision)
    scale, confidence = 1 if is_decision else sample.y.std(), people.settings.confidence
    differences = []
    for at, own in enumerate(others.tolist()):
        before, after = (_estimate(each, at, scale, confidence) for each in (raw, adjusted))
        gap = float(means[own] - means[view.reference])
        amounts = parts[own] - parts[view.reference] + (np.nan if np.isnan(after.value) else 0)
        strengths = _proxy_strengths(design, sample, group, (own, view.reference), len(people.controls))
        explained = list(map(Explained, (each.name for each in people.controls), amounts.tolist(), strengths))
        name, size = view.groups.names[own], float(view.sizes[own])
        differences.append(
            Difference(name, size, float(means[own]), before, after, gap, explained, gap - amounts.sum())
        )
    is_exact = not is_decision and abs(sample.y - design.X @ adjusted.coef).max() <= _EXACT * scale
    dependence = dependence_of(gram_of(design.X, sample.mass))
    return Regression(view, design, dependence, sample, adjusted, means, differences, bool(is_exact))


def _estimate(found: Fit, at: int, scale: float, confidence: float) -> Estimate:
    value, error, freedom = float(found.effects[at]), max(found.errors[at], _EXACT * scale), found.freedom[at]
    if not freedom >= _LEAST_FREEDOM:
        return Estimate(value, None, np.nan)
    reach = float(stdtrit(freedom, (1 + confidence) / 2) * error)
    return Estimate(value, (value - reach, value + reach), float(2 * stdtr(freedom, -abs(value) / error)))


def _parts(design: Design, sample: Sample, found: Fit, n_controls: int, is_decision: bool) -> Floats:
    """By row and control, how far the control moves the expected outcome from that of the average person.

    Everyone is treated as a member of the reference group. For an amount, the groups' mean parts then differ as in
    Gelbach's (2016) decomposition. For a decision, the parts of the log odds are scaled so that they add up to the
    change in probability. A row that one control determines has all its change in that control.
    """
    parts = design.X @ (found.coef[:, None] * (design.owner[:, None] == np.arange(n_controls)))
    usual = np.average(parts, axis=0, weights=sample.mass)
    if not is_decision:
        return parts - usual
    base, change = found.coef[design.owner == INTERCEPT][0] + usual.sum(), (parts - usual).sum(axis=1)
    slope = np.where(
        abs(change) > _EXACT, share_of(abs(expit(base + change) - expit(base)), abs(change)), expit(base) * expit(-base)
    )
    determined = (found.separated_by[:, None] == np.arange(n_controls)) * (sample.y - expit(base))[:, None]
    return np.where(found.separated[:, None], determined, (parts - usual) * slope[:, None])


def _proxy_strengths(
    design: Design, sample: Sample, group: NDArray[np.intp], pair: tuple[int, int], n_controls: int
) -> Iterator[float]:
    """For each control alone, the adjusted R squared with which it tells two groups apart."""
    rows = np.isin(group, pair)
    X, mass = design.X[rows], sample.mass[rows]
    size = sample.copies[rows].sum() if sample.person is None else len(np.unique(sample.person[rows]))
    member = (group[rows] == pair[0]) - np.average(group[rows] == pair[0], weights=mass)
    gram, moments = gram_of(X, mass / mass.sum()), X.T @ (mass * member) / mass.sum()
    for control in range(n_controls):
        own = np.flatnonzero(np.isin(design.owner, (INTERCEPT, control)) & (gram.diagonal() > 0))
        coef = solve(gram[np.ix_(own, own)] + _RIDGE * np.eye(len(own)), moments[own], assume_a="pos")
        unexplained = 1 - coef @ moments[own] / np.average(member**2, weights=mass)
        yield float(np.clip(1 - unexplained * (size - 1) / (size - len(own)), 0, 1)) if size > len(own) else np.nan
