"""Why a model decided as it did, by original column."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairbound._base import check_choice
from fairbound._data import Column, Floats, check_table, factorize, only_columns, take
from fairbound._data.features.frames import as_numbers, columns_of, kind_of, native
from fairbound._learners.adapters.adjust import GroupProbabilities
from fairbound._learners.adapters.refit import LabelProbability
from fairbound._learners.boosting.forest import Forest
from fairbound._learners.encoding.encoder import Encoder
from fairbound._learners.explanations.directions import Directions
from fairbound._learners.explanations.origins import by_origin
from fairbound._learners.explanations.probability_parts import Parts, feature_parts, linear_parts
from fairbound._learners.explanations.transformed import Transformed
from fairbound._learners.postprocessing.scores import CalibratedScore
from fairbound._learners.rule import Rule, folds_of

DIRECTIONS = "low", "high", "missing"
_CELLS = 2**23  # numbers in the largest array of one batch of rows: 64 MB
_ROUNDING = 1e-4  # of the largest coefficient; XGBoost works in single precision
_NOTHING = 1e-12  # a part this small is rounding, and no reason
_NOT_ADDITIVE = (
    "This model's score cannot be split exactly among the columns, because {}. Only a linear model or boosted trees "
    "have reasons: Linear, Boosted, or LightGBM's or XGBoost's own classifier with its usual objective, or "
    "LogisticRegression."
)


@dataclass(frozen=True, eq=False)
class Reasons:
    """The reasons for a model's decisions: how much each column contributed to each row's score.

    Higher scores are more favourable, and a score above 0 means the favourable decision.

    Attributes:
        main: For each row, the columns that contributed most to its decision, starting with the strongest. If you gave
            a `wording`, your words replace the column names.
        columns: The names of the original columns.
        contributions: For each row and column, how much the row's value adds to the score, compared with the average
            training row. Some models rank rows by the unconstrained score far from the threshold. For those models,
            these are the contributions to the score that makes the decision, rescaled to add up to the score that is
            returned.
        baseline: The score of the average training row. The baseline plus a row's contributions equals that row's
            score. With several classes, the score is that of the row's predicted class, so each row has its own
            baseline.
        main_columns: The column behind each reason in `main`. If several columns share a wording, this is the one that
            contributed most.
        values: For each reason in `main`, the row's value in that column, or None if the value is missing.
        directions: For each reason in `main`, whether the row's value is `"low"`, `"high"` or `"missing"`. For a
            rejection, low means that a higher value would have helped, and not that the value is below average. The
            direction is None for a category, or if neither a lower nor a higher value would make a difference.

    Examples:
        >>> from fairbound import FairClassifier, datasets
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> model = FairClassifier(max_gap=0.1).fit(X, y, sensitive_features=group)
        >>> reasons = model.reasons([[2, -3]], n=1)
        >>> reasons.columns, reasons.main
        (('x0', 'x1'), [['x1']])
        >>> reasons.values, reasons.directions
        ([[-3.0]], [['low']])
        >>> total = reasons.baseline + reasons.contributions.sum()
        >>> print(abs(total - model.decision_function([[2, -3]])[0]) < 1e-9)
        True
    """

    main: list[list[str]]
    columns: tuple[str, ...]
    contributions: Floats
    baseline: float | Floats
    main_columns: list[list[str]]
    values: list[list[Any]]
    directions: list[list[str | None]]

    def __repr__(self) -> str:
        return f"Reasons for {len(self.main):,} rows, starting with {self.main[:3]}"


def contributions(rule: Rule, X: Any) -> tuple[Floats, float]:
    """What each column adds to each row's favourable score, and the baseline to which they add.

    ``X`` holds the feature columns in the training order, as `Rule.scores` takes them, and the result's columns are
    those. A model whose score cannot be split exactly raises ``ValueError``.
    """
    return _after_ranking(rule, X, *_split(rule.without_ranking, X, _scores(rule.without_ranking, X)))


def _scores(rule: Rule, X: Any) -> Floats:
    if rule.reads_groups:
        raise ValueError(
            "A model with one threshold for each group gives no reasons, because the group itself would be one of "
            "them. Use another strategy."
        )
    features = folds_of(rule.features.features if isinstance(rule.features, Transformed) else rule.features)[0]
    if isinstance(getattr(features, "outcome", None), CalibratedScore):
        raise ValueError(
            "A model of Scores gives no reasons, because what lies behind the score is unknown here. Train Linear or "
            "Boosted on the columns if you need reasons."
        )
    if not isinstance(features, Encoder | Forest | GroupProbabilities | LabelProbability):
        raise ValueError(_NOT_ADDITIVE.format("it is a kernel model"))
    return rule.scores(X)


def _split(rule: Rule, X: Any, scores: Floats) -> tuple[Floats, float]:
    if isinstance(through := rule.features, Transformed):
        parts, baseline = _split(replace(rule, features=through.features), through.inputs(X), scores)
        try:
            return by_origin(parts, [through.steps], np.shape(X)[1]), baseline
        except ValueError as cause:
            raise ValueError(_NOT_ADDITIVE.format(cause)) from None
    if isinstance(rule.features, Encoder):
        base, added = linear_parts(rule, X)
        return added[:, 0], float(base[0])
    n_features = 1 if isinstance(rule.features, Forest) else len(rule.coef)
    if not len(scores):
        raise ValueError("X has no rows. Give at least one.")
    step = max(_CELLS // (n_features * max(n_features, *np.shape(X)[1:], 1)), 1)
    try:
        found = [_tree_parts(rule, take(X, slice(at, at + step))) for at in range(0, len(scores), step)]
    except ValueError as cause:
        raise ValueError(_NOT_ADDITIVE.format(cause)) from None
    added, baseline = np.vstack([each.added[:, 0] for each in found]), float(found[0].base[0] + rule.coef[-1])
    rest, size = scores - baseline - added.sum(axis=1), np.abs(added).sum(axis=1)
    if not np.all(np.abs(rest) <= _ROUNDING * np.abs(rule.coef).max()):
        raise ValueError(_NOT_ADDITIVE.format("its library's contributions do not add up to its predictions"))
    return added + np.abs(added) * np.divide(rest, size, out=np.zeros_like(rest), where=size > 0)[:, None], baseline


def _after_ranking(rule: Rule, X: Any, parts: Floats, baseline: float) -> tuple[Floats, float]:
    """The parts of the decision score, rescaled so that they add up to the score of a rule with a `Ranking`.

    A row's positive parts are multiplied by one factor and its negative parts are divided by it, so each keeps its sign
    and its place. If the row has no part of the sign that is needed, only its unconstrained score can have moved it in
    that direction. The parts of that score with that sign then take the place of the same columns' parts.
    """
    if rule.ranking is None:
        return parts, baseline
    unconstrained = Rule(rule.features, rule.ranking.coef)
    average = contributions(unconstrained, take(X, slice(1)))[1]
    baseline = float(rule.ranking.scores(np.array([baseline]), np.array([average]))[0])
    change = rule.scores(X) - baseline
    parts = parts * (np.abs(parts) > _NOTHING)
    if len(rows := np.flatnonzero(~np.any(parts * change[:, None] > 0, axis=1))):
        others = contributions(unconstrained, take(X, rows))[0]
        parts[rows] = np.where(others * change[rows, None] > 0, others, parts[rows])
    up, down = np.maximum(parts, 0), np.maximum(-parts, 0)
    # The new totals differ by the change, and have the same product as the old ones.
    both = np.sqrt(change**2 + 4 * up.sum(axis=1) * down.sum(axis=1))
    return _with_total(up, (both + change) / 2) - _with_total(down, (both - change) / 2), baseline


def _with_total(parts: Floats, total: Floats) -> Floats:
    own = parts.sum(axis=1)
    return parts * np.divide(total, own, out=np.zeros_like(own), where=own > 0)[:, None]


def explain(rule: Rule, X: Any, n: int, columns: Sequence[Column], wording: Any = None) -> Reasons:
    """Split each row's score among the input columns, and name the ``n`` main ones.

    Columns with the same ``wording`` are one reason, whose contribution is the sum of theirs. The main reasons
    and their directions come from the decision score, since a `Ranking` changes no decision.
    """
    deciding = rule.without_ranking
    scores = _scores(deciding, X)  # the parts' sum may round to the other side of the threshold
    parts, baseline = _split(deciding, X, scores)
    main, *details = main_reasons(Directions(deciding, columns), X, scores, parts, scores > 0, n, wording)
    return Reasons(main, tuple(column.name for column in columns), *_after_ranking(rule, X, parts, baseline), *details)


def main_reasons(
    model: Directions, X: Any, scores: Floats, parts: Floats, upward: NDArray[np.bool_], n: int, wording: Any
) -> list[list[list[Any]]]:
    """The ``main``, ``main_columns``, ``values`` and ``directions`` of `Reasons`.

    A row's reasons are the columns that raise its score if it is ``upward``, and otherwise those that lower it.
    """
    names, given = tuple(column.name for column in model.columns), checked_wording(model.columns, wording)
    describe = partial(_described, model, check_table(X), scores, parts)
    everyone = np.arange(len(scores))

    # words[i, j] is the number of the text that column j has in row i.
    numbers = defaultdict[str, int](count().__next__)
    words = np.tile([numbers[given.get((name, None), name)] for name in names], (len(scores), 1))
    for at in sorted({names.index(name) for name, direction in given if direction}):
        directions = describe(at, everyone)[1]
        for direction in DIRECTIONS:
            if text := given.get((names[at], direction)):
                words[directions == direction, at] = numbers[text]

    towards = parts * np.where(upward, 1, -1)[:, None]
    joined = np.zeros((len(scores), len(numbers)))
    np.add.at(joined, (everyone[:, None], words), towards)
    order = np.argsort(-joined, axis=1, kind="stable")[:, :n]
    is_reason = np.take_along_axis(joined, order, axis=1) > _NOTHING
    sources = np.column_stack([np.where(words == each[:, None], towards, -np.inf).argmax(axis=1) for each in order.T])

    values, directions = np.full((2, *order.shape), None)
    for at in np.unique(sources[is_reason]).tolist():
        rows, ranks = np.nonzero(is_reason & (sources == at))
        values[rows, ranks], directions[rows, ranks] = describe(at, rows)

    def listed(table: NDArray[Any]) -> list[list[Any]]:
        return [row[:size] for row, size in zip(table.tolist(), is_reason.sum(axis=1), strict=True)]

    texts, main_columns = np.array(list(numbers), object)[order], np.array(names, object)[sources]
    return list(map(listed, (texts, main_columns, values, directions)))


def _described(
    directions: Directions, X: Any, scores: Floats, parts: Floats, at: int, rows: NDArray[np.intp]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The values of one column in some rows, and their directions."""
    X, column = take(X, rows), directions.columns[at]
    (cells,) = columns_of(only_columns(X, [at]))
    codes, distinct = factorize(native(cells))
    values = np.array([*distinct, None], object)[codes]
    if column.kind == "category" or (column.kind == "number" and kind_of(cells) == "category"):
        return values, np.full(len(rows), None)
    return values, directions.of_values(X, at, as_numbers(cells, column.name), scores[rows], parts[rows, at])


