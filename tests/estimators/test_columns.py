import numpy as np
import pytest

from fairbound._data.columns import factorize


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint64, np.float16, float, str, object])
@pytest.mark.parametrize("n", [0, 1, 5000])
def test_values_are_numbered_by_first_appearance(dtype, n):
    column = np.random.default_rng(0).geometric(0.4, n).astype(dtype)  # a sample misses the rare values
    codes, values = factorize(column)
    assert values == list(dict.fromkeys(column.tolist()))
    assert [values[code] for code in codes] == column.tolist()


def test_nan_is_missing_and_infinity_is_not():
    codes, values = factorize(np.array([np.nan, np.inf, 0.0, np.nan, -0.0, -1]))
    assert (codes.tolist(), values) == ([-1, 0, 1, -1, 1, 2], [np.inf, 0, -1])
