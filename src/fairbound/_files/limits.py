"""Limits on a file, so that a small or damaged one cannot take far more memory or disk than its size suggests."""

MAX_COLUMNS = 20_000  # each column's type is inferred on its own, so this bounds the time that a file can take
MAX_CELL_CHARACTERS = 1_000_000  # so that an unclosed quote is an error before the rest of the file is in memory
MAX_LINE_CHARACTERS = 16_000_000  # a line is held whole, and a file without line breaks must not fill the memory
MAX_UNPACKED_BYTES = 2_000_000_000  # a workbook or a zip archive is unpacked to disk before it is read
MAX_SHEET_CELLS = 50_000_000  # a sheet is loaded whole, empty cells included
MAX_GROWTH = 200  # real files unpack to under 30 times their size, and zip can reach 1,000
FREE_BYTES = 16_000_000  # so little is quick to read, however well it was packed
MAX_EMPTY_CELLS = 5_000_000  # each takes as much memory as a full one, and these still load within 1 GB
SPARSE = 100  # with fewer than one cell in so many filled, a sheet's size comes from stray cells


def unpacked_limit(packed: int) -> int:
    """The bytes that a file of this size may unpack to."""
    return min(MAX_UNPACKED_BYTES, FREE_BYTES + MAX_GROWTH * packed)


def check_unpacked(
    unpacked: int, packed: int, what: str = "The workbook", fix: str = "Export the sheet as CSV."
) -> None:
    """Raise an error if a file unpacks to more than its limit."""
    if unpacked > (limit := unpacked_limit(packed)):
        why = " for a file of its size" if limit < MAX_UNPACKED_BYTES else ""
        raise ValueError(f"{what} unpacks to more than the limit of {limit:,} bytes{why}. {fix}")


def check_empty(height: int, width: int, filled: int, earlier: int = 0) -> int:
    """Raise an error for a large range that is nearly all empty. Returns the running total of such empty cells."""
    empty = earlier + (height * width - filled if height * width > SPARSE * filled else 0)
    if empty > MAX_EMPTY_CELLS:
        raise ValueError(
            f"The data span {height:,} rows and {width:,} columns, nearly all empty, and the limit is "
            f"{MAX_EMPTY_CELLS:,} empty cells. Delete any cells that lie far from the data, or export them as CSV."
        )
    return empty


def check_width(width: int) -> None:
    """Raise an error for too many columns."""
    if width > MAX_COLUMNS:
        raise ValueError(f"The file has {width:,} columns, and the limit is {MAX_COLUMNS:,}. Export fewer columns.")


def check_cell_length(length: int, place: str = "") -> None:
    """Raise an error for too long a cell. ``place`` is such as `` in line 3``."""
    if length > MAX_CELL_CHARACTERS:
        raise ValueError(
            f"A cell{place} is over the limit of {MAX_CELL_CHARACTERS:,} characters. "
            "Export the data without that column."
        )
