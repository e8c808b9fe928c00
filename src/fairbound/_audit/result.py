"""What `audit` returns."""

import math

from fairbound._audit.proxies import ASSUMPTIONS
from fairbound._audit.record import provenance
from fairbound._audit.summary import Summary
from fairbound._audit.wording import describe
from fairbound._render import Report


class AuditResult(Report):
    """An audit's figures and verdict. Print it, show it in a notebook, or use `to_dict`, `to_html` or `to_excel`.

    Attributes:
        verdict: `"pass"` if the whole interval meets the bound, `"fail"` if none of it does, and otherwise
            `"inconclusive"`, as it is when everyone gets one decision or another caution bars a pass. It is None
            without a bound.
        gap: The highest group's rate, or the control group's, minus the lowest; of several such gaps, the worst. It
            is NaN if a rate is undefined.
        ratio: The lowest rate over the highest, likewise; NaN if a rate is undefined or no one is selected.
        gap_interval: The gap's lower and upper limit. For estimated groups, they allow for any assignment of people to
            groups that agrees with the probabilities, unless `assume` is given.
        ratio_interval: The same for the ratio.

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
        counts, settings, figures = summary.counts, summary.settings, summary.figures
        self.verdict = summary.verdict
        self.gap, self.ratio = figures.gap, figures.ratio
        self.gap_interval = figures.gap_interval or (math.nan, math.nan)
        self.ratio_interval = figures.ratio_interval or (math.nan, math.nan)
        source = provenance(summary)
        record = {
            "kind": "audit",
            "verdict": summary.verdict,
            "task": settings.task,
            **{
                name: getattr(settings.criterion, name)
                for name in ("constraint", "crossed", "min_group_size", "small", "each_column")
            },
            "control_group": dict(settings.criterion.control) or None,
            **{name: getattr(settings.bound, name) for name in ("max_gap", "min_ratio", "min_rate")},
            "confidence": settings.confidence,
            "columns": counts.groups.columns,
            "pos_label": summary.favourable,
            "threshold": settings.threshold,
            "median": settings.median,
            "favorable_side": (settings.favorable_side or "high") if settings.has_scores else None,
            "score_range": counts.score_range if settings.has_scores else None,
            "weighted": counts.weighted,
            "n_rows": counts.n_rows,
            "unknown_rows": int(counts.unknown.total),
            "left_out_rows": counts.left_out.total(),
            "left_out": counts.omissions,
            "uncovered": counts.groups.uncovered(settings.criterion.crossed),
            "cautions": summary.cautions,
            **vars(figures),
            "rows_needed": summary.shortfalls or (),
            "figures": figures,
            "pooled": summary.pooled,
            "estimated": counts.moments is not None,
            "assume": settings.assume,
            "regression": summary.regression,
            "weighted_counts": summary.weighted_counts,
            "assumptions": ASSUMPTIONS if counts.moments else None,
            "strata": summary.within,
            "curves": summary.curves,
            "performance": summary.performance,
            "provenance": source,
            "versions": summary.versions,
            "data_hash": summary.data_hash,
        }
        super().__init__(record, describe(summary, source))
