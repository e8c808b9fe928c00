"""The bound holds, recounted from `predict`, on awkward random problems and on the real tables."""

import numpy as np
import pytest
from helpers import CONDITIONS, data_folder, quick_first, recount

from fairbound import FairClassifier, FairnessError, Kernel, Linear, datasets
from fairbound.datasets._adult import read_adult

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")


def awkward(seed):
    """Rows with ties, duplicates, constant and collinear columns, separable labels or tiny groups, and a bound."""
    rng = np.random.default_rng(seed)
    n, d, n_groups = rng.choice([30, 200, 800]), rng.integers(1, 6), rng.choice([2, 2, 3, 5, 12])
    group = rng.choice(n_groups, n, p=rng.dirichlet(np.full(n_groups, rng.choice([0.7, 10]))))
    group[:4] = 0, 0, 1, 1
    X = rng.standard_normal((n, d)) + rng.standard_normal((n_groups, d))[group] * 0.7
    if rng.random() < 0.4:
        X = X.round()
    if rng.random() < 0.3:
        X = X[rng.integers(0, n // 5, n)]
    y = (X[:, 0] + rng.choice([0, 1]) * rng.standard_normal(n) > np.median(X[:, 0])).astype(int)
    y[:4] = 0, 1, 0, 1
    if rng.random() < 0.4:
        X = np.column_stack([X, np.full(n, 7.1), 2 * X[:, 0], 1e9 + X[:, -1]])
    weight = [None, rng.integers(1, 4, n), rng.uniform(0.1, 3, n)][rng.integers(3)]
    gap, ratio = rng.choice([0, 0.01, 0.05, 0.1, 0.25]), rng.choice([0.5, 0.8, 0.95, 1])
    bound = [{"max_gap": gap}, {"min_ratio": ratio}, {"max_gap": gap, "min_ratio": ratio}][rng.integers(3)]
    if rng.random() < 0.2:
        bound["max_selection_rate"] = rng.choice([0.1, 0.4])
    learner = [None, None, None, Linear(loss="hinge"), Linear(loss="exponential"), Kernel(landmarks=15)][seed % 6]
    return X, y, group, weight, FairClassifier(learner, constraint=list(CONDITIONS)[rng.integers(4)], **bound)


@pytest.mark.parametrize("seed", quick_first(6, range(36)))
def test_the_bound_holds_or_fit_raises(seed):
    X, y, group, weight, model = awkward(seed)
    try:
        model.fit(X, y, sensitive_features=group, sample_weight=weight)
    except FairnessError:
        # Only an empty cell, or a ratio together with a cap, can rule out both constant models.
        cells = [(group == g) & np.isin(y, labels) for g in set(group) for labels in CONDITIONS[model.constraint]]
        assert not all(map(np.any, cells)) or (model.min_ratio and model.max_selection_rate)
        return
    decisions = model.predict(X)
    gap, ratio = recount(y, decisions, group, model.constraint, weight)
    assert model.max_gap is None or gap <= model.max_gap
    assert model.min_ratio is None or ratio >= model.min_ratio
    assert model.max_selection_rate is None or np.average(decisions, weights=weight) <= model.max_selection_rate
    assert model.guarantee_.gap == pytest.approx(gap, abs=1e-12)

    order = np.random.default_rng(0).permutation(len(X))
    np.testing.assert_array_equal(model.predict(X[order]), decisions[order])
    nearest = np.argsort(np.abs(model.decision_function(X)))[:5]
    assert [model.predict(X[[row]])[0] for row in nearest] == list(decisions[nearest])


@pytest.mark.parametrize("seed", range(0, 30, 5))
def test_renaming_the_groups_changes_nothing(seed):
    X, y, group, weight, model = awkward(seed)
    model.set_params(constraint="demographic_parity", max_selection_rate=None)
    scores = model.fit(X, y, sensitive_features=group, sample_weight=weight).decision_function(X)
    renamed = np.array(list("zyxwvutsrqpo"))[group]
    model.fit(X, y, sensitive_features=renamed, sample_weight=weight)
    np.testing.assert_array_equal(model.decision_function(X), scores)


@pytest.mark.parametrize("seed", range(4))
def test_without_a_margin_whole_weights_equal_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    group = rng.integers(0, 3, 300)
    X = rng.standard_normal((300, 4)) + group[:, None] * [0.6, 0, -0.3, 0]
    y, weight = (X[:, 0] + X[:, 1] + rng.standard_normal(300) > 0.5).astype(int), rng.integers(0, 4, 300)
    model = FairClassifier(constraint=list(CONDITIONS)[seed % 4], max_gap=0.05, margin=False)
    weighted = model.fit(X, y, sensitive_features=group, sample_weight=weight).decision_function(X)
    rows = rng.permutation(np.repeat(np.arange(300), weight))
    repeated = model.fit(X[rows], y[rows], sensitive_features=group[rows]).decision_function(X)
    np.testing.assert_allclose(weighted, repeated, atol=1e-5)


def test_a_hundred_groups():
    rng = np.random.default_rng(0)
    group = rng.integers(0, 100, 10_000)
    X = rng.standard_normal((10_000, 40)) + 0.15 * rng.standard_normal((100, 40))[group]
    y = (X[:, :4].sum(axis=1) + rng.standard_normal(10_000) > 0).astype(int)
    model = FairClassifier(max_gap=0.25).fit(X, y, sensitive_features=group)
    assert recount(y, model.predict(X), group)[0] <= 0.25
    assert model.score(X, y) > 0.75


@pytest.mark.slow
@pytest.mark.parametrize("table", ["adult", "celeba", "dutch", "compas", "communities", "german"])
def test_the_papers_six_tables(table):
    data = getattr(datasets, f"load_{table}")(None if table == "adult" else data_folder())
    rows = np.random.default_rng(0).permutation(len(data.y))[: data.train_size]
    X, y, group = data.X[rows], data.y[rows], data.sensitive_features[rows]
    for constraint in ("demographic_parity", "equal_opportunity"):
        model = FairClassifier(constraint=constraint, max_gap=0.01).fit(X, y, sensitive_features=group)
        assert recount(y, model.predict(X), group, constraint)[0] <= 0.01
        assert not model.guarantee_.degenerate


@pytest.fixture(scope="module")
def adult():
    table = read_adult()
    groups = {name: table[name].to_numpy().astype(str) for name in ("sex", "race")}
    groups["white"] = (groups["race"] == "White").astype(str)
    return table.drop("income", "sex", "race", "fnlwgt", "education"), (table["income"] == ">50K").to_numpy(), groups


@pytest.mark.slow
@pytest.mark.parametrize(
    ("columns", "constraint", "bound", "most_error"),
    [
        (["sex"], "demographic_parity", {"max_gap": 0.02}, 0.169),
        (["sex"], "equalized_odds", {"max_gap": 0.02}, 0.162),
        (["white", "sex"], "demographic_parity", {"max_gap": 0.02}, 0.173),
        (["white", "sex"], "equalized_odds", {"max_gap": 0.05}, 0.156),
        (["race"], "demographic_parity", {"max_gap": 0.02}, 0.192),
        (["race"], "equal_opportunity", {"max_gap": 0.05}, 0.152),
        (["race", "sex"], "demographic_parity", {"max_gap": 0.05}, 0.188),
        (["race"], "demographic_parity", {"min_ratio": 0.8}, 0.19),
    ],
)
def test_adult_with_many_groups(adult, columns, constraint, bound, most_error):
    X, y, groups = adult
    n = 32_561
    sensitive = {name: groups[name][:n] for name in columns}
    model = FairClassifier(constraint=constraint, margin=False, **bound).fit(X[:n], y[:n], sensitive_features=sensitive)
    crossing = ["/".join(values) for values in zip(*sensitive.values(), strict=True)]
    gap, ratio = recount(y[:n], model.predict(X[:n]), crossing, constraint)
    assert gap <= bound.get("max_gap", 1)
    assert ratio >= bound.get("min_ratio", 0)
    assert 1 - model.score(X[n:], y[n:]) <= most_error
