"""`Hosts` on the workers of a Dask cluster. Importing this module imports ``distributed``.

The objects may wait for each other inside a library, and wait for ever if one of them is lost. So each lives in a child
process of its worker, behind a Dask actor. If a worker is lost, the client raises an error and stops the others.
"""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from distributed import Actor, Client, Future
from distributed.comm import get_address_host

from fairbound._data.backends.child_process import ChildProcess
from fairbound._data.backends.hosts import Held, Hosts, Machine, Result

_CHECK_EVERY = 0.5  # seconds of waiting, after which the scheduler is asked whether every worker is still there
_CLOSING = 5  # seconds to wait for a child to be stopped; dropping its actor stops it in any case


@contextmanager
def on_workers(
    client: Client, parts: list[Future], create: Callable[[list[Any], Machine], Held]
) -> Iterator[Hosts[Held]]:
    """An object on each worker, made from its share of the parts. Every part goes to exactly one of them."""
    if not (threads := client.nthreads()):
        raise ConnectionError("the cluster has no workers")
    shares = _by_worker(parts, client.who_has(parts), list(threads))
    hosts = _WorkerHosts[Held](client, list(shares))
    actors = [
        client.submit(
            _Actor, create, own, Machine(get_address_host(at), threads[at]), actor=True, workers=[at], pure=False
        )
        for at, own in shares.items()
    ]
    try:
        hosts.results(actors)
        with client.as_current():  # the futures' own results would send their calls through the default client
            hosts.held = [Actor(_Actor, at, each.key) for at, each in zip(shares, actors, strict=True)]
        yield hosts
    finally:
        hosts.close()
        client.cancel(actors)


def _by_worker(parts: list[Future], holders: dict[Any, Any], workers: list[str]) -> dict[str, list[Future]]:
    """Equal shares of the parts. A part stays where it is, unless that worker already has its share."""
    shares, moved = {each: list[Future]() for each in workers}, list[Future]()
    most = -(-len(parts) // len(workers))
    for part in parts:
        with_room = [shares[each] for each in holders.get(part.key, ()) if each in shares and len(shares[each]) < most]
        min(with_room, key=len, default=moved).append(part)
    for part in moved:
        min(shares.values(), key=len).append(part)
    return {worker: own for worker, own in shares.items() if own}


class _Actor:
    """The calls are coroutines, so a waiting one takes none of the worker's threads, and `close` can end it."""

    def __init__(self, create: Callable[..., Any], parts: list[Any], machine: Machine) -> None:
        self._child = ChildProcess(create, parts, machine)

    async def call(self, request: "_Request") -> Any:
        return await asyncio.to_thread(self._child.call, request.function, *request.args)

    async def close(self) -> None:
        await asyncio.to_thread(self._child.close)


class _Request:
    """A function and its arguments, as one object, so that Dask leaves the tuples among them as they are."""

    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
        self.function, self.args = function, args


class _WorkerHosts(Hosts[Held]):
    """Every call raises `ConnectionError` if one of the workers is lost."""

    def __init__(self, client: Client, addresses: list[str]) -> None:
        super().__init__([])
        self.client, self.addresses = client, addresses

    def call(self, function: Callable[..., Result], *args: Any, timeout: float | None = None) -> list[Result]:
        return self.results([each.call(_Request(function, args)) for each in self.held], timeout)

    def ask_one(self, function: Callable[..., Result], *args: Any) -> Result:
        return self.results([self.held[0].call(_Request(function, args))])[0]

    def results(self, futures: list[Any], timeout: float | None = None) -> list[Any]:
        """The first error is raised at once, because the other workers may be waiting for the one that failed."""
        start = time.monotonic()
        try:
            while waiting := [each for each in futures if not each.done()]:
                try:
                    waiting[0].result(timeout=_CHECK_EVERY)
                except TimeoutError:
                    for each in futures:
                        if each.done():
                            each.result()
                    self.check_workers(self.client.nthreads())
                    if timeout is not None and time.monotonic() - start > timeout:
                        raise ConnectionError(f"the workers did not answer within {timeout:g} seconds") from None
            return [each.result() for each in futures]
        except Exception:
            self.check_workers(self.client.nthreads())  # Dask reports a lost actor in several ways
            raise

    def check_workers(self, present: dict[str, int]) -> None:
        if lost := [each for each in self.addresses if each not in present]:
            raise ConnectionError(f"the worker at {lost[0]} was lost")

    def close(self) -> None:
        present, closing = self.client.nthreads(), []
        for address, actor in zip(self.addresses, self.held, strict=False):
            with suppress(RuntimeError, ValueError):  # the actor has just been lost
                closing += [actor.close()] if address in present else []
        for each in closing:
            with suppress(Exception):
                each.result(timeout=_CLOSING)
