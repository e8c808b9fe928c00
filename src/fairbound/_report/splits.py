"""A fitted model on one split of the data, beside the unconstrained and the constant model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fairbound._audit import Metrics, measure
from fairbound._choosing.metrics import bad_rate
from fairbound._data import Groups
from fairbound._rates import Counts, Criterion
from fairbound._report.objective import TrainingObjective
from fairbound._reporting import phrases


@dataclass(frozen=True)
class TierMetrics:
    """The rows whose favourable score is above ``cutoff``, which were to be a ``share`` of those counted."""

    share: float
    cutoff: float
    model: Metrics
    unconstrained: Metrics | None
    weighted_counts: Metrics | None


@dataclass(frozen=True)
class SplitMetrics:
    """Three models on the same rows. ``confidence`` is the level of the model's intervals, if it has any.

    If the groups are only estimated, the metrics are those of the estimator that is assumed, or else the regression's.
    ``regression`` and ``weighted_counts`` hold both estimates, unless a ``known_share`` of the rows corrects them.
    ``bad_rates`` are those of the model, and then of any unconstrained model. Only test rows have an ``auc``.
    """

    n_rows: int
    confidence: float | None
    model: Metrics
    unconstrained: Metrics | None
    constant: Metrics
    stratified: bool
    weighted_counts: Metrics | None
    total_gain: float | None
    tiers: tuple[TierMetrics, ...]
    regression: Metrics | None
    assume: str | None
    known_share: float | None
    bad_rates: tuple[float, ...]
    auc: float | None = None
    unconstrained_auc: float | None = None

    @property
    def is_estimated(self) -> bool:
        return self.weighted_counts is not None or self.known_share is not None

    @property
    def how(self) -> str:
        """How a group's rate is taken, if not by a plain count."""
        return (
            " within strata"
            if self.stratified
            else f" {phrases.by_estimator(self.assume if self.known_share is None else 'known')}"
            if self.is_estimated
            else ""
        )


def measure_split(
    groups: Groups,
    criterion: Criterion,
    objective: TrainingObjective,
    counts: Sequence[Counts],
    free: Sequence[Counts],
    n_rows: int,
    confidence: float | None = None,
    cutoffs: Sequence[tuple[float, float]] = (),
) -> SplitMetrics:
    """The metrics of a model's ``counts``, at its own threshold and at the tiers', each a share and its threshold.

    ``free`` are those of the model without a bound, if it is to be shown.
    """

    def metrics(counted: Counts, confidence: float | None = None) -> Metrics:
        return replace(
            measure(groups, counted, criterion, confidence=confidence), objective_value=objective.value(counted)
        )

    (model, unconstrained, weighted), *tiers = (
        (metrics(own, confidence), metrics(free[at]) if free else None, weighted_counts(groups, own, criterion))
        for at, own in enumerate(counts)
    )
    return SplitMetrics(
        n_rows,
        confidence,
        model,
        unconstrained,
        replace(metrics(objective.constant(counts[0])), comparisons=()),
        bool(counts[0].strata),
        weighted,
        counts[0].gain,
        tuple(TierMetrics(share, cutoff, *own) for (share, cutoff), own in zip(cutoffs, tiers, strict=True)),
        metrics(counts[0].assuming("regression")) if weighted else None,
        counts[0].moments.assume if counts[0].moments else None,
        counts[0].known_share,
        tuple(bad_rate(each) for each in (counts[0], *free[:1])),
    )


def weighted_counts(groups: Groups, counted: Counts, criterion: Criterion) -> Metrics | None:
    """The second estimate, if the groups are only estimated and none is known."""
    is_uncorrected = counted.moments and counted.known_share is None
    return measure(groups, Counts.pooled(counted.weights), criterion) if is_uncorrected else None
