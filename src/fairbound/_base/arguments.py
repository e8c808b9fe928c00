"""How a message names an argument: as Python spells it, or as its flag while a command is running."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

FLAGS: ContextVar[Mapping[str, str] | None] = ContextVar("FLAGS", default=None)
"""While a command is running, the flag that stands for each Python argument."""


def argument(name: str, value: object = None) -> str:
    """An argument's name, with a value if one is given: ``task='regression'``, or ``--task regression``."""
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    if (flag := (FLAGS.get() or {}).get(name)) is None:
        return name if value is None else f"{name}={value!r}"
    return flag if value is None or value is True else f"{flag} {value}"


@contextmanager
def using_flags(flags: Mapping[str, str] | None) -> Iterator[None]:
    """Let the messages that are written inside the block name these flags."""
    token = FLAGS.set(flags)
    try:
        yield
    finally:
        FLAGS.reset(token)


def calling(*, in_python: bool = False, **names: str) -> AbstractContextManager[None]:
    """Let the messages that are written inside the block call some arguments by other names.

    With ``in_python``, a command goes on naming their flags.
    """
    flags = dict(FLAGS.get() or {})
    return using_flags(names | flags if in_python else flags | names)
