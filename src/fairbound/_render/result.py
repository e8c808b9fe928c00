"""The object that users are handed: one summary, and the five ways to read it."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fairbound._base import REPORT_FILE, atomic_write, check_overwrite
from fairbound._render.document import Document, visible

INPUT_NOTE = "input_note"  # the code of a diagnostic whose text comes from a file reader


class Report:
    """A summary to print, to show in a notebook, or to keep as JSON, a page or a workbook. It holds no one's row.

    Examples:
        >>> from fairbound import audit
        >>> hired, sex = [1, 0, 1, 0], ["F", "F", "M", "M"]
        >>> result = audit(None, hired, sensitive_features=sex, counts=[480, 520, 500, 500], max_gap=0.1)
        >>> result.to_dict()["verdict"], result.to_dict()["n_rows"]
        ('pass', 2000)
        >>> result.to_html("audit.html")
        >>> result.to_excel("audit.xlsx")
    """

    def __init__(self, summary: dict[str, Any], document: Document) -> None:
        self._summary = summary
        self._document = document

    def to_dict(self) -> dict[str, Any]:
        """Every result, as strict JSON types. An undefined value is None."""
        return dict(_strict(self._summary))

    def to_html(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the report as one HTML file that needs no network.

        Args:
            path: The file to write. An existing one is replaced only once the new one is complete.
            overwrite: Needed to replace any file other than an unedited fairbound report.
        """
        from fairbound._render.page import render_page

        check_overwrite(path, REPORT_FILE, overwrite)
        page = render_page(self._document, whole=True)
        with atomic_write(path) as stream:
            stream.write(page.encode())

    def to_excel(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the report as an xlsx workbook: the verdict and the record first, then a sheet for each table.

        Numbers are stored unrounded, with a format that shows the report's digits. Names are always text.

        Args:
            path: The file to write. An existing one is replaced only once the new one is complete.
            overwrite: Needed to replace any file other than an unedited fairbound report.
        """
        from fairbound._render.workbook import render_workbook

        check_overwrite(path, REPORT_FILE, overwrite)
        workbook = render_workbook(self._document)
        with atomic_write(path) as stream:
            stream.write(workbook)

    def noting(self, notes: Sequence[str]) -> "Report":
        """The report with a file reader's notes as further diagnostics, in every rendering.

        A model keeps the notes on its training file, so its report may have some of them already.
        """
        known = [each["values"]["text"] for each in self._summary["diagnostics"] if each["code"] == INPUT_NOTE]
        notes = [text for text in notes if text not in known]
        added = [{"code": INPUT_NOTE, "blocks_pass": False, "values": {"text": text}} for text in notes]
        summary = self._summary | {
            "cautions": [*self._summary["cautions"], *notes],
            "diagnostics": [*self._summary["diagnostics"], *added],
        }
        verdict = replace(self._document.verdict, details=[*self._document.verdict.details, *notes])
        return Report(summary, replace(self._document, verdict=verdict))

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
