"""Making sure that no verdict on scores rests on a guess at whether high or low scores are favourable."""

from fairbound._audit.label_agreement import SIGNIFICANT, label_agreement
from fairbound._audit.summary import Summary
from fairbound._base import argument


def side_is_known(summary: Summary) -> bool:
    """Whether the user or the labels have said which outcome is the better one. Several classes have no better one."""
    settings = summary.settings
    if not settings.has_scores or settings.favorable_side is not None:
        return settings.task != "multiclass"
    return bool(label_agreement(summary.counts, by_score=settings.task == "regression") > SIGNIFICANT)


def side_is_guessed(summary: Summary) -> bool:
    """Whether high scores were taken as favourable without the user or the labels saying so, and it could matter."""
    settings = summary.settings
    if summary.verdict is None or not settings.has_scores or settings.favorable_side is not None:
        return False
    criterion = settings.criterion
    gap_between_all = not criterion.has_control and criterion.bound.is_gap_only
    if gap_between_all and settings.threshold != "median" and all(rate.has_fixed_rows for rate in criterion.rates):
        return False  # each rate becomes its complement, which leaves the gaps as they are
    agreement = label_agreement(summary.counts, by_score=settings.task == "regression")
    if agreement < -SIGNIFICANT and summary.verdict == "inconclusive":
        return False  # the audit itself says that the score runs against the labels, and asks for the side
    return not agreement > SIGNIFICANT


def check_side(high: Summary, low: Summary) -> None:
    """Raise an error that asks for the side, if the two audits differ in their verdict."""
    if high.verdict != low.verdict:
        scores = "scores" if high.settings.outcome is None else f"values of {high.settings.outcome!r}"
        raise ValueError(
            f"The verdict is {high.verdict} if high {scores} are favourable, and {low.verdict} if low ones are. "
            f"Say which, with {argument('favorable_side', 'high')} or {argument('favorable_side', 'low')}."
        )
