"""Choosing a model. A selector splits the data, has models fitted on its parts, and picks one of them."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from fairbound._data import CheckedData, Population, Schema
from fairbound._estimators.certification import certify
from fairbound._estimators.certification_rows import set_aside
from fairbound._estimators.problem import Problem
from fairbound._estimators.splits import validation_split
from fairbound._learners import Prepared
from fairbound._rates import Certificate
from fairbound._search import EvaluatedRule, Search

_CERTIFIED_PART = 0.5  # of the bound: about what is left for the model once a certificate has taken its margin


class Selection(NamedTuple):
    """The chosen model, the search and the learner that fitted it, the data that they saw, and any certificate."""

    model: EvaluatedRule
    search: Search
    prepared: Prepared
    data: CheckedData
    certificate: Certificate | None = None


class Selector(Protocol):
    def select(self, problem: Problem, schema: Schema, population: Population, data: CheckedData) -> Selection:
        """Split the data, fit models with `Problem.search`, and choose one."""


class InSample:
    """Chooses the cheapest model that meets the bound on the validation set. It claims nothing about other rows."""

    def select(self, problem: Problem, schema: Schema, population: Population, data: CheckedData) -> Selection:
        search, prepared = single_split_search(problem, population, data)
        return Selection(search.best(), search, prepared, data)


@dataclass(frozen=True)
class Certified:
    """Chooses by testing a path of models on rows that nothing has learned from.

    ``rows`` is the ``certification`` argument of `FairClassifier.fit`. If it is None, the rows are drawn from the data.
    """

    confidence: float
    rows: Any = None

    def select(self, problem: Problem, schema: Schema, population: Population, data: CheckedData) -> Selection:
        data, test = set_aside(problem, schema, population, data, self.rows)
        search, prepared = single_split_search(problem, population, data, _CERTIFIED_PART)
        model, certificate = certify(search, test, self.confidence)
        return Selection(model, search, prepared, data, certificate)


def selector_for(confidence: float | None, certification: Any) -> Selector:
    """The selector that these arguments of `FairClassifier` ask for."""
    if confidence is not None:
        return Certified(confidence, certification)
    if certification is not None:
        raise ValueError("Certification rows were given without a confidence. Set confidence, such as 0.95.")
    return InSample()


def single_split_search(
    problem: Problem, population: Population, data: CheckedData, tightest: float = 1
) -> tuple[Search, Prepared]:
    """The search on these data, with one validation set held out if the learner needs it."""
    return problem.search(population, data, validation_split(problem.learner, population, data, problem.seed), tightest)
