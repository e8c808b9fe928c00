"""Adult, the one table that comes with the package."""

from pathlib import Path

import polars as pl

from fairbound.datasets._sources import UCI, Folder, PublishedFile, data_folder

CREDIT = "Adult: Becker and Kohavi (1996), from 1994 US Census data; UCI Machine Learning Repository, CC BY 4.0."

_BUNDLED = Path(__file__).with_name("adult")
_FILES = (
    PublishedFile(
        "adult.data",
        "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
        f"{UCI}/adult/adult.data",
    ),
    PublishedFile(
        "adult.test",
        "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
        f"{UCI}/adult/adult.test",
    ),
)
_SCHEMA = {
    "age": pl.Int64,
    "workclass": pl.String,
    "fnlwgt": pl.Int64,
    "education": pl.String,
    "education-num": pl.Int64,
    "marital-status": pl.String,
    "occupation": pl.String,
    "relationship": pl.String,
    "race": pl.String,
    "sex": pl.String,
    "capital-gain": pl.Int64,
    "capital-loss": pl.Int64,
    "hours-per-week": pl.Int64,
    "native-country": pl.String,
    "income": pl.String,
}


def read_adult(folder: Folder = None) -> pl.DataFrame:
    """All 48,842 rows under UCI's 15 column names, UCI's training rows first, with null for ``?``.

    The label ``income`` is ``>50K`` or ``<=50K``. A file that ``folder`` lacks is taken from the package.
    """
    lines, folder = [], data_folder(folder)
    for source in _FILES:
        content = source.read(folder if folder is not None and source.find(folder) else _BUNDLED)
        # The test file opens with a line that is no row, and ends each label with a full stop.
        lines += [line.removesuffix(b".") for line in content.splitlines() if b"," in line]
    text = b"\n".join(lines).replace(b", ", b",")
    return pl.read_csv(text, has_header=False, schema=_SCHEMA, null_values="?")
