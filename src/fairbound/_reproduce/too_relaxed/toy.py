"""Figures 1 and 2, and Wu's program, on the toy data."""

import warnings
from pathlib import Path

import numpy as np

from fairbound import metrics
from fairbound._base import announce
from fairbound._data import Floats
from fairbound._reproduce.output import markdown_table, picture
from fairbound._searchfair import SearchFair
from fairbound.baselines import RelaxedClassifier
from fairbound.datasets import Dataset, make_toy

_SHIFT = -1.5  # added to the height of the linear relaxation's boundary, which leaves that relaxation unchanged
_STYLES = (("#d98200", ":"), ("#13795b", "--"), ("#6b4423", "-."), ("#c01c28", "-"))
_SURFACES = {
    "(a) True DDP": metrics.signed_gap,
    "(b) Linear": metrics.linear_relaxation,
    "(c) Convex-concave": metrics.convex_concave_relaxation,
    "(d) Wu, lower": metrics.wu_lower_bound,
    "(e) Wu, upper": metrics.wu_upper_bound,
}


def illustrate(out: Path) -> str:
    """Draw both figures, and return their numbers."""
    toy = make_toy()
    with warnings.catch_warnings(action="ignore"):  # that the relaxations fail is the point
        lines, wu = boundaries(toy), _wu_table(toy)
    announce("Drawing Figures 1 and 2")
    _draw_boundaries(out / "figure-1.png", toy, lines)
    _draw_surfaces(out / "figure-2.png", toy, lines)
    rows = []
    for name, line in lines.items():
        scores = toy.X @ line[:2] + line[2]
        values = [metric(None, scores, sensitive_features=toy.sensitive_features) for metric in _SURFACES.values()]
        rows.append([name, *(f"{abs(value):.3f}" for value in (*values[:2], np.mean((scores > 0) != toy.y)))])
    table = markdown_table(["Classifier", "DDP", "LR", "Error"], rows)
    return f"### Toy data (Figures 1 and 2)\n\n{table}\n\n{wu}"


def boundaries(toy: Dataset) -> dict[str, Floats]:
    """Figure 1's classifiers, each as the weights of x1, x2 and 1."""
    models = RelaxedClassifier(None), RelaxedClassifier("zafar"), SearchFair(stop_criterion=0)
    free, linear, fair = (
        np.append(model.coef_ @ model.reason_points_, model.coef_.sum())
        for model in (model.fit(toy.X, toy.y, toy.sensitive_features) for model in models)
    )
    shifted = linear - [0, 0, _SHIFT * linear[1]]
    return {
        "Unconstrained": free,
        "Linear relaxation": linear,
        "The same, shifted": shifted,
        "SearchFair": fair,
    }


def _wu_table(toy: Dataset) -> str:
    rows = []
    for upper, lower in ((0.05, 0.05), (0.5, 0.5), (0.95, 0.95), (1.05, 1.05), (1.95, 0)):
        try:
            model = RelaxedClassifier("wu", upper, tau_lower=lower).fit(toy.X, toy.y, toy.sensitive_features)
        except ImportError as error:
            return f"Wu's program was left out. {error}"
        rows.append([f"{upper:g}", f"{lower:g}", "yes" if model.feasible_ else "no", f"{model.violation_:.2f}"])
    return markdown_table(["Wu's upper tolerance", "Lower tolerance", "Feasible", "Both must grow by"], rows)


def _draw_boundaries(path: Path, toy: Dataset, lines: dict[str, Floats]) -> None:
    with picture(path, 7.5, 4) as figure:
        axes = figure.subplots()
        for group, colour, marks in (("protected", "#1f4e8c", "o_"), ("unprotected", "#e58a8a", "P_")):
            for label, mark in zip((1, 0), marks, strict=True):
                points = toy.X[(toy.sensitive_features == group) & (toy.y == label)]
                name = f"{group}, {'positive' if label else 'negative'}"
                axes.plot(*points.T, mark, color=colour, markersize=3.5 if label else 5, label=name)
        axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim(), xlabel="x1", ylabel="x2")
        for (name, line), (colour, dashes) in zip(lines.items(), _STYLES, strict=True):
            axes.axline((0, -line[2] / line[1]), slope=-line[0] / line[1], color=colour, ls=dashes, lw=2, label=name)
        figure.legend(loc="outside right center")


def _draw_surfaces(path: Path, toy: Dataset, lines: dict[str, Floats]) -> None:
    slopes, intercepts = np.linspace(-3, 3, 49), np.linspace(-10, 10, 49)
    plus = toy.sensitive_features == "unprotected"
    scores = slopes[:, None] * toy.X[:, 0] + intercepts[:, None, None] - toy.X[:, 1]
    with picture(path, 9, 5.2) as figure:
        *panels, spare = figure.subplots(2, 3).ravel()
        for axes, (title, metric) in zip(panels, _SURFACES.items(), strict=True):
            size = np.abs([[metric(None, each, sensitive_features=plus) for each in row] for row in scores])
            mesh = axes.pcolormesh(slopes, intercepts, size / size.max(), cmap="viridis_r", vmin=0, vmax=1)
            for (name, line), (colour, _), mark in zip(lines.items(), _STYLES, "os^X", strict=True):
                axes.plot(*(-line[[0, 2]] / line[1]), mark, color=colour, markeredgecolor="white", ms=8, label=name)
            axes.set(title=title, xlabel="slope", ylabel="intercept")
        constant = np.ptp(np.sign(scores), axis=2) == 0
        panels[0].contourf(slopes, intercepts, constant, [0.5, 1], colors="none", hatches=[".."])
        spare.axis("off")
        spare.legend(*panels[0].get_legend_handles_labels(), loc="upper center")
        label = "size over the panel's largest (0 is fair)"
        figure.colorbar(mesh, spare.inset_axes((0.05, 0.25, 0.9, 0.07)), orientation="horizontal", label=label)
