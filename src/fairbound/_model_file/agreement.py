"""Checking that a decoded model's parts are of the right kinds and agree in shape, so that it can predict."""

from typing import Any

import numpy as np

from fairbound._data import MAX_GROUPS, Groups, Population, Schema
from fairbound._drift import N_EDGES, N_SLOTS, Profile
from fairbound._estimators import Fitted, Risk
from fairbound._learners import (
    CellChances,
    Confidence,
    Encoder,
    Forest,
    JointTrees,
    Layout,
    OneVersusRest,
    Predictor,
    Rule,
    Similarities,
    Similarity,
    Trees,
    XGBTrees,
    check_kernel,
)
from fairbound._model_file.records import MODELS
from fairbound._preference import PreferenceClassifier, PreferenceGuarantee
from fairbound._rates import Aim, Guarantee
from fairbound._searchfair import SearchFair


def check_model(model: Any, filled: bool) -> None:
    """Raise an error unless the model holds together. Until they are ``filled``, its arrays are all zeros."""
    _require(type(model) in MODELS, "the kind of model")
    if isinstance(model, SearchFair):
        _array(model.coef_, _landmarks(vars(model)["_similarity"], model.n_features_in_))
        _require(type(model.n_features_in_) is int and model.classes_.shape == (2,), "the labels")
        _labels(model.classes_.tolist() if filled else [0, 1])
        if hasattr(model, "feature_names_in_"):
            _require(model.feature_names_in_.shape == (model.n_features_in_,), "the columns")
            _texts(tuple(model.feature_names_in_))
        return
    groupwise, fitted = isinstance(model, PreferenceClassifier), model.fitted_
    _require(isinstance(fitted, Fitted) and isinstance(fitted.aim, Aim), "the model")
    n_groups, width = _population(fitted.population), _schema(fitted.schema)
    for rule in (fitted.rule, fitted.unconstrained):
        _require(_rule(rule, width) == (n_groups,) * groupwise, "the coefficients")
    _require(fitted.baseline is None or (groupwise and _rule(fitted.baseline, width) == ()), "the coefficients")
    if (risk := fitted.risk) is not None:
        _require(isinstance(risk, Risk) and _rule(risk.rule, width) == (), "the risk")
        for each in (risk.scores, risk.chances):
            _array(each, len(risk.scores) or 1)
        _require(np.all(np.diff(risk.scores) >= 0) and np.all(abs(risk.chances - 0.5) <= 0.5), "the risk")
    guarantee = fitted.guarantee
    _require(type(guarantee) is (PreferenceGuarantee if groupwise else Guarantee), "the guarantee")
    _require(_groups(guarantee.grouping) == n_groups, "the groups")
    _array(guarantee.unconstrained_tally, n_groups, 2, 2)
    _array(guarantee.tallies if groupwise else guarantee.tally, *(n_groups,) * groupwise, n_groups, 2, 2)
    _source(fitted.source or {})
    if fitted.profile is not None:
        _profile(fitted.profile, width, filled)


def _profile(profile: Any, width: int | None, filled: bool) -> None:
    _require(isinstance(profile, Profile) and type(profile.width) is int and profile.width == width, "the aggregates")
    watched = _layout(Layout(profile.names, profile.types, profile.categories), None)
    _require(watched and all(_texts(known) <= N_EDGES for known in profile.categories), "the aggregates")
    _positions(profile.positions, watched, profile.width)
    _array(profile.edges, watched - len(profile.categories), N_EDGES, kinds="f")
    _array(profile.counts, watched, N_SLOTS, kinds="i")
    if filled:
        _require(np.all(np.diff(profile.positions) > 0), "the aggregates")
        _require(np.all(profile.edges[:, 1:] >= profile.edges[:, :-1]), "the aggregates")
        _require(profile.counts.min() >= 0 < profile.n_rows == profile.counts.sum(axis=1).min(), "the aggregates")


def _source(source: Any) -> None:
    """How the command line read the training file."""
    for key in ("missing", "not_missing", "repeated", "coded", "exclusions"):
        _require(isinstance(source.get(key, []), list), "the source")
        _texts(tuple(source.get(key, [])))
    _texts((source.get("command", ""), *source.get("left_out", {}).values()))
    _texts(tuple(source.get("files", {}).values()), type(None))
    _require(all(_texts(tuple(pair), type(None)) == 2 for pair in source.get("copies", [])), "the source")
    for sizes in source.get("numbers", {}).values():
        _require(sizes.keys() <= {"typical", "percent"}, "the source")
        _require(all(isinstance(size, int | float | None) for size in sizes.values()), "the source")
    for cuts in source.get("cuts", {}).values():
        _require(all(isinstance(cut, int | float) for cut in cuts), "the source")


def _schema(schema: Any) -> int | None:
    _require(isinstance(schema, Schema) and isinstance(schema.checked, bool), "the columns")
    _require(isinstance(schema.sensitive, tuple) and set(map(type, schema.sensitive)) <= {str, int}, "the columns")
    _require(schema.width is None or type(schema.width) is int, "the columns")
    width = None if schema.width is None else schema.width - len(set(schema.sensitive))
    _require(schema.names is None or _texts(schema.names) == len(set(schema.names)) == width, "the columns")
    return width


