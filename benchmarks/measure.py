"""Time, peak memory and the quality of decisions, counted without fairbound."""

import ctypes
import gc
import re
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from fairbound import FairClassifier

CONDITIONS = {"demographic_parity": [(0, 1)], "equal_opportunity": [(1,)], "equalized_odds": [(1,), (0,)]}

# Most benchmarks hold every method to the same bound on the same rows. `new_data` measures the margin.
without_margin = partial(FairClassifier, margin=False)


def measure(work, budget=2.0):
    """The result of ``work()``, its median time over as many runs as fit the budget (up to 7), and its extra memory."""
    before, times = _reset_peak(), []
    while not times or (sum(times) < budget and len(times) < 7):
        result = None
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return result, {
        "seconds": float(np.median(times)),
        "extra_mb": None if before is None else _megabytes("VmHWM") - before,
    }


def quality(predict, training, test, constraint="demographic_parity"):
    """The test error, and the gap on the training and the test rows."""
    (on_training, on_test) = (np.asarray(predict(X, group)) for X, _, group in (training, test))
    return {
        "test_error": float(np.mean(on_test != test[1])),
        "train_gap": gap(on_training, *training[1:], constraint),
        "test_gap": gap(on_test, *test[1:], constraint),
    }


def gap(decisions, y, group, constraint="demographic_parity"):
    rates = [
        [decisions[(group == name) & np.isin(y, labels)].mean() for name in np.unique(group)]
        for labels in CONDITIONS[constraint]
    ]
    return float(np.ptp(rates, axis=1).max())


def _reset_peak():
    """Restart the kernel's record of peak resident memory. Only Linux can; elsewhere memory is not reported."""
    gc.collect()
    with suppress(OSError, AttributeError):
        ctypes.CDLL("libc.so.6").malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        return _megabytes("VmRSS")
    return None


def _megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
