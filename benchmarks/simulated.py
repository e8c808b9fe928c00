"""Random populations whose true rates are known, to measure how often a bound holds on new data.

Within each group the features are normal, and the label is a noisy linear function of them. A linear model's rates on
such a population follow from an integral. Any other model's are counted on a large sample of each group.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

CONSTRAINTS = (
    "demographic_parity",
    "equal_opportunity",
    "false_positive_rate_parity",
    "equalized_odds",
    "predictive_parity",
)
_MOST_VALUES = 3_000_000  # rows times features, which keeps a thousand fits within minutes
_POINTS = (np.arange(2000) + 0.5) / 2000


@dataclass(frozen=True)
class Population:
    """Each group's share and mean features, and the label's coefficients and its intercept in each group."""

    shares: np.ndarray
    means: np.ndarray
    coef: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def drawn(cls, rng, n_groups, width):
        """The groups range from nearly alike to far apart, and the label from hard to easy to predict."""
        shares = rng.dirichlet(np.full(n_groups, rng.choice([2.0, 10.0])))
        apart, signal = rng.choice([0.3, 0.8, 1.5]), rng.choice([0.8, 1.5, 2.5])
        coef = rng.standard_normal(width)
        coef /= np.linalg.norm(coef)
        means = rng.standard_normal((n_groups, width)) / np.sqrt(width)
        means = apart * (means + 0.3 * rng.standard_normal((n_groups, 1)) * coef)
        intercepts = rng.uniform(-0.6, 0.6) + 0.2 * apart * rng.standard_normal(n_groups)
        return cls(shares, means, signal * coef, intercepts)

    def sample(self, rng, n_rows):
        group = rng.choice(len(self.shares), n_rows, p=self.shares)
        X = rng.standard_normal((n_rows, len(self.coef))) + self.means[group]
        return X, (X @ self.coef + self.intercepts[group] + rng.standard_normal(n_rows) > 0).astype(int), group

    def linear_confusion(self, model):
        """By group, the share that has the favourable label, that is selected, and that is both."""
        scores = model.decision_function(np.vstack([np.eye(len(self.coef)), np.zeros(len(self.coef))]))
        slope = scores[:-1] - scores[-1]
        size = np.linalg.norm(slope) + 1e-300
        along, level = self.coef @ slope / size, self.means @ self.coef + self.intercepts
        selected = ndtr((self.means @ slope + scores[-1]) / size)
        score = -ndtri(np.maximum(selected[:, None] * _POINTS, 1e-300))  # evenly spread over those who are selected
        both = selected * ndtr((level[:, None] + along * score) / np.sqrt(1 + self.coef @ self.coef - along**2)).mean(
            axis=1
        )
        return ndtr(level / np.sqrt(1 + self.coef @ self.coef)), selected, both

    def sampled_confusion(self, model, rng, n_rows):
        """The same from so many rows of each group, with each row's probability in place of its label."""
        noise, found = rng.standard_normal((n_rows, len(self.coef))), []
        for mean, intercept in zip(self.means, self.intercepts, strict=True):
            label, selected = ndtr((noise + mean) @ self.coef + intercept), model.predict(noise + mean)
            found.append((label.mean(), selected.mean(), np.mean(label * selected)))
        return np.transpose(found)


def true_rates(constraint, confusion):
    """Each compared rate of each group."""
    favourable, selected, both = confusion
    with np.errstate(invalid="ignore"):
        true_positive, false_positive = both / favourable, (selected - both) / (1 - favourable)
        by_constraint = (
            [selected],
            [true_positive],
            [false_positive],
            [true_positive, false_positive],
            [both / selected],
        )
    return np.nan_to_num(by_constraint[CONSTRAINTS.index(constraint)])


def problem(seed, most_rows=300_000):
    """A population, the rows drawn from it, and the settings of a fit."""
    rng = np.random.default_rng(seed)
    n_rows = int(np.exp(rng.uniform(np.log(1000), np.log(most_rows))))
    width = min(rng.choice([3, 10, 30, 100]), _MOST_VALUES // n_rows)
    population = Population.drawn(rng, rng.choice([2, 2, 2, 3, 3, 4, 5, 7, 10]), width)
    bounds = [{"max_gap": gap} for gap in (0.02, 0.05, 0.1, 0.15)] + [{"min_ratio": ratio} for ratio in (0.8, 0.9)]
    return population, population.sample(rng, n_rows), {"constraint": CONSTRAINTS[seed % 5], **bounds[rng.integers(6)]}
