"""Running jobs in parallel, keeping each result on disk so that an interrupted run resumes."""

import json
import warnings
from collections.abc import Callable, Iterable
from contextvars import Context
from dataclasses import dataclass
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
    """Where finished jobs are kept, and how many processes do the rest."""

    folder: Path
    n_jobs: int = 1

    def run(
        self, stage: str, work: Callable[[Dataset, Job], Any], data: Dataset, jobs: Iterable[Job]
    ) -> dict[Job, Any]:
        """``work(data, job)`` for each distinct job.

        A job is hashable, and its ``repr`` must say everything that its result depends on besides the data.
        A result is anything that JSON can hold.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        paths = {job: self.path(work, data, job) for job in jobs}
        results = {job: _stored_result(path) for job, path in paths.items()}
        waiting = [job for job, result in results.items() if result is None]
        if waiting:
            announce(stage, len(paths) - len(waiting), len(paths))
            calls = (joblib.delayed(_run_without_progress)(work, data, job, paths[job]) for job in waiting)
            finished = joblib.Parallel(self.n_jobs, return_as="generator_unordered")(calls)
            for done, (job, result) in enumerate(finished, len(paths) - len(waiting) + 1):
                results[job] = result
                announce(stage, done, len(paths))
        return results

    def path(self, work: Callable[..., Any], data: Dataset, job: object) -> Path:
        """The file of a job's result. Other data, settings or releases never share one."""
        identity = repr((__version__, work.__name__, _fingerprint(data), job))
        return self.folder / f"{joblib.hash(identity)}.json"


@cache
def _fingerprint(data: Dataset) -> str:
    return str(joblib.hash((data.X, data.y, data.sensitive_features)))


def _stored_result(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())["result"]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None


def _run_without_progress(*args: Any) -> Any:
    """Run in a fresh context, which has no progress bar, so that a fit's own steps do not replace the bar of jobs."""
    return Context().run(_run, *args)


def _run(work: Callable[[Dataset, Job], Any], data: Dataset, job: Job, path: Path) -> tuple[Job, Any]:
    # Unfair and constant models are what the experiments measure. Their warnings are kept with the result.
    with warnings.catch_warnings(record=True) as caught:
        for category in (ConvergenceWarning, DegenerateModelWarning):
            warnings.simplefilter("always", category)
        result = work(data, job)
    notes = sorted({str(warning.message) for warning in caught})
    record = json.dumps({"table": data.name, "job": repr(job), "result": result, "warnings": notes})
    with atomic_write(path) as stream:
        stream.write(record.encode())
    return job, json.loads(record)["result"]
