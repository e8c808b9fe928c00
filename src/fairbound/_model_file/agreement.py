"""Checking that a decoded model's parts are of the right kinds and agree in shape, so that it can predict."""

from math import isfinite
from typing import Any, get_args

import numpy as np

from fairbound import _learners as learners
from fairbound._data import MAX_GROUPS, Column, Kind, Population, Schema
from fairbound._data.groups import MOST_STRATA
from fairbound._drift import N_EDGES, N_SLOTS, Profile
from fairbound._estimators import Fitted, Risk
from fairbound._learners import Encoder, Layout, Rule
from fairbound._model_file.promises import check_guarantee
from fairbound._model_file.records import MODELS, RECORDS, type_at
from fairbound._model_file.shapes import check_array, check_groups, check_positions, check_texts, require
from fairbound._rates import Aim, Guarantee


def check_model(kind: str, model: Any, filled: bool) -> None:
    """Raise an error unless the model holds together. Until they are ``filled``, its arrays are all zeros."""
    require(kind in MODELS, "the kind of model")
    if kind == "SearchFair":
        check_array(model.coef_, _landmarks(vars(model)["_similarity"], model.n_features_in_))
        require(type(model.n_features_in_) is int and model.classes_.shape == (2,), "the labels")
        _labels(model.classes_.tolist() if filled else [0, 1])
        if hasattr(model, "feature_names_in_"):
            require(model.feature_names_in_.shape == (model.n_features_in_,), "the columns")
            check_texts(tuple(model.feature_names_in_))
        return
    groupwise, fitted = kind == "PreferenceClassifier", model.fitted_
    require(isinstance(fitted, Fitted) and isinstance(fitted.aim, Aim), "the model")
    n_groups, width = _population(fitted.population), _schema(fitted.schema)
    for rule in (fitted.rule, fitted.unconstrained):
        require(_rule(rule, width) == (n_groups,) * groupwise, "the coefficients")
    require(fitted.baseline is None or (groupwise and _rule(fitted.baseline, width) == ()), "the coefficients")
    if (risk := fitted.risk) is not None:
        require(isinstance(risk, Risk) and _rule(risk.rule, width) == (), "the risk")
        for each in (risk.scores, risk.chances):
            check_array(each, len(risk.scores) or 1)
        require(np.all(np.diff(risk.scores) >= 0) and np.all(abs(risk.chances - 0.5) <= 0.5), "the risk")
    guarantee = fitted.guarantee
    require(type(guarantee) is (type_at(RECORDS["PreferenceGuarantee"]) if groupwise else Guarantee), "the guarantee")
    require(check_groups(guarantee.grouping) == n_groups, "the groups")
    check_array(guarantee.unconstrained_tally, n_groups, 2, 2)
    check_array(guarantee.tallies if groupwise else guarantee.tally, *(n_groups,) * groupwise, n_groups, 2, 2)
    if not groupwise:
        check_guarantee(guarantee, fitted.population, filled)
    n_tiers = 0 if groupwise else len(guarantee.bound.tiers)
    require(all(len(rule.tiers) == n_tiers for rule in fitted.rules), "the tiers' cut-offs")
    _source(fitted.source or {})
    if fitted.profile is not None:
        _profile(fitted.profile, width, filled)


def _profile(profile: Any, width: int | None, filled: bool) -> None:
    require(isinstance(profile, Profile) and type(profile.width) is int and profile.width == width, "the aggregates")
    watched = _layout(Layout(profile.names, profile.types, profile.categories), None)
    require(watched and all(check_texts(known) <= N_EDGES for known in profile.categories), "the aggregates")
    check_positions(profile.positions, watched, profile.width)
    check_array(profile.edges, watched - len(profile.categories), N_EDGES, kinds="f")
    check_array(profile.counts, watched, N_SLOTS, kinds="i")
    if filled:
        require(np.all(np.diff(profile.positions) > 0), "the aggregates")
        require(np.all(profile.edges[:, 1:] >= profile.edges[:, :-1]), "the aggregates")
        require(profile.counts.min() >= 0 < profile.n_rows == profile.counts.sum(axis=1).min(), "the aggregates")


def _source(source: Any) -> None:
    """How the command line read the training file."""
    for key in ("missing", "not_missing", "repeated", "coded", "exclusions"):
        require(isinstance(source.get(key, []), list), "the source")
        check_texts(tuple(source.get(key, [])))
    check_texts((source.get("command", ""), *source.get("left_out", {}).values()))
    check_texts(tuple(source.get("files", {}).values()), type(None))
    require(all(check_texts(tuple(pair), type(None)) == 2 for pair in source.get("copies", [])), "the source")
    for sizes in source.get("numbers", {}).values():
        require(sizes.keys() <= {"typical", "percent"}, "the source")
        require(all(isinstance(size, int | float | None) for size in sizes.values()), "the source")
    for columns in source.get("indicators", {}).values():
        require(isinstance(columns, list) and check_texts(tuple(columns)) > 0, "the source")
    for cuts in source.get("cuts", {}).values():
        require(all(isinstance(cut, int | float) for cut in cuts), "the source")


def _schema(schema: Any) -> int | None:
    require(isinstance(schema, Schema) and isinstance(schema.checked, bool), "the columns")
    require(isinstance(schema.sensitive, tuple) and set(map(type, schema.sensitive)) <= {str, int}, "the columns")
    require(schema.width is None or type(schema.width) is int, "the columns")
    width = None if schema.width is None else schema.width - len(set(schema.sensitive))
    require(schema.names is None or check_texts(schema.names) == len(set(schema.names)) == width, "the columns")
    for column in schema.inputs or ():
        _column(column)
    return width


