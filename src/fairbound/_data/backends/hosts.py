"""Objects that each hold one machine's blocks and keep their state between calls, as distributed boosting needs."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

Held = TypeVar("Held")
Result = TypeVar("Result")


class Machine(NamedTuple):
    """A worker's host name and its number of threads. Both are None for this process."""

    host: str | None = None
    n_threads: int | None = None


class Hosts(Generic[Held]):
    """The objects, held in this process."""

    def __init__(self, held: list[Any]) -> None:
        self.held = held

    def __len__(self) -> int:
        return len(self.held)

    def call(self, function: Callable[..., Result], *args: Any, timeout: float | None = None) -> list[Result]:
        """``function(object, *args)`` for all the objects at once. ``timeout`` limits the wait for workers."""
        return [function(each, *args) for each in self.held]

    def ask_one(self, function: Callable[..., Result], *args: Any) -> Result:
        """The same for the first object alone."""
        return function(self.held[0], *args)
