"""The summary of a fitted model: what it promises, and what it does on each set of rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fairbound._audit import Figures, Outcome, judge as verdict_on, phrases
from fairbound._data import Block, Given, Intake, at_random, itself
from fairbound._data.copies import SCREENED_ROWS
from fairbound._estimators import FairClassifier, has_training_counts, has_training_hash
from fairbound._rates import Guarantee
from fairbound._report.cautions import estimate_troubles, held_out_cautions, one_sided, unknown_rows
from fairbound._report.features import Features, features_of
from fairbound._report.making import Data, Recipe, data_of, recipe_of
from fairbound._report.merit import Merit
from fairbound._report.ranking import Ranking, rank, safe_refusals, scored
from fairbound._report.samples import Sample, measure_sample
from fairbound._report.terms import Terms, check_terms, present_in
from fairbound._report.trade_off import Frontier
from fairbound._search import judge

_CONFIDENCE = 0.95  # of the check on held-out rows: an audit's default
_MOST_RANKED = 200_000  # held-out rows, whose scores are sorted in this process: AUC is then good to about 0.002


@dataclass(frozen=True)
class Summary:
    """All that is reported. ``tested`` holds the gap's and the ratio's worst limit in the certificate's tests."""

    guarantee: Guarantee
    merit: Merit
    favourable: Any
    counted: Sample
    certification: Sample | None
    tested: tuple[float, float] | None
    held_out: Sample | None
    held_out_verdict: Outcome | None
    held_out_weighted: bool
    cautions: list[str]
    frontier: Frontier | None
    ranking: Ranking | None
    data: Data
    features: Features
    recipe: Recipe

    @property
    def terms(self) -> Terms:
        return Terms.of(self.guarantee.criterion, self.guarantee.counted)

    @property
    def counted_rows(self) -> str:
        return "training rows" if self.guarantee.counted_on == "training" else "tuning rows"


