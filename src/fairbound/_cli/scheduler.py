"""``--scheduler``: doing a command's work on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from cyclopts import Group, Parameter

from fairbound._base import import_extra
from fairbound._cli.terminal import note

Scheduler = Annotated[
    str | None,
    Parameter(
        group=Group("Cluster", sort_key=6),
        help="A Dask scheduler's address, such as tcp://HOST:8786. Its workers read DATA, a folder of Parquet files.",
    ),
]

_PATIENCE = 10  # seconds to connect: a wrong address should fail while the user is still watching


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Send the Dask work inside the block to this scheduler, if there is one."""
    if address is None:
        yield
        return
    distributed = import_extra("distributed", "dask", "--scheduler")
    if not address.strip():
        raise ValueError("--scheduler is empty. Give the address that the scheduler prints, such as tcp://HOST:8786.")
    try:
        client = distributed.Client(address, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise OSError(
            f"Cannot reach a Dask scheduler at {address!r} ({error}). Check that it is running, and give the "
            "address that it prints, such as tcp://HOST:8786."
        ) from error
    with client:
        if not client.nthreads():
            note("The scheduler has no workers yet. Waiting for one.")
        try:
            yield
        except distributed.KilledWorker as error:
            raise OSError(
                "Several workers died on the same file, most likely for lack of memory. Give the workers more, "
                "or write smaller files."
            ) from error
        except distributed.CancelledError as error:
            raise OSError(f"The scheduler at {address!r} was lost, or cancelled the work. Run it again.") from error
