"""Running jobs in parallel, keeping each result on disk so that an interrupted run resumes."""

import json
import time
import warnings
from collections.abc import Callable, Iterable
from contextvars import Context
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import joblib
from sklearn.exceptions import ConvergenceWarning

from fairbound import __version__
from fairbound._base import DegenerateModelWarning, announce, atomic_write
from fairbound.datasets import Dataset

Job = TypeVar("Job")


@dataclass(frozen=True)
class Runner:
    """Where finished jobs are kept, and how many processes do the rest.

    ``seconds[data.name][path]`` is the processor time of each job so far, also of those that were already finished.
    """

    folder: Path
    n_jobs: int = 1
    seconds: dict[str, dict[Path, float]] = field(default_factory=dict)

    def run(
        self, stage: str, work: Callable[[Dataset, Job], Any], data: Dataset, jobs: Iterable[Job]
    ) -> dict[Job, Any]:
        """``work(data, job)`` for each distinct job.

        A job is hashable, and its ``repr`` must say everything that its result depends on besides the data.
        A result is anything that JSON can hold.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        paths = {job: self.path(work, data, job) for job in jobs}
        records = {job: _stored_record(path) for job, path in paths.items()}
        waiting = [job for job, record in records.items() if "result" not in record]
        if waiting:
            announce(stage, len(paths) - len(waiting), len(paths))
            calls = (joblib.delayed(_run_without_progress)(work, data, job, paths[job]) for job in waiting)
            finished = joblib.Parallel(self.n_jobs, return_as="generator_unordered")(calls)
            for done, (job, record) in enumerate(finished, len(paths) - len(waiting) + 1):
                records[job] = record
                announce(stage, done, len(paths))
        self.seconds.setdefault(data.name, {}).update({paths[job]: records[job].get("seconds", 0) for job in paths})
        return {job: record["result"] for job, record in records.items()}

    def path(self, work: Callable[..., Any], data: Dataset, job: object) -> Path:
        """The file of a job's result. Other data, settings or releases never share one."""
        identity = repr((__version__, work.__name__, _fingerprint(data), job))
        return self.folder / f"{joblib.hash(identity)}.json"


@cache
def _fingerprint(data: Dataset) -> str:
    return str(joblib.hash((data.X, data.y, data.sensitive_features)))


def _stored_record(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _run_without_progress(*args: Any) -> Any:
    """Run in a fresh context, which has no progress bar, so that a fit's own steps do not replace the bar of jobs."""
    return Context().run(_run, *args)


def _run(work: Callable[[Dataset, Job], Any], data: Dataset, job: Job, path: Path) -> tuple[Job, Any]:
    # Unfair and constant models are what the experiments measure. Their warnings are kept with the result.
    with warnings.catch_warnings(record=True) as caught:
        for category in (ConvergenceWarning, DegenerateModelWarning):
            warnings.simplefilter("always", category)
        start = time.process_time()
        result = work(data, job)
        seconds = time.process_time() - start
    notes = sorted({str(warning.message) for warning in caught})
    record = json.dumps({"table": data.name, "job": repr(job), "result": result, "warnings": notes, "seconds": seconds})
    with atomic_write(path) as stream:
        stream.write(record.encode())
    return job, json.loads(record)
