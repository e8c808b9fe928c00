"""Making sure that no verdict comes from which people lack a group or a label.

Values are seldom missing at random. If rejected women are the ones whose sex or outcome was not recorded, the
remaining rows look fair.
"""

from dataclasses import replace

import numpy as np

from fairbound._audit.summary import Summary
from fairbound._audit.verdict import verdict_of
from fairbound._rates import Counts, share_of
from fairbound._reporting import Diagnostic, advisory, blocking


def allowing_for_unknown_groups(summary: Summary) -> Summary:
    """The audit, made inconclusive if it passes but would fail with everyone of unknown group in one of the groups.

    That needs them to be both numerous and decided very differently. Three groups are tried: the smallest, and those
    with the lowest and the highest selection rate.
    """
    counts, settings = summary.counts, summary.settings
    if summary.verdict != "pass" or not counts.unknown.total or settings.accepts_missing:
        return summary
    if counts.moments or settings.task == "regression":
        return summary
    by_class = counts.by_class.values()
    for columns in (each for each in settings.criterion.views(counts.groups) if len(each) == 1):
        known, places = counts.groups.project(columns)
        cells, totals = settings.criterion.cells(known), counts.rows.regrouped(places, len(known))
        compared = np.flatnonzero(cells.groups.any(axis=0))
        rates, sizes = totals.selection_rates[compared], totals.by_group[compared]
        for group in dict.fromkeys(compared[[rates.argmin(), rates.argmax(), sizes.argmin()]]):
            merged = [own_counts.regrouped(np.where(places < 0, group, places), len(known)) for own_counts in by_class]
            if verdict_of(cells, merged, settings.bound, settings.confidence) == "fail":
                reason = blocking("unknown_groups_decide", column=columns[0], group=known.names[group])
                return _inconclusive(summary, reason)
    return summary


def allowing_for_missing_labels(summary: Summary, everyone: Summary) -> Summary:
    """An audit that left out rows without a label, checked against that of ``everyone``'s decisions, without labels."""
    settings, lacking = summary.settings, everyone.counts.n_rows - summary.counts.n_rows
    if not settings.criterion.needs_labels:
        if everyone.verdict == summary.verdict:
            return summary
        return replace(everyone, diagnostics=(*everyone.diagnostics, advisory("labels_not_used", rows=lacking)))
    if summary.verdict == "inconclusive" or settings.task != "binary":
        return summary
    # Each row without a label is taken to be like the labelled rows with its group and decision, or else its decision.
    labelled, groups = summary.counts.rows, summary.counts.groups
    decided = everyone.counts.rows.regrouped(groups.locate(everyone.counts.groups), len(groups)).weights.sum(axis=1)
    shares = share_of(labelled.weights, labelled.weights.sum(axis=1, keepdims=True))
    shares = np.where(
        np.isnan(shares), np.nan_to_num(share_of(labelled.confusion, labelled.by_decision), nan=0.5), shares
    )
    system = settings.criterion.constraints(groups)
    before, after = (
        system.admits(system.cells.rates(each.weights)) for each in (labelled, Counts.pooled(shares * decided[:, None]))
    )
    if before == after or after == (summary.verdict == "pass"):
        return summary
    return _inconclusive(summary, blocking("missing_labels_decide", rows=lacking))


def _inconclusive(summary: Summary, reason: Diagnostic) -> Summary:
    return replace(summary, verdict="inconclusive", diagnostics=(reason, *summary.diagnostics))
