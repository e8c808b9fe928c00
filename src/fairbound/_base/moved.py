"""Pickles name the private modules of the release that wrote them. This finds what has since moved."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVED = {
    "_estimators.preference": "_preference.estimator",
    "_estimators.schema": "_data.schema",
    "_estimators.searchfair": "_searchfair.estimator",
    "_learners.boosted": "_learners.trees",
    "_rates.constraints": "_rates.bound",
    "_rates.groups": "_data.groups",
    "_rates.population": "_data.population",
    "_search.preference_guarantee": "_preference.guarantee",
    "baselines._proxy_lagrangian": "_searchfair.proxy_lagrangian",
    "baselines._ramp": "_preference.ramp",
    "baselines._relaxed": "_searchfair.relaxed",
    "baselines._selection": "_searchfair.selection",
    "baselines._theory": "_searchfair.theory",
}
_RENAMED = {"_learners.boosted": {"Boosted": "EncodedTrees"}}


class _Forwarder(MetaPathFinder, Loader):
    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:  # type: ignore[override]
        return ModuleSpec(name, self) if name.startswith("fairbound.") and name.partition(".")[2] in _MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.partition(".")[2]
        names = vars(import_module(f"fairbound.{_MOVED[old]}"))
        vars(module).update({name: value for name, value in names.items() if not name.startswith("__")})
        vars(module).update({name: names[new] for name, new in _RENAMED.get(old, {}).items()})


sys.meta_path.append(_Forwarder())
