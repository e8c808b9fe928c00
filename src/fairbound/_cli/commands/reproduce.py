"""``fairbound reproduce``."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from fairbound import _reproduce
from fairbound._base import check_choice, progress_bar
from fairbound._cli.flags.columns import TrainingColumnFlags
from fairbound._cli.flags.common import DETECT_WITHOUT_TABLE, ReadingWithoutTable
from fairbound._cli.terminal import ExitCode, note

if TYPE_CHECKING:
    from fairbound.datasets import Dataset

_OWN = Parameter(group=Group("Your own data, in place of the paper's", sort_key=1))


def reproduce(
    experiment: Annotated[str, Parameter(help=f"Which paper: {', '.join(_reproduce.EXPERIMENTS)}.")] = "too-relaxed",
    /,
    *,
    setting: Literal["quick", "trimmed", "full"] = "quick",
    table: Sequence[str] = (),
    folder: Path | None = None,
    out: Path = Path("fairbound-reproduce"),
    jobs: int = -1,
    data: Annotated[Path | None, _OWN] = None,
    target: Annotated[str | None, _OWN] = None,
    sensitive: Annotated[str | None, _OWN] = None,
    favorable: Annotated[str | None, _OWN] = None,
    drop: Annotated[Sequence[str], _OWN] = (),
    cut: Annotated[Sequence[str], _OWN] = (),
    drop_missing: Annotated[bool, _OWN] = False,
    reading: ReadingWithoutTable = DETECT_WITHOUT_TABLE,
) -> ExitCode:
    """Run the experiments of one of the two papers that fairbound implements.

    ```
    fairbound reproduce too-relaxed --table toy
    fairbound reproduce preference --table linear
    ```

    - `--table` chooses a data set. By default all the available ones are used.
    - `--setting` is quick by default. The results in the manual use full.
    - `--folder` names the folder that holds the data sets' files.

    If the command is interrupted, run it again and it will resume.

    Args:
        setting: With quick, the samples are small. With trimmed, they have the paper's sizes, but the search for
            hyperparameters is shorter. With full, you get the results in the manual.
        table: One of the paper's data sets, such as toy, adult or compas. Repeat for more; by default all.
        folder: A folder that holds the data sets' files. By default FAIRBOUND_DATA; without that they are
            downloaded once, where allowed.
        out: The folder for figures, numbers and finished jobs.
        jobs: The number of processes; -1 is one for each core.
        data: A file in any format that fit reads.
        target: Its column of labels.
        sensitive: Its column of two groups.
        favorable: The favourable label. It may be left out for 0/1, -1/1, true/false and yes/no.
        drop: A column to leave out of the features. Repeat for more.
        cut: Cut the sensitive column in two, as in age=25.
        drop_missing: Leave out rows that lack a label or a group, instead of stopping.
    """
    check_choice("experiment", experiment, _reproduce.EXPERIMENTS)
    if jobs == 0:
        raise ValueError("--jobs cannot be 0. Give a number of processes, or -1 for one on each core.")
    results, own = out / f"{experiment}-{setting}", None
    if data is None:
        if target or sensitive or favorable or drop or cut or drop_missing or reading != DETECT_WITHOUT_TABLE:
            raise ValueError("Some flags describe your own data, but no file was given. Give --data FILE.")
    elif target is None or sensitive is None:
        raise ValueError("--data needs --target and --sensitive, to name its label and its groups.")
    elif table or folder:
        raise ValueError("--data takes the place of the paper's data sets. Leave out --table and --folder.")
    else:
        columns = TrainingColumnFlags(
            target=target, sensitive=[sensitive], favorable=favorable, drop=drop, cut=cut, drop_missing=drop_missing
        )
        results, own = out / f"{results.name}-{data.stem}", _read_own(data, columns, reading)
    request = _reproduce.Request(results, setting, tuple(name.lower() for name in table), folder, own, jobs)
    with progress_bar():
        summary = _reproduce.reproduce(experiment, request)
    print(summary, end="")
    note(f"The figures and numbers are in {results}")
    return ExitCode.DONE


def _read_own(data: Path, columns: TrainingColumnFlags, reading: ReadingWithoutTable) -> "Dataset":
    from fairbound._data import conventional_favourable
    from fairbound._files.loading.training import read_training
    from fairbound._reproduce.loading import own_table

    labelled = read_training(data, columns.roles(), reading, note)
    values, favourable = labelled.values, columns.pos_label(labelled.labels())
    if favourable is None:
        favourable = conventional_favourable(labelled.labels())
    return own_table(data.name, values.features, values.target == favourable, values.groups.to_series())
