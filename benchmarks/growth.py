"""How time and memory grow with ten times the rows, the columns or the groups."""

from functools import partial

import numpy as np

from benchmarks import tables
from benchmarks.measure import measure, without_margin
from fairbound import audit, compare, monitor

BASE = {"rows": 100_000, "columns": 10, "groups": 3}
PERIODS = 12


def jobs(rows, columns, groups):
    """Half of the groups are like the table's second. The audit takes decisions, so columns do not concern it."""
    X, y, second = tables.base(rows, width=columns)
    rng = np.random.default_rng(1)
    group = np.where(second, rng.integers(groups // 2, size=rows), rng.integers(groups // 2, groups, size=rows))
    who = {"sensitive_features": group}
    plain, fair = (without_margin(max_gap=bound).fit(X, y, **who) for bound in (1, 0.2))
    return {
        "fit": partial(without_margin(max_gap=0.2).fit, X, y, **who),
        "audit": partial(audit, y, fair.predict(X), **who, max_gap=0.25),
        "compare": partial(compare, {"plain": plain, "fair": fair}, X, y, **who),
        "monitor": partial(monitor, fair, X, period=np.arange(rows) * PERIODS // rows, y=y, **who),
    }


def growth():
    sizes = {"Base": BASE} | {f"10 x {name}": BASE | {name: 10 * size} for name, size in BASE.items()}
    found = {title: {name: measure(job)[1] for name, job in jobs(**size).items()} for title, size in sizes.items()}
    for name in found["Base"]:
        cells = {
            title: f"{own[name]['seconds']:.2f} s, {own[name]['extra_mb'] or 0:.0f} MB" for title, own in found.items()
        }
        yield {"Job": f"`{name}`", **cells}


GROWTH_STUDIES = {"growth": growth}
