"""Blocks that Dask holds. Importing this module imports Dask.

With a distributed client each block is a future: it stays on a worker, goes to disk when memory is short, and
is computed again from its source if the worker is lost. Without one, the blocks are values in this process and
Dask's local scheduler runs the same tasks.

A `map` waits until something needs its results, and joins that graph. So a chain of steps is one round of messages, and
reads a block from disk once.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import partial, reduce
from typing import Any, ClassVar, NamedTuple, TypeVar
from uuid import uuid4

import dask
import dask.base
import dask.threaded
from dask.sizeof import sizeof
from dask.task_spec import DataNode, List, Task, TaskRef
from dask.utils import funcname
from scipy import sparse

from fairbound._base import FLAGS, using_flags
from fairbound._data.backends.blocks import Block, Blocks, Part, Result, add, itself
from fairbound._data.backends.hosts import Held, Hosts, Machine
from fairbound._data.features.frames import n_rows

_FAN_IN = 16  # results merged by one task: few levels, and never many results on one worker
# Data within both limits are about as large as the samples that reach the client from larger data. Dask's setting
# "fairbound.collect-rows" replaces the first.
_COLLECTED_ROWS, _COLLECTED_BYTES = 100_000, 100e6

Graph = dict[Any, Any]
Key = TypeVar("Key")


class ClusterBlocks(Blocks[Part]):
    """One value for each block of rows, wherever Dask's current scheduler keeps it."""

    in_process: ClassVar[bool] = False

    def __init__(self, parts: list[Any], get: Callable[..., Any] | None = None) -> None:
        super().__init__(parts)
        self._get = get or dask.base.get_scheduler() or dask.threaded.get
        owner = getattr(self._get, "__self__", None)
        self._client = owner if hasattr(owner, "scheduler_info") else None
        self._step: _Step | None = None

    @classmethod
    def computed(cls, partitions: Sequence[Sequence[Any]]) -> "list[ClusterBlocks[Any]]":
        """Blocks for each list of delayed partitions. They are computed together, to share what they have in common."""
        empty = cls([])
        flat = [partition for each in partitions for partition in each]
        parts = iter(dask.compute(*flat) if empty._client is None else empty._client.compute(flat))
        return [cls([next(parts) for _ in each]) for each in partitions]

    @staticmethod
    def sizes(columns: "dict[Key, ClusterBlocks[Any]]") -> dict[Key, list[int]]:
        """The rows in each block of each column, from one round."""
        steps = {name: _Step(_name(n_rows), n_rows, (each,)) for name, each in columns.items()}
        graph = {key: task for step in steps.values() for key, task in step.graph().items()}
        first, *_ = inputs = list(columns.values())
        return dict(zip(steps, first._run(graph, [step.keys for step in steps.values()], inputs), strict=True))  # noqa: SLF001

    def only(self, numbers: Iterable[int]) -> "ClusterBlocks[Part]":
        self._run({}, [], [self])
        return ClusterBlocks([self.parts[number] for number in numbers], self._get)

    def followed_by(self, others: Sequence[Blocks[Part]]) -> "ClusterBlocks[Part]":
        self._run({}, [], [self, *others])
        return ClusterBlocks(super().followed_by(others).parts, self._get)

    def grouped(self, runs: Iterable[slice]) -> "ClusterBlocks[list[Part]]":
        """A list of consecutive blocks in place of each block."""
        self._run({}, [], [self])
        return ClusterBlocks([List(*self.parts[run]) for run in runs], self._get)

    def map(self, function: Callable[..., Result], *args: Any) -> "ClusterBlocks[Result]":
        """An error is raised by the next call that needs the results."""
        step = _Step(_name(function), function, (self, *args))
        mapped = ClusterBlocks[Result](list(map(TaskRef, step.keys)), self._get)
        mapped._step = step
        return mapped

    def gather(self, function: Callable[..., Result], *args: Any) -> list[Result]:
        step = _Step(_name(function), function, (self, *args))
        return self._run(step.graph(), step.keys, step.args)

    def sum(self, function: Callable[..., Result], *args: Any) -> Result:
        return self.fold(partial(reduce, add), function, *args)

    def fold(
        self, merge: Callable[[list[Result]], Result], function: Callable[..., Any] = itself, *args: Any
    ) -> Result:
        """The tree has a fixed shape, so rounding does not depend on which worker finishes first."""
        step = _Step(_name(function), function, (self, *args))
        graph, keys = step.graph(), step.keys
        while True:
            name, runs = _name(merge), [keys[at : at + _FAN_IN] for at in range(0, len(keys), _FAN_IN)]
            keys = [(name, number) for number in range(len(runs))]
            graph |= {key: Task(key, merge, List(*map(TaskRef, run))) for key, run in zip(keys, runs, strict=True)}
            if len(keys) == 1:
                return self._run(graph, keys, step.args)[0]

    def collected_if_small(self, n_rows: int) -> Blocks[Part]:
        """On small data, a round of messages takes far longer than the work that it asks for."""
        if n_rows > dask.config.get("fairbound.collect-rows", _COLLECTED_ROWS) or self.sum(_bytes) > _COLLECTED_BYTES:
            return self
        return Blocks(self.gather(itself))

    def hosted(self, create: Callable[[list[Part], Machine], Held]) -> AbstractContextManager[Hosts[Held]]:
        if self._client is None:
            return super().hosted(create)
        from fairbound._data.backends.worker_hosts import on_workers

        self._run({}, [], [self])
        return on_workers(self._client, self.parts, create)

    def _run(self, graph: Graph, keys: list[Any], inputs: Sequence[Any]) -> list[Any]:
        """The values of some keys. The inputs that were waiting are computed too, and kept where they are."""
        waiting, unseen = dict[ClusterBlocks[Any], _Step](), list(inputs)
        while unseen:
            if isinstance(each := unseen.pop(), ClusterBlocks) and each._step and each not in waiting:  # noqa: SLF001
                waiting[each] = step = each._step  # noqa: SLF001
                graph |= step.graph()
                unseen += step.args
        if not graph:
            return []
        get: Any = self._get if self._client is None else partial(self._get, sync=False)
        answers, *kept = get(graph, [keys, *(step.keys for step in waiting.values())])
        for blocks, parts in zip(waiting, kept, strict=True):
            blocks.parts, blocks._step = list(parts), None  # noqa: SLF001
        return list(answers if self._client is None else self._client.gather(answers))


