"""Writing a model for use outside Python."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fairbound._base import EXPORT_FILE, atomic_write, check_overwrite
from fairbound._export.graph import graph
from fairbound._export.plan import plan_of
from fairbound._export.sql import query

TABLE = "applicants"


def export(
    model: Any, path: str | os.PathLike[str], *, table: str = TABLE, keep: Sequence[str] = (), overwrite: bool = False
) -> None:
    """Export a model as SQL or ONNX, so that it can make predictions without Python.

    The exported model takes the raw columns, and has two outputs: `prediction` and `score`. Higher scores are more
    favourable, and a score above 0 means the favourable decision. With several classes, `score` is the score of the
    predicted class. For a regressor, both outputs are the predicted amount.

    Missing values and unseen categories are handled as in `predict`, and all arithmetic is in double precision. If the
    model has `tiers`, their thresholds are in comments at the top of the SQL query, or in the ONNX graph's metadata.

    Args:
        model: A fitted `FairClassifier` or `FairRegressor` whose learner is `Linear` or `Boosted`.
        path: The file to write. A name ending in `.sql` gives one SELECT statement that runs in SQLite, DuckDB and
            PostgreSQL. A name ending in `.onnx` gives a graph with an input of shape (rows, 1) for each column. ONNX
            needs the `onnx` extra.
        table: For SQL, the name of the table or view that holds the rows.
        keep: For SQL, the columns to copy to the output, such as a key on which to join the decisions.
        overwrite: Set this to replace an existing file that is not an earlier export, such as your own query.

    Examples:
        >>> import sqlite3
        >>> from pathlib import Path
        >>> from fairbound import FairClassifier, datasets, export
        >>> toy = datasets.make_toy()
        >>> X, y, group = toy.X, toy.y, toy.sensitive_features
        >>> model = FairClassifier(max_gap=0.1).fit(X, y, sensitive_features=group)
        >>> export(model, "model.sql", table="people", keep=["id"])
        >>> database = sqlite3.connect(":memory:")
        >>> _ = database.execute("CREATE TABLE people (id, x0, x1)")
        >>> _ = database.execute("INSERT INTO people VALUES ('A7', 2, 4), ('B9', 2, -3)")
        >>> [row[:2] for row in database.execute(Path("model.sql").read_text("utf-8"))]
        [('A7', 1), ('B9', 0)]
        >>> database.close()
    """
    keep = list(dict.fromkeys([keep] if isinstance(keep, str) else keep))
    if not all(isinstance(name, str) for name in (table, *keep)):
        raise ValueError(f"table and keep take names as text, but got {table!r} and {keep!r}.")
    if not is_sql(path) and (table != TABLE or keep):
        raise ValueError("An ONNX graph reads no table and keeps no columns. Leave those out, or export to .sql.")
    check_overwrite(path, EXPORT_FILE, overwrite)
    plan = plan_of(model)
    content = query(plan, table, keep).encode() if is_sql(path) else graph(plan)
    with atomic_write(path) as stream:
        stream.write(content)


def is_sql(path: str | os.PathLike[str]) -> bool:
    """Whether the file is SQL, and not ONNX. Any other suffix is an error."""
    if (suffix := Path(path).suffix.lower()) not in (".sql", ".onnx"):
        raise ValueError(f"The suffix chooses the format, so end {os.fspath(path)!r} in .sql or .onnx.")
    return suffix == ".sql"
