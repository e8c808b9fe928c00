"""``fairbound fit``."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from fairbound._base import listing
from fairbound._cli.flags.bound import NO_BOUND, BoundFlags
from fairbound._cli.flags.columns import TrainingColumnFlags
from fairbound._cli.flags.common import (
    BOUND,
    DETECT,
    MODEL,
    OUTPUT,
    TEXT_REPORT,
    Data,
    Reading,
    ReportFlags,
    changed_flags,
)
from fairbound._cli.flags.learner import DEFAULT_LEARNER, LearnerFlags
from fairbound._cli.flags.preference import NO_PREFERENCE, PreferenceFlags
from fairbound._cli.inputs import Scheduler, input_file, working_on
from fairbound._cli.outputs import SAVED_MODEL
from fairbound._cli.terminal import COMMAND, ExitCode, Notes, complain, note

if TYPE_CHECKING:
    from fairbound._files.loading.labelled import LabelledData

_FRONTIER_POINTS = 8


def fit(
    data: Data,
    /,
    *,
    columns: TrainingColumnFlags,
    bound: BoundFlags = NO_BOUND,
    max_mean_gap: Annotated[float | None, Parameter(group=BOUND)] = None,
    task: Annotated[Literal["binary", "multiclass", "regression"] | None, Parameter(group=MODEL)] = None,
    confidence: Annotated[float | None, Parameter(group=BOUND)] = None,
    certification: Annotated[Path | None, Parameter(group=BOUND)] = None,
    validation: Annotated[Path | None, Parameter(group=BOUND)] = None,
    preferences: PreferenceFlags = NO_PREFERENCE,
    learner: LearnerFlags = DEFAULT_LEARNER,
    out: Annotated[Path, Parameter(group=OUTPUT)],
    no_frontier: Annotated[bool, Parameter(group=OUTPUT)] = False,
    output: ReportFlags = TEXT_REPORT,
    reading: Reading = DETECT,
    scheduler: Scheduler = None,
) -> int:
    r"""Train a model that meets a fairness bound, save it, and print a report.

    ```
    fairbound fit loans.csv --target repaid --sensitive sex --max-gap 0.05 \
        --out loans.fairbound
    ```

    - `--target` names the column of true labels.
    - `--favorable` names the outcome that a person would want, such as approved.
    - `--sensitive` names the column of groups, such as sex or race.
    - `--max-gap` is the largest difference allowed between two groups' rates.
    - `--model` is linear by default. On large data, boosted is usually more accurate.
    - `--out` names the model file to write.

    Every other column is a feature, unless you name it with --drop. If you give no bound, it is --max-gap 0.02, or 0.05
    for regression. If there are too few rows for the bound to hold on new data, the command saves its best attempt and
    exits with 3.

    Args:
        max_mean_gap: For regression, the most that two groups' mean predictions may differ, in the target's units.
        task: By default the target holds labels, and with more than two the bound holds for every class. For
            regression it holds amounts, and --max-gap holds at every threshold.
        confidence: Ask for a certificate: a statistical test, at a confidence such as 0.95, that the bound holds on the
            population.
        certification: A file of rows to certify on, instead of setting some of DATA aside.
        validation: A file of rows to tune the bound on, such as a later period. The model does not train on them.
        out: The model file to write.
        no_frontier: Leave the table of other bounds and their accuracy out of --report. This is quicker.
    """
    roles = columns.roles(numeric_target=task == "regression")
    output.check(data, certification, validation, others={SAVED_MODEL: out})
    if certification is not None and confidence is None:
        raise ValueError("--certification needs --confidence, such as 0.95.")
    if scheduler is not None:
        from fairbound._learners import EncodedTrees

        if isinstance(learner.estimator(), EncodedTrees):
            raise ValueError(f"--strategy {learner.strategy} needs the rows in memory. With --scheduler, leave it out.")
    model: Any
    if max_mean_gap is not None and task != "regression":
        raise ValueError("--max-mean-gap is for amounts. Give --task regression too, or use --max-gap.")
    if task in ("multiclass", "regression") and (scheduler is not None or preferences.preference is not None):
        raise ValueError(f"--task {task} cannot be combined with --scheduler or --preference. Leave that out.")
    if task == "regression":
        model = learner.regressor(columns, bound, max_mean_gap=max_mean_gap, confidence=confidence)
    elif preferences.preference is None:
        model = learner.classifier(columns, **bound.arguments(), confidence=confidence)
    else:
        others = ["--confidence"] * (confidence is not None) + ["--scheduler"] * (scheduler is not None)
        others += ["--validation"] * (validation is not None)
        model = preferences.classifier(columns, learner, changed_flags(bound, NO_BOUND) + others)
    from fairbound._data import FitArguments, SetAside, features_hash
    from fairbound._estimators import CERTIFICATION_SHARE
    from fairbound._files.loading.labelled import SplitSizes
    from fairbound._report import report

    notes, aside = Notes(), CERTIFICATION_SHARE if confidence is not None and certification is None else 0
    with working_on(data, scheduler) as file:
        loaders = import_module(f"fairbound._files.loading.{'cluster' if file.on_cluster else 'training'}")
        split = SplitSizes(learner.test_size, aside, learner.seed)
        labelled = loaders.read_training(file.path, roles, reading, notes, split)
        layout, hashes = labelled.layout, {file.name: file.sha256()}
        if task != "regression":
            several = task != "binary" and preferences.preference is None and not file.on_cluster
            pos_label = columns.pos_label(labels := labelled.labels(), several=several)
            model.set_params(pos_label=pos_label, **bound.control_argument(columns, layout.known.group_values()))
            if task == "multiclass" and len(labels) == 2:
                raise ValueError(f"--target {columns.target!r} holds only two labels. Leave out --task multiclass.")
            if task is None and len(labels) > 2:
                note(f"{columns.target!r} holds {len(labels)} classes to predict: {listing(labels)}.")
        train, test = labelled.train_test()
        del labelled  # the two sets are copies
        arguments = train.arguments()
        if aside:
            arguments["certification"] = SetAside(train.set_aside())
        further = ("certification", certification, replace(roles, gain=None)), ("validation", validation, roles)
        for name, path, its_roles in further:
            if path is None:
                continue
            notes.turn_to(path)
            with input_file(path, scheduler) as second:
                more = loaders.read_like(second.path, layout, its_roles, reading, notes)
                arguments[name], hashes[second.name] = more.arguments(), second.sha256()
        model.fit(**arguments)
        origin = {"command": COMMAND.get(), "files": hashes, "exclusions": list(notes.cautions)}
        if test:
            held_out = model.fitted_.check_data(FitArguments(**test.arguments()))[1].rows
            origin["features_hash"] = features_hash(held_out, added_to=model.guarantee_.provenance.features_hash)
        model.fitted_ = model.fitted_.read_from(layout.source | origin, layout.columns)
        has_frontier = output.report and not no_frontier and preferences.preference is None
        frontier = _frontier(model, train, test) if has_frontier and model.fitted_.population.is_binary else None
        summary = report(model, **(test.arguments() if test else {}), frontier=frontier)
    if not _save(model, out, output.overwrite):
        output = replace(output, report=[path for path in output.report if not path.exists()])
    output.deliver(summary, notes)
    return _exit_code(model)


def _save(model: Any, path: Path, overwrite: bool) -> bool:
    """Save the model and return True, unless it is unusable and would replace a usable one."""
    from fairbound._model_file import save

    if _exit_code(model) and not overwrite and _holds_usable_model(path):
        note(
            f"Did not save the model, because {str(path)!r} holds a usable one. That file and any existing report are "
            "unchanged. To save this model anyway, choose another --out or give --overwrite."
        )
        return False
    save(model, path, overwrite=True)
    note(f"Saved the model in {str(path)!r}.")
    return True


def _exit_code(model: Any) -> ExitCode:
    if model.guarantee_.degenerate:
        return ExitCode.NOT_MET
    return ExitCode.INCONCLUSIVE if getattr(model.guarantee_, "why_unsupported", None) else ExitCode.DONE


def _holds_usable_model(path: Path) -> bool:
    """Whether a file holds a model whose fit exited with 0. One that cannot be opened here may be such a model."""
    from fairbound._model_file import load

    try:
        return path.is_file() and path.stat().st_size > 0 and not _exit_code(load(path))
    except (ValueError, ImportError, AttributeError):  # a SearchFair model has no guarantee_
        return True


def _frontier(model: Any, train: "LabelledData", test: "LabelledData | None") -> Any:
    """The frontier is optional, so a failure to compute it is only a warning."""
    from fairbound._report import frontier

    over: dict[str, Any] = {
        "ratios" if model.max_gap is None and model.min_ratio is not None else "gaps": _FRONTIER_POINTS
    }
    try:
        return frontier(model, **train.arguments(), **over, held_out=test and test.arguments())
    except ValueError as error:
        complain(f"The report has no frontier. {error}", "Warning")
        return None
