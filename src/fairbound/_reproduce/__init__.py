"""The papers' experiments.

An experiment is a module with ``TABLES``, the names of its tables, and ``run(request, runner)``, which writes into
``request.out`` and returns its summary's paragraphs in Markdown. To add one, list it in `EXPERIMENTS`.
"""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from fairbound._base import check_choice

if TYPE_CHECKING:
    from fairbound.datasets import Dataset

EXPERIMENTS = {
    "too-relaxed": "fairbound._reproduce.too_relaxed",
    "preference": "fairbound._reproduce.preference",
}
SETTINGS = ("quick", "trimmed", "full")


@dataclass(frozen=True)
class Request:
    """What to run, and where.

    Attributes:
        out: The folder for results. Finished jobs are kept in it, so that a second run resumes.
        setting: How much of the paper's protocol to run, one of `SETTINGS`.
        tables: The tables to run on; by default, all that are available.
        folder: Where the tables' files are; without one they are downloaded.
        own: The user's own table, to run on in place of the paper's.
        n_jobs: The number of processes, as joblib counts them.
    """

    out: Path
    setting: str = "quick"
    tables: tuple[str, ...] = ()
    folder: Path | None = None
    own: "Dataset | None" = None
    n_jobs: int = 1


def reproduce(experiment: str, request: Request) -> str:
    """Run an experiment, and write and return its summary."""
    from fairbound._reproduce.jobs import Runner
    from fairbound._reproduce.output import markdown_table, write_text

    check_choice("experiment", experiment, EXPERIMENTS)
    check_choice("setting", request.setting, SETTINGS)
    module = import_module(EXPERIMENTS[experiment])
    for table in request.tables:
        check_choice("table", table, module.TABLES)
    runner = Runner(request.out / "jobs", request.n_jobs)
    parts = module.run(request, runner)
    if runner.seconds:
        minutes = [[name, f"{sum(jobs.values()) / 60:.1f}"] for name, jobs in runner.seconds.items()]
        parts += ["### Processor time", markdown_table(["Data set", "Minutes"], minutes)]
    text = "\n\n".join(filter(None, parts)) + "\n"
    write_text(request.out / "summary.md", text)
    return text
