"""Refusing a file that would take far more memory or disk than its size suggests."""

from fairbound._files.options import MAX_UNPACKED_BYTES

MAX_GROWTH = 200  # real tables unpack to under 30 times their size, and zip can reach 1,000
FREE_BYTES = 16_000_000  # so little is quick to read, however well it was packed
MAX_EMPTY_CELLS = 5_000_000  # each takes as much memory as a full one, and these still load within 1 GB
SPARSE = 100  # with fewer than one cell in so many filled, a table's size comes from stray cells


def room_for(packed: int) -> int:
    """The bytes that a file of this size may unpack to."""
    return min(MAX_UNPACKED_BYTES, FREE_BYTES + MAX_GROWTH * packed)


def check_unpacked(
    unpacked: int, packed: int, what: str = "The workbook", fix: str = "Export the sheet as CSV."
) -> None:
    """Refuse a file that unpacks to too much."""
    if unpacked > (limit := room_for(packed)):
        why = " for a file of its size" if limit < MAX_UNPACKED_BYTES else ""
        raise ValueError(f"{what} unpacks to more than the limit of {limit:,} bytes{why}. {fix}")


def check_empty(height: int, width: int, filled: int, earlier: int = 0) -> int:
    """Refuse a large table that is nearly all empty. Gives the empty cells that count, with the earlier ones."""
    empty = earlier + (height * width - filled if height * width > SPARSE * filled else 0)
    if empty > MAX_EMPTY_CELLS:
        raise ValueError(
            f"The table spans {height:,} rows and {width:,} columns, nearly all empty, and the limit is "
            f"{MAX_EMPTY_CELLS:,} empty cells. Delete stray cells far from the table, or export it as CSV."
        )
    return empty
