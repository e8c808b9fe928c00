"""Finding merged cells, hidden rows and uncalculated formulas in a sheet's XML, since fastexcel omits them."""

import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from fairbound._files.readers.excel.sheets import MergedRange
from fairbound._files.readers.excel.xlsx_size import PREFIX, column_number

_PLACE = r"""["']([A-Z]{1,3})([0-9]{1,9})"""
_MERGED = re.compile(rf"<{PREFIX}mergeCell\s+ref={_PLACE}:([A-Z]{{1,3}})([0-9]{{1,9}})".encode())
_HIDDEN = re.compile(rf"""<{PREFIX}row\s[^<>]*\bhidden=["'](?:1|true)""".encode())
_ERROR = re.compile(rb""" t=["']e["']""")
_FORMULA = re.compile(rf"<c r={_PLACE}([^<>]*)>\s*<f(?:[^<>]*/>|[^<>]*>[^<]*</f>)\s*(?:<v>([^<]*))?".encode())


@dataclass
class SheetMarkup:
    """The findings in one sheet. Places are pairs of a row and a column, counted from 0.

    Attributes:
        unsaved: The places of formulas that have no saved result.
        zeros: The places of formulas whose saved result is 0.
        has_results: Whether any formula has another saved result.
    """

    merged: list[MergedRange] = field(default_factory=list)
    hidden_rows: int = 0
    has_errors: bool = False
    unsaved: list[tuple[int, int]] = field(default_factory=list)
    zeros: list[tuple[int, int]] = field(default_factory=list)
    has_results: bool = False

    def add(self, block: bytes) -> None:
        """Take in more XML."""
        for left, top, right, bottom in _MERGED.findall(block) if b"mergeCell" in block else ():
            self.merged.append(MergedRange(int(top) - 1, int(bottom), _column(left), _column(right) + 1))
        self.hidden_rows += len(_HIDDEN.findall(block)) if b"hidden" in block else 0
        self.has_errors |= bool(_ERROR.search(block))
        for column, row, attributes, result in _FORMULA.findall(block) if b"<f" in block else ():
            if result == b"0":
                self.zeros.append((int(row) - 1, _column(column)))
            elif result or b't="str"' in attributes:  # a result of empty text is a result
                self.has_results = True
            else:
                self.unsaved.append((int(row) - 1, _column(column)))


def by_sheet(book: Path, parts: dict[str, SheetMarkup]) -> dict[str, SheetMarkup]:
    """The findings by the name of the sheet, given them by the name of the file within the workbook."""
    with zipfile.ZipFile(book) as archive:
        try:
            about = ElementTree.fromstring(archive.read("xl/workbook.xml"))
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        except (KeyError, ElementTree.ParseError) as error:
            raise RuntimeError(f"its list of sheets is not whole: {error}") from error
    files = {link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.get("Target", "")))[1:] for link in links}
    sheets = {}
    for sheet in about.iterfind(".//{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        sheets[sheet.get("name", "")] = markup = parts.get(files.get(link, ""), SheetMarkup())
        # XlsxWriter saves 0 for every formula, and asks the spreadsheet program to calculate them on opening.
        if about.find(".//{*}calcPr[@fullCalcOnLoad='1']") is not None and not markup.has_results:
            markup.unsaved += markup.zeros
    return sheets


def _column(letters: bytes) -> int:
    return column_number(letters.decode()) - 1
