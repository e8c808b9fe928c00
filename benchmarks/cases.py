"""The timed cases. Each yields one record a method: what ran, on what, and its figures."""

import subprocess
import sys
import tempfile
from functools import partial, wraps
from pathlib import Path
from timeit import timeit

import numpy as np
import polars as pl
from fairlearn.metrics import MetricFrame, selection_rate
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks import peers, tables
from benchmarks.measure import measure, quality, without_margin
from fairbound import Kernel, SearchFair, audit, frontier
from fairbound.datasets._adult import read_adult

SEVEN = [
    ("sex", "demographic_parity", 0.02),
    ("sex", "equalized_odds", 0.02),
    ("white x sex", "demographic_parity", 0.02),
    ("white x sex", "equalized_odds", 0.05),
    ("race", "demographic_parity", 0.02),
    ("race", "equal_opportunity", 0.05),
    ("race x sex", "demographic_parity", 0.05),
]


def trained(work, method, train, training, test, constraint="demographic_parity"):
    predict, figures = measure(partial(train, *training))
    return {"work": work, "method": method, **figures, **quality(predict, training, test, constraint)}


def timed(work, method, function, budget=2.0):
    return {"work": work, "method": method, **measure(function, budget)[1]}


def in_rounds(case):
    """Let the methods take turns three times, so that a slow spell of the machine does not fall on one of them."""

    @wraps(case)
    def medians():
        for records in zip(*[list(case()) for _ in range(3)], strict=True):
            yield records[0] | {"seconds": float(np.median([each["seconds"] for each in records]))}

    return medians


@in_rounds
def adult():
    data = tables.adult_60_40()
    yield trained("Adult 60/40", "unconstrained fit", peers.plain, *data)
    for method, train in {
        "fairbound": peers.fairbound,
        "ExponentiatedGradient": peers.exponentiated_gradient,
        "ThresholdOptimizer": peers.threshold_optimizer,
        "OxonFair": peers.oxonfair,
        "CVXPY": peers.cvxpy_relaxation,
    }.items():
        yield trained("Adult 60/40", method, partial(train, max_gap=0.01), *data)
    (X, y, sex), test = data
    yield timed(
        "Adult 60/40",
        "20-point frontier",
        lambda: frontier(without_margin(), X, y, sensitive_features=sex, held_out=test),
    )


def seven():
    for columns, constraint, bound in SEVEN:
        data, work = tables.adult_uci(columns), f"{columns}, {constraint.replace('_', ' ')} {bound}"
        for method, train in (("fairbound", peers.fairbound), ("ExponentiatedGradient", peers.exponentiated_gradient)):
            yield trained(work, method, partial(train, max_gap=bound, constraint=constraint), *data, constraint)


@in_rounds
def boosting():
    data, learner = tables.adult_60_40(), HistGradientBoostingClassifier(random_state=0)
    yield trained("Histogram boosting", "unconstrained fit", partial(peers.plain, learner=learner), *data)
    for strategy in ("adjust", "refit"):
        train = partial(peers.fairbound, learner=learner, max_gap=0.01, strategy=strategy)
        yield trained("Histogram boosting", strategy, train, *data)


def _large(work, training, test):
    yield trained(work, "unconstrained fit", peers.plain, training, test)
    yield trained(work, "fairbound", partial(peers.fairbound, max_gap=0.01), training, test)


@in_rounds
def dense():
    test = tables.base(100_000, 1, 100)
    yield from _large("Dense 100,000 x 100", tables.base(100_000, 0, 100), test)
    yield from _large("Dense 1,000,000 x 100", tables.base(1_000_000, 0, 100), test)
    for width in (50, 100):
        single = (tables.base(n, n, width, np.float32) for n in (1_000_000, 100_000))
        yield from _large(f"float32 1,000,000 x {width}", *single)


def sparse():
    yield from _large("Sparse 200,000 x 50,000", tables.wide_sparse(), tables.wide_sparse(50_000, seed=1))


