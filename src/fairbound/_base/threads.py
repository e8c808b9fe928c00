"""Limiting the threads of linear algebra, where they would slow the work down."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any


def one_blas_thread() -> AbstractContextManager[Any]:
    """Run NumPy's and SciPy's linear algebra on one thread inside the block."""
    return _blas().limit(limits=1)


@cache
def _blas() -> Any:
    """Finding the libraries is slow, so it is left until the first fit."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
