"""What `audit` returns."""

import math

from fairbound._audit.counting import Counts
from fairbound._audit.settings import Settings
from fairbound._audit.verdict import summarise
from fairbound._audit.wording import describe
from fairbound._render import Report


class AuditResult(Report):
    """An audit's figures and verdict. Print it, show it in a notebook, or use `to_dict` or `to_html`.

    Attributes:
        verdict: `"pass"` if the whole interval meets the bound, `"fail"` if none of it does, and otherwise
            `"inconclusive"`, as it is when everyone gets one decision. It is None without a bound.
        gap: The highest group's rate minus the lowest group's; NaN if a rate is undefined.
        ratio: The lowest rate over the highest; NaN if a rate is undefined or no one is selected.
        gap_interval: The gap's lower and upper limit; both NaN with unequal weights.
        ratio_interval: The same for the ratio.
    """

    def __init__(self, counts: Counts, settings: Settings) -> None:
        summary = summarise(counts, settings)
        counts, settings, figures = summary.counts, summary.settings, summary.figures
        self.verdict = summary.verdict
        self.gap, self.ratio = figures.gap, figures.ratio
        self.gap_interval = figures.gap_interval or (math.nan, math.nan)
        self.ratio_interval = figures.ratio_interval or (math.nan, math.nan)
        record = {
            "kind": "audit",
            "verdict": summary.verdict,
            **vars(settings.notion),
            **{name: value for name, value in vars(settings.bound).items() if name != "max_selection_rate"},
            "confidence": settings.confidence,
            "columns": counts.groups.columns,
            "pos_label": summary.favourable,
            "threshold": settings.threshold,
            "favorable_side": None if settings.threshold is None else settings.favorable_side or "high",
            "score_range": None if settings.threshold is None else counts.score_range,
            "weighted": counts.weighted,
            "n_rows": int(counts.rows.total),
            "unknown_rows": int(counts.unknown.total),
            "left_out_rows": counts.left_out.total(),
            "left_out": counts.omissions,
            "uncovered": counts.groups.uncovered(settings.notion.crossed),
            "cautions": summary.cautions,
            **vars(figures),
            "rows_needed": summary.shortfalls,
            "versions": summary.versions,
            "data_hash": summary.data_hash,
        }
        super().__init__(record, describe(summary))
