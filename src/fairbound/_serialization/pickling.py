"""The state that an estimator gives to pickle: its tree, which names no class, and the values that the tree refers to.

Arrays, labels and other libraries' estimators are such values, and are pickled as they are.
"""

from inspect import signature
from typing import Any

from fairbound import __version__
from fairbound._serialization.decoding import build, decode_model, fitted_attributes
from fairbound._serialization.encoding import TreeEncoder, fitted_parts
from fairbound._serialization.schema import ESTIMATORS, Stored, estimator_name, record_name
from fairbound._serialization.versions import VERSION, upgraded


class PickleEncoder(TreeEncoder):
    """Collects in ``objects`` every value that the schema does not describe."""

    def __init__(self) -> None:
        super().__init__()
        self.objects: list[Any] = []

    def state(self, name: str, settings: dict[str, Any], fitted: dict[str, Any], version: int) -> dict[str, Any]:
        """The whole state of an estimator whose parts are in this format version."""
        return {"format_version": version, "model": self.estimator(name, settings, fitted), "objects": self.objects}

    def own_estimator(self, name: str, value: Any) -> Any:
        """A classifier gives pickle its own state, which has more than its settings and its listed attributes."""
        return self.other(value) if hasattr(value, "predict") else super().own_estimator(name, value)

    def other(self, value: Any) -> Any:
        from sklearn.frozen import FrozenEstimator

        inner = value.estimator if type(value) is FrozenEstimator else None
        if isinstance(inner, Stored) or record_name(type(inner)):  # trees that were loaded from a model file
            return {"frozen": self.tree(inner)}
        self.objects.append(value)
        return {"object": len(self.objects) - 1}


def public_module(cls: type) -> str:
    """The module by which a pickle should name a class: the public one, if it is one of fairbound's estimators."""
    paths = (estimator.path.partition(":") for estimator in ESTIMATORS.values())
    is_ours = cls.__module__.startswith("fairbound.")
    return next((module for module, _, name in paths if is_ours and name == cls.__name__), cls.__module__)


def stored_name(cls: type) -> str:
    """The stored name of an estimator's class, or of the class that a user's subclass derives from."""
    return next(filter(None, map(estimator_name, cls.__mro__)))


def state_of(estimator: Any) -> dict[str, Any]:
    """The state to pickle. Attributes that the schema does not list are stored beside the settings, by name."""
    name = stored_name(type(estimator))
    listed = ESTIMATORS[name].fitted.values()
    others = {attribute: value for attribute, value in vars(estimator).items() if attribute not in listed}
    return PickleEncoder().state(name, others, fitted_parts(name, estimator), VERSION)


def is_versioned(state: Any) -> bool:
    """Whether a pickled state holds a tree. Those of releases 1.0 and 1.1 hold the attributes themselves."""
    return isinstance(state, dict) and state.keys() == {"format_version", "model", "objects"}


def attributes_from(cls: type, state: dict[str, Any]) -> dict[str, Any]:
    """The attributes of an estimator with this pickled state. A setting that it lacks gets its default."""
    if not is_versioned(state):
        raise ValueError(
            "This pickle was written by fairbound 1.0 or 1.1. Open it with fairbound.load(path, pickle=True)."
        )
    if state["format_version"] > VERSION:
        raise ValueError(
            f"This pickle has format version {state['format_version']}, from a newer release of fairbound; this one "
            f"({__version__}) reads up to version {VERSION}. Upgrade fairbound."
        )
    tree = upgraded(state["model"], state["format_version"])
    settings, fitted = decode_model(tree, {}, state["objects"])
    return (
        default_settings(cls)
        | dict(ESTIMATORS[tree["estimator"]].optional)
        | build(settings)
        | fitted_attributes(tree["estimator"], fitted)
    )


def default_settings(cls: type) -> dict[str, Any]:
    """The default of each setting of an estimator."""
    return {name: each.default for name, each in signature(cls).parameters.items() if each.default is not each.empty}
