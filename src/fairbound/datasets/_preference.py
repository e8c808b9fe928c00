"""The data of "From Parity to Preference-based Notions of Fairness in Classification"."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit, logsumexp

from fairbound._base import check_choice, check_count
from fairbound.datasets import _adult
from fairbound.datasets._dataset import Dataset, encode
from fairbound.datasets._sources import Folder
from fairbound.datasets._stop_and_frisk import read_stops
from fairbound.datasets._too_relaxed import COMPAS_CREDIT, read_compas

TRAINING_SHARE = 0.7  # the paper's 70/30 split
_ANGLE = np.pi / 8
# Each Gaussian's mean and covariance, for the unfavourable label and then the favourable one.
_LINEAR = ([((-2, -2), ((10, 1), (1, 3)))], [((2, 2), ((5, 1), (1, 5)))])
_NONLINEAR = ([((4, -4), ((4, 2), (2, 5))), ((-4, 6), ((6, 2), (2, 3)))], [*_LINEAR[1], *_LINEAR[0]])
_CLASSES = {"linear": _LINEAR, "nonlinear": _NONLINEAR}
# The supplement prints [4 4; 2 5], which is no covariance. SciPy's density reads its lower triangle, as above,
# and NumPy's legacy sampler draws from this matrix instead.
_DRAWN_AS = {(4, -4): ((3.471, 2.820), (2.820, 5.749))}


def make_preference(shape: str = "linear", n_samples: int = 4000, random_state: int | None = 0) -> Dataset:
    """Generate the synthetic data set of Zafar et al. (2017).

    It has two unscaled features, two equally common labels, and the groups 0 and 1. To draw a row's group, its features
    are rotated by pi/8. The probability of group 1 is the probability that the rotated point would have the favourable
    label.

    Args:
        shape: `"linear"` draws each label's features from one Gaussian. `"nonlinear"` draws them from an equal mixture
            of two Gaussians.
        n_samples: The number of rows. The non-linear data set in the paper's supplement has 4,000.
        random_state: The seed.

    Examples:
        >>> from fairbound.datasets import make_preference
        >>> data = make_preference()
        >>> data.X.shape
        (4000, 2)
        >>> for group in (0, 1):
        ...     print(f"{group}: {data.y[data.sensitive_features == group].mean():.1f}")
        0: 0.2
        1: 0.8
    """
    check_choice("shape", shape, ("linear", "nonlinear"))
    check_count("n_samples", n_samples, least=2)
    rng, classes = np.random.default_rng(random_state), _CLASSES[shape]
    y = rng.permutation(np.arange(n_samples) % 2)
    clouds = [
        rng.multivariate_normal(mean, _DRAWN_AS.get(mean, covariance), n_samples, method="cholesky")
        for mixture in classes
        for mean, covariance in mixture
    ]
    X = np.array(clouds)[y * len(classes[0]) + rng.integers(len(classes[0]), size=n_samples), np.arange(n_samples)]
    rotated = X @ np.array([[np.cos(_ANGLE), -np.sin(_ANGLE)], [np.sin(_ANGLE), np.cos(_ANGLE)]])
    group = rng.random(n_samples) < expit(_log_density(classes[1], rotated) - _log_density(classes[0], rotated))
    name = "Linear synthetic" if shape == "linear" else "Non-linear synthetic"
    credit = "Drawn as described by Zafar, Valera, Gomez Rodriguez, Gummadi and Weller (2017)."
    return Dataset(name, X, y, group.astype(np.int64), ("x1", "x2"), round(TRAINING_SHARE * n_samples), credit)


def load_preference(name: str, folder: Folder = None, random_state: int | None = 0) -> Dataset:
    """Load one of the three real data sets of Zafar et al. (2017). In each of them, 1 is the favourable label.

    - `"compas"` has 5,278 Black and White defendants. The label is 1 if the defendant did not reoffend within two
      years.
    - `"adult"` has the 45,222 rows with no missing values, grouped by sex. The label is 1 for a high income. The paper
      keeps only features that are not sensitive, so race is left out too.
    - `"stop_and_frisk"` has the police stops of Black and White people on suspicion of carrying a weapon in New York in
      2012. The label is 1 if there was no weapon, and the rows are sampled so that both labels are equally common. The
      data are read from the NYPD's file for that year, `2012.csv`. If that file is absent, they are read from the
      extract `sqf_2012_cpw_subset.csv`. **The extract is only about half of the paper's data set** (2,250 rows against
      5,832). It is not a random half, and it lacks some of the paper's features.

    Args:
        name: The name of the data set, from the list above.
        folder: The folder that holds the data set's file, which may be gzipped. The default is `$FAIRBOUND_DATA`. If
            neither is set, Adult comes from the package and COMPAS is downloaded once. The stop-and-frisk data are
            never downloaded.
        random_state: The seed for balancing the labels of the stop-and-frisk data.

    Examples:
        >>> from fairbound.datasets import load_preference
        >>> adult = load_preference("adult")
        >>> len(adult.y), adult.train_size
        (45222, 31655)
    """
    check_choice("table", name, ("compas", "adult", "stop_and_frisk"))
    if name == "compas":
        table = read_compas(folder).filter(pl.col("race").is_in(["African-American", "Caucasian"]))
        race = table["race"].replace({"African-American": "Black", "Caucasian": "White"})
        return _encoded(
            "COMPAS", table.drop("race", "two_year_recid"), table["two_year_recid"] == 0, race, COMPAS_CREDIT
        )
    if name == "adult":
        table = _adult.read_adult(folder).drop_nulls().with_columns(pl.col("native-country") == "United-States")
        features = table.drop("income", "sex", "race", "fnlwgt")
        return _encoded("Adult", features, table["income"] == ">50K", table["sex"], _adult.CREDIT)
    return _encoded(*read_stops(folder, np.random.default_rng(random_state)))


def favourable_chance(shape: str, X: Any) -> Any:
    """P(y = 1 | x) in the synthetic data. The group is drawn from x alone, so it says nothing more about y."""
    unfavourable, favourable = (
        _log_density([(mean, _DRAWN_AS.get(mean, covariance)) for mean, covariance in mixture], X)
        for mixture in _CLASSES[shape]
    )
    return expit(favourable - unfavourable)


def _encoded(name: str, features: pl.DataFrame, favourable: pl.Series, group: pl.Series, credit: str) -> Dataset:
    return encode(name, features, favourable, group, round(TRAINING_SHARE * len(features)), credit)


def _log_density(mixture: Sequence[Any], X: Any) -> Any:
    from scipy.stats import multivariate_normal  # slow to import, and needed by no loader

    return logsumexp([multivariate_normal(mean, covariance).logpdf(X) for mean, covariance in mixture], axis=0)
