"""The parts of the JSON that several reports share.

Every key of a report's JSON is spelt out in a module called ``schema``, so renaming a field never changes the format.
Released keys are permanent: `tests/release` pins them.
"""

from collections.abc import Iterable
from typing import Any

from fairbound._data import Provenance
from fairbound._rates import GROUP_ARGUMENTS, RATE_ARGUMENTS, Bound, Criterion, DecisionCosts

Json = dict[str, Any]


def fairness_bound(bound: Bound) -> Json:
    """The parts of a bound that are about the groups. Their keys are the names of the public arguments."""
    return {name: getattr(bound, name) for name in GROUP_ARGUMENTS}


def rate_bound(bound: Bound) -> Json:
    """The parts that bound single rates. A comparison and a frontier keep these, and measure or vary the others."""
    return {name: getattr(bound, name) for name in RATE_ARGUMENTS}


def selection_bound(bound: Bound) -> Json:
    """The parts of a bound that are about the share selected."""
    return {
        "max_selection_rate": bound.max_selection_rate,
        "selection_rate": bound.selection_rate,
        "tiers": bound.tiers,
    }


def objective(decision_costs: DecisionCosts, *, gain: bool = False) -> Json:
    """What a model optimises: the ``gain`` that its rows carried, or else its objective at these costs."""
    return {
        "objective": "gain" if gain else decision_costs.objective,
        "false_positive_cost": decision_costs.false_positive_cost,
        "false_negative_cost": decision_costs.false_negative_cost,
    }


def who_is_compared(criterion: Criterion) -> Json:
    """A criterion without its bound."""
    return {
        "constraint": criterion.constraint,
        "crossed": criterion.crossed,
        "min_group_size": criterion.min_group_size,
        "control_group": dict(criterion.control) or None,
        "small": criterion.small,
        "each_column": criterion.each_column,
    }


def named_groups(groups: Iterable[tuple[tuple[str, ...], str]]) -> list[Json]:
    """Groups, each with the sensitive columns that it is a group of."""
    return [{"columns": columns, "group": name} for columns, name in groups]


def fit_provenance(fit: Provenance) -> Json:
    return {"seed": fit.seed, "versions": fit.versions, "data_hash": fit.data_hash, "features_hash": fit.features_hash}
