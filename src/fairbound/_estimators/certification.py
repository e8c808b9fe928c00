"""Extending a bound to the population by fixed-sequence testing, on rows that nothing has learned from.

A path of models is tested from the most conservative one up to the one that uses the whole bound. Each test wrongly
passes with probability at most alpha. The order depends on the training rows alone and testing stops at the first
failure, so a model that breaks the bound is returned only if the first such model passed. That is one test, and needs
no correction for the others (Angelopoulos et al., "Learn then Test"). A model passes only if every comparison does at
every threshold. That is an intersection-union test, which needs no correction either.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri

from fairbound._base import FairnessError, announce
from fairbound._estimators.certification_advice import advice
from fairbound._estimators.further_rows import CertificationSet
from fairbound._rates import (
    ASSUMPTIONS,
    AT_TIERS,
    BY_PERSON,
    WITHIN_STRATA,
    Certificate,
    Counts,
    Margin,
    RateEstimates,
    calibrated_margin,
    is_degenerate,
    proves,
)
from fairbound._search import EvaluatedRule, Search, Solution, estimates_near, evaluate_rules

_MOST_MODELS = 17  # a finer path would cost more fits than it gains accuracy
_LEAST_STEP = 0.25  # in standard errors of the test; models that are closer would pass or fail together
_MOST_RATIO = 4  # of the validation rows to the certification rows; with more, the path would be too coarse
_SURE = 3  # standard errors of room beyond the test's own; a model with so much is conservative enough to go first


def path_to_test(
    search: Search, n_test_rows: int, confidence: float, keeps_margin: bool
) -> tuple[list[Solution], RateEstimates]:
    """Models with ever larger margins, up to one that is almost sure to pass, and the estimates behind the margins.

    Each pair of groups has a margin in proportion to its standard errors, as the test's own limits are. So the first
    model to be tested keeps small groups close to the others, without forcing large groups together.
    """
    bound, n_rows = search.bound, len(search.prepared.validation.data)
    scale = np.sqrt(
        min(n_rows / max(n_test_rows, 1), _MOST_RATIO)
    )  # the test's standard errors, in those of the validation set
    typical = Margin(bound, search.first_estimates, ndtri(confidence) * scale + 1)
    near, _ = estimates_near(search, typical)
    least = calibrated_margin(bound, near).z if keeps_margin else 0
    most = min((ndtri(confidence) + _SURE) * np.hypot(1, scale), Margin(bound, near).z_at_whole_bound()[1])
    n_models = int(np.clip((most - least) / (_LEAST_STEP * scale), 1, _MOST_MODELS - 1)) + 1
    sizes = np.unique(np.linspace(least, max(least, most), n_models))
    path = search.path([Margin(bound, near, z) for z in sizes])
    return (path if search.is_useful(path[0]) or search.needs_held_out_rows(path[0]) else search.path([bound])), near


def certify(
    search: Search, path: list[Solution], near: RateEstimates, test: CertificationSet, confidence: float
) -> tuple[Solution, RateEstimates, Certificate]:
    """The last model to pass before the first failure, its rates on the population, and its certificate.

    A degenerate model would pass the test and mean nothing, so it is tested only if there is no other.
    """
    if not (feasible := [each for each in reversed(path) if each.is_feasible and not search.needs_held_out_rows(each)]):
        raise search.failure(path[0])
    free, rare = search.unconstrained.counted, search.bound.rare_share
    solutions = [each for each in feasible if not is_degenerate(each.model.counted, rare, free)] or feasible[-1:]
    models, cells = [each.model for each in solutions], search.prepared.validation.cells
    announce("Certifying")
    tested = evaluate_rules(test.data.rows, [model.rule for model in models], test.coding)
    if test.share is None:
        _check_alike(models[-1].counted, tested[-1].counted)
    bound, shares = search.bound.fairness, search.bound.fixed_shares
    systems = [bound.system(own) for own in cells.per_comparison()]

    def failures(model: EvaluatedRule) -> Iterator[int]:
        """The thresholds at which it is not proven."""
        for at, counted in enumerate(model.counts):
            if not all(proves(counted.evidence(each.cells), each, 1 - confidence) for each in systems):
                yield at

    passed = next((number for number, model in enumerate(tested) if list(failures(model))), len(tested))
    if not passed:
        at = next(failures(tested[0]))
        where = f"At the tier that selects {shares[at] or 0:g}: " * bool(at)
        counts = [model.counts[at] for model in models]
        raise FairnessError(where + advice(counts, tested[0].counts[at], cells, bound, confidence, test.share))
    model, last = tested[passed - 1], AT_TIERS if len(shares) > 1 else ASSUMPTIONS[-1]
    first = BY_PERSON if search.prepared.validation.has_people else ASSUMPTIONS[0]
    assumptions = first, *ASSUMPTIONS[1:-1], last, *[WITHIN_STRATA] * bool(test.coding.strata)
    estimates = search.estimates_of(solutions[passed - 1], near.bias)
    certificate = Certificate(confidence, model.counts, test.data.positions, len(models), passed, assumptions)
    return solutions[passed - 1], estimates.pooled_with(RateEstimates.of(near.cells, model.counts)), certificate


def _check_alike(training: Counts, supplied: Counts) -> None:
    """Rows in other units get one decision nearly throughout, which would pass any test and certify nothing real."""
    counts = np.transpose([training.by_decision, supplied.by_decision]) + 0.5
    shift = abs(np.diff(np.log(counts[0] / counts[1]))[0])
    if shift > np.log(2) + 2 * np.sqrt(np.sum(1 / counts)):  # the odds differ twofold, by two standard errors more
        raise ValueError(
            f"The model selects {training.selection_rate:.1%} of the training rows but {supplied.selection_rate:.1%} "
            "of the certification rows, so they are not alike. Give both in the same form and units."
        )
