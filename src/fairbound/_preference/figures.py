"""The figures of a `PreferenceClassifier` on its training rows and on held-out ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binom

from fairbound._data import Floats, Given, apply
from fairbound._learners import Rule
from fairbound._preference.estimator import PreferenceClassifier
from fairbound._preference.guarantee import PreferenceGuarantee
from fairbound._preference.search import benefit_matrix, own_tally, shortfalls
from fairbound._rates import accuracy, count

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Shortfall:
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
class Sample:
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
    shortfalls: list[Shortfall]


def on_training_rows(guarantee: PreferenceGuarantee) -> Sample:
    return _sample(guarantee, guarantee.tallies, guarantee.unconstrained_tally, guarantee.baseline_tally, None)


def on_held_out_rows(model: PreferenceClassifier, X: Any, y: Any, sensitive_features: Any) -> Sample:
    guarantee, n_groups = model.guarantee_, len(model.groups_)
    scores, group = model._scores(X, sensitive_features)
    _, intake = model._take_in_more(Given(X, y, sensitive_features, None))
    kind = 2 * group + np.concatenate([block.kind for block in intake.rows.parts]) % 2

    def decide(rule: Rule) -> NDArray[np.bool_]:
        return apply(rule.scores, X, model._schema, model._name) > 0

    def tallies(decisions: NDArray[np.bool_]) -> Floats:
        return np.array([count(kind, each, None, n_groups) for each in decisions.T])

    accepted = scores > 0
    own = accepted[np.arange(len(group)), group]
    chances = [_sign_test(own, rival, group, n_groups) for rival in accepted.T]
    if model._baseline is None:
        baseline_tally, sizes = None, np.bincount(group, minlength=n_groups)
        chances.append(binom.cdf(np.bincount(group, own, n_groups), sizes, guarantee.baseline_benefits))
    else:
        baseline = decide(model._baseline)
        baseline_tally = count(kind, baseline, None, n_groups)
        chances.append(_sign_test(own, baseline, group, n_groups))
    unconstrained = own_tally(tallies(decide(model._unconstrained)))
    return _sample(guarantee, tallies(accepted), unconstrained, baseline_tally, np.column_stack(chances))


def record(
    model: PreferenceClassifier, counted: Sample, held_out: Sample | None, cautions: list[str]
) -> dict[str, Any]:
    """Everything under the keys of its JSON."""
    guarantee = model.guarantee_
    return {
        "kind": "preference_model",
        "verdict": "degenerate" if guarantee.degenerate else "met",
        "preference": guarantee.preference,
        "margin": guarantee.margin,
        "baseline": "supplied" if guarantee.baseline_tally is None else "parity",
        "columns": guarantee.grouping.columns,
        "groups": model._population.groups.names,
        "pos_label": model.favourable_,
        "guarantee": {
            "statement": str(guarantee),
            "counted_on": "training",
            "degenerate": guarantee.degenerate,
            "sensitive_use": guarantee.sensitive_use,
        },
        "counted": counted,
        "held_out": held_out,
        "cautions": cautions,
        **vars(guarantee.provenance),
    }


def _sign_test(own: NDArray[np.bool_], rival: NDArray[np.bool_], group: NDArray[np.intp], n_groups: int) -> Floats:
    """By group, the chance of so few wins among the rows where two classifiers differ, if neither accepts more."""
    return binom.cdf(np.bincount(group, own & ~rival, n_groups), np.bincount(group, own != rival, n_groups), 0.5)


def _sample(
    guarantee: PreferenceGuarantee,
    tallies: Floats,
    unconstrained: Floats,
    baseline: Floats | None,
    chances: Floats | None,
) -> Sample:
    benefits = benefit_matrix(tallies)
    targets = guarantee.baseline_benefits if baseline is None else benefit_matrix(baseline[None])[:, 0]
    return Sample(
        n_rows=int(unconstrained.sum()),
        rows=unconstrained.sum(axis=(1, 2)).astype(int).tolist(),
        benefits=benefits.tolist(),
        baseline_benefits=targets.tolist(),
        unconstrained_benefits=benefit_matrix(unconstrained[None])[:, 0].tolist(),
        accuracy=accuracy(own_tally(tallies)),
        baseline_accuracy=None if baseline is None else accuracy(baseline),
        unconstrained_accuracy=accuracy(unconstrained),
        violation=float(np.nanmax(shortfalls(guarantee.preference, benefits, targets))),
        shortfalls=list(_shortfalls(guarantee, np.column_stack([benefits, targets]), chances)),
    )


def _shortfalls(guarantee: PreferenceGuarantee, offers: Floats, chances: Floats | None) -> Iterator[Shortfall]:
    """``offers`` and ``chances`` have a column for each classifier, and a last one for the baseline."""
    names, own = guarantee.grouping.names, offers.diagonal()
    level = (1 - CONFIDENCE) / len(names) ** 2
    for group, column in np.argwhere(offers > own[:, None]):
        envy = column < len(names)
        yield Shortfall(
            kind="envy" if envy else "impact",
            group=names[group],
            rival=names[column] if envy else None,
            benefit=own[group],
            target=offers[group, column],
            requested=guarantee.preference in ("treatment" if envy else "impact", "both"),
            beyond_chance=None if chances is None else bool(chances[group, column] <= level),
        )
