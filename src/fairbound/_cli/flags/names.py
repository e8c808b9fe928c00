"""The flag that stands for each Python argument, for the messages that name one."""

from dataclasses import fields

from fairbound._cli.flags.bound import BoundFlags

_SPELT_ALIKE = (
    *(each.name for each in fields(BoundFlags)),
    "by",
    "confidence",
    "log",
    "rule",
    "counts",
    "drift_only",
    "exact",
    "false_negative_cost",
    "false_positive_cost",
    "favorable_side",
    "gain",
    "independent_rows",
    "max_selection_rate",
    "max_shift",
    "overwrite",
    "person_id",
    "sample_weight",
    "selection_rate",
    "strata",
    "task",
    "threshold",
    "unknown_groups",
)

ARGUMENT_FLAGS = {name: f"--{name.replace('_', '-')}" for name in _SPELT_ALIKE} | {
    "group_probabilities": "--group-probability",
    "pos_label": "--favorable",
    "random_state": "--seed",
    "sensitive_features": "--sensitive",
    "scores": "--score",
    "stages": "--stage",
    "controls": "--control",
    "tiers": "--tier",
    "y_pred": "--prediction",
    "y_true": "--target",
}
