"""Validating a model file: its records must be of the right kinds and agree in shape, so that the model can predict.

The checks read the stored records, not the objects that are built from them, so they use the schema's names.
"""

from math import isfinite, prod
from typing import Any, get_args

import numpy as np

from fairbound import _learners as learners
from fairbound._data import MAX_GROUPS, Kind
from fairbound._data.groups import MOST_STRATA
from fairbound._data.labels import MOST_CLASSES
from fairbound._drift import N_EDGES, N_SLOTS
from fairbound._model_file.checks import check_array, check_groups, check_positions, check_texts, is_record, require
from fairbound._model_file.guarantee_validation import check_guarantee
from fairbound._model_file.post_processed_validation import check_post_processed
from fairbound._serialization import Stored, build

_TWO = range(2, 3)


def check_model(kind: str, parts: dict[str, Any], filled: bool) -> None:
    """Raise an error unless a model's fitted parts agree. Until they are ``filled``, its arrays are all zeros."""
    if kind == "SearchFair":
        _searchfair(parts, filled)
    elif kind in ("FairClassifier", "FairRegressor") and is_record(parts["fitted"], "PostProcessed"):
        _post_processed(parts["fitted"], range(3, MOST_CLASSES + 1) if kind == "FairClassifier" else range(1), filled)
    else:
        require(kind in ("FairClassifier", "PreferenceClassifier"), "the kind of model")
        _fitted(parts["fitted"], kind == "PreferenceClassifier", filled)


def _searchfair(parts: dict[str, Any], filled: bool) -> None:
    width, classes = parts["n_features_in"], parts["classes"]
    check_array(parts["coef"], _landmarks(parts["similarity"], width))
    require(type(width) is int and classes.shape == (2,), "the labels")
    _labels(classes.tolist() if filled else [0, 1])
    require("lambda" in parts and "trace" in parts, "the search")
    if "feature_names_in" in parts:
        require(parts["feature_names_in"].shape == (width,), "the columns")
        check_texts(tuple(parts["feature_names_in"]))


def _fitted(fitted: Any, groupwise: bool, filled: bool) -> None:
    """A ``groupwise`` model has a classifier for each group."""
    require(is_record(fitted, "Fitted") and is_record(fitted.aim, "Aim"), "the model")
    n_groups, width = _population(fitted.population), _schema(fitted.schema)
    for rule in (fitted.rule, fitted.unconstrained):
        require(_rule(rule, width) == (n_groups,) * groupwise, "the coefficients")
    require(fitted.baseline is None or (groupwise and _rule(fitted.baseline, width) == ()), "the coefficients")
    for risk in (each for each in (fitted.risk, fitted.calibration) if each is not None):
        require(is_record(risk, "Risk") and _rule(risk.rule, width) == (), "the risk")
        for each in (risk.scores, risk.chances):
            check_array(each, len(risk.scores) or 1)
        require(np.all(np.diff(risk.scores) >= 0) and np.all(abs(risk.chances - 0.5) <= 0.5), "the risk")
    guarantee = fitted.guarantee
    require(is_record(guarantee, "PreferenceGuarantee" if groupwise else "Guarantee"), "the guarantee")
    require(check_groups(guarantee.grouping) == n_groups, "the groups")
    check_array(guarantee.unconstrained_tally, n_groups, 2, 2)
    check_array(guarantee.tallies if groupwise else guarantee.tally, *(n_groups,) * groupwise, n_groups, 2, 2)
    if not groupwise:
        features = fitted.rule.features
        require(guarantee.reads_groups == is_record(features, "GroupThresholds"), "the guarantee")
        require(not guarantee.reads_groups or len(features.curves) == n_groups, "the groups")
        check_guarantee(guarantee, fitted.population, filled)
    n_tiers = 0 if groupwise else len(build(guarantee.bound).tiers)
    rules = filter(None, (fitted.rule, fitted.unconstrained, fitted.baseline))
    require(all(len(rule.tiers) == n_tiers for rule in rules), "the tiers' thresholds")
    if filled and fitted.rule.ranking is not None:
        _intervals(fitted.rule.ranking.lines, (0, *fitted.rule.tiers))
    _source(fitted.source or {})
    if fitted.profile is not None:
        _profile(fitted.profile, width, filled)


def _post_processed(fitted: Any, n_classes: range, filled: bool) -> None:
    n_groups, width = _population(fitted.population, n_classes), _schema(fitted.schema)
    check_post_processed(fitted, n_groups, lambda model: _chances(model, width), filled)
    _source(fitted.source or {})
    if fitted.profile is not None:
        _profile(fitted.profile, width, filled)


