"""Extending a bound to the population, by testing models in a fixed order on rows that nothing learned from.

Each test wrongly passes with probability at most alpha. The order is fixed by the training rows alone and
testing stops at the first failure, so a model that breaks the bound is returned only if the first such model
in the order passed: one test, and no correction for the others. A model passes only if every comparison does at every
cut-off, which needs no correction either.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.special import ndtri

from fairbound._base import FairnessError, announce
from fairbound._data import Intake, Kinds
from fairbound._rates import ASSUMPTIONS, AT_TIERS, WITHIN_STRATA, Bound, Certificate, Counts, is_degenerate, proves
from fairbound._search.judging import Judged, judge
from fairbound._search.search import Search
from fairbound._search.shortfall import shortfall

_STEPS = 16  # a finer line would cost more fits than it gains accuracy
_FIRST = 0.25  # a gap of exactly 0 is seldom reached but by a constant model
_SURE = 3  # standard errors of room beyond the test's own, past which no fairer model need stand first
_UNSURE = 0.1, 0.9  # a rate nearer to 0 or 1 may not stay there under the bound


def _line_up(search: Search, n_rows: int, confidence: float) -> list[Judged]:
    """Models from the fairest that is needed up to the bound itself, which all meet it on the search's rows.

    A degenerate model would pass the test and say nothing, so it stands only if there is no other.
    """
    bound, bounds = search.goal.bound, []
    for step in range(_STEPS, -1, -1):
        bounds.append(bound.tightened(max(step, _FIRST) / _STEPS))
        if _is_safe(search, bounds[-1], n_rows, confidence):
            break
    found = search.meet(bounds)
    models = [model for model in reversed(found) if model is not None]
    if not models:
        raise search.failure()
    useful = [model for model in models if not is_degenerate(model.tally, bound.rarest, search.unconstrained.tally)]
    return useful or models[-1:]


def _is_safe(search: Search, tighter: Bound, n_rows: int, confidence: float) -> bool:
    """Whether a model that meets a tighter bound is all but sure to pass on so many fresh rows."""
    for counted, cells in product(search.unconstrained.counts, search.recount.cells.apart()):
        evidence = counted.evidence(cells)
        rates, sizes = np.clip(evidence.rates, *_UNSURE), np.maximum(evidence.total, 1)
        overall = rates @ sizes / sizes.sum()  # which the bound draws the rates towards
        variance = np.maximum(rates * (1 - rates), overall * (1 - overall))
        error = np.sqrt(variance / sizes * (1 + search.goal.n_rows / len(tighter.pins) / n_rows))
        margin, pairs = (
            (ndtri(confidence) + _SURE) * error,
            (each.fairness.system(cells).limits for each in (search.goal.bound, tighter)),
        )
        for own, tight in zip(*pairs, strict=True):
            ends = own.ends(rates, rates)
            need = own.slope * margin[own.high].max(initial=0) + margin[own.low].max()
            if not tight.excess(*ends) - own.excess(*ends) >= need:
                return False
    return True


def certify(
    search: Search, untouched: Intake, kinds: Kinds, confidence: float, share: float | None
) -> tuple[Judged, Certificate]:
    """The last model to pass before the first failure, and its certificate.

    ``share`` is the part of the user's rows that the ``untouched`` ones are, if they were split off.
    """
    models, cells, bound = _line_up(search, len(untouched), confidence), search.recount.cells, search.goal.bound
    announce("Certifying")
    tested = judge(untouched.rows, [model.rule for model in models], kinds)
    if share is None:
        _refuse_unlike(models[0].tally, tested[0].tally)
    systems = [bound.fairness.system(own) for own in cells.apart()]

    def failures(model: Judged) -> Iterator[int]:
        """The cut-offs at which it is not proven."""
        for at, counted in enumerate(model.counts):
            if not all(proves(counted.evidence(each.cells), each, 1 - confidence) for each in systems):
                yield at

    passed = next((number for number, model in enumerate(tested) if list(failures(model))), len(tested))
    if not passed:
        at = next(failures(tested[0]))
        where = f"At the tier that selects {bound.pins[at] or 0:g}: " * bool(at)
        line = [model.counts[at] for model in models]
        raise FairnessError(where + shortfall(line, tested[0].counts[at], cells, bound.fairness, confidence, share))
    model = tested[passed - 1]
    assumptions = *ASSUMPTIONS[:-1], AT_TIERS if bound.tiers else ASSUMPTIONS[-1], *[WITHIN_STRATA] * bool(kinds.strata)
    return models[passed - 1], Certificate(
        confidence, model.counts, untouched.positions, len(models), passed, assumptions
    )


def _refuse_unlike(training: Counts, supplied: Counts) -> None:
    """Rows in other units get one decision nearly throughout, which would pass any test and certify nothing real."""
    counts = np.transpose([training.by_decision, supplied.by_decision]) + 0.5
    shift = abs(np.diff(np.log(counts[0] / counts[1]))[0])
    if shift > np.log(2) + 2 * np.sqrt(np.sum(1 / counts)):  # the odds differ twofold, by two standard errors more
        raise ValueError(
            f"The model selects {training.selection_rate:.1%} of the training rows but {supplied.selection_rate:.1%} "
            "of the certification rows, so they are not alike. Give both in the same form. A Pipeline's earlier "
            "steps do not transform certification rows: put those steps inside FairClassifier's estimator."
        )
