"""The summary of a fitted model: what it promises, and what it does on each set of rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fairbound._audit import Outcome, phrases, verdict_on
from fairbound._data import Block, Given, Intake, at_random, itself
from fairbound._data.copies import SCREENED_ROWS
from fairbound._estimators import FairClassifier
from fairbound._rates import Aim, Guarantee, Tally, notion_of, worst_case
from fairbound._render import prose
from fairbound._report.features import Features, features_of
from fairbound._report.making import Data, Recipe, data_of, recipe_of
from fairbound._report.ranking import Ranking, rank, scored
from fairbound._report.samples import Sample, measure_sample
from fairbound._report.trade_off import Frontier
from fairbound._search import judge

_CONFIDENCE = 0.95  # of the check on held-out rows: an audit's default
_MOST_RANKED = 200_000  # held-out rows, whose scores are sorted in this process: AUC is then good to about 0.002
_SAME = 1e-9  # shares this close are the same counts, added in another order


@dataclass(frozen=True)
class Summary:
    """All that is reported. ``tested`` holds the gap's and the ratio's limit in the certificate's test."""

    guarantee: Guarantee
    aim: Aim
    favourable: Any
    counted: Sample
    certification: Sample | None
    tested: tuple[float, float] | None
    held_out: Sample | None
    held_out_verdict: Outcome | None
    cautions: list[str]
    frontier: Frontier | None
    ranking: Ranking | None
    data: Data
    features: Features
    recipe: Recipe

    @property
    def counted_rows(self) -> str:
        return "training rows" if self.guarantee.counted_on == "training" else "tuning rows"


def summarise(model: FairClassifier, held_out: Given | None, frontier: Frontier | None) -> Summary:
    """Measure the model on each set of rows once."""
    fitted = model.fitted_
    guarantee, groups, notion = fitted.guarantee, fitted.guarantee.grouping, notion_of(fitted.guarantee)
    sample = partial(measure_sample, notion=notion, aim=fitted.aim)
    # A model file may hold a baseline that was fitted without the cap, and so shows nothing of the bound's effect.
    free, cap = Tally(guarantee.unconstrained_tally), guarantee.bound.max_selection_rate
    comparable = cap is None or free.selection_rate <= cap
    counted = sample(groups, tally=Tally(guarantee.tally), free=free if comparable else None, n_rows=guarantee.n_rows)
    certification = tested = fresh = verdict = ranking = None
    population, screened, data = fitted.population, list[Block](), data_of(fitted)
    cautions = phrases.uncovered(groups, guarantee.crossed) + phrases.too_small(notion)
    cautions += phrases.unbounded_crossing(counted.model, groups.columns, notion, guarantee.bound)
    if not comparable:
        cautions.append(
            "No model without a bound is shown, because the one kept with this model has no cap. Fit again."
        )
    if certificate := guarantee.certificate:
        cells, tally, level = notion.cells(groups), Tally(certificate.tally), certificate.confidence
        tested = worst_case(cells, *cells.counts(tally), 1 - level)
        certification = _bare(sample(groups, tally=tally, free=None, n_rows=certificate.n_rows, confidence=level))
    if held_out is not None:
        population, rows = fitted.take_in(held_out)
        weighted = rows.is_weighted()  # equal weights add no evidence, so the intervals then count rows
        rows = rows if weighted else rows.unweighted()
        own, other = judge(rows.rows, fitted.rules, population.kinds)
        if not len(present := np.flatnonzero(own.tally.by_group)):  # a group absent from a sample must not undo its gap
            raise ValueError("There are no held-out rows with any weight. Give some, or give the model alone.")
        reused = _are_the_fitted_rows(guarantee, own.tally)
        seen, tally = population.groups.only(present), own.tally.only(present)
        confidence = None if weighted or reused else _CONFIDENCE
        baseline = other.tally.only(present) if comparable else None
        fresh = sample(seen, tally=tally, free=baseline, n_rows=len(rows) + rows.dropped, confidence=confidence)
        if confidence:
            verdict = verdict_on(notion.cells(seen), tally, guarantee.bound.fairness, confidence)
        cautions += _cautions(counted, fresh, weighted, reused)
        parts = _some(rows, _MOST_RANKED).rows.gather(scored, fitted)
        ranking = rank([part for part in parts if part], population, groups.views(notion.crossed), confidence)
        if "copies" not in (fitted.source or {}):
            screened = [block for block in _some(rows, SCREENED_ROWS).rows.gather(itself) if len(block)]
    features = features_of(fitted, population, screened)
    cautions += [*map(str, features.leaks), *data.exclusions]
    samples = counted, certification, tested, fresh, verdict
    made = data, features, recipe_of(model)
    return Summary(guarantee, fitted.aim, fitted.favourable, *samples, cautions, frontier, ranking, *made)


