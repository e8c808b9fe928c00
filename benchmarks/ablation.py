"""Turn off each heuristic of the search in turn, and print the results that docs/results/ablation.csv holds.

Run ``python -m benchmarks.ablation`` with FAIRBOUND_DATA set. It takes about five minutes on one core. The source has
no switches, so a heuristic is turned off by patching a constant or a function. Work is counted, and never timed.
"""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from importlib import import_module
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.search_problems import FAMILIES, Data
from fairbound import FairClassifier
from fairbound._data import Block, FitArguments
from fairbound._estimators import open_rows, problem_of, searches_on
from fairbound._search import PreparedOracle, Search, tightening
from fairbound._search.line_search import LineSearch
from fairbound._search.thresholds import with_selection_prices

PATH_LENGTH = 10
SINGLE_BOUNDS = tuple(family.__name__ for family in FAMILIES if family.__name__ != "paths")


class Heuristic(NamedTuple):
    """``off`` maps names in the modules of the search to the values that turn the heuristic off."""

    title: str
    off: dict[str, Any]
    families: tuple[str, ...] = SINGLE_BOUNDS


def no_stages(fit: Any, directions: Any, decisions: Any, problem: Any) -> list[Any]:
    return [(fit.coef, decisions)]


def no_prices(*arguments: Any) -> Any:
    return replace(with_selection_prices(*arguments), selection_price=0)


def no_sample(oracle: Any, *arguments: Any) -> PreparedOracle:
    return PreparedOracle.of(replace(oracle, sample=None), *arguments)


LARGE, BOUNDS = ("large_data",), ("other_bounds", "tied_scores")
HEURISTICS = (
    Heuristic("Dual Newton steps", {"dual_newton._MAX_STEPS": 0}),
    Heuristic("Limit on a step's length", {"dual_newton._LONGEST_STEP": np.inf}),
    Heuristic("Tighter tolerance for a single bound", {"candidates.TIGHT": 0.012}),
    Heuristic("Tolerance for small groups", {"dual_newton._COARSEST": 0}),
    Heuristic("Cap or floor first", {"candidates._ONE_SIDED": -1}, ("other_bounds",)),
    Heuristic("Refinement", {"candidates._PATIENCE": (0, 0)}),
    Heuristic("Longer refinement of a costly repair", {"line_search._COSTLY": np.inf}),
    Heuristic("Lines aimed at single rows", {"line_search._ROW_DIRECTIONS": 0}),
    Heuristic("Varied bandwidth and inset", {"line_search._VARIANTS": ((1, 0),)}),
    Heuristic("Falling penalties", {"line_search._LOWER": 1}),
    Heuristic("Line searches from far away", {"repair.SMALL_DATA": 0}),
    Heuristic("Augmented Lagrangian", {"repair.augmented_lagrangian": no_stages}),
    Heuristic("Moving the threshold alone", {"repair._move_threshold": lambda *_: []}, ("many_groups", *BOUNDS)),
    Heuristic("Restart from the unconstrained fit", {"candidates._COSTLY": (np.inf, np.inf)}),
    Heuristic(
        "Restart with uncancelled costs",
        {"candidates._is_disappointing": lambda *_: False},
        ("several_groups", "small_data"),
    ),
    Heuristic("Repair of further iterates", {"candidates._MORE_ITERATES": 0}, ("other_learners",)),
    Heuristic("Price of a fixed selection rate", {"prepared.with_selection_prices": no_prices}, BOUNDS),
    Heuristic("Solving again further inside", {"solve._MAX_ATTEMPTS": 1}, BOUNDS),
    Heuristic(
        "Fewer steps with hundreds of rates",
        {"dual_newton._MAX_FAILURES": (4, 4), "augmented_lagrangian._STEPS": (8, 8)},
        ("many_groups",),
    ),
    Heuristic("Warm start from a sample", {"prepare": no_sample}, LARGE),
    Heuristic("First dual step on the sample", {"dual_newton._sample_step": lambda *_: None}, LARGE),
    Heuristic("Looser tolerance on large data", {"dual_newton._LARGE_DATA_FACTOR": 1}, LARGE),
    Heuristic("Projected rows", {"augmented_lagrangian._FEW_DIRECTIONS": 0}, LARGE),
    Heuristic("Half a working set on a path", {"repair._FIRST_FEASIBLE_DIVISOR": 1}, ("paths",)),
    Heuristic("No first line search for monotone trees", {"repair._is_blocked": lambda *_: False}, ("paths",)),
)


