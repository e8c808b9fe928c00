"""Writing a small file, and reading it as the commands do.

No command prints the values that it read, so the fixtures here call the readers, and the tests use only the fixtures.
"""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from fairbound._data import Column
from fairbound._files.loading.model_input import stream_features
from fairbound._files.loading.training import read_like, read_training
from fairbound._files.messages import Caution
from fairbound._files.options import Options
from fairbound._files.readers import delimited, parquet
from fairbound._files.readers.opening import open_table
from fairbound._files.readers.parquet_folder import parquet_parts
from fairbound._files.roles.declaration import Roles


@pytest.fixture
def notes():
    return []


@pytest.fixture
def cautions(notes):
    """The notes so far that a report would repeat beside its verdict, as one text."""
    return lambda: " ".join(note for note in notes if isinstance(note, Caution))


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def as_path(write):
    return lambda source: write(source) if isinstance(source, str | bytes) else source


@pytest.fixture
def read(as_path, notes):
    """Read a file as ``fit`` does. With ``like``, an earlier result, read it as that fit would read its test set."""

    def read(source, roles=None, like=None, **options):
        given = replace(Roles("y", ["g"]), **(roles or {})), Options(**options), notes.append
        data = read_like(as_path(source), like.layout, *given) if like else read_training(as_path(source), *given)
        return SimpleNamespace(
            X=data.values.features, y=data.values.target, groups=data.values.groups, layout=data.layout
        )

    return read


@pytest.fixture
def cells(as_path, notes):
    """A file's cells, before their types are inferred. ``named`` are the columns that have a role."""

    def cells(source, columns=None, named=(), **options):
        with open_table(as_path(source), named, Options(**options), notes.append) as table:
            return table.read(columns or table.columns).cells

    return cells


@pytest.fixture
def parts(notes):
    """The files of a folder, as ``--scheduler`` gives them to the workers."""
    return lambda folder: parquet_parts(folder, notes.append)


@pytest.fixture
def stream(as_path, notes):
    """Read a file in batches as ``predict`` does. A column is its name, its kind and any categories."""

    def stream(source, columns=(("x", "number"),), like=None, keep=(), **options):
        columns, record = (like.layout.columns, like.layout.source) if like else ([Column(*c) for c in columns], {})
        return stream_features(as_path(source), columns, record, keep, Options(**options), notes.append)

    return stream


@pytest.fixture
def batch_size(monkeypatch):
    """Set the size of a batch: characters of delimited text, and rows of Parquet."""

    def batch_size(size):
        monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", size)
        monkeypatch.setattr(parquet, "BATCH_ROWS", size)

    return batch_size


@pytest.fixture
def column_table():
    """A table whose feature ``x`` has the given cells, beside a plain feature, a group and a label."""

    def table(cells, separator="\t"):
        rows = [["x", "z", "g", "y"]]
        rows += [[cell, str(i % 7), "ab"[i // 2 % 2], str(i % 3 % 2)] for i, cell in enumerate(cells)]
        return "".join(separator.join(row) + "\n" for row in rows)

    return table
