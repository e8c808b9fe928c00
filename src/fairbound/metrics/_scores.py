"""The gap and the ratio of any decisions, as functions and as scikit-learn scorers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.utils.metadata_routing import MetadataRequest

from fairbound._audit import audit
from fairbound._data import Schema, check_aligned, is_dask, names_a_harm
from fairbound._learners import unwrap
from fairbound._rates import Criterion, rates_of


def gap(y_true: Any, y_pred: Any, *, sensitive_features: Any = None, **settings: Any) -> float:
    """Compute the gap, which is the highest group's rate minus the lowest group's.

    The result is NaN if a rate is undefined.

    Args:
        y_true: The true labels. They may be None for demographic parity.
        y_pred: The decisions.
        sensitive_features: Each row's group: one column or several, of any type.
        **settings: Any of the settings of `audit`, such as `constraint`, `pos_label`, `sample_weight` and `crossed`.

    Examples:
        >>> from fairbound.metrics import gap
        >>> truth, decided, group = [1, 1, 0, 0, 1, 1, 0, 0], [1, 0, 0, 0, 1, 1, 1, 1], list("aaaabbbb")
        >>> gap(truth, decided, sensitive_features=group)
        0.75
        >>> gap(truth, decided, sensitive_features=group, constraint="equal_opportunity")
        0.5
    """
    if Criterion(
        settings.get("constraint", Criterion.constraint), control_group=settings.get("control_group")
    ).is_symmetric:
        # This gap is the same whichever label is favourable, so a name such as "rejected" need raise no question.
        y_true, y_pred = (own.rename("y") if _is_harm(own) else own for own in (y_true, y_pred))
    return audit(y_true, y_pred, sensitive_features=sensitive_features, **settings).gap


def _is_harm(column: Any) -> bool:
    return names_a_harm(getattr(column, "name", None)) and hasattr(column, "rename")


def ratio(y_true: Any, y_pred: Any, *, sensitive_features: Any = None, **settings: Any) -> float:
    """Compute the ratio, which is the lowest group's rate divided by the highest group's.

    The result is NaN if the ratio is undefined.

    Args:
        y_true: The true labels. They may be None for demographic parity.
        y_pred: The decisions.
        sensitive_features: Each row's group: one column or several, of any type.
        **settings: Any of the settings of `audit`, such as `constraint`, `pos_label`, `sample_weight` and `crossed`.

    Examples:
        >>> from fairbound.metrics import ratio
        >>> truth, decided, group = [1, 1, 0, 0, 1, 1, 0, 0], [1, 0, 0, 0, 1, 1, 1, 1], list("aaaabbbb")
        >>> ratio(truth, decided, sensitive_features=group)
        0.25
        >>> ratio(truth, decided, sensitive_features=group, constraint="equal_opportunity")
        0.5
    """
    return audit(y_true, y_pred, sensitive_features=sensitive_features, **settings).ratio


def gap_scorer(
    constraint: str = "demographic_parity", *, pos_label: Any = None, sensitive_columns: Any = None
) -> Callable[..., float]:
    """Make a scikit-learn scorer that measures the gap, for use in model selection.

    The scorer returns minus the gap, because scikit-learn treats higher scores as better. If metadata routing is
    enabled, it takes each fold's groups from `sensitive_features`. Otherwise it takes them from the sensitive columns
    of `X`.

    Args:
        constraint: The fairness metric, as for `audit`.
        pos_label: The favourable label. By default, it is the model's own favourable label.
        sensitive_columns: The columns of `X` that hold the groups. By default, they are the model's own
            `sensitive_columns`.

    Examples:
        >>> import numpy as np
        >>> from sklearn.model_selection import cross_val_score
        >>> from fairbound import FairClassifier, datasets
        >>> from fairbound.metrics import gap_scorer
        >>> data = datasets.make_preference(n_samples=1000)
        >>> X = np.column_stack([data.X, data.sensitive_features])
        >>> plain = FairClassifier(max_gap=1, sensitive_columns=[2])
        >>> scores = cross_val_score(plain, X, data.y, scoring=gap_scorer(), cv=2)
        >>> (scores < -0.5).tolist()  # a gap above 0.5 in each fold
        [True, True]
    """
    return _Scorer(gap, -1, constraint, pos_label, sensitive_columns)


def ratio_scorer(
    constraint: str = "demographic_parity", *, pos_label: Any = None, sensitive_columns: Any = None
) -> Callable[..., float]:
    """Make a scikit-learn scorer that measures the ratio, for use in model selection.

    The scorer returns the ratio itself, and finds the groups in the same way as `gap_scorer`.

    Args:
        constraint: The fairness metric, as for `audit`.
        pos_label: The favourable label. By default, it is the model's own favourable label.
        sensitive_columns: The columns of `X` that hold the groups. By default, they are the model's own
            `sensitive_columns`.

    Examples:
        >>> import numpy as np
        >>> from sklearn.model_selection import cross_val_score
        >>> from fairbound import FairClassifier, datasets
        >>> from fairbound.metrics import ratio_scorer
        >>> data = datasets.make_preference(n_samples=1000)
        >>> X = np.column_stack([data.X, data.sensitive_features])
        >>> plain = FairClassifier(max_gap=1, sensitive_columns=[2])
        >>> scores = cross_val_score(plain, X, data.y, scoring=ratio_scorer(), cv=2)
        >>> (scores >= 0.8).tolist()
        [False, False]
    """
    return _Scorer(ratio, 1, constraint, pos_label, sensitive_columns)


@dataclass(frozen=True)
class _Scorer:
    measure: Callable[..., float]
    sign: int
    constraint: str
    pos_label: Any
    sensitive_columns: Any

    def __post_init__(self) -> None:
        rates_of(self.constraint)

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        sensitive_features: Any = None,
        sample_weight: Any = None,
    ) -> float:
        if not is_dask(X, y, sensitive_features, sample_weight):
            check_aligned(X=X, y=y, sensitive_features=sensitive_features, sample_weight=sample_weight)
        *steps, model = unwrap(estimator)
        if sensitive_features is None and self.sensitive_columns is not None:
            sensitive_features = Schema.of(X, self.sensitive_columns, checked=False).groups(X, None)
        own = getattr(model, "sensitive_columns", None)
        for step in steps:
            X = step.transform(X)
        if sensitive_features is None:
            sensitive_features = Schema.of(X, own, checked=False).groups(X, None)
        if sensitive_features is None:
            raise ValueError(
                "A fairness scorer needs each fold's groups. Call sklearn.set_config(enable_metadata_routing=True) "
                "and pass sensitive_features to fit, or keep the groups in X and name them with sensitive_columns."
            )
        reads_groups = hasattr(model, "fitted_") and model.fitted_.reads_groups
        groups = {"sensitive_features": sensitive_features} if reads_groups and own is None else {}
        symmetric = self.measure is gap and Criterion(self.constraint).is_symmetric
        if self.pos_label is None and not symmetric and hasattr(model, "fitted_"):
            model.fitted_.population.check_favourable("This score")
        return self.sign * self.measure(
            y,
            model.predict(X, **groups),
            sensitive_features=sensitive_features,
            constraint=self.constraint,
            pos_label=getattr(model, "favourable_", None) if self.pos_label is None else self.pos_label,
            sample_weight=sample_weight,
            crossed=getattr(model, "crossed", True),
        )

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=f"{self.measure.__name__}_scorer")
        for name in ("sensitive_features", "sample_weight"):
            request.score.add_request(param=name, alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """scikit-learn's searches ask this of every scorer in a dictionary."""
        return True