def _profile(profile: Any, width: int | None, filled: bool) -> None:
    require(is_record(profile, "Profile") and type(profile.width) is int and profile.width == width, "the aggregates")
    layout = Stored("Layout", names=profile.names, types=profile.types, categories=profile.categories, codes=None)
    watched = _layout(layout, None)
    require(watched and all(check_texts(known) <= N_EDGES for known in profile.categories), "the aggregates")
    check_positions(profile.positions, watched, profile.width)
    check_array(profile.edges, watched - len(profile.categories), N_EDGES, kinds="f")
    check_array(profile.counts, watched, N_SLOTS, kinds="i")
    if filled:
        require(np.all(np.diff(profile.positions) > 0), "the aggregates")
        require(np.all(profile.edges[:, 1:] >= profile.edges[:, :-1]), "the aggregates")
        require(
            profile.counts.min() >= 0 < profile.counts[0].sum() == profile.counts.sum(axis=1).min(), "the aggregates"
        )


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
    require(is_record(schema, "Schema") and isinstance(schema.checked, bool), "the columns")
    require(isinstance(schema.sensitive, tuple) and set(map(type, schema.sensitive)) <= {str, int}, "the columns")
    require(schema.width is None or type(schema.width) is int, "the columns")
    width = None if schema.width is None else schema.width - len(set(schema.sensitive))
    require(schema.names is None or check_texts(schema.names) == len(set(schema.names)) == width, "the columns")
    require(
        schema.kinds is None or (len(schema.kinds) == width and set(schema.kinds) <= set(get_args(Kind))), "the columns"
    )
    for column in schema.inputs or ():
        _column(column)
    return width


def _column(column: Any) -> None:
    require(is_record(column, "Column") and column.kind in get_args(Kind), "the columns")
    require(column.match in ("exact", "trimmed", "folded"), "the columns")
    for texts in ((column.name,), column.missing, column.not_missing, column.categories or ()):
        check_texts(texts)
    require(all(check_texts(pair, type(None)) == 2 and pair[0] is not None for pair in column.spellings), "the columns")
    require(all(isinstance(number, float) for number in column.missing_numbers), "the columns")
    sizes = column.seconds, column.percent, column.typical
    require(all(isinstance(size, int | float | None) for size in sizes), "the columns")


def _population(population: Any, n_classes: range = _TWO) -> int:
    require(is_record(population, "Population") and isinstance(population.favourable, int), "the labels")
    require(population.favourable in (0, 1), "the labels")
    _labels(population.classes, n_classes)
    check_array(population.weight, 2 * check_groups(population.groups))
    if population.strata is not None:
        check_groups(population.strata, MOST_STRATA)
    require(isinstance(population.estimated, bool) and not (population.estimated and population.strata), "the groups")
    return len(population.groups.values)


def _labels(labels: Any, n_classes: range = _TWO) -> None:
    require(
        isinstance(labels, list) and len(labels) == len(set(labels)) in n_classes and None not in labels, "the labels"
    )


def _rule(rule: Any, width: int | None) -> tuple[int, ...]:
    """The shape of one row's scores."""
    require(is_record(rule, "Rule") and rule.coef.ndim <= 2, "the rule")
    check_array(rule.coef, _features(rule.features, width) + 1, *rule.coef.shape[1:])
    require(isinstance(rule.tiers, tuple), "the tiers' thresholds")
    require(all(isinstance(cut, float) and isfinite(cut) for cut in rule.tiers), "the tiers' thresholds")
    if (ranking := rule.ranking) is not None:
        require(is_record(ranking, "Ranking") and rule.coef.ndim == 1, "the ranking")
        require(is_record(rule.features, "Forest", "CellChances", "FoldProbabilities"), "the ranking")
        check_array(ranking.coef, len(rule.coef))
        check_array(ranking.lines, min(len(ranking.lines), len(rule.tiers) + 2) or 1, 4, kinds="f")
    return rule.coef.shape[1:]


def _intervals(lines: Any, thresholds: tuple[float, ...]) -> None:
    """A ranking's intervals are in order and hold no threshold, so it changes no decision."""
    low, high, _, slope = lines.T
    require(np.all(low < high) and np.all(high[:-1] <= low[1:]), "the ranking")
    require(np.isfinite(lines[:, 2:]).all() and np.all(slope > 0), "the ranking")
    require(all(np.all((each < low) | (high < each)) for each in thresholds), "the ranking")


