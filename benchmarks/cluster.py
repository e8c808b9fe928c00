"""Train on a table larger than the workers' combined memory limit, and count the passes and the bytes sent.

    python benchmarks/cluster.py [--rows N] [--columns N] [--memory-limit 500MB] [--loss hinge] [--kernel|--boosted]

It starts its own two workers on loopback. Bytes are those of the pickled messages, without Dask's own framing.
"""

import argparse
import pickle
import time
from typing import NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.task_spec import DataNode
from dask.utils import parse_bytes
from distributed import Client, LocalCluster

from benchmarks.measure import measure, without_margin
from fairbound import Boosted, Kernel, Linear

WORKERS = 2
MAX_GAP = 0.01


class Round(NamedTuple):
    """One graph: a chain of functions applied to some blocks."""

    name: str
    n_blocks: int
    to_each_worker: int
    to_scheduler: int
    to_client: int


class CountingClient(Client):
    """Notes every graph that it is given, and the most that the workers held on disk."""

    def __init__(self, cluster):
        super().__init__(cluster)
        self.rounds, self.spilled = [], 0

    def gather(self, futures, *arguments, **options):
        results = super().gather(futures, *arguments, **options)
        if self.rounds:
            self.rounds[-1] = self.rounds[-1]._replace(to_client=self.rounds[-1].to_client + size(results))
        return results

    def get(self, graph, keys, **options):
        results = super().get(graph, keys, **options)
        shared = [node for node in graph.values() if isinstance(node, DataNode)] if isinstance(graph, dict) else []
        if shared:
            name = next(iter(graph))[0].rpartition("-")[0]
            n_blocks = len({key[1] for key in graph if isinstance(key, tuple)})
            self.rounds.append(Round(name, n_blocks, size(shared), size(graph), 0))
            workers = self.scheduler_info()["workers"].values()
            self.spilled = max(self.spilled, sum(each["metrics"]["spilled_bytes"]["disk"] for each in workers))
        return results


def size(value):
    return len(pickle.dumps(value, protocol=5))


def table(rows, columns, partition_rows):
    """Normal features, of which the first tells the group and both of the first two the label."""
    rng = da.random.default_rng(0)
    group = rng.random(rows, chunks=partition_rows) < 0.3
    X = rng.standard_normal((rows, columns), chunks=(partition_rows, columns)) - group[:, None] * np.eye(1, columns)
    y = X[:, 0] + X[:, 1] + rng.standard_normal(rows, chunks=partition_rows) > 0
    return X, y, group


def describe(rounds, n_partitions):
    passes = [each for each in rounds if each.n_blocks == n_partitions]
    print(f"{len(rounds)} rounds, of which {len(passes)} are passes over all {n_partitions} partitions\n")
    print(f"{'Bytes':<20}{'Median pass':>14}{'Largest':>14}{'Whole fit':>14}{'Mean a pass':>14}  Largest in")
    for field in Round._fields[2:]:
        sent = [getattr(each, field) for each in rounds]
        figures = np.median([getattr(each, field) for each in passes]), max(sent), sum(sent), sum(sent) / len(passes)
        cells = "".join(f"{figure:>14,.0f}" for figure in figures)
        print(f"{field.replace('_', ' '):<20}{cells}  {rounds[np.argmax(sent)].name}")


def local_cluster(memory_limit):
    return LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        memory_limit=memory_limit,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs="ERROR",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rows", type=int, default=1_500_000)
    parser.add_argument("--columns", type=int, default=100)
    parser.add_argument("--partition-rows", type=int, default=10_000)
    parser.add_argument("--memory-limit", type=parse_bytes, default="500MB", help="for each worker")
    parser.add_argument("--loss", default="logistic")
    parser.add_argument("--kernel", action="store_true")
    parser.add_argument("--boosted", action="store_true")
    settings = parser.parse_args()

    X, y, group = table(settings.rows, settings.columns, settings.partition_rows)
    print(f"Table: {X.shape[0]:,} x {X.shape[1]}, {X.nbytes / 1e6:,.0f} MB")
    print(f"Memory limit: {WORKERS} workers x {settings.memory_limit / 1e6:,.0f} MB")
    with local_cluster(settings.memory_limit) as cluster, CountingClient(cluster) as client:
        workers, start = set(client.nthreads()), time.perf_counter()
        learner = Boosted() if settings.boosted else (Kernel if settings.kernel else Linear)(loss=settings.loss)
        model = without_margin(learner, max_gap=MAX_GAP)
        extra_mb = measure(lambda: model.fit(X, y, sensitive_features=group), budget=0)[1]["extra_mb"]
        print(f"Fitted in {time.perf_counter() - start:.0f} s, with up to {client.spilled / 1e6:,.0f} MB on disk")
        if extra_mb is not None:
            print(f"Rise in the peak memory of the client and the scheduler: {extra_mb:,.0f} MB")
        print(f"Workers restarted: {len(workers - set(client.nthreads()))}")
        rounds, decisions = list(client.rounds), model.predict(X)
        rates = ((decisions & member).sum() / member.sum() for member in (group, ~group))
        accuracy, first, second = dask.compute((decisions == y).mean(), *rates)
    print(f"Recounted on every row: gap {abs(first - second):.6f} (bound {MAX_GAP}), accuracy {accuracy:.4f}")
    describe(rounds, X.npartitions)
    if settings.boosted:  # its bound is about the validation set, and not about every row
        print(f"Gap on the validation set: {model.guarantee_.gap:.6f}")
    elif abs(first - second) > MAX_GAP:
        raise SystemExit("The bound does not hold.")


if __name__ == "__main__":
    main()
