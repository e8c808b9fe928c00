"""Choosing a model. A selector splits the data, has models fitted on its parts, and picks one of them."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from fairbound._data import CheckedData
from fairbound._estimators.certification import certify, path_to_test
from fairbound._estimators.further_rows import set_aside
from fairbound._estimators.problem import FitInput
from fairbound._estimators.searches import PreparedSearch, searches_on
from fairbound._rates import Certificate, RateEstimates
from fairbound._search import Solution, solve, solve_with_margin

_CERTIFIED_PART = 0.6  # of the bound: about what a certificate's test leaves for the model and its margin


class Selection(NamedTuple):
    """The chosen model, its rates on the population, the search and the data that it came from, and any certificate."""

    solution: Solution
    estimates: RateEstimates
    prepared: PreparedSearch
    data: CheckedData
    certificate: Certificate | None = None


class Selector(Protocol):
    def select(self, given: FitInput) -> Selection:
        """Split the data, fit models with one of the `searches_on`, and choose one."""


class Cheapest:
    """Chooses the cheapest model that meets the bound on the validation set, with a margin if the problem has one."""

    def select(self, given: FitInput) -> Selection:
        for prepared in searches_on(given.problem, given.population, given.data, given.validation):
            search = prepared.search
            if given.problem.margin:
                solution, estimates = solve_with_margin(search)
            else:
                estimates = search.estimates_of(solution := solve(search.prepared, search.bound))
            if not search.needs_held_out_rows(solution):
                break
        if not solution.is_feasible:
            raise search.failure(solution)
        return Selection(solution, estimates, prepared, given.data)


@dataclass(frozen=True)
class Certified:
    """Chooses by testing a path of models on rows that nothing has learned from.

    ``rows`` is the ``certification`` argument of `FairClassifier.fit`. If it is None, the rows are drawn from the data.
    """

    confidence: float
    rows: Any = None

    def select(self, given: FitInput) -> Selection:
        problem, (data, test) = given.problem, set_aside(given, self.rows)
        for prepared in searches_on(problem, given.population, data, given.validation, _CERTIFIED_PART):
            path, near = path_to_test(prepared.search, len(test.data), self.confidence, problem.margin)
            if not prepared.search.needs_held_out_rows(path[0]):
                break
        solution, estimates, certificate = certify(prepared.search, path, near, test, self.confidence)
        return Selection(solution, estimates, prepared, data, certificate)


def selector_for(confidence: float | None, certification: Any) -> Selector:
    """The selector that these arguments of `FairClassifier` ask for."""
    if confidence is not None:
        return Certified(confidence, certification)
    if certification is not None:
        raise ValueError("Certification rows were given without a confidence. Set confidence, such as 0.95.")
    return Cheapest()
