"""The bound and the guarantee of a model with several classes, or of a regressor."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from fairbound._data import Floats
from fairbound._rates import Bound, Forecast, Guarantee
from fairbound._rates.new_data import wording
from fairbound._rates.new_data.forecast import LEVEL
from fairbound._render import amount


@dataclass(frozen=True)
class OutputBound(Bound):
    """A bound that holds for every ``output``, which is a class or a threshold; and for a regressor, on the means."""

    output: str = "class"
    max_mean_gap: float | None = None

    def __bool__(self) -> bool:
        return True

    def __str__(self) -> str:
        rates, where = super().__str__(), "for every class" if self.output == "class" else "at every threshold"
        means = [f"mean gap at most {self.max_mean_gap:g}"] if self.max_mean_gap else []
        return " and ".join([f"{rates} {where}"] * bool(rates) + means)

    @property
    def bounds_rates(self) -> bool:
        """Whether it limits the rates, and not only the means."""
        return not self.is_vacuous

    @property
    def fairness(self) -> Self:
        return self


@dataclass(frozen=True, eq=False)
class OutputGuarantee(Guarantee):
    """What a `FairRegressor`, or a classifier with more than two classes, promises.

    Print it for a statement in plain words. It has the attributes of a `Guarantee`, and those below. Its gaps and
    ratios are the worst over all classes or thresholds. For a classifier, `counts` compares each class with all the
    other classes. For a regressor, the thresholds are divided into several ranges, and `counts` is taken at the worst
    threshold in each range.

    Attributes:
        errors: The errors of the model, of the unconstrained model and of the best constant prediction, on the rows
            that were used to tune the bound. The error is the share of wrong predictions for a classifier, and the root
            mean squared error for a regressor.
        means: For a regressor, the mean prediction for each group that is compared. The first row is for this model,
            and the second is for the unconstrained model.
        mean_forecast: For a regressor, the forecast of the gap between the groups' mean predictions on new data.

    Examples:
        >>> from fairbound import FairRegressor, datasets
        >>> toy = datasets.make_toy()
        >>> amount = toy.X.sum(axis=1)
        >>> model = FairRegressor(max_mean_gap=1).fit(toy.X, amount, sensitive_features=toy.sensitive_features)
        >>> model.guarantee_.mean_gap <= 1, str(model.guarantee_.bound)
        (True, 'mean gap at most 1')
    """

    errors: tuple[float, ...] = ()
    means: Floats | None = field(default=None, repr=False)
    mean_forecast: Forecast | None = None

    @property
    def bound(self) -> OutputBound:
        """The model's `max_gap`, `min_ratio` and `max_mean_gap`."""
        assert isinstance(self.criterion.bound, OutputBound)
        return self.criterion.bound

    @property
    def gap(self) -> float:
        """The gap for the worst class or threshold, on the rows that were used to tune the bound.

        The gap is the highest group's rate minus the lowest group's.
        """
        return max(each.disparity(self.criterion.cells(self.grouping))[0] for each in self.counts)

    @property
    def ratio(self) -> float:
        """The ratio for the worst class, on the rows that were used to tune the bound.

        The ratio is the lowest group's rate divided by the highest group's. It is NaN for a regressor.
        """
        ratios = [each.disparity(self.criterion.cells(self.grouping))[1] for each in self.counts]
        return float(np.min(ratios)) if self.means is None else np.nan

    @property
    def mean_gap(self) -> float:
        """The highest group's mean prediction minus the lowest group's, on the rows used to tune the bound.

        It is NaN for a classifier.
        """
        return np.nan if self.means is None else self.criterion.cells(self.grouping).worst(self.means[0])[0]

    @property
    def expected_mean_gap(self) -> float:
        """The gap between the groups' mean predictions to expect on new data from the same population."""
        return self.mean_forecast.gap if self.mean_forecast else np.nan

    @property
    def expected_mean_gap_interval(self) -> tuple[float, float]:
        """A 90% interval for the gap between the groups' mean predictions on new data."""
        return self.mean_forecast.gap_interval if self.mean_forecast else (np.nan, np.nan)

    @property
    def expectation(self) -> str:
        """A sentence that says what gaps to expect on new data."""
        assert self.forecast is not None
        text = wording.expectation(self.forecast, self.bound).removesuffix(".")
        if not self.bound.max_mean_gap:
            return f"{text}."
        low, high = map(amount, self.expected_mean_gap_interval)
        mean = f"a mean gap of {amount(self.expected_mean_gap)} ({LEVEL:.0%} interval {low} to {high})"
        return f"{text}{' and ' * (self.bound.max_gap is not None)}{mean}."

    @property
    def outlook(self) -> str:
        """What to expect on new data, in words."""
        assert self.forecast is not None
        return super().outlook.replace(wording.expectation(self.forecast, self.bound), self.expectation)
