"""Version 1 kept a model's parts as loose attributes. Version 2 keeps them in one ``Fitted`` record."""

from typing import Any

_AIM = "objective", "false_positive_cost", "false_negative_cost"


def upgrade(tree: dict[str, Any]) -> dict[str, Any]:
    """The tree of a version 1 model, in version 2. Version 1 numbered its records from 0 up."""
    if "rule" not in tree["fitted"]:  # a classifier on landmarks, such as SearchFair, or an unfitted model in a pickle
        return tree
    aim = {
        "record": "Aim",
        "id": -2,
        "fields": {name: value for name, value in tree["settings"].items() if name in _AIM},
    }
    fields = tree["fitted"] | {"aim": aim}
    fields.setdefault("guarantee", None)  # a RampClassifier has none
    return tree | {"fitted": {"fitted": {"record": "Fitted", "id": -1, "fields": fields}}}
