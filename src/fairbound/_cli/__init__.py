"""The ``fairbound`` command: parsing and printing only.

Each command is a function in a module of the same name, and returns its exit code. Modules here import
NumPy, polars and the rest inside their functions, so that ``--help`` is quick.
"""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from cyclopts import App, CycloptsError, Parameter

from fairbound import __version__
from fairbound._base.errors import FairnessError
from fairbound._cli import audit, demo, fit, frontier, predict, reproduce
from fairbound._cli.terminal import ExitCode, complain, plain_streams

COMMANDS: tuple[Callable[..., int], ...] = (
    demo.demo,
    fit.fit,
    predict.predict,
    audit.audit,
    frontier.frontier,
    reproduce.reproduce,
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit code. No failure ends in a traceback."""
    arguments = _with_dashes_attached(sys.argv[1:] if arguments is None else arguments)
    with plain_streams(), _stopping_tidily():
        try:
            command, bound, _ = _app().parse_args(arguments, print_error=False, exit_on_error=False)
            code = command(*bound.args, **bound.kwargs)
            sys.stdout.flush()
            return int(code or ExitCode.DONE)
        except CycloptsError as error:
            named = [word for word in arguments[:1] if word in (each.__name__ for each in COMMANDS)]
            complain(f"{error} See: {' '.join(['fairbound', *named])} --help")
        except FairnessError as error:
            complain(error)
            return ExitCode.NOT_MET
        except BrokenPipeError:  # Python flushes once more on leaving, which must not fail again
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return ExitCode.BROKEN_PIPE
        except KeyboardInterrupt:
            return ExitCode.INTERRUPTED
        except (ValueError, OSError, ImportError) as error:
            complain(error)
        except MemoryError:
            complain("Out of memory. Use fewer rows or columns, or a machine with more memory.")
        except BaseException as error:  # a panic in a Rust library is no Exception
            if isinstance(error, SystemExit) or os.environ.get("FAIRBOUND_TRACEBACK"):
                raise
            complain(
                f"{type(error).__name__}: {error}. This is a fault in fairbound. To report it, run the "
                "command again with FAIRBOUND_TRACEBACK=1 set."
            )
    return ExitCode.BAD_INPUT


def _with_dashes_attached(arguments: Sequence[str]) -> list[str]:
    """A lone dash can be a label or a group, but the parser would take it for a flag."""
    words: list[str] = []
    for word in arguments:
        if word == "-" and words and words[-1] in ("--favorable", "--reference", "--missing", "--not-missing"):
            words[-1] += "=-"
        else:
            words.append(word)
    return words


@contextmanager
def _stopping_tidily() -> Iterator[None]:
    """Let a scheduler's request to stop unwind the work, which removes half-written and temporary files."""
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _shown(default: object) -> str | None:
    return str(default) if default else None


def _app() -> App:
    app = App(
        name="fairbound",
        help="Train classifiers whose group fairness bound is the one you typed, and audit any model.",
        help_epilogue="Exit codes: 0 done or pass, 1 bound not met, 2 bad input, 3 audit inconclusive.",
        help_format="plaintext",
        version=__version__,
        default_parameter=Parameter(negative=(), json_list=False, json_dict=False, show_default=_shown),
    )
    for position, command in enumerate(COMMANDS):
        app.command(command, sort_key=position)
    return app
