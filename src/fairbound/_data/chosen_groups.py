"""Finding the group that a user names, such as a control group or a reference group."""

from collections.abc import Mapping
from typing import Any

from fairbound._base import argument, check_choice, listing
from fairbound._data.groups import Groups


def control_of(groups: Groups, control_group: Any) -> tuple[tuple[str, Any], ...]:
    """Each sensitive column with the control group's value in it; nothing if there is none."""
    control = chosen_values(groups, control_group, "control")
    if control_group is not None and (lacking := [name for name in groups.columns if name not in control]):
        raise ValueError(
            f"{argument('control_group')} names no group of {listing(lacking)}. Give one for each sensitive column, "
            "as a mapping from column to value (on the command line, COLUMN=VALUE for each)."
        )
    return tuple(control.items())


def chosen_values(groups: Groups, named: Any, role: str) -> dict[str, Any]:
    """The value that a user named in each column that has one. Text matches a value that reads the same."""
    if named is None:
        return {}
    values = {name: groups.project((name,))[0].given for name in groups.columns}

    def matches(name: str, wanted: Any) -> list[Any]:
        own = values[name]
        return [value for value in own if value == wanted] or [value for value in own if str(value) == wanted]

    if isinstance(named, tuple | list) and len(named) == len(groups.columns):
        named = dict(zip(groups.columns, named, strict=True))
    if not isinstance(named, Mapping):
        holders = [name for name in groups.columns if matches(name, named)]
        if not holders:
            check_choice(f"{role} group", named, [value for own in values.values() for value in own])
        named = dict.fromkeys(holders, named)
    chosen = {}
    for name, wanted in named.items():
        check_choice(f"sensitive column in {role}", str(name), groups.columns)
        if not (found := matches(str(name), wanted)):
            check_choice(f"{role} group of {name!r}:", wanted, values[str(name)])
        chosen[str(name)] = found[0]
    return chosen
