"""What `audit` returns: its JSON here, and its document in the modules of this package."""

import math

from fairbound._audit.metrics import disparity
from fairbound._audit.metrics.records import Metrics
from fairbound._audit.result.document import describe
from fairbound._audit.result.provenance import provenance
from fairbound._audit.schema import (
    curves_json,
    left_out_json,
    metrics_json,
    performance_json,
    rows_needed_json,
    strata_json,
)
from fairbound._audit.summary import Summary
from fairbound._audit.verdict import Outcome
from fairbound._render import Report
from fairbound._reporting import Source, library_versions, phrases, schema, with_diagnostics


class AuditResult(Report):
    """The result of `audit`, with the metrics and the verdict.

    Print it, show it in a notebook, or use its `to_dict`, `to_html` or `to_excel`.

    Attributes:
        verdict: `"pass"` if the whole confidence interval meets the bound, `"fail"` if none of the interval does, and
            otherwise `"inconclusive"`. The verdict is also inconclusive if everyone gets the same decision, or if
            another diagnostic prevents a pass. With `rule`, it is the verdict of that rule. It is None if there is
            neither a bound nor a rule.
        gap: The highest group's rate minus the lowest group's. If there is a control group, its rate is used instead of
            the highest. If the audit covers several gaps, this is the largest. It is NaN if a rate is undefined.
        ratio: The lowest group's rate divided by the highest group's, or by the control group's. If the audit covers
            several ratios, this is the smallest. It is NaN if a rate is undefined or no one is selected.
        gap_interval: The lower and upper confidence limits of the gap. For estimated groups, the limits allow for any
            assignment of people to groups that agrees with the probabilities, unless `assume` is given.
        ratio_interval: The lower and upper confidence limits of the ratio, in the same way.

    Examples:
        >>> from fairbound import audit
        >>> hired, sex = [1, 0, 1, 0], ["F", "F", "M", "M"]
        >>> result = audit(None, hired, sensitive_features=sex, counts=[480, 520, 500, 500], max_gap=0.1)
        >>> result.verdict, round(result.gap, 2)
        ('pass', 0.02)
        >>> [round(limit, 2) for limit in result.gap_interval]
        [0.0, 0.07]
    """

    def __init__(self, summary: Summary) -> None:
        self._hold(summary.verdict, summary.metrics)
        source = provenance(summary)
        finished = with_diagnostics(_json(summary, source), describe(summary, source), summary.diagnostics)
        super().__init__(*finished, disparity.group_records(summary.metrics))

    def _hold(self, verdict: Outcome | None, metrics: Metrics) -> None:
        self.verdict = verdict
        self.gap, self.ratio = metrics.gap, metrics.ratio
        self.gap_interval = metrics.gap_interval or (math.nan, math.nan)
        self.ratio_interval = metrics.ratio_interval or (math.nan, math.nan)


def _json(summary: Summary, source: Source) -> schema.Json:
    counts, settings, metrics = summary.counts, summary.settings, metrics_json(summary.metrics)
    return {
        "kind": "audit",
        "verdict": summary.verdict,
        "task": settings.task,
        "rule": settings.rule,
        **schema.who_is_compared(settings.criterion),
        **schema.fairness_bound(settings.bound),
        "confidence": settings.confidence,
        "columns": counts.groups.columns,
        "pos_label": summary.favourable,
        "threshold": settings.threshold,
        "median": settings.median,
        "favorable_side": (settings.favorable_side or "high") if settings.has_scores else None,
        "score_range": counts.score_range if settings.has_scores else None,
        "weighted": counts.weighted,
        "n_rows": counts.n_rows,
        "n_people": counts.n_people,
        "unknown_rows": int(counts.unknown.total),
        "left_out_rows": counts.left_out.total(),
        "left_out": left_out_json(counts),
        "uncovered": counts.groups.uncovered(settings.criterion.crossed),
        **metrics,
        "rows_needed": [rows_needed_json(each) for each in summary.shortfalls or ()],
        "figures": metrics,
        "pooled": summary.pooled and metrics_json(summary.pooled),
        "estimated": counts.moments is not None,
        "assume": settings.assume,
        "known_share": counts.rows.known_share,
        "regression": summary.regression and metrics_json(summary.regression),
        "weighted_counts": summary.weighted_counts and metrics_json(summary.weighted_counts),
        "assumptions": phrases.assumptions(counts.basis, "decision") if counts.moments else None,
        "strata": [strata_json(each) for each in summary.stratified],
        "curves": [curves_json(each) for each in summary.curves],
        "performance": [performance_json(each) for each in summary.performance],
        "provenance": source.to_json(),
        "versions": library_versions(),
        "data_hash": summary.data_hash,
    }