def searchfair():
    (X, y, sex), _ = tables.adult_60_40()
    work, small = "SearchFair 2,000 x 500", (X[:2000], y[:2000], sex[:2000])
    model, figures = measure(lambda: SearchFair(kernel="rbf", reason_points=500).fit(*small))
    yield {"work": work, "method": "whole search", **figures}
    every = SearchFair(kernel="rbf", reason_points=500, stop_criterion=0)
    yield timed(work, "all ten steps", lambda: every.fit(*small))
    K = rbf_kernel(small[0], model.reason_points_)
    yield timed(
        work, "one CVXPY solve", partial(peers.cvxpy_problem_6, K, small[1], small[2] == "Male", model.lambda_, 1e-3)
    )
    large = SearchFair(kernel="rbf", reason_points=1000)
    yield timed("SearchFair 10,000 x 1,000", "whole search", lambda: large.fit(X[:10_000], y[:10_000], sex[:10_000]))


def one_row():
    """A thousand calls of predict, each with one row: Adult's raw columns, and then its encoded ones."""
    table, ((X, y, sex), _) = read_adult().to_pandas(), tables.adult_60_40()
    raw = table.drop(columns=["income", "sex"])
    text = OneHotEncoder(handle_unknown="ignore"), list(raw.select_dtypes(exclude="number"))
    for name, encoder, rows in (
        ("frame", make_column_transformer(text, remainder=StandardScaler()), (raw, table["income"], table["sex"])),
        ("array", StandardScaler(), (X, y, sex)),
    ):
        ours = without_margin().fit(*rows[:2], sensitive_features=rows[2])
        for method, model in {
            "Pipeline": make_pipeline(encoder, peers.logistic()).fit(*rows[:2]),
            "fairbound": ours,
        }.items():
            yield timed(
                f"1,000 single rows, {name}", method, partial(timeit, partial(model.predict, rows[0][:1]), number=1000)
            )


def kernel_prediction():
    X, y, group = tables.base(1_000_000, width=20)
    model = without_margin(Kernel(landmarks=1000)).fit(X[:2000], y[:2000], sensitive_features=group[:2000])
    yield timed("Kernel prediction 1,000,000 x 1,000", "fairbound", partial(model.predict, X))


def auditing():
    X, y, group = tables.base(10_000_000)
    decisions, work = (X[:, 0] > 0).astype(int), "Audit of 10,000,000 rows"
    yield timed(work, "fairbound", lambda: audit(y, decisions, sensitive_features=group, max_gap=0.1).verdict)
    arguments = {"metrics": selection_rate, "y_true": y, "y_pred": decisions, "sensitive_features": group}
    yield timed(work, "MetricFrame", lambda: MetricFrame(**arguments).difference())


@in_rounds
def command_line():
    def seconds(work, method, *arguments):
        run = partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True)
        return timed(work, method, run, budget=0) | {"extra_mb": None}

    yield seconds("Start-up", "import sklearn", "-c", "import sklearn")
    yield seconds("Start-up", "fairbound --help", "-m", "fairbound", "--help")
    with tempfile.TemporaryDirectory() as folder:
        data, model, out = (Path(folder, name) for name in ("data.csv", "model.fairbound", "out.csv"))
        for n in (100_000, 1_000_000):
            X, y, group = tables.base(n, width=10)
            job = np.array(["clerk", "cook", "pilot"])[np.digitize(X[:, 1], [-0.5, 0.5])]
            pl.DataFrame(X.round(4)).with_columns(job=job, y=y, sex=group, hired=X[:, 0] > 0).write_csv(data)
            commands = (
                ("fit", data, "--target", "y", "--sensitive", "sex", "--drop", "hired", "--out", model),
                ("predict", model, data, "--out", out),
                ("audit", data, "--prediction", "hired", "--sensitive", "sex"),
            )
            for command in commands:
                yield seconds(f"CSV of {n:,} rows", command[0], "-m", "fairbound", *command)


CASES = {
    case.__name__: case
    for case in (adult, seven, boosting, dense, sparse, searchfair, kernel_prediction, one_row, auditing, command_line)
}
