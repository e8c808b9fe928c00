"""``fairbound fit``."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from fairbound._base import progress_bar
from fairbound._cli.flags import (
    BOUND,
    DETECT,
    OUTPUT,
    AnyConstraint,
    Data,
    Json,
    MinGroupSize,
    MinRate,
    Overwrite,
    Reading,
    Report,
)
from fairbound._cli.outputs import MODEL, REPORT, check_outputs
from fairbound._cli.preference import NO_PREFERENCE, Preferring
from fairbound._cli.scheduler import Scheduler, connected
from fairbound._cli.terminal import COMMAND, ExitCode, Notes, complain, deliver, note
from fairbound._cli.training import DEFAULTS, Columns, Learning, control_setting, read_examples, reader

if TYPE_CHECKING:
    from fairbound._files.examples import Examples

_FRONTIER_POINTS = 8


def fit(
    data: Data,
    /,
    *,
    columns: Columns,
    constraint: AnyConstraint = "demographic_parity",
    max_gap: Annotated[float | None, Parameter(group=BOUND)] = None,
    min_ratio: Annotated[float | None, Parameter(group=BOUND)] = None,
    min_rate: MinRate = None,
    min_group_size: MinGroupSize = None,
    confidence: Annotated[float | None, Parameter(group=BOUND)] = None,
    certification: Annotated[Path | None, Parameter(group=BOUND)] = None,
    preferring: Preferring = NO_PREFERENCE,
    learning: Learning = DEFAULTS,
    out: Annotated[Path, Parameter(group=OUTPUT)],
    report: Report = (),
    no_frontier: Annotated[bool, Parameter(group=OUTPUT)] = False,
    json: Json = False,
    overwrite: Overwrite = False,
    reading: Reading = DETECT,
    scheduler: Scheduler = None,
) -> int:
    """Train a model that meets a fairness bound, save it, and report on it.

    Args:
        max_gap: The most that the highest group's rate may exceed the lowest by. With no bound given, 0.02.
        min_ratio: The least that the lowest group's rate over the highest may be, such as 0.8.
        confidence: Certify the bound for the population, at this level, such as 0.95.
        certification: A table of rows to certify on, instead of setting some of DATA aside.
        out: The model file to write.
        no_frontier: Leave the frontier out of --report, which saves fitting it.
    """
    check_outputs({MODEL: out, REPORT: report}, data, certification, overwrite=overwrite)
    if certification is not None and confidence is None:
        raise ValueError("--certification needs --confidence, such as 0.95.")
    spread = scheduler is not None
    if spread and learning.model == "boosted":
        raise ValueError("--model boosted needs all the rows in memory. With --scheduler, use linear or kernel.")
    bound = {"constraint": constraint, "max_gap": max_gap, "min_ratio": min_ratio, "min_rate": min_rate}
    bound |= {"min_group_size": min_group_size, "confidence": confidence}
    preferred = preferring.classifier(columns, learning, bound | {"scheduler": scheduler})
    from fairbound._data import Given, SetAside, features_hash
    from fairbound._estimators import CERTIFICATION_SHARE
    from fairbound._model_file import save
    from fairbound._report import report as report_on

    notes, aside = Notes(), CERTIFICATION_SHARE if confidence is not None and certification is None else 0
    files: dict[str, str | None] = {}
    with connected(scheduler), progress_bar():
        model = learning.classifier(columns, **bound) if preferred is None else preferred
        with _recorded(data, files, spread):
            examples, pos_label = read_examples(
                data, columns, reading, notes, (learning.test_size, aside, learning.seed), spread
            )
        like, control = examples.pattern(), control_setting(columns, examples)
        train, test = examples.split()
        del examples  # the split is a copy
        arguments = train.arguments()
        if aside:
            arguments["certification"] = SetAside(train.set_aside())
        elif certification is not None:
            notes.turn_to(certification)
            with _recorded(certification, files, spread):
                roles = replace(columns.roles(), gain=None)  # a certificate counts people
                more = reader(spread).read_more(certification, like, roles, reading, notes)
            arguments["certification"] = more.arguments()
        model.set_params(pos_label=pos_label, **control).fit(**arguments)
        origin = {"command": COMMAND.get(), "files": files, "exclusions": list(dict.fromkeys(notes.cautions))}
        if test:
            held_out = model.fitted_.take_in(Given(**test.arguments()))[1].rows
            origin["features_hash"] = features_hash(held_out, added_to=model.guarantee_.provenance.features_hash)
        model.fitted_ = model.fitted_.read_from(like.source | origin, like.columns)
        frontier = None if not report or no_frontier or preferred else _frontier(model, train, test)
        summary = report_on(model, **(test.arguments() if test else {}), frontier=frontier)
    if (code := _exit_code(model)) and not overwrite and _holds_usable_model(out):
        note(
            f"Did not save the model, because {str(out)!r} holds a usable one. That file and any existing report are "
            "unchanged. To save this model anyway, choose another --out or give --overwrite."
        )
        report = [page for page in report if not page.exists()]
    else:
        save(model, out, overwrite=True)
        note(f"Saved the model in {str(out)!r}.")
    deliver(summary, notes, report, json)
    return code


def _exit_code(model: Any) -> ExitCode:
    if model.guarantee_.degenerate:
        return ExitCode.NOT_MET
    return ExitCode.DONE if getattr(model.guarantee_, "supported", True) else ExitCode.INCONCLUSIVE


def _holds_usable_model(path: Path) -> bool:
    """Whether a file holds a model whose fit exited with 0. One that cannot be opened here may be such a model."""
    from fairbound._model_file import load

    try:
        return path.is_file() and path.stat().st_size > 0 and not _exit_code(load(path))
    except (ValueError, ImportError, AttributeError):  # a SearchFair model has no guarantee_
        return True


@contextmanager
def _recorded(path: Path, files: dict[str, str | None], spread: bool) -> Iterator[None]:
    """Add the hash of a table that is read meanwhile."""
    from fairbound._data import Blocks
    from fairbound._files.fingerprint import fingerprinted

    blocks = import_module("fairbound._data.cluster").ClusterBlocks if spread else Blocks
    with fingerprinted(path, blocks) as fingerprint:
        yield
        files["standard input" if str(path) == "-" else str(path)] = fingerprint()


def _frontier(model: Any, train: "Examples", test: "Examples | None") -> Any:
    """The frontier is an extra, so failing to trace it does not cost the model."""
    from fairbound._report import frontier

    over: dict[str, Any] = {
        "ratios" if model.max_gap is None and model.min_ratio is not None else "gaps": _FRONTIER_POINTS
    }
    try:
        return frontier(model, **train.arguments(), **over, held_out=test and test.arguments())
    except ValueError as error:
        complain(f"The report has no frontier. {error}", "Warning")
        return None
