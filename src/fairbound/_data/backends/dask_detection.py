"""Recognising Dask's collections without importing Dask, so that none is computed by accident."""

from collections.abc import Mapping


def is_dask(*arguments: object) -> bool:
    """Whether any argument is a Dask collection, or a mapping of columns that holds one."""
    return any(
        is_dask(*each.values()) if isinstance(each, Mapping) else type(each).__module__.startswith("dask.")
        for each in arguments
    )


def refuse_dask(owner: str, *arguments: object, spread: bool = False) -> None:
    """Raise an error if ``owner``, which works in one process, has Dask input or rows ``spread`` over workers."""
    if spread or is_dask(*arguments):
        raise ValueError(
            f"{owner} does not take Dask input, because it needs all the rows in memory. Call .compute() on the "
            "data, or on a sample of it. FairClassifier fits and predicts on Dask with Linear, Kernel, Boosted "
            "or Scores."
        )
