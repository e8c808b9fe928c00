"""The format's versions. Each past one has a module that rewrites its trees for the next, and they chain."""

from typing import Any

from fairbound._serialization import version_1

_UPGRADES = (version_1.upgrade,)
VERSION = len(_UPGRADES) + 1


def upgraded(tree: dict[str, Any], version: int) -> dict[str, Any]:
    """A model's tree in today's version."""
    for upgrade in _UPGRADES[version - 1 :]:
        tree = upgrade(tree)
    return tree
