"""Figure 4 of the supplement: each group's classifier on the non-linear data."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from fairbound._reproduce.output import picture
from fairbound._reproduce.preference.fits import MESH, Method
from fairbound.datasets import Dataset

_COLUMNS = {None: "Unconstrained", "parity": "Parity", "treatment": "Preferred treatment", "impact": "Preferred impact"}
_METHODS = {"ramp": "The paper's method: the SVM dual, with no intercept in any panel", "fairbound": "fairbound"}
_LABELS = (("#c4560c", "unfavourable label"), ("#1f4e8c", "favourable label"))
_ACCEPTED = "#d5e3f5"
_POINTS = 160


def draw(path: Path, data: Dataset, results: Mapping[Method, Any]) -> None:
    """Two rows of panels for each method, one for each group."""
    with picture(path, 9, 9.8) as figure:
        for kind, part in zip(_METHODS, figure.subfigures(len(_METHODS), squeeze=False).ravel(), strict=True):
            part.suptitle(_METHODS[kind], fontweight="bold")
            panels = part.subplots(2, len(_COLUMNS))
            for column, (preference, title) in zip(panels.T, _COLUMNS.items(), strict=True):
                result = results.get(Method(kind, preference))
                for group, axes in enumerate(column):
                    if result is None:
                        axes.axis("off")
                        continue
                    _panel(axes, data, group, result)
                    axes.set_title(f"{title}\naccuracy {result['test']['accuracy']:.2f}" if group == 0 else "")
            for group, row in enumerate(panels):
                next(axes for axes in row if axes.axison).set_ylabel(f"Classifier of group {group}")
        keys = [Line2D([], [], color=colour, marker="s", ls="none", label=label) for colour, label in _LABELS]
        keys += [Line2D([], [], color="0.3", marker=mark, mfc="none", ls="none") for mark in "xo"]
        names = [*(label for _, label in _LABELS), "group 0", "group 1", "accepted"]
        figure.legend([*keys, Patch(color=_ACCEPTED)], names, loc="outside lower center", ncols=5)


def _panel(axes: Any, data: Dataset, group: int, result: Any) -> None:
    scores = np.reshape(result["mesh"][group], (len(MESH), len(MESH)))
    axes.contourf(MESH, MESH, scores, [0, np.inf], colors=[_ACCEPTED])
    axes.contour(MESH, MESH, scores, [0], colors="#1b2430", linewidths=1)
    own = np.flatnonzero(data.sensitive_features == group)[:_POINTS]
    for label, (colour, _) in enumerate(_LABELS):
        axes.plot(*data.X[own[data.y[own] == label]].T, "xo"[group], color=colour, mfc="none", ms=3, mew=0.7)
    accepts = [row[group] for row in result["test"]["benefits"]]
    axes.set(xticks=[], yticks=[], xlim=MESH[[0, -1]], ylim=MESH[[0, -1]])
    axes.set_xlabel(f"accepts {accepts[0]:.0%} of 0, {accepts[1]:.0%} of 1")
    axes.spines[:].set_visible(True)