def _features(features: Any, width: int | None) -> int:
    """How many features are made of ``width`` columns."""
    if is_record(features, "Encoder"):
        return _encoder(features, width)
    if is_record(features, "Similarities"):
        return _landmarks(features.similarity, _encoder(features.encoder, width))
    if is_record(features, "Forest"):
        n_columns, forest = _layout(features.encoder, width), build(features)
        require(forest.trees.width == n_columns and forest.trees.n_outputs == 1, "the trees")
        return int(forest.starts[-1])
    if is_record(features, "ScoreColumn"):
        require(isinstance(features.name, str) and features.sign in (1, -1), "the score")
        require(type(features.position) is int and 0 <= features.position < (width or 0), "the score")
        return 1
    if is_record(features, "GroupThresholds"):
        require(not is_record(features.base.features, "GroupThresholds"), "the rule")
        require(_rule(features.base, width) == () and isinstance(features.curves, tuple), "the rule")
        for curve in features.curves:
            _curve(curve)
        return 2 * len(features.curves)
    if is_record(features, "Confidence"):
        require(_chances(features.outcome, width) == 2, "the trees")
        return 1
    if is_record(features, "FoldProbabilities"):
        folds = features.folds
        require(
            isinstance(folds, tuple) and folds and all(is_record(each, "CellChances") for each in folds), "the rule"
        )
        return sum(_features(each, width) for each in folds)
    require(is_record(features, "CellChances"), "the rule")
    require(
        is_record(features.outcome, "Predictor", "CalibratedScore") and isinstance(features.memberships, tuple),
        "the rule",
    )
    require(_chances(features.outcome, width) == 2, "the trees")
    check_array(features.labels, len(features.memberships), 2)
    return 1 + sum(_chances(each, width) for each in features.memberships)


def _curve(curve: Any) -> None:
    require(is_record(curve, "Curve") and isinstance(curve.scale, float) and curve.scale > 0, "the calibration")
    for each in (curve.scores, curve.chances):
        check_array(each, len(curve.scores) or 1)


def _inputs_of(outcome: Any, width: int | None) -> int | None:
    """How many columns reach the classifier proper. It is unknown if a Pipeline's steps may have changed them."""
    return None if is_record(outcome.fields.get("estimator"), "Skops", "TreesInPipeline") else width


def _chances(model: Any, width: int | None) -> int:
    """How many classes a model gives the chances of."""
    if is_record(model, "BuiltInModel"):
        require(model.link in ("identity", "softmax", "one_vs_rest") and isinstance(model.rules, tuple), "the rule")
        return sum(prod(_rule(each, width)) for each in model.rules)
    if is_record(model, "CalibratedScore"):
        require(is_record(model.column, "ScoreColumn") and _features(model.column, width) == 1, "the score")
        _curve(model.curve)
        return 2
    if is_record(model, "OneVersusRest"):
        require(
            is_record(model.outcome, "Predictor", "CalibratedScore", "OutsideModel")
            and is_record(model.rule.features, "Encoder"),
            "the rule",
        )
        _chances(model.outcome, width)
        (n_classes,) = _rule(model.rule, _inputs_of(model.outcome, width))
        require(0 < n_classes <= MAX_GROUPS, "the groups")
        return n_classes
    if is_record(model, "JointTrees"):
        require(
            is_record(model.outcome, "Predictor", "OutsideModel") and is_record(model.groups, "Predictor"), "the rule"
        )
        require(_chances(model.outcome, width) and model.label in (0, 1), "the rule")
        return _chances(model.groups, _layout(model.layout, _inputs_of(model.outcome, width)) + 1)
    require(
        is_record(model, "Predictor", "OutsideModel")
        and is_record(model.estimator, "Trees", "XGBTrees", "Skops", "TreesInPipeline"),
        "the trees",
    )
    check_texts(model.names or ())
    if is_record(stored := model.estimator, "Skops"):
        return _outputs(model, len(build(stored).classes_) if len(model.positions) else 1)
    if is_record(stored, "TreesInPipeline"):
        require(is_record(stored.steps, "Skops") and is_record(stored.trees, "Trees", "XGBTrees"), "the trees")
        stored, width = stored.trees, None
    trees, encoder = build(stored), stored.fields.get("encoder")
    n_classes = _outputs(model, max(trees.n_outputs, 2 * bool(len(model.positions))))
    inputs = width if encoder is None else _encoder(encoder, width)
    require(inputs in (None, trees.width), "the trees")
    return n_classes


def _outputs(model: Any, n_own: int) -> int:
    """How many outputs a model gives, if its estimator has ``n_own``. An `OutsideModel` may lack some classes."""
    is_outside = is_record(model, "OutsideModel")
    check_positions(model.positions + is_outside, len(model.positions) if is_outside else n_own, n_own + is_outside)
    return len(model.positions) or n_own


def _landmarks(similarity: Any, width: int) -> int:
    require(is_record(similarity, "Similarity") and isinstance(similarity.kernel, str), "the kernel")
    learners.check_kernel(similarity.kernel, similarity.gamma, similarity.degree)
    check_array(similarity.landmarks, len(similarity.landmarks) or 1, width)
    return len(similarity.landmarks)


def _layout(layout: Any, width: int | None) -> int:
    require(is_record(layout, "Layout", "Encoder"), "the encoder")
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
    require(is_record(encoder, "Encoder") and encoder.codes is None, "the encoder")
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
