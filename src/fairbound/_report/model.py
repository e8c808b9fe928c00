"""The summary of a fitted model: what it promises, and what it does on each set of rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fairbound._audit import Outcome, judge, phrases, with_rows
from fairbound._data import Floats, Groups
from fairbound._rates import Aim, Bound, Certificate, Guarantee, cells_of, worst_case
from fairbound._render import prose
from fairbound._report.samples import Sample, measure_sample
from fairbound._report.trade_off import Frontier

_CONFIDENCE = 0.95


class HeldOut(NamedTuple):
    """The tallies of the model, and of the unconstrained one, on rows that were not given to `fit`."""

    groups: Groups
    tally: Floats
    unconstrained_tally: Floats
    n_rows: int
    weighted: bool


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
    cautions: tuple[str, ...]
    frontier: Frontier | None

    @property
    def fairness(self) -> Bound:
        return replace(self.guarantee.bound, max_selection_rate=None)

    @property
    def counted_rows(self) -> str:
        return "training rows" if self.guarantee.counted_on == "training" else "tuning rows"


def summarise(
    guarantee: Guarantee, aim: Aim, favourable: Any, held_out: HeldOut | None, frontier: Frontier | None
) -> Summary:
    """Measure the model on each set of rows once."""
    groups, notion = guarantee.grouping, (guarantee.constraint, guarantee.crossed, aim)
    # A model file may hold a baseline that was fitted without the cap, and so shows nothing of the bound's effect.
    free, cap = guarantee.unconstrained_tally, guarantee.bound.max_selection_rate
    comparable = cap is None or free[:, :, 1].sum() <= cap * free.sum()
    counted = measure_sample(groups, guarantee.tally, free if comparable else None, *notion, guarantee.n_rows)
    certification = tested = fresh = verdict = None
    cautions = phrases.uncovered(groups, guarantee.crossed)
    cautions += phrases.unbounded_crossing(counted.model, groups.columns, guarantee.constraint, guarantee.bound)
    if not comparable:
        cautions.append(
            "No model without a bound is shown, because the one kept with this model has no cap. Fit again for one."
        )
    if certificate := guarantee.certificate:
        cells = cells_of(guarantee)
        tested = worst_case(cells, *cells.counts(certificate.tally), 1 - certificate.confidence)
        certification = _certification(guarantee, aim, certificate)
    if held_out is not None:
        reused = _are_the_fitted_rows(guarantee, held_out)
        confidence = None if held_out.weighted or reused else _CONFIDENCE
        seen, present = with_rows(held_out.groups, held_out.tally)
        baseline = held_out.unconstrained_tally[present] if comparable else None
        fresh = measure_sample(seen, held_out.tally[present], baseline, *notion, held_out.n_rows, confidence)
        verdict = judge(fresh.model, replace(guarantee.bound, max_selection_rate=None)) if confidence else None
        cautions += _cautions(counted, fresh, held_out.weighted, reused)
    return Summary(
        guarantee, aim, favourable, counted, certification, tested, fresh, verdict, tuple(cautions), frontier
    )


def _certification(guarantee: Guarantee, aim: Aim, certificate: Certificate) -> Sample:
    """The gap and ratio get no intervals here: the certificate's own test is the statement about them."""
    notion = guarantee.constraint, guarantee.crossed, aim
    sample = measure_sample(
        guarantee.grouping, certificate.tally, None, *notion, certificate.n_rows, certificate.confidence
    )
    bare: dict[str, Any] = {"gap_interval": None, "ratio_interval": None}
    comparisons = tuple(replace(each, **bare) for each in sample.model.comparisons)
    return replace(sample, model=replace(sample.model, comparisons=comparisons, **bare))


def _are_the_fitted_rows(guarantee: Guarantee, held_out: HeldOut) -> bool:
    places = guarantee.grouping.locate(held_out.groups)
    if len(places) != len(guarantee.grouping) or (places < 0).any():
        return False
    fitted = [guarantee.tally]
    if guarantee.certificate:
        fitted += [guarantee.certificate.tally, guarantee.tally + guarantee.certificate.tally]
    return any(np.allclose(tally[places], held_out.tally, rtol=1e-9) for tally in fitted)


def _cautions(counted: Sample, fresh: Sample, weighted: bool, reused: bool) -> Iterator[str]:
    if reused:
        yield "The held-out rows have the very counts of rows given to fit, so they are no new evidence."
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
        **vars(guarantee.provenance),
    }
