"""What `monitor` returns."""

import hashlib
from datetime import UTC, datetime
from typing import Any

import numpy as np
import scipy

from fairbound import __version__
from fairbound._audit import Origin, Source, phrases
from fairbound._monitoring.cautions import cautions
from fairbound._monitoring.fairness import Fairness
from fairbound._monitoring.findings import Findings
from fairbound._monitoring.rates import GroupRates
from fairbound._monitoring.settings import Settings
from fairbound._monitoring.wording import describe, headline, on_rates
from fairbound._rates import Bound
from fairbound._render import Facts, Report, count

_MOST_LOG_EVIDENCE = 700  # more would overflow a float


class MonitorResult(Report):
    """A model's record period by period. Print it, show it in a notebook, or use `to_dict`, `to_html` or `to_excel`.

    Attributes:
        breach: The first period in which a breach of the bound was established, or None.
        drift: The first period in which drift of a feature or of the selection rate was established, or None.
        tested_through: The period up to which the bound was tested for every group, or None.
        verdict: `"breach"`; or else `"drift"`; or else `"inconclusive"` if the bound could not be tested in the latest
            period, or if nothing could be tested; or else `"no_alarm"`, which is no proof that the bound holds.

    Examples:
        >>> from fairbound import FairClassifier, datasets, monitor
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> model = FairClassifier(max_gap=0.1).fit(X, y, sensitive_features=group)
        >>> new = datasets.make_toy(900, random_state=1)
        >>> month = ["2025-01"] * 300 + ["2025-02"] * 300 + ["2025-03"] * 300
        >>> result = monitor(model, new.X, period=month, sensitive_features=new.sensitive_features)
        >>> result.verdict, result.breach, result.drift
        ('no_alarm', None, None)
    """

    def __init__(self, found: Findings) -> None:
        history, settings, fairness = found.history, found.settings, found.fairness
        firsts = {"breach": found.breach, "drift": found.drift.first, "tested_through": found.through}
        self.breach, self.drift, self.tested_through = (
            None if at is None else history.calendar.periods[at] for at in firsts.values()
        )
        self.verdict = found.verdict
        bound, criterion = (fairness.bound, fairness.criterion) if fairness else (Bound(), None)
        said, source = cautions(found), _source(found)
        versions = {"fairbound": __version__, "numpy": np.__version__, "scipy": scipy.__version__}
        fit = getattr(getattr(found.watched.model, "guarantee_", None), "provenance", None)
        hashes = {"data_hash": _hash(found), "training_data_hash": fit and fit.data_hash}
        record = {
            "kind": "monitor",
            "verdict": self.verdict,
            **{name: None if at is None else _period(found, at) for name, at in firsts.items()},
            "finding": " ".join([headline(found), *on_rates(found)]),
            "worst_period": _worst(found),
            "pooled": fairness and _rates(fairness, fairness.pooled, fairness.pooled_figures, 0),
            "checked": {
                "bound": found.through is not None and not found.obstacles,
                "selection_rate": found.drift.trained_rate is not None,
                "features": found.drift.names,
            },
            **{name: getattr(criterion, name, None) for name in ("constraint", "crossed", "min_group_size")},
            "control_group": (criterion and dict(criterion.control)) or None,
            **{name: getattr(bound, name) for name in ("max_gap", "min_ratio", "min_rate")},
            **{
                name: getattr(settings, name)
                for name in ("confidence", "max_shift", "every", "label_delay", "drift_only")
            },
            "columns": history.groups.columns if history.groups else (),
            "stratified": history.stratified,
            "pos_label": found.watched.favourable,
            "n_rows": int(found.rows.sum()),
            "training_selection_rate": found.drift.trained_rate,
            "cautions": said,
            "periods": [_figures(found, at) for at in range(len(found.names))],
            "provenance": source,
            "versions": versions,
            **hashes,
        }
        facts = {
            "Date (UTC)": source.date,
            "File": source.file,
            "SHA-256 of the file": source.sha256,
            "Command" if settings.origin else "Call": source.command,
            "Rows read": count(source.rows_read),
            "Rows left out": f"{count(history.undated)} with no period" if history.undated else "none",
            "Favourable label": str(found.watched.favourable),
            **dict([phrases.versions(versions)]),
            "Hash of the counts": hashes["data_hash"],
            "Hash of the model's training data": hashes["training_data_hash"],
        }
        super().__init__(record, describe(found, said, Facts([(name, text) for name, text in facts.items() if text])))


