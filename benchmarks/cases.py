"""The timed cases. Each yields one record a method: what ran, on what, and its figures."""

import subprocess
import sys
import tempfile
from functools import partial, wraps
from pathlib import Path

import numpy as np
import polars as pl
from fairlearn.metrics import MetricFrame, selection_rate
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics.pairwise import rbf_kernel

from benchmarks import peers, tables
from benchmarks.measure import measure, quality
from fairbound import FairClassifier, Kernel, SearchFair, audit, frontier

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
    yield trained("Adult 60/40", "plain fit", peers.plain, *data)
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
        lambda: frontier(FairClassifier(), X, y, sensitive_features=sex, held_out=test),
    )


@in_rounds
def seven():
    for columns, constraint, bound in SEVEN:
        data, work = tables.adult_uci(columns), f"{columns}, {constraint.replace('_', ' ')} {bound}"
        for method, train in (("fairbound", peers.fairbound), ("ExponentiatedGradient", peers.exponentiated_gradient)):
            yield trained(work, method, partial(train, max_gap=bound, constraint=constraint), *data, constraint)


@in_rounds
def boosting():
    data, learner = tables.adult_60_40(), HistGradientBoostingClassifier(random_state=0)
    yield trained("Histogram boosting", "plain fit", partial(peers.plain, learner=learner), *data)
    for strategy in ("adjust", "refit"):
        train = partial(peers.fairbound, learner=learner, max_gap=0.01, strategy=strategy)
        yield trained("Histogram boosting", strategy, train, *data)


def _large(work, training, test):
    yield trained(work, "plain fit", peers.plain, training, test)
    yield trained(work, "fairbound", partial(peers.fairbound, max_gap=0.01), training, test)


@in_rounds
def dense():
    test = tables.base(100_000, 1, 100)
    yield from _large("Dense 100,000 x 100", tables.base(100_000, 0, 100), test)
    yield from _large("Dense 1,000,000 x 100", tables.base(1_000_000, 0, 100), test)
    yield from _large("float32 1,000,000 x 50", *(tables.base(n, n, 50, np.float32) for n in (1_000_000, 100_000)))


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


def kernel_prediction():
    X, y, group = tables.base(1_000_000, width=20)
    model = FairClassifier(Kernel(landmarks=1000)).fit(X[:2000], y[:2000], sensitive_features=group[:2000])
    yield timed("Kernel prediction 1,000,000 x 1,000", "fairbound", partial(model.predict, X))


def auditing():
    X, y, group = tables.base(10_000_000)
    decisions, work = (X[:, 0] > 0).astype(int), "Audit of 10,000,000 rows"
    yield timed(work, "fairbound", lambda: audit(y, decisions, sensitive_features=group, max_gap=0.1).verdict)
    arguments = {"metrics": selection_rate, "y_true": y, "y_pred": decisions, "sensitive_features": group}
    yield timed(work, "MetricFrame", lambda: MetricFrame(**arguments).difference())


def command_line():
    def run(*arguments):
        return lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)

    def seconds(work, method, *arguments):
        return timed(work, method, run(*arguments)) | {"extra_mb": None}

    yield seconds("Start-up", "import sklearn", "-c", "import sklearn")
    yield seconds("Start-up", "fairbound --help", "-m", "fairbound", "--help")
    with tempfile.TemporaryDirectory() as folder:
        data, model, out = (Path(folder, name) for name in ("data.csv", "model.fairbound", "out.csv"))
        for n in (100_000, 1_000_000):
            X, y, group = tables.base(n, width=10)
            job = np.array(["clerk", "cook", "pilot"])[np.digitize(X[:, 1], [-0.5, 0.5])]
            pl.DataFrame(X.round(4)).with_columns(job=job, y=y, sex=group, hired=X[:, 0] > 0).write_csv(data)
            for command, *arguments in (
                ("fit", data, "--target", "y", "--sensitive", "sex", "--drop", "hired", "--out", model),
                ("predict", model, data, "--out", out),
                ("audit", data, "--prediction", "hired", "--sensitive", "sex"),
            ):
                yield seconds(f"CSV of {n:,} rows", command, "-m", "fairbound", command, *arguments)


CASES = {
    case.__name__: case
    for case in (adult, seven, boosting, dense, sparse, searchfair, kernel_prediction, auditing, command_line)
}
