"""Models of which group a row is in, given its features and its label, for the *adjust* strategy.

They see only what the outcome's classifier sees, and share none of its settings: a monotone constraint that suits the
label would be wrong for the groups.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import log_expit, softmax

from fairbound._data import Block, Blocks, CheckedData, Floats, check_table, dense, take_rows
from fairbound._learners.adapters.predictor import Predictor, unwrap
from fairbound._learners.convex.linear import Linear
from fairbound._learners.encoding.encoder import MAX_CATEGORIES, Layout, fit_layout
from fairbound._learners.rule import Rule
from fairbound._learners.trees.lightgbm_trees import REPEATABLE, EncodedTrees, is_lightgbm, lightgbm_module
from fairbound._learners.trees.xgboost_trees import is_xgboost, like
from fairbound._rates import Cells, RateComparison

_FEWEST_ROWS = 2000  # on fewer, trees are noisier than a linear model is biased
_MOST_GROUPS = 16  # each costs its own trees, in every decision
_ROUNDS, _RATE = (30, 60), 0.2  # fewest and most rounds, each of which grows a tree for every group
_TREES = 100  # in all, if the rounds allow: as many as a usual model of the label has
_LEAVES, _FOLD_LEAVES = 31, 12  # the libraries' usual number, and one that hardly memorises a small group
_RIDGE = 5  # keeps the leaves of a group with a few dozen rows from running off
_GROUP_ROWS = 20_000  # a larger group is thinned to about so many rows, since the smaller ones set the noise

Learn = Callable[..., Predictor]
"""Trains a copy of the estimator on some rows, given which of them are to count as favourable."""


@dataclass(frozen=True, eq=False)
class OneVsRestModel:
    """One logistic model a group, a column each."""

    outcome: Any
    rule: Rule

    def chances(self, X: Any) -> Floats:
        return softmax(log_expit(self.rule.scores(self.outcome.inputs(X))), axis=1)


@dataclass(frozen=True, eq=False)
class JointTrees:
    """One ensemble for all the groups, whose last feature is the label, asked about rows with this ``label``."""

    outcome: Predictor
    layout: Layout
    groups: Predictor
    label: int

    def chances(self, X: Any) -> Floats:
        return self.groups.chances(_labelled(self.layout.transform(self.outcome.inputs(X)), self.label))


Membership = Predictor | OneVsRestModel | JointTrees


@dataclass(frozen=True)
class LinearMemberships:
    """Fits linear models of membership on the outcome model's ``inputs``, which are encoded once for all of them."""

    outcome: Any
    inputs: CheckedData
    n_codes: int

    @cached_property
    def _oracle(self) -> Any:
        return Linear().oracle(self.inputs, 0)

    def of(self, member: Floats) -> OneVsRestModel:
        """``member`` gives each code's share in each class, with shape (n_classes, n_codes)."""
        among = member.sum(axis=0) / (member.sum(axis=0) @ self.inputs.weights(self.n_codes) or 1)
        coef = np.column_stack([self._oracle.solve(among * own, among * (1 - own)).coef for own in member])
        return OneVsRestModel(self.outcome, self._oracle.rule(coef))


