"""The object that users are handed: one summary, and the ways to read it."""

import math
import os
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fairbound._base import REPORT_FILE, atomic_write, check_overwrite
from fairbound._render.document import Document, visible

if TYPE_CHECKING:
    import pandas as pd

INPUT_NOTE = "input_note"  # the code of a diagnostic whose text comes from a file reader


class Report:
    """A report that you can print, show in a notebook, or convert to JSON, HTML, Excel or a data frame.

    A report contains no individual's values, unless it is the result of `match`.

    Attributes:
        finding: One or two sentences that say who is worst off, and by how much. The report opens with them.

    Examples:
        >>> from fairbound import audit
        >>> hired, sex = [1, 0, 1, 0], ["F", "F", "M", "M"]
        >>> result = audit(None, hired, sensitive_features=sex, counts=[480, 520, 500, 500], max_gap=0.1)
        >>> result.to_dict()["verdict"], result.to_dict()["n_rows"]
        ('pass', 2000)
        >>> result.to_frame()["rate"].tolist()
        [0.48, 0.5]
        >>> result.with_period("2026").to_html("audit.html")
        >>> result.to_excel("audit.xlsx")
    """

    def __init__(self, summary: dict[str, Any], document: Document, records: Sequence[Mapping[str, Any]]) -> None:
        self.finding: str = document.finding
        self._summary: dict[str, Any] = summary | {"finding": document.finding, "data_period": document.scope.period}
        self._document = document
        self._records = records

    def with_period(self, period: str) -> Self:
        """Return a copy of the report that states the period that its data cover.

        Args:
            period: Any text, such as `"January to June 2026"`.
        """
        return self._changed({"data_period": str(period)}, period=str(period))

    def to_frame(self) -> "pd.DataFrame":
        """Return the report's main table as a pandas data frame.

        The values are not rounded. An undefined value is shown as a missing value.
        """
        import pandas as pd

        return pd.DataFrame(self._records)

    def to_dict(self) -> dict[str, Any]:
        """Return all the results as a dict that holds only strict JSON types. An undefined value is None."""
        return dict(_strict(self._summary))

    def to_html(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the report as a single HTML file, which can be read without a network connection.

        Args:
            path: The file to write. An existing file is replaced only after the new one is complete.
            overwrite: Set this to replace an existing file that is not an unedited fairbound report.
        """
        from fairbound._render.page import render_page

        check_overwrite(path, REPORT_FILE, overwrite)
        page = render_page(self._document, whole=True)
        with atomic_write(path) as stream:
            stream.write(page.encode())

    def to_excel(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the report as an Excel (xlsx) workbook.

        The summary and the record of how the report was made come first, followed by a sheet for each table. Numbers
        are stored unrounded, but are formatted to show the same digits as the report. Names are always stored as text.

        Args:
            path: The file to write. An existing file is replaced only after the new one is complete.
            overwrite: Set this to replace an existing file that is not an unedited fairbound report.
        """
        from fairbound._render.workbook import render_workbook

        check_overwrite(path, REPORT_FILE, overwrite)
        workbook = render_workbook(self._document)
        with atomic_write(path) as stream:
            stream.write(workbook)

    def noting(self, notes: Sequence[str]) -> Self:
        """The report with a file reader's notes as further diagnostics, in every rendering.

        A model keeps the notes on its training file, so its report may have some of them already.
        """
        known = [each["values"]["text"] for each in self._summary["diagnostics"] if each["code"] == INPUT_NOTE]
        notes = [text for text in notes if text not in known]
        added = [{"code": INPUT_NOTE, "blocks_pass": False, "values": {"text": text}} for text in notes]
        summary = {
            "cautions": [*self._summary["cautions"], *notes],
            "diagnostics": [*self._summary["diagnostics"], *added],
        }
        return self._changed(summary, file_notes=[*self._document.scope.file_notes, *notes])

    def _changed(self, summary: dict[str, Any], **scope: Any) -> Self:
        changed = copy(self)
        document = replace(self._document, scope=replace(self._document.scope, **scope))
        vars(changed).update(_summary=self._summary | summary, _document=document)
        return changed

    def _repr_html_(self) -> str:
        from fairbound._render.page import render_page

        return render_page(self._document, whole=False)

    def __str__(self) -> str:
        from fairbound._render.text import render_text

        return render_text(self._document)

    def __repr__(self) -> str:
        verdict = self._document.verdict
        return visible(f"<{type(self).__name__}: {verdict.word}. {verdict.headline}>")


def _strict(value: Any) -> Any:
    """The value in JSON's types. A user's label that has none, such as a date, becomes text."""
    if isinstance(value, dict):
        return {str(key): _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
