"""Binary classifiers whose group fairness is guaranteed, and audits of any model's decisions.

The public names load on first use, because importing scikit-learn takes about a second.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairbound import baselines, datasets, metrics
    from fairbound._assess.frontier import frontier
    from fairbound._assess.report import report
    from fairbound._audit import audit
    from fairbound._base.errors import DegenerateModelWarning, FairnessError
    from fairbound._estimators.fair import FairClassifier
    from fairbound._estimators.preference import PreferenceClassifier
    from fairbound._estimators.searchfair import SearchFair
    from fairbound._learners.kernel import Kernel
    from fairbound._learners.linear import Linear
    from fairbound._model_file import load, save

__version__ = "1.0.0"

_HOMES = {
    "DegenerateModelWarning": "_base.errors",
    "FairClassifier": "_estimators.fair",
    "FairnessError": "_base.errors",
    "Kernel": "_learners.kernel",
    "Linear": "_learners.linear",
    "PreferenceClassifier": "_estimators.preference",
    "SearchFair": "_estimators.searchfair",
    "audit": "_audit",
    "frontier": "_assess.frontier",
    "load": "_model_file",
    "report": "_assess.report",
    "save": "_model_file",
}
_MODULES = ("baselines", "datasets", "metrics")

__all__ = [
    "DegenerateModelWarning",
    "FairClassifier",
    "FairnessError",
    "Kernel",
    "Linear",
    "PreferenceClassifier",
    "SearchFair",
    "audit",
    "baselines",
    "datasets",
    "frontier",
    "load",
    "metrics",
    "report",
    "save",
]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