def fit_memberships(
    outcome: Predictor,
    learn: Learn | None,
    fitting: CheckedData,
    cells: Cells,
    seed: int,
    in_sample: bool,
    is_fold: bool,
) -> Iterator[Membership]:
    """For each comparison, the model of which of its cells a row is in, given that it is in one.

    Inputs that are not tabular, such as texts, can be read only by the user's estimator, so ``learn`` serves for those.
    If these rows are also the validation set (``in_sample``), trees would memorise them, so the model is linear.
    A cross-fitted model must meet the bound on its training rows too, so the trees for a fold are small.
    """
    (training,), coding = fitting.rows.parts, cells.coding
    try:
        inputs = replace(training, X=check_table(outcome.inputs(training.X)))
    except (ValueError, TypeError):
        if learn is None or any(len(each.cells) > 2 for each in cells.comparisons) or (cells.groups % 1).any():
            raise
        for each in cells.comparisons:
            member = cells.member[each.cells]
            within = take_rows(training, np.flatnonzero(member.sum(axis=0)[training.code]))
            yield learn(within, member[1, within.code] == 1)
        return
    linear = LinearMemberships(outcome, replace(fitting, rows=Blocks([inputs])), len(coding))
    weight, ensembles = np.bincount(training.code, training.weight, len(coding)), dict[bytes, JointTrees]()
    for each in cells.comparisons:
        member = cells.member[each.cells]
        if (
            not in_sample
            and len(inputs) >= _FEWEST_ROWS
            and len(member) <= _MOST_GROUPS
            and not sparse.issparse(inputs.X)
            and (member @ weight).all()
        ):
            if (key := cells.groups[each.cells].tobytes()) not in ensembles:
                ensembles[key] = _joint_trees(outcome, inputs, cells, each, seed, _FOLD_LEAVES if is_fold else _LEAVES)
            yield replace(ensembles[key], label=int(not each.rate.masks[1, 0].any()))
        else:
            yield linear.of(member)


def _joint_trees(
    outcome: Predictor, inputs: Block, cells: Cells, comparison: RateComparison, seed: int, leaves: int
) -> JointTrees:
    """By LightGBM or XGBoost if that is the user's library, so that the model can be saved; else by scikit-learn."""
    member = cells.groups[comparison.cells][:, cells.coding.group]
    rows, group, sampling_weight = _drawn(member, inputs.code, seed)
    inputs = take_rows(inputs, rows)
    layout, coded = fit_layout(CheckedData(Blocks([inputs]), None), MAX_CATEGORIES)
    by_label = not comparison.rate.masks[1].any(axis=1).all()
    X, weight = (
        _labelled(coded.parts[0].X, cells.coding.favourable[inputs.code] * by_label),
        inputs.weight / inputs.weight.mean() * sampling_weight,
    )
    rounds = int(np.clip(_TREES / (len(member) - (len(member) == 2)), *_ROUNDS))
    settings: dict[str, Any] = {"learning_rate": _RATE, "random_state": seed}
    if is_lightgbm(own := unwrap(outcome.estimator)[-1]) or isinstance(own, EncodedTrees):
        settings |= REPEATABLE | {"n_jobs": getattr(own, "n_jobs", None) or 0}
        model = lightgbm_module().LGBMClassifier(num_leaves=leaves, n_estimators=rounds, reg_lambda=_RIDGE, **settings)
        model.fit(X, group, sample_weight=weight, categorical_feature=layout.categorical)
    elif is_xgboost(own):
        model = like(
            own, X.shape[1], layout.categorical, n_estimators=rounds, reg_lambda=_RIDGE, max_leaves=leaves, **settings
        )
        model.fit(X, group, sample_weight=weight)
    else:
        from sklearn.ensemble import HistGradientBoostingClassifier  # slow to import

        settings |= {"categorical_features": layout.categorical or None, "early_stopping": False}
        model = HistGradientBoostingClassifier(
            max_iter=rounds, max_leaf_nodes=leaves, l2_regularization=_RIDGE, **settings
        )
        model.fit(np.where(np.isnan(X).all(axis=0), 0, X), group, sample_weight=weight)
    return JointTrees(outcome, layout, Predictor(model, np.arange(len(member))), 0)


def _drawn(member: Floats, code: NDArray[np.intp], seed: int) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Rows to learn the classes from, a class for each, and its weight. A row that is partly in several may repeat."""
    draws, parts = np.random.default_rng(seed).random(len(code)), []
    for at, own in enumerate(member):
        part = own[code]
        kept = np.minimum(1, part * _GROUP_ROWS / part.sum())
        rows = np.flatnonzero(draws < kept)
        parts.append((rows, np.full(len(rows), at), part[rows] / kept[rows]))
    rows, classes, sampling_weight = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(rows, kind="stable")
    return rows[order], classes[order], sampling_weight[order]


def _labelled(coded: Any, label: Any) -> Floats:
    return np.column_stack([dense(coded), np.broadcast_to(label, coded.shape[0])])
