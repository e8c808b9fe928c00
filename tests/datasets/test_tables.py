"""The tables against the counts that their publishers and the papers give."""

import subprocess
import sys

import numpy as np
import pytest
from helpers import data_folder

from fairbound import datasets
from fairbound.datasets._adult import read_adult


def test_adult_comes_with_the_package():
    table = read_adult()
    assert table.shape == (48_842, 15)
    assert set(table["income"]) == {">50K", "<=50K"}
    assert table.drop_nulls().height == 45_222
    assert table.row(32_561)[:3] == (25, "Private", 226802)  # the first row of UCI's test file


def test_the_papers_adult_is_nine_yes_or_no_features():
    data, table = datasets.load_adult(binary=True), read_adult()
    columns = dict(zip(data.feature_names, data.X.T, strict=True))
    assert data.X.shape == (48_842, 9) and set(np.unique(data.X)) == {0, 1}
    assert columns["age>37"].tolist() == [age > 37 for age in table["age"]]
    assert columns["workclass=Private"].tolist() == [each == "Private" for each in table["workclass"]]


def test_reading_adult_imports_nothing_heavy():
    code = (
        "import sys; from fairbound.datasets._adult import read_adult; read_adult();"
        "print(*{'cvxpy', 'matplotlib', 'pooch', 'scipy.stats', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


@pytest.mark.parametrize(
    ("name", "rows", "features", "positives", "group", "members", "train_size"),
    [
        ("adult", 48_842, 9, 11_687, "Female", 16_192, 10_000),
        ("celeba", 202_599, 38, 97_669, "Male", 84_434, 10_000),
        ("dutch", 60_420, 10, 28_763, "Male", 30_147, 10_000),
        ("compas", 6_172, 4, 2_809, "White", 2_103, 5_000),
        ("communities", 1_994, 98, 679, "White", 1_244, 1_500),
        ("german", 1_000, 19, 700, "Female", 310, 700),
    ],
)
@pytest.mark.filterwarnings("error")
def test_table_has_the_published_counts(name, rows, features, positives, group, members, train_size):
    data = getattr(datasets, f"load_{name}")(None if name == "adult" else data_folder())
    assert data.X.shape == (rows, len(data.feature_names))
    assert len({feature.split("=")[0] for feature in data.feature_names}) == features
    assert (data.y.sum(), (data.sensitive_features == group).sum()) == (positives, members)
    assert data.train_size == train_size
    np.testing.assert_allclose(data.X.mean(axis=0), 0, atol=1e-9)
    np.testing.assert_allclose(data.X.std(axis=0), 1)


def test_toy_data_follows_the_papers_gaussians():
    toy = datasets.make_toy(40_000)
    means = {("protected", 0): (2, -2), ("protected", 1): (2, 1.5), ("unprotected", 0): (4.5, -1.5)}
    for (group, label), mean in (means | {("unprotected", 1): (2.5, 2.5)}).items():
        rows = toy.X[(toy.sensitive_features == group) & (toy.y == label)]
        assert len(rows) == 10_000
        np.testing.assert_allclose(rows.mean(axis=0), mean, atol=0.05)
    np.testing.assert_array_equal(datasets.make_toy().X, datasets.make_toy().X)
