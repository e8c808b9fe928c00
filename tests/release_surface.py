"""The public surface as lines of text, so that a later release can be checked to offer every line of an earlier one."""

import inspect
import warnings
from types import ModuleType, SimpleNamespace

import numpy as np
from helpers import base_data
from release_models import LeastSquares, fitted, people, small_estimators, target, who

import fairbound
from fairbound import (
    FairClassifier,
    PreferenceClassifier,
    audit,
    baselines,
    compare,
    datasets,
    drivers,
    frontier,
    match,
    monitor,
    plan,
    regress,
    report,
)
from fairbound._cli import COMMANDS, _app

# Our packages use these of one another. The API reference leaves them out, so they may change.
INTERNAL = {"fitted_", "noting", "training_objective", "pins", "terms", "counted", "unconstrained_counted"}


def public_objects(module=fairbound, prefix=""):
    for name in module.__all__:
        found = getattr(module, name)
        if isinstance(found, ModuleType):
            yield from public_objects(found, f"{name}.")
        else:
            yield prefix + name, found


def own_names(value):
    """Public names, without those that scikit-learn's base classes bring, which vary with its version."""
    kind = value if inspect.isclass(value) else type(value)
    ours = [vars(each) for each in kind.__mro__ if each.__module__.startswith("fairbound")]
    names = {name for members in (*ours, getattr(value, "__dict__", ())) for name in members}
    return sorted(name for name in names - INTERNAL if not name.startswith("_") and not name.endswith("_request"))


def signature(name, function):
    for position, each in enumerate(p for p in inspect.signature(function).parameters.values() if p.name != "self"):
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            yield f"{name}: argument {position + 1} is {each.name}"
        if each.kind == each.VAR_KEYWORD:
            yield f"{name}: takes any keyword"
        elif each.kind != each.POSITIONAL_ONLY:
            yield f"{name}: takes {each.name}"
        if each.default is not each.empty:
            yield f"{name}: {each.name} defaults to {each.default!r}"
        elif each.kind != each.VAR_KEYWORD:
            yield f"{name}: requires {each.name}"


def attributes(name, value):
    for member in own_names(value):
        if not hasattr(value, member):
            continue
        found = getattr(value, member)
        yield f"{name}.{member}: exists"
        if inspect.isroutine(found):
            yield from signature(f"{name}.{member}", found)
        elif isinstance(found, np.ndarray):
            yield f"{name}.{member}: is an array of {found.ndim} dimensions"


def results():
    X, y, group = base_data(3000)
    rows = {"sensitive_features": group}
    model = FairClassifier(max_gap=0.2, confidence=0.9).fit(X, y, **rows)
    preferred = PreferenceClassifier().fit(X, y, **rows)
    curve, (X_new, y_new, group_new) = frontier(model, X, y, gaps=3, **rows), base_data(300, seed=1)
    similarity = baselines.good_similarity(X[:50], y[:50], sensitive_features=group[:50], margin=0.1)
    return {
        "guarantee": model.guarantee_,
        "guarantee.bound": SimpleNamespace(**vars(model.guarantee_.bound)),  # its methods are not public
        "guarantee.certificate": model.guarantee_.certificate,
        "guarantee.provenance": model.guarantee_.provenance,
        "preference guarantee": preferred.guarantee_,
        "reasons": model.reasons(X[:2]),
        "audit result": audit(y[:200], X[:200, 2] > 0, sensitive_features=group[:200], max_gap=0.15),
        "model report": report(model, X_new, y_new, sensitive_features=group_new, frontier=curve),
        "preference report": report(preferred, X_new, y_new, sensitive_features=group_new),
        "frontier result": curve,
        "frontier point": curve.points[0],
        "frontier rate": curve.points[0].held_out_rates[0],
        "dataset": datasets.make_toy(),
        "good similarity": similarity,
        "separator bounds": similarity.bounds(),
    }


