"""Version 1 kept a model's parts as loose attributes. Version 2 keeps them in one ``Fitted`` record."""

from typing import Any

_AIM = "objective", "false_positive_cost", "false_negative_cost"


def upgrade(tree: dict[str, Any]) -> dict[str, Any]:
    """The tree of a version 1 model, in version 2. Version 1 numbered its records from 0 up."""
    if tree["estimator"] == "SearchFair":
        return tree
    aim = {
        "record": "Aim",
        "id": -2,
        "fields": {name: value for name, value in tree["settings"].items() if name in _AIM},
    }
    return tree | {"fitted": {"fitted": {"record": "Fitted", "id": -1, "fields": tree["fitted"] | {"aim": aim}}}}
