"""Gradient boosting on the Lagrangian, with the multipliers updated after each tree.

The first trees are *plain*: they learn the label alone. For the *penalised* trees that follow, the gradient of row i is
``cost_i (sigmoid(f_i) - target_i) + penalty_i K(f_i - threshold)``, where K is a bell-shaped kernel. A `Controller`
sets the penalty from the smoothed rates on the validation set.

With cross-fitting, there is an ensemble for each fold. They grow side by side, and one controller sees all the folds.
"""

from typing import Any

import numpy as np

from fairbound._base import announce
from fairbound._data import Floats
from fairbound._learners.boosting.controller import BinnedRows, Controller, ControlStep
from fairbound._learners.boosting.member import Ensemble, Growing, Member, NewMember, Split
from fairbound._rates import Bound, System

_PLAIN_SHARE = 0.5  # of the trees: a penalty from the start would distort the splits that matter most
_PATIENCE = 10  # trees without a gain on the validation set, after which the label has been learned
_FEWEST_PENALISED = 20  # the multipliers need about so many trees to settle
_RATE_FACTOR = 2  # the penalised trees' learning rate is this much higher, since they learn two things
_LEAST_CURVATURE = 0.1  # or a penalty on rows with extreme scores would give their leaves huge values
_FOLD_SPEED = 2  # a fold's ensemble takes this many times fewer and longer steps, since the mean of three is smoother
# A fold's penalised trees have a further ridge penalty and few leaves. They would otherwise memorise the members of
# small groups, and the final model must meet the bound on those rows too.
_FOLD_RIDGE, _FOLD_LEAVES = 30, 16
_FOLD_LEAST_CURVATURE = 0.04  # lower, because that ridge penalty also keeps the leaves' values in check
_SETTLED = 3  # the last third of the multipliers are averaged


def boost(
    settings: dict[str, Any],
    n_trees: int,
    splits: list[Split],
    bound: Bound,
    system: System,
    error: Floats,
    new_member: NewMember = Member,
) -> list[Ensemble]:
    """Grow an ensemble for each split, towards the ``system`` at each of the bound's thresholds.

    ``error``, shape (n_codes,), is the cost of accepting a row: about 1 or -1.
    """
    penalised, least_curvature = {}, _LEAST_CURVATURE
    if len(splits) > 1:
        settings = settings | {"learning_rate": min(_FOLD_SPEED * settings["learning_rate"], 1)}
        n_trees = max(n_trees // _FOLD_SPEED, 2)
        penalised["reg_lambda"] = settings["reg_lambda"] + _FOLD_RIDGE
        penalised["num_leaves"] = min(settings["num_leaves"], _FOLD_LEAVES)
        least_curvature = _FOLD_LEAST_CURVATURE
    members = [new_member(settings, split, error, least_curvature) for split in splits]
    learned = _grow_plain(members, max(1, round(_PLAIN_SHARE * n_trees)))
    penalised["learning_rate"] = min(_RATE_FACTOR * settings["learning_rate"], 1)
    n_plain = max(member.start_penalised(penalised, learned) for member in members)

    # With folds, every row is in a validation set, so the controller needs no training rows.
    code = np.concatenate([each.validation.code for each in splits])
    weight = np.concatenate([each.validation.weight for each in splits])
    validation = BinnedRows(None, code, weight)
    training = splits[0].training if len(splits) == 1 else BinnedRows(None, code[:0], weight[:0])
    controllers = [
        Controller(training, validation, system, share, bound.max_selection_rate) for share in bound.fixed_shares
    ]
    history: list[list[ControlStep]] = []
    for _ in range(min(n_trees - n_plain, max(n_plain, _FEWEST_PENALISED))):
        announce("Training")
        scores = np.concatenate([member.validation_scores() for member in members], dtype=np.float32)
        own = members[0].training_scores() if len(training.code) else scores[:0]
        history.append([each.step(own, scores) for each in controllers])
        if all([member.grow_penalised(history[-1]) for member in members]):  # noqa: C419
            break
    last = zip(*history[-len(history) // _SETTLED :], strict=True)
    settled = [ControlStep(*(np.mean(each, axis=0) for each in zip(*steps, strict=True))) for steps in last]
    return [member.finished(settled) for member in members]


def _grow_plain(members: list[Growing], n_trees: int) -> bool:
    """Whether the label was learned before the trees ran out.

    It ends on a change to the trees, since LightGBM would otherwise show these probabilities again as the raw scores.
    """
    losses: list[float] = []
    for member in members:
        member.grow()
    for _ in range(n_trees - 1):
        announce("Training")
        losses.append(sum(member.validation_loss() for member in members))
        if len(losses) - np.argmin(losses) > _PATIENCE:
            for member in members:
                member.roll_back(_PATIENCE)
            return True
        if any([member.grow() for member in members]):  # noqa: C419  (nothing is left to split)
            return True
    return False
