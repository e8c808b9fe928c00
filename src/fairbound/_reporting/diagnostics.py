"""A diagnostic is something that a reader must know beside a verdict, held as data.

A check returns diagnostics, the verdict reads ``blocks_pass``, and `messages` puts them in words.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from fairbound._render import INPUT_NOTE


class Diagnostic(NamedTuple):
    """The result of one check.

    Attributes:
        code: What was found. It is the key of the wording in `messages`, and is published in the JSON.
        blocks_pass: Whether it turns a favourable verdict, such as "pass" or "no_alarm", into "inconclusive".
        values: The names and numbers that it is about, as types that JSON can hold.
    """

    code: str
    blocks_pass: bool
    values: dict[str, Any]

    def about(self, *, data: str | None = None, tier: float | None = None, models: Iterable[str] = ()) -> "Diagnostic":
        """The diagnostic, limited to one data set such as ``"held_out"``, to one tier, or to some compared models."""
        scope = {"data": data, "tier": tier, "models": list(models)}
        return self._replace(values=self.values | {name: value for name, value in scope.items() if value})


def advisory(code: str, /, **values: Any) -> Diagnostic:
    """A diagnostic that leaves the verdict as it is."""
    return Diagnostic(code, False, values)


def blocking(code: str, /, **values: Any) -> Diagnostic:
    """A diagnostic that prevents a pass."""
    return Diagnostic(code, True, values)


def input_notes(texts: Iterable[str]) -> list[Diagnostic]:
    """Notes on how the input was read, which arrive as sentences."""
    return [advisory(INPUT_NOTE, text=text) for text in texts]


def prevents_pass(diagnostics: Iterable[Diagnostic]) -> bool:
    return any(each.blocks_pass for each in diagnostics)
