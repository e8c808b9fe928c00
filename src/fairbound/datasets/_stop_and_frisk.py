"""New York's stops on suspicion of a weapon in 2012, from the NYPD's file or from a published extract of it."""

from pathlib import Path

import numpy as np
import polars as pl

from fairbound._base import listing
from fairbound.datasets._sources import Folder, PublishedFile, data_folder

_NYPD_FILE, _NYPD_PAGE = "2012.csv", "https://www.nyc.gov/site/nypd/stats/reports-analysis/stopfrisk.page"
_EXTRACT = PublishedFile(
    "sqf_2012_cpw_subset.csv",
    "66c1a003730480b32f024d114d2b2c7a77ad39ccfb784a94bd3cfe621a94f2c8",
    "https://github.com/ececaliskan123/Analysis-of-Stop-and-Frisk-Data-by-NYPD (the 2012 rows of df.rds, as CSV)",
    downloadable=False,
)
_CREDIT = "Stop, Question and Frisk 2012: New York City Police Department; no open licence."
_EXTRACT_CAVEAT = (
    "The stop-and-frisk extract has about half of the paper's stops, not a random half, and lacks some of its "
    "features, so results on it are not comparable with the paper's."
)
_WEAPON_POSSESSION = 20  # the NYPD's code, in the column detailcm, for criminal possession of a weapon
_WEAPONS = ("pistol", "riflshot", "asltweap", "knifcuti", "machgun", "othrweap")
_NUMBERS = ("detailcm", "perobs", "age", "weight", "ht_feet", "ht_inch")
_CATEGORIES = ("race", "sex", "build", "trhsloc", "inout", "pct", "radio", "offunif")


def read_stops(folder: Folder, rng: np.random.Generator) -> tuple[str, pl.DataFrame, pl.Series, pl.Series, str]:
    """The name, features, favourable label, race and credit of Black and White people's stops, with even labels."""
    place = data_folder(folder)
    if place is not None and (place / _NYPD_FILE).is_file():
        name, credit, table = "Stop-and-frisk", _CREDIT, _read_nypd(place / _NYPD_FILE)
    elif place is not None and _EXTRACT.find(place):
        name, credit = "Stop-and-frisk (about half of the paper's)", f"{_CREDIT} {_EXTRACT_CAVEAT}"
        table = pl.read_csv(_EXTRACT.read(place), infer_schema_length=None)
    else:
        raise FileNotFoundError(
            f"The stop-and-frisk data cannot be downloaded for you. Get the CSV archive for 2012 from {_NYPD_PAGE}, "
            f"unpack it as {_NYPD_FILE}, and pass the folder that holds it, or name that in FAIRBOUND_DATA."
        )
    table = table.filter(pl.col("race").is_in(["B", "W"]))
    armed = table["weaponfound"].to_numpy() == 1
    if not 0 < armed.sum() <= len(armed) / 2:
        raise ValueError(
            f"A weapon was found in {armed.sum()} of {len(armed)} stops of Black and White people on suspicion of one, "
            f"so the labels cannot be balanced. Get the whole file for 2012 from {_NYPD_PAGE}"
        )
    unarmed = rng.choice(np.flatnonzero(~armed), armed.sum(), replace=False)
    table = table[np.union1d(np.flatnonzero(armed), unarmed)]
    # cs_* are the reasons for the stop and ac_* its circumstances. The extract lacks ac_* and build.
    # Ages and weights run from 0 to 999 in the records; impossible ones count as missing.
    features = table.select(
        pl.col("^(cs|ac)_.*$", "radio", "offunif") == "Y",
        pl.col("sex", "^build$", "trhsloc", "inout", "height"),
        pl.col("pct").cast(pl.String),
        pl.col("perobs").log1p(),
        pl.when(pl.col("age").is_between(10, 90)).then("age"),
        pl.when(pl.col("weight").is_between(70, 400)).then("weight"),
    )
    return name, features, table["weaponfound"] == 0, table["race"].replace({"B": "Black", "W": "White"}), credit


def _read_nypd(path: Path) -> pl.DataFrame:
    """The stops on suspicion of a weapon, with the extract's two derived columns: weaponfound, and height in cm."""
    try:
        table = pl.read_csv(path, infer_schema=False, encoding="utf8-lossy").rename(str.lower)
    except pl.exceptions.PolarsError as error:
        raise ValueError(f"{path} could not be read as CSV. Get it again from {_NYPD_PAGE}") from error
    if absent := [name for name in (*_WEAPONS, *_NUMBERS, *_CATEGORIES) if name not in table.columns]:
        raise ValueError(f"{path} lacks the columns {listing(absent)}. Get the NYPD's file for 2012 from {_NYPD_PAGE}")
    return (
        table.select(pl.col("^(cs|ac)_.*$", *_WEAPONS, *_NUMBERS, *_CATEGORIES).str.strip_chars().fill_null(""))
        .with_columns(pl.col(_NUMBERS).cast(pl.Float64, strict=False))
        .filter(detailcm=_WEAPON_POSSESSION)
        .with_columns(
            weaponfound=pl.any_horizontal(pl.col(_WEAPONS) == "Y").cast(pl.Int8),
            height=2.54 * (12 * pl.col("ht_feet") + pl.col("ht_inch")),
        )
    )
