"""A command's input, which is read in memory or, with ``--scheduler``, on a Dask cluster."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from cyclopts import Group, Parameter

from fairbound._base import import_extra, progress_bar
from fairbound._cli.terminal import COMMAND, note
from fairbound._files.messages import Note
from fairbound._files.options import Options

if TYPE_CHECKING:
    from fairbound._audit import Origin
    from fairbound._files.loading.decisions import Loader
    from fairbound._files.roles.declaration import Roles
    from fairbound._files.roles.values import RoleValues

Scheduler = Annotated[
    str | None,
    Parameter(
        group=Group("Cluster", sort_key=6),
        help="A Dask scheduler's address, such as tcp://HOST:8786. Its workers read DATA, a folder of Parquet files.",
    ),
]

_MOST_HASHED = 100_000_000  # bytes of Parquet. Hashing more would take longer than counting the rows
_CONNECT_SECONDS = 10  # a wrong address should fail while the user is still watching


class InputFile(NamedTuple):
    """A file or folder that can be read several times, and its name in a report."""

    path: Path
    name: str
    on_cluster: bool

    def read(
        self, loader: "Loader", roles: "Roles", options: Options, note: Note, *, all_columns: bool = False
    ) -> tuple["RoleValues", "RoleValues"]:
        """Run a loader. Returns its values, and values in memory that hold all the distinct labels and groups."""
        if not self.on_cluster:
            return (values := loader(self.path, roles, options, note)), values
        from fairbound._files.loading.cluster import read_values

        return read_values(loader, self.path, roles, options, note, all_columns=all_columns)

    def sha256(self, most_bytes: float = math.inf) -> str | None:
        """The hash of the input's bytes. A database has none, since it holds more than the table, and may be in use."""
        from fairbound._files.readers.hashing import input_hash, parquet_size
        from fairbound._files.readers.opening import is_database

        if is_database(self.path) or parquet_size(self.path) > most_bytes:
            return None
        if not self.on_cluster:
            return input_hash(self.path)
        from fairbound._data.backends.cluster import ClusterBlocks

        return input_hash(self.path, ClusterBlocks)

    def origin(self, where: str | None = None, *, is_counted: bool = False) -> "Origin":
        """The command line and this input, for a report. ``is_counted`` says that an engine may count its rows."""
        from fairbound._audit import Origin

        return Origin(COMMAND.get(), self.name, self.sha256(_MOST_HASHED if is_counted else math.inf), where)


@contextmanager
def input_file(data: Path, scheduler: str | None = None) -> Iterator[InputFile]:
    """The input, which is first copied to a temporary file if it is a pipe."""
    from fairbound._files.readers.opening import on_disk

    with on_disk(data) if scheduler is None else nullcontext(data) as path:
        yield InputFile(path, "standard input" if str(data) == "-" else str(data), scheduler is not None)


@contextmanager
def working_on(data: Path, scheduler: str | None = None) -> Iterator[InputFile]:
    """Connect to any cluster, show progress, and give the input."""
    with connected(scheduler), progress_bar(), input_file(data, scheduler) as file:
        yield file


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
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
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
