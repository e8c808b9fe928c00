"""The ``fairbound`` command: parsing and printing only.

``commands`` holds a function for each command, and ``flags`` the flags that they share. Modules here import
NumPy, polars and the rest inside their functions, so that ``--help`` is quick.
"""

import errno
import gc
import os
import shlex
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from traceback import walk_tb
from typing import Any

from cyclopts import App, CycloptsError, Parameter, Token, convert

from fairbound import __version__
from fairbound._base import FairnessError, using_flags
from fairbound._cli.commands import (
    audit,
    compare,
    demo,
    drivers,
    export,
    fit,
    frontier,
    match,
    monitor,
    plan,
    predict,
    regress,
    reproduce,
)
from fairbound._cli.flags.names import ARGUMENT_FLAGS
from fairbound._cli.streams import safe_streams
from fairbound._cli.terminal import COMMAND, ExitCode, complain, plain_warnings
from fairbound._files.addresses import without_secrets

COMMANDS: tuple[Callable[..., int], ...] = (
    demo.demo,
    plan.plan,
    fit.fit,
    predict.predict,
    export.export,
    audit.audit,
    regress.regress,
    match.match,
    monitor.monitor,
    frontier.frontier,
    compare.compare,
    drivers.drivers,
    reproduce.reproduce,
)
_OBJECTS_BETWEEN_COLLECTIONS = 200_000  # about what importing the libraries makes
_ESTIMATORS = "lightgbm", "xgboost"
_VALUE_FLAGS = "--favorable", "--unfavorable", "--reference", "--control-group", "--missing", "--not-missing"
_OUTPUT_FAULTS: dict[int | None, str] = {
    errno.ENOSPC: "The disk is full ({}). Free some space, or write elsewhere.",
    errno.EBADF: "Standard output is closed ({}). Leave it open, or send it to the null device.",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. No failure ends in a traceback."""
    typed = sys.argv[1:] if arguments is None else arguments
    COMMAND.set(" ".join(["fairbound", *(_quoted(without_secrets(word)) for word in typed)]))
    arguments = _with_dashes_attached(typed)
    with safe_streams(), plain_warnings(), using_flags(ARGUMENT_FLAGS), _cleanup_on_sigterm():
        try:
            command, bound, _ = _app().parse_args(arguments, print_error=False, exit_on_error=False)
            code = command(*bound.args, **bound.kwargs)
            sys.stdout.flush()
            return int(code or ExitCode.DONE)
        except CycloptsError as error:
            named = [word for word in arguments[:1] if word in (each.__name__ for each in COMMANDS)]
            problem = " ".join(map(without_secrets, str(error).split(" ")))
            complain(f"{problem} See: {' '.join(['fairbound', *named])} --help")
        except FairnessError as error:
            complain(error)
            return ExitCode.NOT_MET
        except BrokenPipeError:
            return ExitCode.BROKEN_PIPE
        except KeyboardInterrupt:
            return ExitCode.INTERRUPTED
        except OSError as error:
            complain(_OUTPUT_FAULTS.get(error.errno, "{}").format(error))
        except (ValueError, ImportError) as error:
            complain(error)
        except MemoryError:
            complain("Out of memory. Use fewer rows or columns, or a machine with more memory.")
        except BaseException as error:  # a panic in a Rust library is no Exception
            if isinstance(error, SystemExit) or os.environ.get("FAIRBOUND_TRACEBACK"):
                raise
            complain(
                f"{type(error).__name__}: {error}. {_culprit_sentence(error)} To see where, run the command again with "
                "FAIRBOUND_TRACEBACK=1 set."
            )
    return ExitCode.BAD_INPUT


def run() -> int:
    """`main`, as a whole process. Most objects here are imported and never freed, so few collections will do."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    code = main()
    gc.freeze()
    return code


def _quoted(word: str) -> str:
    """A word as a shell takes it. Double quotes are easier to read around a condition that holds single ones."""
    return f'"{word}"' if "'" in word and set(word).isdisjoint('"$`\\!') else shlex.quote(word)


def _culprit_sentence(error: BaseException) -> str:
    packages = [frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in walk_tb(error.__traceback__)]
    if culprit := next((name for name in packages if name in _ESTIMATORS), None):
        return f"The model's estimator, from {culprit}, failed on these rows."
    return "This is a fault in fairbound."


def _never_none(kind: Any, tokens: Sequence[Token]) -> Any:
    """The parser would read none or null, which an unset variable in a pipeline gives, as leaving the flag out."""
    if (value := convert(kind, tokens)) is None:
        raise ValueError(f"{tokens[0].value!r} is not a value. Give one, or leave the flag out.")
    return value


def _with_dashes_attached(arguments: Sequence[str]) -> list[str]:
    """A lone dash can be a label or a group, but the parser would take it for a flag."""
    words: list[str] = []
    for word in arguments:
        if word == "-" and words and words[-1] in _VALUE_FLAGS:
            words[-1] += "=-"
        else:
            words.append(word)
    return words


@contextmanager
def _cleanup_on_sigterm() -> Iterator[None]:
    """Let a scheduler's request to stop unwind the work, which removes half-written and temporary files."""
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _shown(default: object) -> str | None:
    return str(default) if default else None


@cache
def _app() -> App:
    app = App(
        name="fairbound",
        help=(
            "Train models that treat groups alike within a bound that you choose, and audit any model's decisions. "
            "Start with `fairbound demo`, or see an example with `fairbound COMMAND --help`."
        ),
        help_epilogue=(
            "The exit code is 0 for success or a pass, 1 for a broken bound or an alarm, 2 for bad input, and 3 for "
            "an inconclusive result."
        ),
        help_format="markdown",
        version=__version__,
        default_parameter=Parameter(
            converter=_never_none, negative=(), json_list=False, json_dict=False, show_default=_shown
        ),
    )
    for position, command in enumerate(COMMANDS):
        app.command(command, sort_key=position)
    return app
