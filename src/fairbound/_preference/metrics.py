"""The metrics of a `PreferenceClassifier` on its training rows and on held-out ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from fairbound._data import FitArguments, Floats, refuse_dask, refuse_repeats
from fairbound._data.features.row_groups import groups_of
from fairbound._estimators import Fitted, has_people, one_row_each
from fairbound._preference.guarantee import PreferenceGuarantee
from fairbound._preference.search import CrossCounts, scores_of, shortfalls
from fairbound._rates import Counts

CONFIDENCE = 0.95  # of the tests on held-out rows: the same level as in a FairClassifier's report


@dataclass(frozen=True)
class Violation:
    """A group that gets less than it would from a rival group's classifier or, with no rival, from the baseline.

    ``beyond_chance`` is whether an exact one-sided test finds it, allowing for the number of comparisons. It is
    None on the training rows.
    """

    kind: Literal["envy", "impact"]
    group: str
    rival: str | None
    benefit: float
    target: float
    requested: bool
    beyond_chance: bool | None


@dataclass(frozen=True)
class PreferenceMetrics:
    """The model on one set of rows. ``benefits[z][h]`` is the share of group z that h's classifier accepts."""

    n_rows: int
    rows: list[int]
    benefits: list[list[float]]
    baseline_benefits: list[float]
    unconstrained_benefits: list[float]
    accuracy: float
    baseline_accuracy: float | None
    unconstrained_accuracy: float
    violation: float
    shortfalls: list[Violation]


def on_training_rows(guarantee: PreferenceGuarantee) -> PreferenceMetrics:
    baseline = None if guarantee.baseline_tally is None else Counts.pooled(guarantee.baseline_tally)
    return _metrics(
        guarantee, CrossCounts(guarantee.tallies), Counts.pooled(guarantee.unconstrained_tally), baseline, None
    )


def on_held_out_rows(fitted: Fitted[PreferenceGuarantee], given: FitArguments) -> PreferenceMetrics:
    refuse_dask("PreferenceClassifier", *given)
    group, coding = (
        groups_of(fitted.schema, fitted.population.groups, given.X, given.sensitive_features),
        fitted.population.coding,
    )
    wider, rows = fitted.check_data(given)
    refuse_repeats(wider.repeats)
    if has_people(given):  # the exact tests need independent rows
        rows = one_row_each(rows, seed=0)
        group = group[rows.positions]
    code = coding.of(group, wider.coding.favourable[rows.code])
    accepted, alone, *parity = (scores_of(rows, rule) > 0 for rule in fitted.rules)
    own, free = (each[np.arange(len(group)), group] for each in (accepted, alone))
    chances = [_sign_test(own, rival, group, coding.n_groups) for rival in (*accepted.T, *parity)]
    if not parity:
        wins, sizes = (np.bincount(group, each, coding.n_groups) for each in (own, None))
        chances.append(binom.cdf(wins, sizes, fitted.guarantee.baseline_benefits))
    tallies = CrossCounts(np.array([Counts.of(coding, code, each).weights for each in accepted.T]))
    baseline = Counts.of(coding, code, parity[0]) if parity else None
    return _metrics(fitted.guarantee, tallies, Counts.of(coding, code, free), baseline, np.column_stack(chances))


def _sign_test(own: NDArray[np.bool_], rival: NDArray[np.bool_], group: NDArray[np.intp], n_groups: int) -> Floats:
    """By group, the chance of so few wins among the rows where two classifiers differ, if neither accepts more."""
    return binom.cdf(np.bincount(group, own & ~rival, n_groups), np.bincount(group, own != rival, n_groups), 0.5)


def _metrics(
    guarantee: PreferenceGuarantee, tallies: CrossCounts, free: Counts, baseline: Counts | None, chances: Floats | None
) -> PreferenceMetrics:
    benefits, targets = tallies.benefits, guarantee.baseline_benefits if baseline is None else baseline.selection_rates
    return PreferenceMetrics(
        n_rows=int(free.total),
        rows=free.by_group.astype(int).tolist(),
        benefits=benefits.tolist(),
        baseline_benefits=targets.tolist(),
        unconstrained_benefits=free.selection_rates.tolist(),
        accuracy=tallies.own.accuracy,
        baseline_accuracy=baseline.accuracy if baseline else None,
        unconstrained_accuracy=free.accuracy,
        violation=float(np.nanmax(shortfalls(guarantee.preference, benefits, targets))),
        shortfalls=list(_violations(guarantee, np.column_stack([benefits, targets]), chances)),
    )


def _violations(guarantee: PreferenceGuarantee, offers: Floats, chances: Floats | None) -> Iterator[Violation]:
    """``offers`` and ``chances`` have a column for each classifier, and a last one for the baseline."""
    groups, own = guarantee.grouping.names, offers.diagonal()
    alpha = (1 - CONFIDENCE) / len(groups) ** 2
    for group, column in np.argwhere(offers > own[:, None]):
        envy = column < len(groups)
        yield Violation(
            kind="envy" if envy else "impact",
            group=groups[group],
            rival=groups[column] if envy else None,
            benefit=own[group],
            target=offers[group, column],
            requested=guarantee.preference in ("treatment" if envy else "impact", "both"),
            beyond_chance=None if chances is None else bool(chances[group, column] <= alpha),
        )
