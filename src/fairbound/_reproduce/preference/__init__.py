"""The experiments of "From Parity to Preference-based Notions of Fairness" (Zafar et al., NIPS 2017)."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl

from fairbound._preference import shortfalls
from fairbound._reproduce import Request
from fairbound._reproduce.jobs import Runner
from fairbound._reproduce.loading import load_tables
from fairbound._reproduce.output import markdown_table, write_text
from fairbound._reproduce.preference import figure
from fairbound._reproduce.preference.fits import PROTOCOLS, Method, PreferenceJob, PreferenceProtocol, fit_preference
from fairbound.datasets import Dataset, load_preference, make_preference

_SYNTHETIC = {"linear": 20_000, "nonlinear": 4000}
_LOADERS = {name: partial(load_preference, name) for name in ("compas", "adult", "stop_and_frisk")}
TABLES = (*_SYNTHETIC, *_LOADERS)

_ZERO_COVARIANCE, _TRUE_PARITY = Method("ramp", "parity"), Method("fairbound", "parity")
_TITLES = {
    Method("ramp", None): "Unconstrained",
    _ZERO_COVARIANCE: "Parity: zero covariance",
    _TRUE_PARITY: "Parity: gap 0.01",
    Method("ramp", "treatment"): "Treatment: ramp",
    Method("fairbound", "treatment"): "Treatment: fairbound",
    Method("ramp", "impact"): "Impact: ramp",
    Method("supplied", "impact"): "Impact: fairbound, the ramp's baseline",
    Method("fairbound", "impact"): "Impact: fairbound",
    Method("ramp", "both"): "Both: ramp",
    Method("supplied", "both"): "Both: fairbound, the ramp's baseline",
    Method("fairbound", "both"): "Both: fairbound",
    Method("margin", "both"): "Both: fairbound, with the margin",
}
# Accuracy in the authors' demonstration (2,000 rows) and in the supplement.
_PUBLISHED = {
    "linear": {None: "0.840", "parity": "0.558", "impact": "0.758", "both": "0.742"},
    "nonlinear": {None: "0.96", "parity": "0.61", "treatment": "0.93", "impact": "0.84"},
}
_LEGEND = (
    "Means over 70/30 splits, each of a fresh draw if the data is synthetic. Accuracy and benefits are on the test "
    "rows; in brackets is the benefit under the other group's classifier. A violation is the largest shortfall of a "
    "true benefit. The ramp's baseline is zero covariance, and fairbound's is a gap of 0.01 unless stated. All but "
    "the parity models use the sensitive attribute in each decision, which some laws forbid in hiring and lending."
)


def run(request: Request, runner: Runner) -> list[str]:
    """Write Figure 4 and each split's numbers, and return the summary."""
    protocol, out = PROTOCOLS[request.setting], request.out
    tables, absent = load_tables(request, _LOADERS)
    draws = {
        shape: [make_preference(shape, n_rows, seed) for seed in range(protocol.splits)]
        for shape, n_rows in _SYNTHETIC.items()
        if shape in (request.tables or _SYNTHETIC) and request.own is None
    } | {name: [data] * protocol.splits for name, data in tables.items()}
    out.mkdir(parents=True, exist_ok=True)
    parts, lines = [f"## Preference-based fairness: the {request.setting} setting", *absent, _LEGEND], []
    if "nonlinear" in draws and not find_spec("cvxpy"):
        parts.append("The paper's method is left out on the non-linear data: its dual needs the 'baselines' extra.")
    for name, samples in draws.items():
        shape = name if name in _SYNTHETIC else "real"
        results = [_fit_all(data, split, shape, protocol, runner) for split, data in enumerate(samples)]
        if shape == "nonlinear":
            figure.draw(out / "figure-4.png", samples[0], results[0])
        own = [line for split, each in enumerate(results) for line in _lines(samples[0].name, split, each)]
        table = _tabulate(pl.DataFrame(own), np.unique(samples[0].sensitive_features), _PUBLISHED.get(name, {}))
        parts += [f"### {samples[0].name}", table, samples[0].credit]
        lines += own
    write_text(out / "results.csv", pl.DataFrame(lines).write_csv())
    return parts


def _fit_all(data: Dataset, split: int, shape: str, protocol: PreferenceProtocol, runner: Runner) -> dict[Method, Any]:
    """Every method on one split. Those that are given the ramp's baseline wait for it."""
    with_ramp = shape != "nonlinear" or (split < protocol.dual_splits and find_spec("cvxpy"))
    jobs = [PreferenceJob(method, split, shape, protocol) for method in _TITLES if with_ramp or method.kind != "ramp"]
    stage = f"{data.name}, split {split + 1}"
    done = runner.run(stage, fit_preference, data, (job for job in jobs if job.method.kind != "supplied"))
    if with_ramp:
        floors = tuple(
            row[0] for row in done[PreferenceJob(_ZERO_COVARIANCE, split, shape, protocol)]["train"]["benefits"]
        )
        waiting = (job._replace(supplied=floors) for job in jobs if job.method.kind == "supplied")
        done |= runner.run(stage, fit_preference, data, waiting)
    return {job.method: result for job, result in done.items()}


def _lines(table: str, split: int, results: dict[Method, Any]) -> Iterator[dict[str, Any]]:
    for method, result in results.items():
        line = {"table": table, "model": _TITLES[method], "split": split}
        baseline = results[_ZERO_COVARIANCE if method.kind in ("ramp", "supplied") else _TRUE_PARITY]
        for part in ("train", "test"):
            benefits, floors = np.array(result[part]["benefits"]), np.diagonal(baseline[part]["benefits"])
            line[f"{part}_accuracy"] = result[part]["accuracy"]
            line[f"{part}_violation"] = float(shortfalls(method.preference, benefits, floors).max())
        yield line | {f"benefit_{z}_under_{h}": float(share) for (z, h), share in np.ndenumerate(benefits)}


def _tabulate(lines: pl.DataFrame, groups: Any, published: dict[str | None, str]) -> str:
    rows = []
    for method, title in _TITLES.items():
        own = lines.filter(model=title)
        if own.is_empty():
            continue
        mean = own.drop("table", "model").mean().row(0, named=True)
        paper = published.get(method.preference) if method.kind == "ramp" else None
        benefits = [f"{mean[f'benefit_{z}_under_{z}']:.2f} ({mean[f'benefit_{z}_under_{1 - z}']:.2f})" for z in (0, 1)]
        violation = f"{mean['train_violation']:.3f} / {mean['test_violation']:.3f}"
        accuracy = f"{mean['test_accuracy']:.3f}" + (f" [{paper}]" if paper else "")
        rows.append(
            [title, str(len(own)), accuracy, *benefits, "" if method.preference in (None, "parity") else violation]
        )
    header = [
        "Model",
        "Splits",
        "Accuracy" + " [published]" * bool(published),
        *(f"Benefit: {name}" for name in groups),
    ]
    return markdown_table([*header, "Violation: train / test"], rows)
