"""Writing a file or a folder so that a kill or a full disk leaves the old one whole.

A writer holds a lock on its draft, which the system drops when the process ends. So a draft that can be locked
was abandoned, and the next write to the same target removes it.
"""

import errno
import glob
import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NAME_LENGTH = 50  # at four bytes a character, a draft's name still fits in 255


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Write beside ``path``, and move the result into place only once it is complete and on disk."""
    if Path(path).is_dir():
        raise IsADirectoryError(f"Cannot write {os.fspath(path)!r}: it is a folder. Give a file name.")
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device cannot be replaced
        with _naming(path), Path(path).open("wb") as stream:
            yield stream
        return
    with _drafting(path, partial(Path.touch, exist_ok=False)) as draft, draft.open("wb") as stream:
        if Path(path).exists():
            shutil.copymode(path, draft)
        yield stream
        stream.flush()
        os.fsync(stream.fileno())


@contextmanager
def atomic_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """An empty folder to fill, which becomes ``path`` once the block ends without an error."""
    with _drafting(path, Path.mkdir) as draft:
        yield draft


@contextmanager
def _drafting(path: str | os.PathLike[str], create: Callable[[Path], None]) -> Iterator[Path]:
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {os.fspath(path)!r}: its folder does not exist. Create it first.")
    stem = f".{target.name[:_NAME_LENGTH]}"
    with _naming(path), ExitStack() as held:
        for old in target.parent.glob(f"{glob.escape(stem)}*.{'[0-9a-f]' * 8}.part"):
            if old.name.rsplit(".", 2)[0] in (stem, f".{target.name}"):
                with _locked(old, wait=False) as abandoned:
                    if abandoned:
                        _remove(old)
        while True:  # another writer may take a new draft for abandoned, in the moment before it is locked
            create(draft := target.with_name(f"{stem}.{secrets.token_hex(4)}.part"))
            held.callback(_remove, draft)
            held.enter_context(_locked(draft, wait=True))
            if draft.exists():
                break
        yield draft
        draft.replace(target)


@contextmanager
def _locked(draft: Path, wait: bool) -> Iterator[bool]:
    """Whether the draft could be locked. Where the system has no locks, no draft counts as abandoned."""
    with ExitStack() as held:
        locked = False
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                descriptor = os.open(draft, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
                held.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_SH if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
                locked = True
        yield locked


def _remove(draft: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


@contextmanager
def _naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Name the target when there is no room for it. Libraries wrap that error in their own, but keep its words."""
    try:
        yield
    except Exception as error:
        for code in _NO_ROOM:
            if getattr(error, "errno", None) == code or os.strerror(code) in str(error):
                raise OSError(code, os.strerror(code), os.fspath(path)) from error
        raise