def _some(rows: Intake, most: int) -> Intake:
    """A random sample, if there are more rows than that."""
    return rows if len(rows) <= most else rows.side(rows.pick(partial(at_random, most / len(rows)), 0), True)


def _bare(sample: Sample) -> Sample:
    """Without intervals for the gap and ratio: the certificate's own test is the statement about them."""
    bare: dict[str, Any] = {"gap_interval": None, "ratio_interval": None}
    comparisons = tuple(replace(each, **bare) for each in sample.model.comparisons)
    return replace(sample, model=replace(sample.model, comparisons=comparisons, **bare))


def _are_the_fitted_rows(guarantee: Guarantee, tally: Tally) -> bool:
    fitted = [guarantee.tally]
    if guarantee.certificate:
        fitted += [guarantee.certificate.tally, guarantee.tally + guarantee.certificate.tally]
    shares = tally.weights / tally.total  # equal weights may have been counted in one and not the other
    return any(own.shape == shares.shape and np.allclose(own / own.sum(), shares, _SAME, 0) for own in fitted)


def _cautions(counted: Sample, fresh: Sample, weighted: bool, reused: bool) -> Iterator[str]:
    if reused:
        yield phrases.REUSED
    elif weighted:
        yield "The held-out rows have unequal weights, so their figures have no exact intervals."
    covered, seen = (
        dict.fromkeys((each.columns, group.group) for each in sample.model.bounded for group in each.groups)
        for sample in (counted, fresh)
    )
    if unseen := [key[1] for key in seen if key not in covered]:
        yield f"The held-out figures include {prose.names(unseen)}, which the guarantee does not cover."
    if absent := [key[1] for key in covered if key not in seen]:
        yield f"There are no held-out rows of {prose.names(absent)}."
    for sentence in phrases.undefined_rates(fresh.model):
        yield f"On the held-out rows, t{sentence[1:]}"


def record(summary: Summary) -> dict[str, Any]:
    """The summary under the keys of its JSON."""
    guarantee, certificate = summary.guarantee, None
    if guarantee.certificate and summary.tested:
        certificate = {
            **{key: getattr(guarantee.certificate, key) for key in ("confidence", "n_rows", "candidates", "passed")},
            "gap_limit": summary.tested[0],
            "ratio_limit": summary.tested[1],
            "assumptions": guarantee.certificate.assumptions,
        }
    return {
        "kind": "model",
        "verdict": "degenerate" if guarantee.degenerate else "certified" if certificate else "met",
        "constraint": guarantee.constraint,
        **vars(guarantee.bound),
        **vars(summary.aim),
        "columns": guarantee.grouping.columns,
        "crossed": guarantee.crossed,
        "min_group_size": guarantee.min_group_size,
        "pos_label": summary.favourable,
        "gap": summary.counted.model.gap,
        "ratio": summary.counted.model.ratio,
        "guarantee": {
            "statement": str(guarantee),
            **{
                key: getattr(guarantee, key)
                for key in ("scope", "counted_on", "groups", "weighted", "pretrained", "degenerate")
            },
            "sensitive_use": guarantee.sensitive_use,
            "certificate": certificate,
        },
        "counted": summary.counted,
        "certification": summary.certification,
        "held_out": summary.held_out,
        "held_out_verdict": summary.held_out_verdict,
        "cautions": summary.cautions,
        "frontier": summary.frontier and summary.frontier.points,
        "ranking": summary.ranking,
        "data": summary.data,
        "features": summary.features,
        **vars(summary.recipe),
        **vars(guarantee.provenance),
    }
