"""`Linear`, `Kernel` and `Boosted` as the models of the target and of the groups."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import Ridge

from fairbound._data import Block, CheckedData, Floats, Population, stacked
from fairbound._estimators.outputs.outside import NOT_MONOTONE
from fairbound._estimators.outputs.rule import BaseModels, BuiltInModel, Link, Outputs, linked
from fairbound._estimators.splits import stratified_folds
from fairbound._learners import Boosted, ConvexLearner, ConvexOracle, Forest, Rule
from fairbound._learners.encoding.encoder import fit_layout
from fairbound._learners.trees import lightgbm_text
from fairbound._learners.trees.lightgbm_trees import for_lightgbm, lightgbm_module
from fairbound._solver import Minimum

_N_FOLDS = 5  # each fold's model then overfits little more than the final one
_GROUP_ROUNDS = 30
_GROUP_LEAVES = 31, 12  # a fold's trees must hardly memorise a small group
_GROUP_TREES = {"learning_rate": 0.2, "max_depth": -1, "reg_lambda": 5}  # as for *adjust*
_LARGEST_STEP = 2  # in log-odds; without a limit, the leaves of a rare class diverge


def column(data: CheckedData, name: str) -> Any:
    """The rows' ``weight``, or their ``gain``, which holds the target, or their ``person``."""
    parts = [block.weight if name == "weight" else getattr(block.details, name) for block in data.rows.parts]
    return None if parts[0] is None else np.concatenate(parts)


def fit_convex(
    learner: ConvexLearner, population: Population, data: CheckedData, seed: int, cross_validate: bool
) -> tuple[BaseModels, Outputs | None]:
    """Least squares for an amount, and one logistic model for each class and each group, all on the same features.

    With ``cross_validate``, also each row's outputs under models that were trained without its fold.
    """
    n_classes, n_groups = len(population.classes), len(population.groups)
    if learner.loss not in (allowed := ("logistic",) if n_classes else ("logistic", "squared")):
        task = "several classes" if n_classes else "an amount"
        raise ValueError(f"loss={learner.loss!r} is for two classes. For {task}, use loss={allowed[-1]!r}.")
    n_labels, link = max(n_classes, 1), _link(n_classes, "one_vs_rest")
    coded = replace(data, rows=data.rows.map(_coded_by_class, population, n_labels))
    oracle = clone(learner).set_params(loss="logistic").oracle(coded, seed)
    group, label = np.divmod(np.arange(n_groups * n_labels), n_labels)
    members = np.vstack([np.equal.outer(np.arange(n_classes), label), np.equal.outer(np.arange(n_groups), group)])

    def solve(own: ConvexOracle, start: Floats | None = None) -> Floats:
        """Shape (n_coef, n_labels + n_groups)."""
        total = sum(block.weight.sum() for block in own.rows.parts)
        starts = [None if start is None else Minimum(start[:, at - len(members)]) for at in range(len(members))]
        found = [own.solve(each / total, ~each / total, at).coef for each, at in zip(members, starts, strict=True)]
        return np.column_stack(found if n_classes else [_least_squares(own, column(data, "gain")), *found])

    coef = solve(oracle)
    outcome, groups = (oracle.rule(np.ascontiguousarray(each)) for each in np.split(coef, [n_labels], axis=1))
    models = BaseModels(BuiltInModel((outcome,), link), (BuiltInModel((groups,), "one_vs_rest"),))
    if not cross_validate:
        return models, None
    scores = np.empty((len(data), coef.shape[1]))
    for fold in stratified_folds(population, data, _N_FOLDS, seed):
        held = np.concatenate(fold.parts)
        rest = replace(oracle, rows=oracle.rows.map(_without, fold), sample=None)
        own = solve(rest, coef) if 0 < held.sum() < len(held) else coef
        scores[held] = np.vstack(oracle.rows.gather(Block.scores, own))[held]
    return models, (linked(scores[:, :n_labels], link), linked(scores[:, n_labels:], "one_vs_rest"))


def _link(n_classes: int, of_classes: Link) -> Link:
    return of_classes if n_classes else "identity"