def summarise(model: FairClassifier, held_out: Given | None, frontier: Frontier | None) -> Summary:
    """Measure the model on each set of rows once."""
    fitted = model.fitted_
    guarantee, groups, criterion = fitted.guarantee, fitted.guarantee.grouping, fitted.guarantee.criterion
    merit, bound = Merit.of(fitted.aim, guarantee.counted), guarantee.bound
    cutoffs = list(zip(bound.tiers, fitted.rule.tiers, strict=True))
    sample = partial(measure_sample, criterion=criterion, merit=merit, cutoffs=cutoffs)
    # A model file may hold a baseline that was fitted without the cap, and so shows nothing of the bound's effect.
    free, cap = guarantee.unconstrained_counts or [guarantee.unconstrained_counted], bound.max_selection_rate
    comparable = cap is None or free[0].tally.selection_rate <= cap
    counts = guarantee.counts or [guarantee.counted]
    counted = sample(groups, counts=counts, free=free if comparable else (), n_rows=guarantee.n_rows)
    certification = tested = fresh = verdict = ranking = None
    weighted = False
    population, screened, data = fitted.population, list[Block](), data_of(fitted)
    cautions = phrases.uncovered(groups, guarantee.crossed) + phrases.too_small(criterion)
    cautions += phrases.unbounded_crossing(counted.model, groups.columns, criterion, bound)
    cautions += unknown_rows(groups, counts[0], "the rows that the bound is counted on")
    cautions += estimate_troubles(criterion.cells(groups), counts, bound, "Where the bound is counted")
    if not comparable:
        cautions.append(
            "No model without a bound is shown, because the one kept with this model has no cap. Fit again."
        )
    if certificate := guarantee.certificate:
        counts, level = certificate.counts or [certificate.counted], certificate.confidence
        gaps, ratios = np.transpose([each.worst_case(criterion.cells(groups), 1 - level) for each in counts])
        tested = float(gaps.max()), float(ratios.min())
        certification = _bare(sample(groups, counts=counts, free=(), n_rows=certificate.n_rows, confidence=level))
    if held_out is not None:
        if held_out.gain is not None and not merit.gain:
            raise ValueError("gain was given, but the model was not trained on gains. Leave it out, or give it to fit.")
        population, rows = fitted.take_in(held_out)
        check_terms(fitted.population, population)
        reused = has_training_hash(fitted, rows)
        weighted = rows.is_weighted()  # equal weights add no evidence, so the intervals then count rows
        rows = rows if weighted else rows.unweighted()
        own, other = judge(rows.rows, fitted.rules, population.kinds)
        if not own.tally.total:
            raise ValueError("There are no held-out rows with any weight. Give some, or give the model alone.")
        reused = reused or has_training_counts(guarantee, own.tally)
        if weighted:
            (squares,) = judge(rows.rows.map(_squared), [fitted.rule], population.kinds)
            pairs = zip(own.counts, squares.counts, strict=True)
            own = own._replace(counts=tuple(replace(counted, squares=each) for counted, each in pairs))
        seen, places = present_in(population.groups, criterion, own.counted)
        counts, free = ([each.regrouped(places, len(seen)) for each in judged.counts] for judged in (own, other))
        confidence, n_rows = None if reused else _CONFIDENCE, len(rows) + rows.dropped
        fresh = sample(seen, counts=counts, free=free if comparable else (), n_rows=n_rows, confidence=confidence)
        cells = criterion.cells(seen)
        doubts = [*estimate_troubles(cells, counts, bound, "On the held-out rows"), *one_sided(cells, counts[0])]
        if confidence:
            verdict = verdict_on(cells, counts, bound.fairness, confidence)
            verdict = "inconclusive" if doubts and verdict == "pass" else verdict
        cautions += [*doubts, *held_out_cautions(counted, fresh, weighted, reused)]
        cautions += unknown_rows(seen, counts[0], "the held-out rows")
        parts = [part for part in _some(rows, _MOST_RANKED).rows.gather(scored, fitted) if part]
        views = [] if population.estimated else groups.views(criterion.crossed)
        ranking = rank(parts, population, views, None if weighted else confidence)
        cautions += safe_refusals(parts)
        if "copies" not in (fitted.source or {}):
            screened = [block for block in _some(rows, SCREENED_ROWS).rows.gather(itself) if len(block)]
    features = features_of(fitted, population, screened)
    cautions += [*map(str, features.leaks), *data.exclusions]
    samples = counted, certification, tested, fresh, verdict, weighted
    made = data, features, recipe_of(model)
    return Summary(guarantee, merit, fitted.favourable, *samples, cautions, frontier, ranking, *made)


def _some(rows: Intake, most: int) -> Intake:
    """A random sample, if there are more rows than that."""
    return rows if len(rows) <= most else rows.side(rows.pick(partial(at_random, most / len(rows)), 0), True)


def _bare(sample: Sample) -> Sample:
    """Without intervals for the gap and ratio: the certificate's own test is the statement about them."""
    bare: dict[str, Any] = {"gap_interval": None, "ratio_interval": None}

    def stripped(own: Figures) -> Figures:
        return replace(own, comparisons=tuple(replace(each, **bare) for each in own.comparisons), **bare)

    tiers = tuple(replace(tier, model=stripped(tier.model)) for tier in sample.tiers)
    return replace(sample, model=stripped(sample.model), tiers=tiers)


def _squared(block: Block) -> Block:
    return replace(block, weight=block.weight**2)


def _verdict(guarantee: Guarantee) -> str:
    if guarantee.degenerate:
        return "degenerate"
    return "certified" if guarantee.certificate else "met" if guarantee.supported else "inconclusive"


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
        "verdict": _verdict(guarantee),
        "constraint": guarantee.constraint,
        **vars(guarantee.bound),
        **summary.merit.record,
        **summary.terms.record,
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
                for key in (
                    "scope",
                    "counted_on",
                    "groups",
                    "weighted",
                    "pretrained",
                    "degenerate",
                    "supported",
                    "read_columns",
                )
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
