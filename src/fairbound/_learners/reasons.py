"""Why a model decided as it did, by original column."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fairbound._base import check_choice
from fairbound._data import Floats, take
from fairbound._learners.adjust import CellChances
from fairbound._learners.chances import Parts, feature_parts, linear_parts
from fairbound._learners.encoder import Encoder
from fairbound._learners.family import Features, Rule
from fairbound._learners.forest import Forest
from fairbound._learners.refit import Confidence

_CELLS = 2**23  # numbers in the largest array of one batch of rows: 64 MB
_ROUNDING = 1e-4  # of the largest coefficient; XGBoost works in single precision
_NOTHING = 1e-12  # a part this small is rounding, and no reason
_REFUSAL = (
    "This model's score cannot be split exactly among the columns, because {}. Only a linear model or boosted trees "
    "have reasons: Linear, Boosted, or LightGBM's or XGBoost's own classifier with its usual objective."
)


@dataclass(frozen=True, eq=False)
class Reasons:
    """A model's scores taken apart. Higher is more favourable, and above 0 is the favourable decision.

    Attributes:
        main: For each row, the columns that pushed hardest towards the decision it got, strongest first, in your
            wording if you gave one.
        columns: The names of the original columns.
        contributions: For each row and column, what the row's value adds to the score, compared with the
            average training row.
        baseline: The average training row's score. With a row's contributions it sums to that row's score.

    Examples:
        >>> from fairbound import FairClassifier, datasets
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> model = FairClassifier(max_gap=0.1).fit(X, y, sensitive_features=group)
        >>> reasons = model.reasons([[2, -3]], n=1)
        >>> reasons.columns, reasons.main
        (('x0', 'x1'), [['x1']])
        >>> total = reasons.baseline + reasons.contributions.sum()
        >>> print(abs(total - model.decision_function([[2, -3]])[0]) < 1e-9)
        True
    """

    main: list[list[str]]
    columns: tuple[str, ...]
    contributions: Floats
    baseline: float


def contributions(rule: Rule, X: Any) -> tuple[Floats, float]:
    """What each column adds to each row's favourable score, and the baseline to which they add.

    ``X`` holds the feature columns in the training order, as `Rule.scores` takes them, and the result's columns are
    those. A model whose score cannot be split exactly raises ``ValueError``.
    """
    return _split(rule, X, _scores(rule, X))


def _scores(rule: Rule, X: Any) -> Floats:
    if not isinstance(rule.features, Encoder | Forest | CellChances | Confidence):
        raise ValueError(_REFUSAL.format("it is a kernel model"))
    return rule.scores(X)


def _split(rule: Rule, X: Any, scores: Floats) -> tuple[Floats, float]:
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
        raise ValueError(_REFUSAL.format(cause)) from None
    added, baseline = np.vstack([each.added[:, 0] for each in found]), float(found[0].base[0] + rule.coef[-1])
    rest, size = scores - baseline - added.sum(axis=1), np.abs(added).sum(axis=1)
    if not np.all(np.abs(rest) <= _ROUNDING * np.abs(rule.coef).max()):
        raise ValueError(_REFUSAL.format("its library's contributions do not add up to its predictions"))
    return added + np.abs(added) * np.divide(rest, size, out=np.zeros_like(rest), where=size > 0)[:, None], baseline


def explain(
    features: Features, coef: Floats, X: Any, n: int, names: tuple[str, ...] | None = None, wording: Any = None
) -> Reasons:
    """Split each row's score among the input columns, and name the ``n`` main ones.

    Columns with the same ``wording`` are one reason, which pushes as hard as they do together.
    """
    scores = _scores(rule := Rule(features, coef), X)  # the parts' sum may round to the other side of the cut-off
    parts, baseline = _split(rule, X, scores)
    names = names or tuple(f"x{at}" for at in range(parts.shape[1]))
    words = worded(names, wording)
    place = {word: at for at, word in enumerate(dict.fromkeys(words))}
    joined = parts @ sparse.eye_array(len(place), format="csr")[[place[word] for word in words]]
    towards = joined * np.where(scores > 0, 1, -1)[:, None]
    order = np.argsort(-towards, axis=1, kind="stable")[:, :n]
    counts = np.count_nonzero(np.take_along_axis(towards, order, axis=1) > _NOTHING, axis=1)
    ranked = np.array(list(place), dtype=object)[order].tolist()
    return Reasons([row[:count] for row, count in zip(ranked, counts, strict=True)], names, parts, baseline)


def worded(names: tuple[str, ...], wording: Any) -> list[str]:
    """Each column's words: the user's, or else its name."""
    if hasattr(wording, "factorize"):  # a pandas Series
        wording = dict(wording)
    if not isinstance(wording, Mapping | None):
        raise ValueError(f"wording must be a dict such as {{'dti': 'Debt to income'}}, not a {type(wording).__name__}.")
    given = {str(name): words for name, words in (wording or {}).items()}
    for name, words in given.items():
        check_choice("column in the wording", name, names)
        if not isinstance(words, str) or not words.strip():
            raise ValueError(f"The wording for column {name!r} is {words!r}. Give some text, or leave the column out.")
    return [given.get(name, name) for name in names]


def _tree_parts(rule: Rule, X: Any) -> Parts:
    """The score, but for its intercept."""
    if isinstance(rule.features, Forest):
        found = rule.features.contributions(X, rule.coef[:-1])
        return Parts(found[:1, -1], found[:, None, np.argsort(rule.features.encoder.order)])
    assert isinstance(rule.features, CellChances | Confidence)
    return feature_parts(rule.features, X).mixed(rule.coef[None, :-1])