def _coded_by_class(block: Block, population: Population, n_labels: int) -> Block:
    label = np.asarray(block.details.gain, np.intp) if population.classes else 0
    return replace(block, code=n_labels * population.coding.group[block.code] + label)


def _without(block: Block, held: NDArray[np.bool_]) -> Block:
    return replace(block, weight=block.weight * ~held)


def _least_squares(oracle: ConvexOracle, target: Floats) -> Floats:
    """Minimises the weighted mean of the squared errors plus ``sum_j ridge_j coef_j^2``."""
    scale, weight = oracle.ridge**-0.5, np.concatenate([block.weight for block in oracle.rows.parts])
    X = stacked([block.X for block in oracle.rows.parts]) @ sparse.diags_array(scale)
    found = Ridge(alpha=weight.sum(), tol=1e-10).fit(X, target, sample_weight=weight)
    return np.append(found.coef_ * scale, found.intercept_)


class UnconstrainedTrees(Boosted):
    """`Boosted`'s settings, for trees that are grown without a bound."""

    def fit_models(
        self, population: Population, data: CheckedData, chosen: Sequence[Any], seed: int
    ) -> list[BaseModels]:
        """Both models for each mask of ``chosen`` rows. As for two classes, a fold has half as many trees."""
        settings, (layout, blocks), lightgbm = self._settings(seed), fit_layout(data), lightgbm_module()
        if any(self._signs(layout)):
            raise ValueError(NOT_MONOTONE)
        X = for_lightgbm(stacked([block.X for block in blocks.parts]))
        target, weight = column(data, "gain"), column(data, "weight")
        group, weight, pace = population.coding.group[data.code], weight / weight.mean(), min(len(chosen), 2)

        def grow(rows: Any, label: Any, n_classes: int, rounds: int, **own: Any) -> list[str]:
            several = {"objective": "multiclass", "num_class": n_classes, "max_delta_step": _LARGEST_STEP}
            own = settings | own | (several if n_classes else {"objective": "regression"})
            binned = lightgbm.Dataset(X[rows], label[rows], weight=weight[rows], categorical_feature=layout.categorical)
            return _by_output(lightgbm.train(own, binned, rounds).model_to_string(), max(n_classes, 1))

        # LightGBM holds labels in single precision, so amounts are standardised.
        n_classes, rounds, rate = len(population.classes), self.n_estimators // pace, self.learning_rate * pace
        centre, scale = (0.0, 1.0) if n_classes else (target.mean(), target.std() or 1.0)
        outcomes = [grow(rows, (target - centre) / scale, n_classes, rounds, learning_rate=rate) for rows in chosen]
        leaves = _GROUP_LEAVES[pace - 1]
        groups = [
            grow(rows, group, len(population.groups), _GROUP_ROUNDS, num_leaves=leaves, **_GROUP_TREES)
            for rows in chosen
        ]
        shared = Forest.of(lightgbm_text.joined([text for each in outcomes + groups for text in each]), layout).encoder

        def model(texts: list[str], link: Link, centre: float = 0, scale: float = 1) -> BuiltInModel:
            forests = (Forest(lightgbm_text.without_ranges(text), shared) for text in texts)
            return BuiltInModel(tuple(Rule(each, np.append(scale * each.values, centre)) for each in forests), link)

        return [
            BaseModels(model(own, _link(n_classes, "softmax"), centre, scale), (model(other, "softmax"),))
            for own, other in zip(outcomes, groups, strict=True)
        ]


def _by_output(text: str, n_outputs: int) -> list[str]:
    """For each output of a LightGBM model, the text of a regression model with that output's trees."""
    body, end, tail = text.partition("end of trees")
    head, *trees = re.split(r"(?m)^(?=Tree=\d+$)", body)
    head = re.sub(r"(?m)^(num_class|num_tree_per_iteration)=.*$", r"\1=1", head)
    head = re.sub(r"(?m)^objective=.*$", "objective=regression", head)
    return [lightgbm_text.joined([head + "".join(trees[at::n_outputs]) + end + tail]) for at in range(n_outputs)]