def checked_wording(columns: Sequence[Column], wording: Any) -> dict[tuple[str, str | None], str]:
    """The user's words by column and direction. The direction None serves for every value."""
    if hasattr(wording, "factorize"):  # a pandas Series
        wording = dict(wording)
    if not isinstance(wording, Mapping | None):
        raise ValueError(f"wording must be a dict such as {{'dti': 'Debt to income'}}, not a {type(wording).__name__}.")
    kinds, given = {column.name: column.kind for column in columns}, {}
    for key, words in (wording or {}).items():
        is_pair = isinstance(key, tuple) and len(key) == 2 and str(key) not in kinds
        name, direction = (str(key[0]), key[1]) if is_pair else (str(key), None)
        check_choice("column in the wording", name, kinds)
        if direction is not None:
            check_choice(f"direction in the wording for {name!r}", direction, DIRECTIONS)
            if kinds[name] == "category":
                raise ValueError(
                    f"Column {name!r} holds categories, which are neither low nor high. Give its wording without a "
                    "direction."
                )
        if not isinstance(words, str) or not words.strip():
            raise ValueError(f"The wording for column {name!r} is {words!r}. Give some text, or leave the column out.")
        given[name, direction] = words
    return given


def _tree_parts(rule: Rule, X: Any) -> Parts:
    """The score, but for its intercept."""
    if isinstance(rule.features, Forest):
        found = rule.features.contributions(X, rule.coef[:-1])
        return Parts(found[:1, -1], found[:, None, np.argsort(rule.features.encoder.order)])
    return feature_parts(folds_of(rule.features), X).mixed(rule.coef[None, :-1])
