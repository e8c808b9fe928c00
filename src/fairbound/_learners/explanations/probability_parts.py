"""Carrying the columns' parts in log-odds through to probabilities, so that they still add up.

Each step that is not a sum scales the parts by its slope between the baseline and the row, which leaves no remainder.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import exprel, log_expit, softmax

from fairbound._data import Floats, check_table, dense
from fairbound._learners.adapters.adjust import GroupProbabilities
from fairbound._learners.adapters.library_input import in_order
from fairbound._learners.adapters.membership import JointTrees, OneVsRestModel
from fairbound._learners.adapters.predictor import Predictor, unwrap
from fairbound._learners.adapters.refit import LabelProbability
from fairbound._learners.encoding.encoder import Encoder
from fairbound._learners.explanations.origins import by_origin
from fairbound._learners.rule import Rule
from fairbound._learners.trees.lightgbm_trees import as_trees

_STILL = 1e-8  # a change so small that a slope taken over it would be mostly rounding


class Parts(NamedTuple):
    """Several quantities, each a ``base`` plus what the columns add, by row, quantity and column."""

    base: Floats
    added: Floats

    @property
    def change(self) -> Floats:
        return self.added.sum(axis=2)

    def mixed(self, weights: Floats) -> "Parts":
        """A weighted sum of the quantities for each row of ``weights``."""
        return Parts(weights @ self.base, weights @ self.added)

    def times(self, other: "Parts") -> "Parts":
        own, others = ((each.base + each.change / 2)[:, :, None] for each in (self, other))
        return Parts(self.base * other.base, self.added * others + other.added * own)

    def softmax(self) -> "Parts":
        """The parts of the softmax, with p its value for the row and q its value for the baseline.

        Classes i and j exchange their change in log-odds, times the logarithmic mean of ``p_i q_j`` and ``p_j q_i``.
        """
        change, before = self.change, softmax(self.base)
        crossed = softmax(self.base + change, axis=1)[:, :, None] * before
        flow = np.maximum(crossed, crossed.mT) * exprel(-np.abs(change[:, :, None] - change[:, None]))
        return Parts(before, flow.sum(axis=2, keepdims=True) * self.added - flow @ self.added)

    def log_expit(self) -> "Parts":
        change = np.where(np.abs(self.change) < _STILL, _STILL, self.change)
        slope = (log_expit(self.base + change) - log_expit(self.base)) / change
        return Parts(log_expit(self.base), self.added * slope[:, :, None])


def linear_parts(rule: Rule, X: Any) -> Parts:
    """The scores of a rule on an encoder, compared with those of the average training row."""
    encoder, coef = rule.features, rule.coef.reshape(len(rule.coef), -1)
    assert isinstance(encoder, Encoder)
    encoded, added = encoder.transform(X), []
    for weights in map(encoder.by_column, coef[:-1].T):
        raw = encoded @ weights
        added.append((raw if isinstance(raw, np.ndarray) else raw.toarray()) - encoder.mean @ weights)
    return Parts(coef[-1] + encoder.mean @ coef[:-1], np.stack(added, axis=1))


def feature_parts(folds: Sequence[GroupProbabilities | LabelProbability], X: Any) -> Parts:
    """The features of *adjust* or *refit*, one fold after another."""
    found = []
    for features in folds:
        outcome = _chances(features.outcome, X)
        found.append(outcome.mixed(np.array([[0, 1]])))
        if isinstance(features, GroupProbabilities):
            for model, labels in zip(features.memberships, features.labels, strict=True):
                found.append(_chances(model, X).times(outcome.mixed(labels[None] * 1.0)))
    return Parts(np.concatenate([each.base for each in found]), np.hstack([each.added for each in found]))


def _chances(model: Any, X: Any) -> Parts:
    """A model's probabilities, split among the user's own columns."""
    outcome = model if isinstance(model, Predictor) else model.outcome
    steps = unwrap(outcome.estimator)[:-1]
    X, places = in_order(X, outcome.names) if steps or outcome.centre is not None else (X, None)
    inputs = outcome.inputs(X)
    if isinstance(model, OneVsRestModel):
        base, added = linear_parts(model.rule, check_table(inputs)).log_expit().softmax()
    elif isinstance(model, JointTrees):
        base, added = _of_joint_trees(model, inputs)
    else:
        base, added = _of_classifier(model, inputs)
    added = by_origin(added, steps, np.shape(X)[1])
    return Parts(base, added if places is None else added[:, :, places])


def _of_joint_trees(model: JointTrees, inputs: Any) -> Parts:
    def coded(rows: Any) -> Floats:
        found = dense(model.layout.transform(rows))
        return np.column_stack([found, np.full(len(found), model.label)])

    if model.groups.trees or model.outcome.centre is None:
        base, added = _of_classifier(model.groups, coded(inputs), model.label)
    else:
        centre = np.append(model.outcome.centre[model.layout.order], model.label)
        base, added = _by_substitution(model.groups, coded(inputs), centre)
    return Parts(base, added[:, :, np.argsort(model.layout.order)])


def _by_substitution(model: Predictor, rows: Floats, centre: Floats) -> Parts:
    """For trees whose library gives no contributions: Shapley values, from one order of the columns and its reverse.

    The columns of the ``centre`` are replaced by the row's own one at a time, so the changes add up exactly.
    """
    base = model.chances(centre[None])
    added, columns = np.zeros((len(rows), base.size, len(centre))), np.flatnonzero((rows != centre).any(axis=0))
    for order in (columns, columns[::-1]):
        mixed, before = np.tile(centre, (len(rows), 1)), base
        for at in order:
            mixed[:, at] = rows[:, at]
            after = model.chances(mixed)
            added[:, :, at] += (after - before) / 2
            before = after
    return Parts(base[0], added)


def _of_classifier(model: Predictor, inputs: Any, label: int | None = None) -> Parts:
    """The probabilities of the classifier proper, split among its own inputs."""
    own = unwrap(model.estimator)[-1]
    if model.centre is not None:
        added = (dense(inputs) if sparse.issparse(inputs) else np.asarray(inputs, float)) - model.centre
        baseline = np.full(len(added), (own.coef_ @ model.centre + own.intercept_)[0])
        found = np.column_stack([added * own.coef_, baseline])[:, None]
    elif (trees := as_trees(own)) is None:
        raise ValueError(f"it holds a {type(own).__name__}{' with a custom objective' * _is_custom(own)}")
    else:
        found = trees.log_odds(inputs, label).astype(float)
    if found.shape[1] == 1:
        found = np.hstack([np.zeros_like(found), found])
    base, added = Parts(found[0, :, -1], found[:, :, :-1]).softmax()
    return Parts(base[model.positions], added[:, model.positions])


def _is_custom(estimator: Any) -> bool:
    return callable(getattr(estimator, "objective", None))