def _column(column: Any) -> None:
    require(isinstance(column, Column) and column.kind in get_args(Kind), "the columns")
    require(column.match in ("exact", "trimmed", "folded"), "the columns")
    for texts in ((column.name,), column.missing, column.not_missing, column.categories or ()):
        check_texts(texts)
    require(all(check_texts(pair, type(None)) == 2 and pair[0] is not None for pair in column.spellings), "the columns")
    require(all(isinstance(number, float) for number in column.missing_numbers), "the columns")
    sizes = column.seconds, column.percent, column.typical
    require(all(isinstance(size, int | float | None) for size in sizes), "the columns")


def _population(population: Any) -> int:
    require(isinstance(population, Population) and isinstance(population.favourable, int), "the labels")
    require(population.favourable in (0, 1), "the labels")
    _labels(population.classes)
    check_array(population.weight, 2 * check_groups(population.groups))
    if population.strata is not None:
        check_groups(population.strata, MOST_STRATA)
    require(isinstance(population.estimated, bool) and not (population.estimated and population.strata), "the groups")
    return len(population.groups)


def _labels(labels: Any) -> None:
    require(isinstance(labels, list) and len(labels) == len(set(labels)) == 2 and None not in labels, "the labels")


def _rule(rule: Any, width: int | None) -> tuple[int, ...]:
    """The shape of one row's scores."""
    require(isinstance(rule, Rule) and rule.coef.ndim <= 2, "the rule")
    check_array(rule.coef, _features(rule.features, width) + 1, *rule.coef.shape[1:])
    require(isinstance(rule.tiers, tuple), "the tiers' cut-offs")
    require(all(isinstance(cut, float) and isfinite(cut) for cut in rule.tiers), "the tiers' cut-offs")
    return rule.coef.shape[1:]


def _features(features: Any, width: int | None) -> int:
    """How many features are made of ``width`` columns."""
    if isinstance(features, Encoder):  # first, since naming the other kinds imports scikit-learn
        return _encoder(features, width)
    if isinstance(features, learners.Similarities):
        return _landmarks(features.similarity, _encoder(features.encoder, width))
    if isinstance(features, learners.Forest):
        require(features.trees.width == _layout(features.encoder, width) and features.trees.n_outputs == 1, "the trees")
        return int(features.starts[-1])
    if isinstance(features, learners.Confidence):
        require(_chances(features.outcome, width) == 2, "the trees")
        return 1
    require(isinstance(features, learners.CellChances), "the rule")
    require(isinstance(features.outcome, learners.Predictor) and isinstance(features.memberships, tuple), "the rule")
    require(_chances(features.outcome, width) == 2, "the trees")
    check_array(features.labels, len(features.memberships), 2)
    return 1 + sum(_chances(each, width) for each in features.memberships)


def _chances(model: Any, width: int | None) -> int:
    """How many classes a model gives the chances of."""
    if isinstance(model, learners.OneVersusRest):
        require(isinstance(model.outcome, learners.Predictor) and isinstance(model.rule.features, Encoder), "the rule")
        _chances(model.outcome, width)
        (n_classes,) = _rule(model.rule, width)
        require(0 < n_classes <= MAX_GROUPS, "the groups")
        return n_classes
    if isinstance(model, learners.JointTrees):
        require(
            isinstance(model.outcome, learners.Predictor) and isinstance(model.groups, learners.Predictor), "the rule"
        )
        require(_chances(model.outcome, width) == 2 and model.label in (0, 1), "the rule")
        return _chances(model.groups, _layout(model.layout, width) + 1)
    require(
        isinstance(model, learners.Predictor)
        and isinstance(trees := model.estimator, learners.Trees | learners.XGBTrees),
        "the trees",
    )
    check_texts(model.names or ())
    check_positions(model.positions, n_classes := max(trees.n_outputs, 2), n_classes)
    inputs = width if trees.encoder is None else _encoder(trees.encoder, width)
    require(inputs in (None, trees.width), "the trees")
    return n_classes


def _landmarks(similarity: Any, width: int) -> int:
    require(isinstance(similarity, learners.Similarity) and isinstance(similarity.kernel, str), "the kernel")
    learners.check_kernel(similarity.kernel, similarity.gamma, similarity.degree)
    check_array(similarity.landmarks, len(similarity.landmarks) or 1, width)
    return len(similarity.landmarks)


def _layout(layout: Any, width: int | None) -> int:
    require(isinstance(layout, Layout), "the encoder")
    require(check_texts(layout.names) == len(set(layout.names)) == check_texts(layout.types), "the columns")
    require(width in (None, len(layout.names)), "the columns")
    require(set(layout.types) <= {"number", "date", "category"}, "the columns")
    require(len(layout.categories) == layout.types.count("category"), "the categories")
    for known in layout.categories:
        check_texts(known, type(None))
    if layout.codes is not None:
        require(list(map(len, layout.codes)) == list(map(len, layout.categories)), "the categories")
        require(all(type(code) is int and 0 <= code < 2**31 for own in layout.codes for code in own), "the categories")
    return len(layout.names)


def _encoder(encoder: Any, width: int | None) -> int:
    require(isinstance(encoder, Encoder) and encoder.codes is None, "the encoder")
    n_numbers = _layout(encoder, width) - len(encoder.categories)
    check_array(encoder.fill, n_numbers)
    check_array(encoder.shift, n_numbers)
    if encoder.limits is not None:
        check_array(encoder.limits, 2, n_numbers)
    check_positions(encoder.flagged, min(len(encoder.flagged), n_numbers), n_numbers)
    encoded = n_numbers + len(encoder.flagged) + sum(map(len, encoder.categories))
    for each in (encoder.mean, encoder.variance, encoder.scale):
        check_array(each, encoded)
    return encoded