class _Step(NamedTuple):
    """A function to call for each block. The first of its arguments is blocks, and others may be."""

    name: str
    function: Callable[..., Any]
    args: tuple[Any, ...]

    @property
    def keys(self) -> list[Any]:
        return [(self.name, number) for number in range(len(self.args[0].parts))]

    def graph(self) -> Graph:
        """What all blocks share is one node, so that it travels once to each worker and not once with each task."""
        shared, own = f"shared-{self.name}", (arg.parts for arg in self.args if isinstance(arg, Blocks))
        tasks = {key: Task(key, _call, TaskRef(shared), *parts) for key, *parts in zip(self.keys, *own, strict=True)}
        return tasks | {shared: DataNode(shared, _Call(self.function, self.args))}


class _Call:
    """A function and its arguments, with gaps for those that differ from block to block."""

    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
        self.function, self.flags = function, FLAGS.get()  # so that an error on a worker names the same flags
        self.shared = {at: arg for at, arg in enumerate(args) if not isinstance(arg, Blocks)}


def _call(call: _Call, *parts: Any) -> Any:
    args = list(parts)
    for at, arg in call.shared.items():
        args.insert(at, arg)
    with using_flags(call.flags):
        return call.function(*args)


def _bytes(part: Any) -> int:
    return sizeof(part)


def _name(function: Callable[..., Any]) -> str:
    return f"{funcname(function).strip('_')}-{uuid4().hex}"


# Workers decide what to spill by these sizes. They import this module to run any of its tasks.


@sizeof.register(Block)
def _block_size(block: Block) -> int:
    return sum(map(sizeof, block.__getstate__().values()))


@sizeof.register(sparse.csr_array)
def _csr_size(matrix: Any) -> int:
    return sum(map(sizeof, (matrix.data, matrix.indices, matrix.indptr)))


@sizeof.register_lazy("polars")
def _register_polars() -> None:
    import polars as pl

    sizeof.register((pl.DataFrame, pl.Series), lambda table: int(table.estimated_size()))
