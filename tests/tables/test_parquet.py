"""Partitions, and folders whose files differ."""

import datetime

import polars as pl
import pytest

from fairbound._files.opening import open_table
from fairbound._files.options import Options
from fairbound._files.parquet import members


def cells(source):
    with open_table(source, [], Options(), print) as table:
        return table.read(table.columns).cells


def save(folder, files):
    for name, columns in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame(columns).write_parquet(folder / name)
    return folder


def test_only_subfolders_are_partitions_and_their_values_stay_as_written(tmp_path):
    values = ["00501", "__HIVE_DEFAULT_PARTITION__", "a%2Fb%20c"]
    folder = save(tmp_path / "group=a" / "year=1", {f"zip={value}/0.parquet": {"group": ["b"]} for value in values})
    expected = {"group": ["b"] * 3, "zip": ["00501", None, "a/b c"]}
    assert cells(folder).to_dict(as_series=False) == expected
    assert pl.concat(map(cells, members(folder, print))).to_dict(as_series=False) == expected


def test_a_files_own_column_wins_over_a_partition(tmp_path):
    assert cells(save(tmp_path, {"zip=501/0.parquet": {"zip": ["00501"]}})).rows() == [("00501",)]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (pl.Series([1], dtype=pl.Int8), [2**40], [1, 2**40]),
        ([1], [2.5], [1, 2.5]),
        ([None], ["a"], [None, "a"]),
        (pl.Series([None], dtype=pl.Float64), ["a"], [None, "a"]),
        (pl.Series(["a"], dtype=pl.Categorical), ["b"], ["a", "b"]),
        (
            [datetime.date(2024, 1, 1)],
            [datetime.datetime(2024, 1, 1, 9)],
            [datetime.datetime(2024, 1, 1, h) for h in (0, 9)],
        ),
    ],
)
def test_types_that_differ_without_loss_are_read(tmp_path, first, second, expected):
    folder = save(tmp_path, {"0.parquet": {"x": first, "y": [0]}, "1.parquet": {"y": [1], "x": second}})
    assert cells(folder).to_dict(as_series=False) == {"x": expected, "y": [0, 1]}


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"x": ["a"]}, "'x'.*Int64 in '0.parquet' and String in '1.parquet'"),
        ({"x": [0.5]}, "'x'.*Int64 in '0.parquet' and Float64 in '1.parquet'"),
        ({"x": [1], "z": [1]}, "'0.parquet' and '1.parquet' has the columns 'z'"),
    ],
)
def test_other_differences_are_named(tmp_path, second, message):
    with pytest.raises(ValueError, match=message):
        cells(save(tmp_path, {"0.parquet": {"x": [2**53 + 1]}, "1.parquet": second}))


def test_integers_of_128_bits(read, tmp_path):
    frame = pl.DataFrame({"x": [5, 3, 9, 3], "g": [1, 2, 1, 2], "y": [0, 0, 1, 1]}).cast(pl.Int128)
    examples = read(save(tmp_path, {"0.parquet": frame}))
    assert (examples.X["x"].to_list(), examples.y.to_numpy().tolist()) == ([5, 3, 9, 3], [0, 0, 1, 1])
