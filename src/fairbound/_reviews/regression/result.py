"""What `regress` returns, and its JSON."""

import math
from typing import TYPE_CHECKING

from fairbound._audit import source_of
from fairbound._audit.schema import left_out_json
from fairbound._render import Report
from fairbound._reporting import library_versions, phrases, with_diagnostics
from fairbound._reporting.schema import Json
from fairbound._reviews.regression.differences import Difference, Estimate
from fairbound._reviews.regression.document import describe
from fairbound._reviews.regression.findings import RegressionFindings

if TYPE_CHECKING:
    import pandas as pd


class RegressionResult(Report):
    """The result of `regress`: the differences between groups, before and after controlling for other columns.

    Print it, or use its `to_frame`, `to_dict`, `to_html` or `to_excel`.

    `to_frame` has a row for each group except the reference group. The row gives the `raw` and the `adjusted`
    difference. It also gives the `lower` and `upper` confidence limits and the `p_value` of the adjusted difference.
    For a decision, the differences are odds ratios.

    Attributes:
        verdict: `"difference"` if any adjusted difference is significant after allowing for the number of groups.
            Otherwise the verdict is `"inconclusive"` if a diagnostic limits the review, and `"none_shown"` if no
            diagnostic does.

    Examples:
        >>> from fairbound import regress
        >>> pay, sex, grade = [30, 32, 41, 33, 44, 42], list("FFFMMM"), list("aababb")
        >>> result = regress(pay, sensitive_features=sex, controls={"grade": grade}, reference="M")
        >>> result.explained()[["group", "control", "explained"]].round(1)
          group control  explained
        0     F   grade       -3.3
    """

    def __init__(self, found: RegressionFindings, call: str) -> None:
        people, self.verdict = found.people, found.verdict
        source = source_of(people.counts, people.settings.origin, call)
        comparisons = [
            {
                "columns": each.columns,
                "reference": each.reference,
                "reference_mean": each.means[each.view.reference],
                "groups": [_difference(found, own) for own in each.differences],
            }
            for each in found.regressions
        ]
        record = {
            "kind": "regression",
            "verdict": found.verdict,
            "scale": found.scale,
            "outcome": people.settings.outcome,
            "pos_label": people.counts.favourable,
            "controls": [each.name for each in people.controls],
            "confidence": people.settings.confidence,
            "n_rows": people.counts.n_rows,
            "n_people": people.counts.n_people,
            "left_out": left_out_json(people.counts),
            "comparisons": comparisons,
            "provenance": source.to_json(),
            "versions": library_versions("statsmodels"),
        }
        rows, self._explained = list[Json](), list[Json]()
        for each in found.regressions:
            for own in each.differences:
                row, who = (
                    _difference(found, own),
                    {"attribute": phrases.intersection(each.columns), "group": own.group},
                )
                lower, upper = row["adjusted_interval"] or (math.nan, math.nan)
                estimates = {"raw": row["raw"], "adjusted": row["adjusted"], "lower": lower, "upper": upper}
                rows.append(
                    who | estimates | {"p_value": row["p_value"], "rows": row["rows"], "reference": each.reference}
                )
                self._explained += [who | part for part in row["explained"]]
        super().__init__(*with_diagnostics(record, describe(found, source), found.diagnostics), rows)

    def explained(self) -> "pd.DataFrame":
        """Return how much of each group's raw difference each control explains.

        The amounts are in the units of the outcome, or on a logarithmic scale if `log` was set. For a decision, they
        are differences in the selection rate.
        """
        import pandas as pd

        return pd.DataFrame(self._explained)


def _difference(found: RegressionFindings, own: Difference) -> Json:
    def interval(estimate: Estimate) -> list[float] | None:
        return None if estimate.interval is None else list(map(found.reported, estimate.interval))

    return {
        "group": own.group,
        "rows": round(own.rows),
        "mean": own.mean,
        "raw": found.reported(own.raw.value),
        "raw_interval": interval(own.raw),
        "adjusted": found.reported(own.adjusted.value),
        "adjusted_interval": interval(own.adjusted),
        "p_value": own.adjusted.p_value,
        "raw_gap": own.raw_gap,
        "adjusted_gap": own.adjusted_gap,
        "explained": [
            {
                "control": part.control,
                "explained": part.amount,
                "share": part.amount / own.raw_gap if own.raw_gap else math.nan,
                "proxy_strength": part.proxy_strength,
            }
            for part in own.explained
        ],
    }
