"""SearchFair against CVXPY, and how other readings of the first paper's preprocessing change its baselines."""

import tempfile
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import minmax_scale, scale

from benchmarks import peers
from benchmarks.measure import measure
from fairbound import SearchFair
from fairbound._reproduce import Request
from fairbound._reproduce.jobs import Runner
from fairbound._reproduce.too_relaxed import load_paper_tables, summary
from fairbound._reproduce.too_relaxed.comparison import MAIN_RULE, compare
from fairbound._reproduce.too_relaxed.protocol import PROTOCOLS

SMALL_ROWS = 400


def _tables(*names):
    return load_paper_tables(Request(Path(), tables=names))[0]


def small_search():
    """The time of one CVXPY solve over that of the whole search, with all its ten steps."""
    for data in _tables().values():
        rows = np.random.default_rng(0).choice(len(data.y), SMALL_ROWS, replace=False)
        X, y, group = data.X[rows], data.y[rows], data.sensitive_features[rows]
        ratios = {}
        for kernel, notion in product(("linear", "rbf"), ("DDP", "DEO")):
            model, ours = measure(partial(SearchFair(notion, kernel=kernel, stop_criterion=0).fit, X, y, group))
            K = rbf_kernel(X, model.reason_points_) if kernel == "rbf" else X @ model.reason_points_.T + 1
            compared = (y == 1) | (notion == "DDP")
            problem = K, y, group == np.unique(group)[1], model.lambda_, model.reg_beta, compared
            theirs = measure(partial(peers.cvxpy_problem_6, *problem))[1]
            ratios[f"{kernel}, {notion}"] = f"{theirs['seconds'] / ours['seconds']:.1f}"
        yield {"Data set": data.name, **ratios}


def _numbered_categories(data):
    """The file's codes, taken as numbers and standardised, in place of one column for each code."""
    features, codes = np.transpose([name.split("=") for name in data.feature_names])
    columns = [data.X[:, features == name] @ codes[features == name].astype(float) for name in dict.fromkeys(features)]
    return scale(np.column_stack(columns))


def _with_lines(name, features, methods, kernels):
    """Some lines of the paper's table at the full protocol, with other features."""
    data = _tables(name)[name]
    with tempfile.TemporaryDirectory() as folder:
        results = compare(replace(data, X=features(data)), PROTOCOLS["full"], Runner(Path(folder)), methods, kernels)
    yield {"table": summary.tabulate(summary.summarise(results.filter(rule=MAIN_RULE), beside_paper=True))}


PAPER_STUDIES = {
    "small_search": small_search,
    "dutch_numbered": partial(_with_lines, "dutch", _numbered_categories, ["Zafar", "Unconstrained"], ["linear"]),
    "communities_unscaled": partial(
        _with_lines, "communities", lambda data: minmax_scale(data.X), ["Zafar", "Unconstrained"], ["linear", "rbf"]
    ),
}
