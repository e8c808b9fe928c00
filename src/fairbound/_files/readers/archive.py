"""Extracting the one data file from a zip archive."""

import re
import shutil
import zipfile
from pathlib import Path, PurePosixPath

from fairbound._base import listing
from fairbound._files.limits import check_unpacked
from fairbound._files.messages import Note
from fairbound._files.readers.lakehouse import check_no_log
from fairbound._files.readers.signatures import CATALOG_SUFFIX

_SYSTEM_FILES = re.compile(r"(?i)(^|/)(__MACOSX/|\.[^./]|~\$|Thumbs\.db$|desktop\.ini$)|/$")
_DOCUMENTS = re.compile(r"(?i)(^|/)(read_?me|licen[cs]e)(\.txt)?$|\.(pdf|docx?|rtf|md|html?|png|jpe?g|sps|do|sas)$")
_OFFICE_PARTS = "[Content_Types].xml", "mimetype"
_ENCRYPTED = 1  # the bit among a member's flags
_METHODS = zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED  # the others are unpacked whole, whatever size they declare


def is_xlsx(path: Path) -> bool:
    """Whether a zip archive is an xlsx workbook."""
    with zipfile.ZipFile(path) as archive:
        return "xl/workbook.xml" in archive.namelist()


def extract_table(path: Path, folder: Path, note: Note) -> Path:
    """Copy the data file into the folder, with any SAS catalogs beside it, and return its path."""
    with zipfile.ZipFile(path) as archive:
        if any(part in archive.namelist() for part in _OFFICE_PARTS):
            raise ValueError("This is an office document, but not an xlsx workbook. Save it as xlsx or CSV.")
        check_no_log("The zip archive", (PurePosixPath(name.replace("\\", "/")) for name in archive.namelist()))
        members = [each for each in archive.infolist() if not _SYSTEM_FILES.search(each.filename.replace("\\", "/"))]
        catalogs = [each for each in members if each.filename.lower().endswith(CATALOG_SUFFIX)]
        documents = [each.filename for each in members if _DOCUMENTS.search(each.filename)]
        tables = [each for each in members if not (_DOCUMENTS.search(each.filename) or each in catalogs)]
        if len(tables) != 1:
            names = listing(each.filename for each in tables or members)
            raise ValueError(
                f"The zip archive holds several data files: {names}. Unpack it, and name the one to read."
                if tables
                else f"The zip archive holds no data file{names and ', only '}{names}. Check the export that made it."
            )
        wanted = [*catalogs, *tables]
        size = sum(each.file_size for each in wanted)
        check_unpacked(
            size, path.stat().st_size, "The zip archive", "If you trust it, unpack it and name the data file."
        )
        copies = [_extract(archive, each, folder) for each in wanted]
    note(f"Read {tables[0].filename!r} from the zip archive{f', and not {listing(documents)}' if documents else ''}.")
    return copies[-1]


def _extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, folder: Path) -> Path:
    if member.flag_bits & _ENCRYPTED:
        raise ValueError("The zip archive is password-protected. Unpack it, and name the data file.")
    if member.compress_type not in _METHODS:
        raise ValueError(
            "The zip archive is compressed in another way than Deflate. Unpack it, and name the data file."
        )
    copy = folder / re.sub(r"[^\w.]", "_", PurePosixPath(member.filename.replace("\\", "/")).name)
    with archive.open(member) as source, copy.open("wb") as target:
        shutil.copyfileobj(source, target)
    return copy
