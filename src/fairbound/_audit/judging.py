"""From blocks of rows to one audit's summary, with the checks that keep its verdict from resting on a guess."""

from dataclasses import replace
from typing import Any

from fairbound._audit.counting import all_scores, count_blocks
from fairbound._audit.favourable_side import check_side, side_is_guessed
from fairbound._audit.inputs import AuditColumns, code_rows, without_labels
from fairbound._audit.metrics.all_thresholds import joined
from fairbound._audit.missing_values import allowing_for_missing_labels, allowing_for_unknown_groups
from fairbound._audit.settings import AuditSettings
from fairbound._audit.summary import Summary, summarise
from fairbound._data import Blocks, check_outcome_name, name_of


def summary_of(blocks: Blocks[AuditColumns], settings: AuditSettings, y_true: Any = None) -> Summary:
    """Count each block of the rows where it is, and judge the sum. Of ``y_true``, only the name is read."""
    coded = blocks.map(code_rows, settings)
    if settings.threshold == "median":
        settings = replace(settings, median=coded.fold(joined, all_scores).median)

    def summary_with(own: AuditSettings) -> Summary:
        return summarise(count_blocks(coded, own).anonymous(), own)

    summary = summary_with(settings)
    if settings.pos_label is None and settings.task != "multiclass":
        for name, labels in ((settings.outcome, summary.counts.decisions), (name_of(y_true), summary.counts.labels)):
            if labels:
                check_outcome_name(name, labels)
    if side_is_guessed(summary):
        check_side(summary, summary_with(replace(settings, favorable_side="low")))
    if summary.verdict and summary.counts.left_out and y_true is not None:
        criterion = replace(settings.criterion, constraint="demographic_parity")
        unlabelled = replace(settings, criterion=criterion)
        everyone = summarise(
            count_blocks(blocks.map(without_labels).map(code_rows, unlabelled), unlabelled).anonymous(), unlabelled
        )
        if everyone.counts.n_rows > summary.counts.n_rows:
            summary = allowing_for_missing_labels(summary, everyone)
    return allowing_for_unknown_groups(summary)
