"""Figures 3 and 4: the test gap and accuracy on Adult, over beta and over tau or lambda."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fairbound._data import Floats
from fairbound._reproduce.jobs import Runner
from fairbound._reproduce.output import markdown_table, picture
from fairbound._reproduce.too_relaxed.fits import DataSplit, measure
from fairbound._reproduce.too_relaxed.protocol import ComparisonProtocol
from fairbound._searchfair import SearchFair, TwoGroupProblem
from fairbound.baselines import RelaxedClassifier
from fairbound.datasets import Dataset

_LEGEND = "A cell is the men's selection rate minus the women's. beta is the strength of the regularisation."
BETAS = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1)  # the paper's grid of penalties, and one stronger
_FIGURES = {"tau": (3, "the linear relaxation's tau"), "lambda": (4, "SearchFair's lambda")}


@dataclass(frozen=True)
class SweepPoint:
    """One fit: which parameter is varied, its value, the ridge penalty and the number of rows."""

    parameter: str
    value: float
    beta: float
    rows: int


class _FixedMultiplier(SearchFair):
    """SearchFair's problem, solved at ``lambda_max`` alone."""

    def _solve(self, problem: TwoGroupProblem) -> Floats:
        return problem.solve(self._objective(problem, self.lambda_max)).coef


def fit_point(data: Dataset, point: SweepPoint) -> dict[str, float]:
    """The test metrics of an RBF model of the default width."""
    train, test = DataSplit(0, point.rows, point.rows).rows(data)
    model = RelaxedClassifier(tau=point.value) if point.parameter == "tau" else _FixedMultiplier(lambda_max=point.value)
    model.set_params(kernel="rbf", reg_beta=point.beta)
    model.fit(data.X[train], data.y[train], data.sensitive_features[train])
    return measure(data, test, model.decision_function(data.X[test]))


def sweep(adult: Dataset, protocol: ComparisonProtocol, runner: Runner, out: Path) -> str:
    """Draw both figures, and return their gaps."""
    values, parts = np.linspace(0, 1, protocol.surface_points).round(6).tolist(), []
    for parameter, (number, title) in _FIGURES.items():
        points = [SweepPoint(parameter, value, beta, protocol.surface_rows) for beta in BETAS for value in values]
        results = runner.run(f"Figure {number}", fit_point, adult, points)
        gaps, errors = (
            np.reshape([results[point][key] for point in points], (len(BETAS), -1)) for key in ("DDP", "error")
        )
        _draw(out / f"figure-{number}.png", title, values, gaps, 1 - errors)
        rows = ([f"{beta:.0e}", *(f"{gap:z.2f}" for gap in row)] for beta, row in zip(BETAS, gaps, strict=True))
        table = markdown_table(["beta", *(f"{parameter} = {value:g}" for value in values)], rows)
        parts.append(f"### Test DDP on Adult, over {title} (Figure {number})\n\n{_LEGEND}\n\n{table}")
    return "\n\n".join(parts)


def _draw(path: Path, parameter: str, values: list[float], gaps: Floats, accuracies: Floats) -> None:
    reach = max(np.abs(gaps).max(), 0.01)
    panels: tuple[tuple[str, Floats, dict[str, Any]], ...] = (
        ("(a) Test DDP, men minus women", gaps, {"cmap": "RdYlBu_r", "vmin": -reach, "vmax": reach}),
        ("(b) Test accuracy", accuracies, {"cmap": "viridis"}),
    )
    with picture(path, 9, 2.9) as figure:
        for axes, (title, cells, colours) in zip(figure.subplots(1, 2), panels, strict=True):
            figure.colorbar(axes.pcolormesh(values, np.log10(BETAS), cells, **colours))
            axes.set_yticks(np.log10(BETAS), [f"{beta:.0e}" for beta in BETAS])
            axes.set(title=title, xlabel=parameter, ylabel="beta")
