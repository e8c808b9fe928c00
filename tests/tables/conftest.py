"""Writing a small table, and reading it as ``fit`` does."""

from types import SimpleNamespace

import pytest

from fairbound._files.loading.training import read_training
from fairbound._files.options import Options
from fairbound._files.roles.declaration import Roles


@pytest.fixture
def notes():
    return []


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write, notes):
    def read(source, roles=None, **options):
        path = write(source) if isinstance(source, str | bytes) else source
        data = read_training(path, roles or Roles("y", ["g"]), Options(**options), notes.append)
        return SimpleNamespace(
            X=data.values.features, y=data.values.target, groups=data.values.groups, layout=data.layout
        )

    return read


@pytest.fixture
def column_table():
    """A table whose feature ``x`` has the given cells, beside a plain feature, a group and a label."""

    def table(cells, separator="\t"):
        rows = [["x", "z", "g", "y"]]
        rows += [[cell, str(i % 7), "ab"[i // 2 % 2], str(i % 3 % 2)] for i, cell in enumerate(cells)]
        return "".join(separator.join(row) + "\n" for row in rows)

    return table
