"""Where each published file comes from, and getting its bytes from a folder or the cache."""

import gzip
import hashlib
import os
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path

Folder = str | os.PathLike[str] | None

UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"


def data_folder(folder: Folder = None) -> Path | None:
    """The folder of tables: the one given, or else the one that ``FAIRBOUND_DATA`` names, if any."""
    if folder is not None:
        return Path(folder).expanduser()
    if not (named := os.environ.get("FAIRBOUND_DATA")):
        return None
    if not (path := Path(named).expanduser()).is_dir():
        raise FileNotFoundError(f"FAIRBOUND_DATA names {named!r}, which is no folder. Correct it, or unset it.")
    return path


@dataclass(frozen=True)
class PublishedFile:
    """A published file. ``sha256`` is of the uncompressed bytes; ``url`` may be only a page to visit."""

    file: str
    sha256: str
    url: str
    downloadable: bool = True

    def read(self, folder: Folder) -> bytes:
        """The file's bytes: from `data_folder` (plain or gzipped) if there is one, else through the cache."""
        if (folder := data_folder(folder)) is None:
            return self._download().read_bytes()
        path = self.find(folder)
        if path is None:
            raise FileNotFoundError(
                f"There is no {self.file} or {self.file}.gz in {os.fspath(folder)!r}. Get it from {self.url}"
            )
        try:
            content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise ValueError(f"{path} is damaged ({error}). Get it again from {self.url}") from error
        if hashlib.sha256(content).hexdigest() != self.sha256:
            warnings.warn(
                f"{path} is not the published file (its checksum differs), so results may differ from the "
                f"paper's. The original is at {self.url}",
                stacklevel=3,
            )
        return content

    def find(self, folder: str | os.PathLike[str]) -> Path | None:
        """The file in a folder, plain or gzipped, if it is there."""
        paths = (Path(folder).expanduser() / f"{self.file}{suffix}" for suffix in ("", ".gz"))
        return next((path for path in paths if path.is_file()), None)

    def _download(self) -> Path:
        by_hand = f"Get it from {self.url} and pass the folder that holds it, or name that in FAIRBOUND_DATA."
        if not self.downloadable:
            raise FileNotFoundError(f"{self.file} cannot be downloaded for you. {by_hand}")
        import pooch

        cache = os.environ.get("FAIRBOUND_CACHE") or pooch.os_cache("fairbound")
        try:
            return Path(pooch.retrieve(self.url, f"sha256:{self.sha256}", fname=self.file, path=cache))
        except OSError as error:
            raise OSError(f"Could not download {self.file} ({error}). {by_hand}") from error
        except ValueError as error:
            raise ValueError(
                f"The download of {self.file} has the wrong checksum, and was discarded. {by_hand}"
            ) from error