class Result(NamedTuple):
    """The errors are NaN if no model was found."""

    validation_error: float
    test_error: float
    values_read: float
    line_searches: float


@contextmanager
def counting() -> Iterator[Counter[str]]:
    """Count the feature values that products with the rows read, and the rows that line searches read."""
    work = Counter[str]()

    def counted(owner: type, name: str, key: str, size: Callable[[Any], int]) -> Any:
        def method(self: Any, *arguments: Any) -> Any:
            work[key] += size(self)
            return original(self, *arguments)

        original = getattr(owner, name)
        return patch.object(owner, name, method)

    with ExitStack() as stack:
        for name in ("scores", "weighted_sum", "sums_by_code", "gram"):
            stack.enter_context(counted(Block, name, "values", lambda block: block.X.size))
        stack.enter_context(counted(LineSearch, "_search", "lines", lambda search: len(search.scores)))
        yield work


def solver(model: FairClassifier, training: Data, test: Data, n_bounds: int) -> Callable[[dict[str, Any]], Result]:
    """Train the learner once. The function returned runs the search with some patches."""
    problem = problem_of(model)
    _, population, data = open_rows(model, FitArguments(*training), problem.learner.reads_table)
    problem = problem.with_groups_resolved(population, data)
    with patch.object(PreparedOracle, "of") as spy:
        next(searches_on(problem, population, data))
    is_favourable = test[1] == population.classes[population.favourable]

    def run(off: dict[str, Any]) -> Result:
        with ExitStack() as stack:
            for module, name in (each.split(".") for each in off if each != "prepare"):
                stack.enter_context(
                    patch.object(import_module(f"fairbound._search.{module}"), name, off[f"{module}.{name}"])
                )
            work = stack.enter_context(counting())
            prepared = off.get("prepare", PreparedOracle.of)(*spy.call_args.args)
            path = Search(prepared, problem.bound).path(tightening(problem.bound, n_bounds))
        errors = [
            (1 - each.model.counted.accuracy, np.mean((each.model.rule.scores(test[0]) > 0) != is_favourable))
            if each.is_feasible
            else (np.nan, np.nan)
            for each in path
        ]
        size = prepared.unconstrained.fit.rows.sum(lambda block: block.X.size)
        return Result(*np.mean(errors, axis=0), work["values"] / size, work["lines"])

    return run


def ablate() -> dict[str, list[tuple[Result, Result]]]:
    """For each heuristic, the results with it and without it on each problem of its families."""
    results = defaultdict(list)
    for family in FAMILIES:
        for _, model, training, test in family():
            run = solver(model, training, test, 1 if family.__name__ in SINGLE_BOUNDS else PATH_LENGTH)
            with_all = run({})
            for heuristic in HEURISTICS:
                if family.__name__ in heuristic.families:
                    results[heuristic.title].append((with_all, run(heuristic.off)))
    return results


def table(results: dict[str, list[tuple[Result, Result]]]) -> Iterator[str]:
    """What changes without each heuristic. Errors are in percentage points."""
    yield "| Without | Problems | Unsolved | Validation error | At worst | Test error | Passes | Line searches |"
    yield "|---|--:|--:|--:|--:|--:|--:|--:|"
    for heuristic in HEURISTICS:
        on, off = np.array(results[heuristic.title]).swapaxes(0, 1)
        validation, test = 100 * (off - on)[:, :2].T
        passes, lines = off[:, 2:].sum(axis=0) / on[:, 2:].sum(axis=0)
        yield (
            f"| {heuristic.title} | {len(on)} | {np.isnan(off[:, 0]).sum() - np.isnan(on[:, 0]).sum()} "
            f"| {np.nanmean(validation):+z.2f} | {np.nanmax(validation):+z.1f} | {np.nanmean(test):+z.2f} "
            f"| ×{passes:.2f} | ×{lines:.2f} |"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("\n".join(table(ablate())))
