"""Blocks that Dask holds. Importing this module imports Dask.

With a distributed client each block is a future: it stays on a worker, goes to disk when memory is short, and
is computed again from its source if the worker is lost. Without one, the blocks are values in this process and
Dask's local scheduler runs the same tasks.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any
from uuid import uuid4

import dask
import dask.base
import dask.threaded
from dask.sizeof import sizeof
from dask.task_spec import DataNode, List, Task, TaskRef
from dask.utils import funcname
from scipy import sparse

from fairbound._data.blocks import Block, Blocks, Part, Result, add, itself

_FAN_IN = 16  # results merged by one task: few levels, and never many results on one worker

Graph = dict[Any, Any]


class ClusterBlocks(Blocks[Part]):
    """One value for each block of rows, wherever Dask's current scheduler keeps it."""

    def __init__(self, parts: list[Any], get: Callable[..., Any] | None = None) -> None:
        super().__init__(parts)
        self._get = get or dask.base.get_scheduler() or dask.threaded.get
        owner = getattr(self._get, "__self__", None)
        self._client = owner if hasattr(owner, "scheduler_info") else None

    @classmethod
    def computed(cls, partitions: Sequence[Sequence[Any]]) -> "list[ClusterBlocks[Any]]":
        """Blocks for each list of delayed partitions. They are computed together, to share what they have in common."""
        empty = cls([])
        flat = [partition for each in partitions for partition in each]
        parts = iter(dask.compute(*flat) if empty._client is None else empty._client.compute(flat))
        return [cls([next(parts) for _ in each]) for each in partitions]

    def only(self, numbers: Iterable[int]) -> "ClusterBlocks[Part]":
        """Some of the blocks."""
        return ClusterBlocks([self.parts[number] for number in numbers], self._get)

    def grouped(self, runs: Iterable[slice]) -> "ClusterBlocks[list[Part]]":
        """A list of consecutive blocks in place of each block."""
        return ClusterBlocks([List(*self.parts[run]) for run in runs], self._get)

    def map(self, function: Callable[..., Result], *args: Any) -> "ClusterBlocks[Result]":
        """On a cluster this does not wait: an error is raised by the next call that needs the results."""
        get = self._get if self._client is None else partial(self._get, sync=False)
        return ClusterBlocks(list(get(*self._tasks(function, args))), self._get)

    def gather(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        return list(self._get(*self._tasks(function, args)))

    def sum(self, function: Callable[..., Result], *args: Any) -> Result:
        return self.fold(partial(reduce, add), function, *args)

    def fold(
        self, merge: Callable[[list[Result]], Result], function: Callable[..., Any] = itself, *args: Any
    ) -> Result:
        """The tree has a fixed shape, so rounding does not depend on which worker finishes first."""
        graph, keys = self._tasks(function, args)
        while True:
            name, runs = _name(merge), [keys[at : at + _FAN_IN] for at in range(0, len(keys), _FAN_IN)]
            keys = [(name, number) for number in range(len(runs))]
            graph |= {key: Task(key, merge, List(*map(TaskRef, run))) for key, run in zip(keys, runs, strict=True)}
            if len(keys) == 1:
                return self._get(graph, keys)[0]

    def _tasks(self, function: Callable[..., Any], args: tuple[Any, ...]) -> tuple[Graph, list[Any]]:
        """What all blocks share is one node, so that it travels once to each worker and not once with each task."""
        name, shared = _name(function), _name(_Call)
        own = [self, *(arg for arg in args if isinstance(arg, Blocks))]
        keys = [(name, number) for number in range(len(self.parts))]
        graph: Graph = {
            key: Task(key, _call, TaskRef(shared), *parts)
            for key, *parts in zip(keys, *(each.parts for each in own), strict=True)
        }
        graph[shared] = DataNode(shared, _Call(function, args))
        return graph, keys


class _Call:
    """A function and its arguments, with gaps for those that differ from block to block."""

    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
        self.function = function
        self.shared = {at: arg for at, arg in enumerate(args, 1) if not isinstance(arg, Blocks)}


def _call(call: _Call, *parts: Any) -> Any:
    args = list(parts)
    for at, arg in call.shared.items():
        args.insert(at, arg)
    return call.function(*args)


def _name(function: Callable[..., Any]) -> str:
    return f"{funcname(function).strip('_')}-{uuid4().hex}"


# Workers decide what to spill by these sizes. They import this module to run any of its tasks.


@sizeof.register(Block)
def _block_size(block: Block) -> int:
    return sum(map(sizeof, vars(block).values()))


@sizeof.register(sparse.csr_array)
def _csr_size(matrix: Any) -> int:
    return sum(map(sizeof, (matrix.data, matrix.indices, matrix.indptr)))


@sizeof.register_lazy("polars")
def _register_polars() -> None:
    import polars as pl

    sizeof.register((pl.DataFrame, pl.Series), lambda table: int(table.estimated_size()))
