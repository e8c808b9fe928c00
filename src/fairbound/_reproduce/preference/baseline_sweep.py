"""How the baseline's benefit sets the accuracy of preferred impact on the non-linear data."""

from collections.abc import Sequence

import numpy as np

from fairbound._reproduce.jobs import Runner
from fairbound._reproduce.output import markdown_table
from fairbound._reproduce.preference.fits import Method, PreferenceJob, PreferenceProtocol, fit_preference
from fairbound.datasets import Dataset, make_preference
from fairbound.datasets._preference import favourable_chance

_BENEFITS = (0, 0.3, 0.4, 0.5, 0.6, 0.7)  # 0 leaves the models unconstrained
_POPULATION = 200_000  # enough rows for a standard error of about 0.001 in the best possible accuracy
_LEGEND = (
    "Mean test accuracy of preferred impact when each group's baseline benefit is given. The best possible classifier "
    "knows the true densities, and accepts each group's members in order of their chance of the favourable label."
)


def sweep(samples: Sequence[Dataset], protocol: PreferenceProtocol, runner: Runner) -> list[str]:
    """Fit fairbound at each baseline benefit on each draw, and return the summary."""
    accuracies = []
    for split, data in enumerate(samples):
        job = PreferenceJob(Method("supplied", "impact"), split, "nonlinear", protocol)
        jobs = [job._replace(supplied=(benefit, benefit)) for benefit in _BENEFITS]
        done = runner.run(f"Baseline benefits, split {split + 1}", fit_preference, data, jobs)
        accuracies.append([done[job]["test"]["accuracy"] for job in jobs])
    rows = {"fairbound": np.mean(accuracies, axis=0), "Best possible": best_possible(_BENEFITS)}
    table = markdown_table(
        ["Baseline benefit", *map(str, _BENEFITS)],
        ([name, *(f"{accuracy:.3f}" for accuracy in row)] for name, row in rows.items()),
    )
    return ["### The baseline's benefit on the non-linear data", _LEGEND, table]


def best_possible(benefits: Sequence[float]) -> list[float]:
    """For each benefit, the highest accuracy on the population of any classifier that gives it to both groups.

    By the Neyman-Pearson lemma, that classifier thresholds p = P(y = 1 | x) in each group: at 1/2, or lower if the
    benefit needs it. Its accuracy is the mean of p over those accepted and of 1 - p over the rest.
    """
    population = make_preference("nonlinear", _POPULATION)
    chance, group = favourable_chance("nonlinear", population.X), population.sensitive_features
    quantiles = np.array([np.quantile(chance[group == each], 1 - np.array(benefits)) for each in (0, 1)])
    thresholds = np.minimum(quantiles, 0.5).T  # shape (n_benefits, n_groups)
    return [float(np.where(chance >= each[group], chance, 1 - chance).mean()) for each in thresholds]
