"""Extending a bound to the population by fixed-sequence testing, on rows that nothing has learned from.

A path of models is tested from the most conservative one up to the one that uses the whole bound. Each test wrongly
passes with probability at most alpha. The order depends on the training rows alone and testing stops at the first
failure, so a model that breaks the bound is returned only if the first such model passed. That is one test, and needs
no correction for the others (Angelopoulos et al., "Learn then Test"). A model passes only if every comparison does at
every threshold. That is an intersection-union test, which needs no correction either.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.special import ndtri

from fairbound._base import FairnessError, announce
from fairbound._estimators.certification_advice import advice
from fairbound._estimators.certification_rows import CertificationSet
from fairbound._rates import ASSUMPTIONS, AT_TIERS, WITHIN_STRATA, Bound, Certificate, Counts, is_degenerate, proves
from fairbound._search import EvaluatedRule, Search, evaluate_rules, tightening

_MOST_MODELS = 17  # a finer path would cost more fits than it gains accuracy
_SURE = 3  # standard errors of room beyond the test's own; a model with so much is conservative enough to go first
_UNSURE = 0.1, 0.9  # a rate nearer to 0 or 1 may not stay there under the bound


def _models_to_test(search: Search, n_rows: int, confidence: float) -> list[EvaluatedRule]:
    """Models that meet the bound on the validation set, with the most conservative first.

    A degenerate model would pass the test and mean nothing, so it is included only if there is no other.
    """
    bounds = []
    for bound in tightening(search.bound, _MOST_MODELS):
        bounds.append(bound)
        if _is_safe(search, bound, n_rows, confidence):
            break
    path = search.path(bounds)
    models = [solution.model for solution in reversed(path) if solution.is_feasible]
    if not models:
        raise search.failure(path[0])
    free = search.unconstrained.counted
    return [model for model in models if not is_degenerate(model.counted, search.bound.rare_share, free)] or models[-1:]


def _is_safe(search: Search, tighter: Bound, n_rows: int, confidence: float) -> bool:
    """Whether a model that meets a tighter bound is almost sure to pass on so many new rows.

    The standard error of a rate p over n validation rows is ``sqrt(p (1 - p) / n * (1 + n_validation / n_rows))``.
    """
    n_validation = search.prepared.problem.n_rows / len(tighter.fixed_shares)
    for counted, cells in product(search.unconstrained.counts, search.prepared.validation.cells.per_comparison()):
        evidence = counted.evidence(cells)
        rates, sizes = np.clip(evidence.rates, *_UNSURE), np.maximum(evidence.total, 1)
        overall = rates @ sizes / sizes.sum()  # which the bound draws the rates towards
        variance = np.maximum(rates * (1 - rates), overall * (1 - overall))
        margin = (ndtri(confidence) + _SURE) * np.sqrt(variance / sizes * (1 + n_validation / n_rows))
        for own, tight in zip(*(each.fairness.system(cells).limits for each in (search.bound, tighter)), strict=True):
            ends = own.ends(rates, rates)
            need = own.slope * margin[own.high].max(initial=0) + margin[own.low].max(initial=0)
            if not tight.excess(*ends) - own.excess(*ends) >= need:
                return False
    return True


def certify(search: Search, test: CertificationSet, confidence: float) -> tuple[EvaluatedRule, Certificate]:
    """The last model to pass before the first failure, and its certificate."""
    models, cells = _models_to_test(search, len(test.data), confidence), search.prepared.validation.cells
    announce("Certifying")
    tested = evaluate_rules(test.data.rows, [model.rule for model in models], test.coding)
    if test.share is None:
        _check_alike(models[0].counted, tested[0].counted)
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
        path = [model.counts[at] for model in models]
        raise FairnessError(where + advice(path, tested[0].counts[at], cells, bound, confidence, test.share))
    model, last = tested[passed - 1], AT_TIERS if len(shares) > 1 else ASSUMPTIONS[-1]
    assumptions = *ASSUMPTIONS[:-1], last, *[WITHIN_STRATA] * bool(test.coding.strata)
    return models[passed - 1], Certificate(
        confidence, model.counts, test.data.positions, len(models), passed, assumptions
    )


def _check_alike(training: Counts, supplied: Counts) -> None:
    """Rows in other units get one decision nearly throughout, which would pass any test and certify nothing real."""
    counts = np.transpose([training.by_decision, supplied.by_decision]) + 0.5
    shift = abs(np.diff(np.log(counts[0] / counts[1]))[0])
    if shift > np.log(2) + 2 * np.sqrt(np.sum(1 / counts)):  # the odds differ twofold, by two standard errors more
        raise ValueError(
            f"The model selects {training.selection_rate:.1%} of the training rows but {supplied.selection_rate:.1%} "
            "of the certification rows, so they are not alike. Give both in the same form. A Pipeline's earlier "
            "steps do not transform certification rows: put those steps inside FairClassifier's estimator."
        )
