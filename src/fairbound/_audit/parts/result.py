"""What `audit` returns when it is given stages, scores or ``by``."""

from fairbound._audit.metrics import disparity
from fairbound._audit.metrics.group_rates import worst_of
from fairbound._audit.parts import Part, Parts
from fairbound._audit.parts.document import describe, title_of
from fairbound._audit.result import AuditResult
from fairbound._audit.result.provenance import provenance
from fairbound._render import Report
from fairbound._reporting import Diagnostic, advisory, library_versions, schema, with_diagnostics


class AuditInParts(AuditResult):
    """The result of `audit` with `stages`, `by` or `scores`, which holds several audits in one report.

    Print it, or use its `to_frame`, `to_dict`, `to_html` or `to_excel`. Its `gap`, its `ratio` and their intervals are
    the worst among the parts.

    Attributes:
        verdict: `"pass"` if every part passes, `"fail"` if any part fails, and otherwise `"inconclusive"`. With a
            bound, a failure counts only if it remains significant after adjusting for the number of parts. The verdict
            is None if there is neither a bound nor a rule.
        parts: The audit of each part, keyed by its title in the report. A part with too few groups to compare is left
            out.
        overall: The audit of all the rows together. With `stages`, it is the audit of the whole process.

    Examples:
        Men and women pass the screening equally often, but women pass the interview half as often:

        >>> from fairbound import audit
        >>> steps = {"screening": [0, 1, 1, 0, 1, 1], "interview": [None, 0, 1, None, 0, 1]}
        >>> sex, people = ["F", "F", "F", "M", "M", "M"], [100, 80, 20, 100, 60, 40]
        >>> result = audit(None, None, stages=steps, sensitive_features=sex, counts=people, rule="four-fifths")
        >>> {title: part.verdict for title, part in result.parts.items()}
        {'screening': 'pass', 'interview': 'fail', 'The whole process': 'fail'}
    """

    def __init__(self, found: Parts) -> None:
        judged = [each for part in found.parts if part.summary for each in part.summary.metrics.bounded]
        self._hold(found.verdict, worst_of(judged or found.overall.metrics.bounded, found.overall.counts.n_rows))
        self.overall = AuditResult(found.overall)
        audited = [(part, AuditResult(part.summary) if part.summary else None) for part in found.parts]
        self.parts = {title_of(part, found): result for part, result in audited if result}
        more = ["stages=..."] * bool(found.steps) + ["by=..."] * bool(found.by)
        source = provenance(found.overall, settings=found.settings, more=more)
        record = {
            "kind": "audit_in_parts",
            "verdict": found.verdict,
            "rule": found.settings.rule,
            "stages": list(found.steps),
            "by": found.by,
            "parts": [_part_json(part, found, result) for part, result in audited],
            "overall": self.overall.to_dict(),
            "provenance": source.to_json(),
            "versions": library_versions(),
        }
        records = [
            {**({"by": part.by} if found.by else {}), "part": part.step or part.kind, "verdict": part.verdict, **row}
            for part in found.parts
            if part.summary
            for row in disparity.group_records(part.summary.metrics)
        ]
        Report.__init__(self, *with_diagnostics(record, describe(found, source), _diagnostics(found)), records)


def _part_json(part: Part, found: Parts, result: AuditResult | None) -> schema.Json:
    return {
        "title": title_of(part, found),
        "subject": part.kind,
        "by": part.by,
        "stage": part.step,
        "verdict": found.verdict and part.verdict,
        "problem": part.problem,
        "audit": result and result.to_dict(),
    }


def _diagnostics(found: Parts) -> list[Diagnostic]:
    """Those of all the rows, and which parts could not be compared or leave out more. Each part shows its own too."""
    diagnostics = list(found.overall.diagnostics)
    if lone := [title_of(part, found) for part in found.parts if not part.summary]:
        diagnostics.append(Diagnostic("parts_not_compared", found.verdict is not None, {"parts": lone}))
    small, lacking = set(found.overall.settings.criterion.small), {why for why, _ in found.overall.counts.left_out}
    if more := [
        title_of(part, found)
        for part in found.parts
        if (own := part.summary)
        and not (set(own.settings.criterion.small) <= small and {why for why, _ in own.counts.left_out} <= lacking)
    ]:
        diagnostics.append(advisory("parts_leave_out_more", parts=more))
    return diagnostics