def further_results():
    """Results whose keys appear only with some option."""
    X, y, groups = people(2000, seed=4)
    sex, hired, plain = who("linear", groups), y == "yes", LeastSquares().fit(X, y)
    score, lending = plain.predict_proba(X)[:, 1], fitted("lending")
    found = {
        "comparison": compare({"old": score, "new": lending}, X, y, selection_rate=0.7, **sex),
        "drivers": drivers(fitted("linear"), X, **sex),
        "monitor result": monitor(lending, X, y=y, period=np.arange(len(X)) // 1000, **sex),
        "frontier of ratios": frontier(lending, X, y, ratios=[0.6], incumbent=score, **sex),
        "audit of scores": audit(hired, score, threshold=0.5, min_ratio=0.8, min_rate=0.1, control_group="a", **sex),
        "audit of classes": audit(groups["region"], np.roll(groups["region"], 1), task="multiclass", **sex),
        "audit of every cut-off": audit(None, score, task="regression", max_gap=0.1, **sex),
    }
    controls, steps = X[["income", "years"]], {"screening": score > 0.3, "interview": score > 0.5}
    found |= {
        "plan result": plan(y, max_gap=0.01, **sex),
        "regression result": regress(X["debt"], controls=controls, **sex),
        "match result": match(hired, controls, **sex),
        "audit in parts": audit(None, None, stages=steps, by=groups["region"], rule="four-fifths", **sex),
        "monitor of decisions": monitor(decisions=score > 0.5, period=np.arange(len(X)) // 1000, max_gap=0.1, **sex),
    }
    for name in ("classes", "amount"):
        found[f"report with {name}"] = report(fitted(name), X, target(name, X, y), **sex)
        found[f"guarantee with {name}"] = fitted(name).guarantee_
    for name in ("lending", "strata", "probabilities"):
        found[f"report with {name}"] = report(fitted(name), X, y, **who(name, groups))
    for name in ("strata", "probabilities"):
        found[f"audit with {name}"] = audit(hired, score > 0.5, max_gap=0.1, **who(name, groups))
    return found


def keys(path, tree):
    if isinstance(tree, dict):
        for key, item in tree.items():
            yield f"{path}.{key}: exists"
            yield from keys(f"{path}.{key}", item)
    elif isinstance(tree, list):
        yield f"{path}: is a list"
        for item in tree:
            yield from keys(f"{path}[]", item)
    elif tree is not None:
        yield f"{path}: is {'text' if isinstance(tree, str) else 'a boolean' if isinstance(tree, bool) else 'a number'}"


def flags():
    for command in COMMANDS:
        name = f"fairbound {command.__name__}"
        for each in _app()[command.__name__].assemble_argument_collection():
            if each.children:
                continue
            for flag in each.parameter.name:
                yield f"{name}: takes {flag}" + (f" as argument {each.index + 1}" if flag.isupper() else "")
            yield from (f"{name}: {each.name} takes {choice}" for choice in each.get_choices() or ())
            if each.required:
                yield f"{name}: requires {each.name}"
            elif (default := each.field_info.default) not in (None, ()):
                yield f"{name}: {each.name} defaults to {default}"


def surface():
    """The lines for Python, for the command line and for the JSON."""
    with warnings.catch_warnings(action="ignore"):
        found, models = results() | further_results(), {name: fitted(name) for name in small_estimators()}
    python = []
    for name, value in public_objects():
        python.append(f"{name}: exists")
        if inspect.isclass(value) and issubclass(value, BaseException):
            python += [f"{name}: is a {base.__name__}" for base in value.__mro__[1:-1]]
        else:
            python += signature(name, value)
    for name, value in (*((type(model).__name__, model) for model in models.values()), *found.items()):
        python += attributes(name, value)
    json = [line for name, value in found.items() if hasattr(value, "to_dict") for line in keys(name, value.to_dict())]
    return {"python": sorted(set(python)), "command-line": sorted(set(flags())), "json": sorted(set(json))}
