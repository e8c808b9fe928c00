"""The two-dimensional data of Figures 1 and 2 of "Too Relaxed to Be Fair"."""

import numpy as np

from fairbound.datasets._dataset import Dataset

# Group, label, eighths of the rows, mean and variance of each round Gaussian.
_CLOUDS = (
    ("protected", 0, 2, (2.0, -2.0), 1.0),
    ("protected", 1, 1, (3.0, -1.0), 1.0),
    ("protected", 1, 1, (1.0, 4.0), 0.5),
    ("unprotected", 1, 2, (2.5, 2.5), 1.0),
    ("unprotected", 0, 2, (4.5, -1.5), 1.0),
)


def make_toy(n_samples: int = 600, random_state: int | None = 0) -> Dataset:
    """Generate the toy data set of "Too Relaxed to Be Fair".

    It has two unscaled features. Each of the four combinations of group and label has a quarter of the rows.

    The protected group's positive rows come from a mixture of two Gaussians. The paper does not give the weights of the
    mixture, so this function makes them equal.

    Args:
        n_samples: The number of rows, at least 8.
        random_state: The seed.

    Examples:
        >>> from fairbound.datasets import make_toy
        >>> toy = make_toy(400)
        >>> toy.X.shape
        (400, 2)
        >>> print(toy.y[toy.sensitive_features == "protected"].mean())
        0.5
    """
    if n_samples < 8:
        raise ValueError(f"n_samples must be at least 8, so that every cloud has a row, but got {n_samples}.")
    rng = np.random.default_rng(random_state)
    group, label, eighths, mean, variance = map(np.array, zip(*_CLOUDS, strict=True))
    cloud = rng.permutation(np.resize(np.repeat(np.arange(len(_CLOUDS)), eighths), n_samples))
    X = mean[cloud] + np.sqrt(variance[cloud, None]) * rng.standard_normal((n_samples, 2))
    credit = "Drawn as described by Lohaus, Perrot and von Luxburg (2020), appendix B."
    return Dataset("Toy", X, label[cloud], group[cloud], ("x1", "x2"), n_samples, credit)
