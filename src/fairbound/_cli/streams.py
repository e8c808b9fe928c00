"""The standard streams, made safe: what happens to standard error changes neither a result nor an exit code."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import IO, Any


class _NeverFailing:
    """A stream that discards all output after its first failure."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            silence(self._stream)
        return len(text)


def silence(stream: IO[str]) -> None:
    """Python flushes once more on leaving, and would change the exit code if that failed again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@contextmanager
def safe_streams() -> Iterator[None]:
    """Replace a closed standard error by a stream that discards, and a closed standard output by one that fails."""
    while (spare := os.open(os.devnull, os.O_RDONLY)) <= 2:  # else the next file opened would become a standard stream
        pass
    output = sys.stdout or open(spare, "w", closefd=False)  # noqa: SIM115
    if isinstance(output, io.TextIOWrapper):
        output.reconfigure(errors="backslashreplace")
    try:
        with redirect_stdout(output), redirect_stderr(_NeverFailing(sys.stderr or io.StringIO())):  # type: ignore[type-var]
            yield
    finally:
        try:
            output.flush()
        except OSError:
            silence(output)
        os.close(spare)
