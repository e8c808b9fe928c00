"""The report on a fitted model."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from fairbound._data import check_weights, over_rows
from fairbound._preference import PreferenceClassifier, preference_report
from fairbound._render import Report
from fairbound._report.model import HeldOut, record, summarise
from fairbound._report.model_wording import describe
from fairbound._report.trade_off import Frontier


def report(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    sensitive_features: Any = None,
    sample_weight: Any = None,
    frontier: Frontier | None = None,
) -> Report:
    """Describe a fitted model for the person who must approve it.

    The report opens with the verdict. It gives each group's rate beside the unconstrained and the constant
    model, who gains and who loses, exactly what is guaranteed, and what is needed to repeat the fit.

    Args:
        model: A fitted `FairClassifier`; or a `PreferenceClassifier`, whose report gives the benefit matrix
            and any envy, and takes no weights or frontier.
        X: Held-out rows, which were not given to `fit`. They are reported apart, with exact intervals.
        y: Their true labels.
        sensitive_features: Their groups, unless the model's `sensitive_columns` finds them in `X`.
        sample_weight: Their weights. Unequal weights give no intervals.
        frontier: The result of `frontier`, to show with this model marked on it.

    Returns:
        The report. Print it, show it in a notebook, or use its `to_dict` or `to_html`.
    """
    if isinstance(model, PreferenceClassifier):
        if sample_weight is not None or frontier is not None:
            raise ValueError("The report on a PreferenceClassifier takes no sample_weight or frontier. Leave it out.")
        return preference_report(model, X, y, sensitive_features)
    if not hasattr(model, "_tallies"):
        raise ValueError(
            f"report needs a fitted FairClassifier, but got {type(model).__name__}. Of a Pipeline or a "
            "search, give the FairClassifier inside it. For any other model, give its decisions to audit."
        )
    check_is_fitted(model)
    guarantee = model.guarantee_
    if frontier is not None and not isinstance(frontier, Frontier):
        raise ValueError(f"frontier must be a result of fairbound.frontier, but got {frontier!r:.80}.")
    if frontier is not None and frontier.constraint != guarantee.constraint:
        raise ValueError(
            f"The frontier is for {frontier.constraint!r} but the model is for {guarantee.constraint!r}. "
            "Compute the frontier with the model's constraint."
        )
    given = any(part is not None for part in (X, y, sensitive_features, sample_weight))
    held_out = _held_out(model, X, y, sensitive_features, sample_weight) if given else None
    summary = summarise(guarantee, model._aim(), model.favourable_, held_out, frontier)
    return Report(record(summary), describe(summary))


def _held_out(model: Any, X: Any, y: Any, sensitive_features: Any, sample_weight: Any) -> HeldOut:
    if X is None or y is None:
        raise ValueError("To report on held-out rows, give both X and y. Otherwise give the model alone.")
    groups, tally, unconstrained = model._tallies(X, y, sensitive_features, sample_weight)
    if not tally.any():
        raise ValueError("There are no held-out rows with any weight. Give some, or give the model alone.")
    if sample_weight is None:
        return HeldOut(groups, tally, unconstrained, int(tally.sum()), weighted=False)
    n_rows, least, most = over_rows(_extent, {"sample_weight": sample_weight}).fold(_widest)
    if least < most:
        return HeldOut(groups, tally, unconstrained, n_rows, weighted=True)
    # Equal weights add no evidence, so the intervals count rows.
    return HeldOut(groups, np.rint(tally / most), np.rint(unconstrained / most), n_rows, False)


def _extent(sample_weight: Any) -> tuple[int, float, float]:
    weight = check_weights(sample_weight, len(sample_weight))
    return len(weight), weight.min(), weight.max()


def _widest(extents: list[tuple[int, float, float]]) -> tuple[int, float, float]:
    sizes, least, most = zip(*extents, strict=True)
    return sum(sizes), min(least), max(most)