def _period(found: Findings, at: int) -> Any:
    period = found.history.calendar.periods[at]
    return period if isinstance(period, int | float) else found.names[at]


def _figures(found: Findings, at: int) -> dict[str, Any]:
    fairness, drift = found.fairness, found.drift
    doubt, figures = fairness.doubt if fairness else None, {name: own[at] for name, own in found.figures.items()}
    no_groups: dict[str, Any] = {"gap": None, "ratio": None, "lowest_rate": None, "groups": []}
    return {
        "period": _period(found, at),
        "n_rows": int(found.rows[at]),
        "labelled_rows": int(found.labelled[at]),
        "selection_rate": found.selection_rates[at],
        "selection_rate_drifted": drift.of_decisions[at],
        "accuracy": found.accuracies[at],
        **(_rates(fairness, fairness.by_period, figures, at) if fairness else no_groups),
        "tested": bool(fairness and doubt and fairness.coverage.compared[at].all()),
        "lapses": [each.code for each in (fairness.coverage.lapses if fairness else ()) if each.periods[at]],
        "evidence": np.exp(min(doubt.log_evidence[at], _MOST_LOG_EVIDENCE)) if doubt else None,
        "shifts": dict(zip(drift.names, drift.shifts[at].tolist(), strict=False)),
        "drifted": [drift.names[feature] for feature in drift.features_in(at)],
    }


def _rates(fairness: Fairness, found: GroupRates, figures: dict[str, float], at: int) -> dict[str, Any]:
    groups = [
        {
            "columns": each.columns,
            "group": name,
            "measure": each.rate.name,
            "rate": found.rates[at, cell],
            "rows": int(found.rows[at, cell]),
            "compared": fairness.compared[cell],
        }
        for each in fairness.shown.comparisons
        for name, cell in zip(each.names, each.cells, strict=True)
    ]
    return {**{name.replace(" ", "_"): value for name, value in figures.items()}, "groups": groups}


def _worst(found: Findings) -> dict[str, Any] | None:
    if not found.fairness or not (worst := found.fairness.worst):
        return None
    groups = zip(worst.groups, worst.rates, worst.rows, strict=True)
    return {
        "period": _period(found, worst.period),
        "columns": worst.comparison.columns,
        "measure": worst.comparison.rate.name,
        "groups": [{"group": name, "rate": rate, "rows": rows} for name, rate, rows in groups],
        **{name.replace(" ", "_"): value for name, value in worst.figures.items()},
    }


def _source(found: Findings) -> Source:
    settings, undated = found.settings, found.history.undated
    own = {name: getattr(settings, name) for name in ("confidence", "every", "max_shift")} | dict(settings.comparison)
    own |= {
        name: value
        for name in ("label_delay", "drift_only")
        if (value := getattr(settings, name)) != getattr(Settings, name)
    }
    given = [f"{name}={value!r}" for name, value in own.items() if value is not None]
    origin = settings.origin or Origin(f"monitor({', '.join(['...', *given])})")
    exclusions = {"with no period": undated} if undated else {}
    return Source(datetime.now(UTC).date().isoformat(), *origin, int(found.rows.sum()) + undated, exclusions)


def _hash(found: Findings) -> str:
    history = found.history
    digest = hashlib.sha256(repr([found.names, history.groups and history.groups.names]).encode())
    for counts in (history.cases, history.bins):
        digest.update(b"" if counts is None else counts.astype("<i8").tobytes())
    return digest.hexdigest()
