"""``fairbound demo``."""

import io
import shlex
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from fairbound._cli.terminal import ExitCode, note

if TYPE_CHECKING:
    import polars as pl

_PAST_ROWS = 32_561  # UCI's own training rows
_SAMPLE_ROWS = 8000  # few enough that the other rows make a much larger sample to audit
_MONTHS, _FAULTY_MONTH, _WEEKS_A_MONTH = 12, 9, 4
_SHOWN_ROWS = 3
_OPENING = 1, 2  # the paragraphs of a report that hold its finding and its verdict
_JOB = "--target income --favorable '>50K' --sensitive sex"


class _DemoStep(NamedTuple):
    """A command, with its heading, the paragraphs of its output that are shown, and the exit code it may give."""

    heading: str
    command: str
    shown: tuple[int, ...] = ()
    code: ExitCode = ExitCode.DONE


_STEPS = (
    _DemoStep(
        "1. Plan. Are the 8,000 people in sample.csv enough for a gap of at most 0.05 to hold on new data?",
        f"plan sample.csv {_JOB} --max-gap 0.05 --test-size 0",
        shown=_OPENING,
    ),
    _DemoStep(
        "2. Train a model. It aims inside the bound, and says what gap to expect.",
        f"fit sample.csv {_JOB} --drop race,fnlwgt --max-gap 0.05 --test-size 0 --out first.fairbound",
        shown=(*_OPENING, 3),  # and the forecast
    ),
    _DemoStep(
        "3. Audit its decisions about the other 40,842 people, whom it has not seen.",
        "predict first.fairbound year.csv --keep sex --keep income --out year-decisions.csv",
    ),
    _DemoStep(
        "",
        f"audit year-decisions.csv --prediction prediction {_JOB} --max-gap 0.05",
        shown=_OPENING,
        code=ExitCode.INCONCLUSIVE,
    ),
    _DemoStep(
        "4. Monitor the same people as they arrive, over twelve made-up months.",
        "monitor first.fairbound year.csv --period month",
        shown=_OPENING,
    ),
    _DemoStep(
        "5. Replace a model in use. Here it is played by a model with no real bound, which fails its audit.",
        f"fit past.csv {_JOB} --drop race,fnlwgt --max-gap 1 --out in-use.fairbound",
    ),
    _DemoStep("", "predict in-use.fairbound new.csv --keep sex --keep income --out in-use.csv"),
    _DemoStep(
        "",
        f"audit in-use.csv --prediction score --threshold 0 {_JOB} --max-gap 0.02 --report audit.html",
        shown=_OPENING,
        code=ExitCode.NOT_MET,
    ),
    _DemoStep("", f"fit past.csv {_JOB} --drop race,fnlwgt --max-gap 0.02 --out adult.fairbound --report report.html"),
    _DemoStep(
        "",
        f"compare new.csv --incumbent in-use.fairbound --challenger adult.fairbound {_JOB} --report compare.html",
        shown=_OPENING,
    ),
    _DemoStep(
        "6. Decide with the new model, with the reasons for each decision. Then export it as SQL, and check the query.",
        "predict adult.fairbound adult.csv --keep sex --keep income --reasons 2 --out decisions.csv",
    ),
    _DemoStep("", "export adult.fairbound --out adult.sql --check new.csv", shown=(0,)),
    _DemoStep(
        f"7. Catch a fault. In month {_FAULTY_MONTH} of months.csv, hours are given by the month and not by the week.",
        "monitor adult.fairbound months.csv --period month --report monitoring.html",
        shown=_OPENING,
        code=ExitCode.NOT_MET,
    ),
)


def demo(*, out: Path = Path("fairbound-demo"), overwrite: bool = False) -> int:
    """Try fairbound on the Adult census data, which come with the package.

    ```
    fairbound demo
    ```

    The demo plans, trains, audits and monitors a model, and prints each command that it runs. It works offline, and
    leaves its data, models and reports in the folder fairbound-demo.

    Args:
        out: The folder for the data, the models, the reports and the decisions.
        overwrite: Replace files in that folder that have the names of the demo's files, whatever they hold.
    """
    from fairbound._files.writing import write_table
    from fairbound.datasets._adult import CREDIT, read_adult

    if out.exists() and not out.is_dir():
        raise ValueError(f"--out {str(out)!r} is a file. Give a folder.")
    out.mkdir(parents=True, exist_ok=True)
    note(CREDIT)
    tables = {out / name: table for name, table in _tables(read_adult()).items()}
    for path, table in tables.items():
        if not overwrite and path.exists() and path.read_bytes() != table.write_csv().encode():
            raise ValueError(
                f"{str(path)!r} exists and is not the demo's data file. Choose another folder with --out, or give "
                "--overwrite to replace it."
            )
    for path, table in tables.items():
        write_table([table], str(path.absolute()), note)
    print(f"These commands run in {str(out)!r}. Each prints more than is shown here.")
    with chdir(out):
        for step in _STEPS:
            if code := _run(step, overwrite):
                return code
    pages = [word for step in _STEPS for word in step.command.split() if word.endswith(".html")]
    print("\nOpen the reports in a browser:", *(out / page for page in pages), sep="\n  ")
    return ExitCode.DONE


def _tables(adult: "pl.DataFrame") -> dict[str, "pl.DataFrame"]:
    """The census data, two ways to split them with a made-up month for the later rows, and data for the reviews."""
    import polars as pl
    from sklearn.model_selection import train_test_split

    from fairbound.datasets import _made_up

    month = pl.int_range(pl.len()) * _MONTHS // pl.len() + 1
    sample, rest = train_test_split(adult, train_size=_SAMPLE_ROWS, random_state=0)
    new, hours = adult[_PAST_ROWS:], pl.col("hours-per-week")
    months = new.with_columns(month=month)
    faulty = pl.when(pl.col("month") == _FAULTY_MONTH).then(hours * _WEEKS_A_MONTH).otherwise(hours)
    return {
        "adult.csv": adult,
        "sample.csv": sample,
        "year.csv": rest.with_columns(month=month),
        "past.csv": adult[:_PAST_ROWS],
        "new.csv": new,
        "months.csv": months.with_columns(faulty),
        "hiring.csv": _made_up.hiring(),
        "staff.csv": _made_up.staff(),
        "loans.csv": _made_up.loans(),
    }


def _run(step: _DemoStep, overwrite: bool) -> int:
    """Print a command and the gist of its output. Only if it goes wrong are its notes shown, and its code returned."""
    from fairbound._cli import main

    if step.heading:
        print(f"\n{step.heading}\n")
    print(f"  $ fairbound {step.command}", flush=True)
    words = shlex.split(step.command)
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()) as notes:
        code = main(words + ["--overwrite"] * overwrite)
    if code not in (ExitCode.DONE, step.code):
        note(notes.getvalue().rstrip())
        return code
    paragraphs = output.getvalue().split("\n\n")
    lines = [line for at, text in enumerate(paragraphs) if at in step.shown for line in text.splitlines()]
    if "--reasons" in words:
        lines = Path(words[-1]).read_text("utf-8").splitlines()[: 1 + _SHOWN_ROWS]
    for line in lines:
        print(f"  {line}")
    return ExitCode.DONE