def _population(population: Any) -> int:
    _require(isinstance(population, Population) and isinstance(population.favourable, int), "the labels")
    _require(population.favourable in (0, 1), "the labels")
    _labels(population.classes)
    _array(population.weight, 2 * _groups(population.groups))
    return len(population.groups)


def _labels(labels: Any) -> None:
    _require(isinstance(labels, list) and len(labels) == len(set(labels)) == 2 and None not in labels, "the labels")


def _groups(groups: Any) -> int:
    _require(isinstance(groups, Groups) and 0 < len(groups) <= MAX_GROUPS, "the groups")
    width = _texts(groups.columns)
    _require(all(isinstance(each, tuple) and len(each) == width for each in set(groups.values)), "the groups")
    return len(groups)


def _rule(rule: Any, width: int | None) -> tuple[int, ...]:
    """The shape of one row's scores."""
    _require(isinstance(rule, Rule) and rule.coef.ndim <= 2, "the rule")
    _array(rule.coef, _features(rule.features, width) + 1, *rule.coef.shape[1:])
    return rule.coef.shape[1:]


def _features(features: Any, width: int | None) -> int:
    """How many features are made of ``width`` columns."""
    if isinstance(features, Similarities):
        return _landmarks(features.similarity, _encoder(features.encoder, width))
    if isinstance(features, Forest):
        _require(
            features.trees.width == _layout(features.encoder, width) and features.trees.n_outputs == 1, "the trees"
        )
        return int(features.starts[-1])
    if isinstance(features, Confidence):
        _require(_chances(features.outcome, width) == 2, "the trees")
        return 1
    if isinstance(features, CellChances):
        _require(isinstance(features.outcome, Predictor) and isinstance(features.memberships, tuple), "the rule")
        _require(_chances(features.outcome, width) == 2, "the trees")
        _array(features.labels, len(features.memberships), 2)
        return 1 + sum(_chances(each, width) for each in features.memberships)
    return _encoder(features, width)


def _chances(model: Any, width: int | None) -> int:
    """How many classes a model gives the chances of."""
    if isinstance(model, OneVersusRest):
        _require(isinstance(model.outcome, Predictor) and isinstance(model.rule.features, Encoder), "the rule")
        _chances(model.outcome, width)
        (n_classes,) = _rule(model.rule, width)
        _require(0 < n_classes <= MAX_GROUPS, "the groups")
        return n_classes
    if isinstance(model, JointTrees):
        _require(isinstance(model.outcome, Predictor) and isinstance(model.groups, Predictor), "the rule")
        _require(_chances(model.outcome, width) == 2 and model.label in (0, 1), "the rule")
        return _chances(model.groups, _layout(model.layout, width) + 1)
    _require(isinstance(model, Predictor) and isinstance(trees := model.estimator, Trees | XGBTrees), "the trees")
    _positions(model.positions, n_classes := max(trees.n_outputs, 2), n_classes)
    inputs = width if trees.encoder is None else _encoder(trees.encoder, width)
    _require(inputs in (None, trees.width), "the trees")
    return n_classes


def _landmarks(similarity: Any, width: int) -> int:
    _require(isinstance(similarity, Similarity) and isinstance(similarity.kernel, str), "the kernel")
    check_kernel(similarity.kernel, similarity.gamma, similarity.degree)
    _array(similarity.landmarks, len(similarity.landmarks) or 1, width)
    return len(similarity.landmarks)


def _layout(layout: Any, width: int | None) -> int:
    _require(isinstance(layout, Layout), "the encoder")
    _require(_texts(layout.names) == len(set(layout.names)) == _texts(layout.types), "the columns")
    _require(width in (None, len(layout.names)), "the columns")
    _require(set(layout.types) <= {"number", "date", "category"}, "the columns")
    _require(len(layout.categories) == layout.types.count("category"), "the categories")
    for known in layout.categories:
        _texts(known, type(None))
    return len(layout.names)


def _encoder(encoder: Any, width: int | None) -> int:
    _require(isinstance(encoder, Encoder), "the encoder")
    n_numbers = _layout(encoder, width) - len(encoder.categories)
    _array(encoder.fill, n_numbers)
    _array(encoder.shift, n_numbers)
    if encoder.limits is not None:
        _array(encoder.limits, 2, n_numbers)
    _positions(encoder.flagged, min(len(encoder.flagged), n_numbers), n_numbers)
    encoded = n_numbers + len(encoder.flagged) + sum(map(len, encoder.categories))
    for each in (encoder.mean, encoder.variance, encoder.scale):
        _array(each, encoded)
    return encoded


def _texts(texts: Any, *others: type) -> int:
    _require(isinstance(texts, tuple) and set(map(type, texts)) <= {str, *others}, "the names")
    return len(texts)


def _positions(array: Any, length: int, end: int) -> None:
    _array(array, length, kinds="iu")
    _require(np.all((array >= 0) & (array < end)), "the positions")


def _array(array: Any, *shape: int, kinds: str = "fiu") -> None:
    _require(isinstance(array, np.ndarray) and array.dtype.kind in kinds and array.shape == shape, "an array's shape")


def _require(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} and the rest disagree")
