"""Parquet: unusual types, partitions, folders whose files differ, and folders with a log."""

import datetime
import json
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import polars as pl
import pytest
from helpers import main


def save(folder, files):
    for name, columns in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame(columns).write_parquet(folder / name)
    return folder


def test_only_subfolders_are_partitions_and_their_values_stay_as_written(cells, parts, tmp_path):
    values = ["00501", "__HIVE_DEFAULT_PARTITION__", "a%2Fb%20c"]
    folder = save(tmp_path / "group=a" / "year=1", {f"zip={value}/0.parquet": {"group": ["b"]} for value in values})
    expected = {"group": ["b"] * 3, "zip": ["00501", None, "a/b c"]}
    assert cells(folder).to_dict(as_series=False) == expected
    assert pl.concat(map(cells, parts(folder))).to_dict(as_series=False) == expected


def test_a_files_own_column_wins_over_a_partition(cells, tmp_path):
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
def test_types_that_differ_without_loss_are_read(cells, tmp_path, first, second, expected):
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
def test_other_differences_are_named(cells, tmp_path, second, message):
    with pytest.raises(ValueError, match=message):
        cells(save(tmp_path, {"0.parquet": {"x": [2**53 + 1]}, "1.parquet": second}))


def test_integers_of_128_bits(read, tmp_path):
    frame = pl.DataFrame({"x": [5, 3, 9, 3], "g": [1, 2, 1, 2], "y": [0, 0, 1, 1]}).cast(pl.Int128)
    examples = read(save(tmp_path, {"0.parquet": frame}))
    assert (examples.X["x"].to_list(), examples.y.to_numpy().tolist()) == ([5, 3, 9, 3], [0, 0, 1, 1])


def test_a_zone_of_half_hours_is_read(read, tmp_path):
    pytest.importorskip("pyarrow")
    moments = pd.to_datetime(["2024-01-01T10:00+05:30", "2024-01-02T01:00+05:30"] * 2)
    pd.DataFrame({"x": moments, "g": list("aabb"), "y": [0, 1] * 2}).to_parquet(path := tmp_path / "t.parquet")
    assert read(path).X["x"][:2].to_list() == [datetime.datetime(2024, 1, 1, hour, 30) for hour in (4, 19)]


def test_intervals_structs_and_binary_text(read, tmp_path, notes):
    columns = """to_days(i::INT) AS span, [to_days(1)] AS spans, {'x': i % 3, 'in': {'town': 'k' || i % 2}} AS loan,
        encode(['Zoë', 'b'][i % 2 + 1]) AS g, '\\xFF'::BLOB AS photo, i // 4 AS y"""
    duckdb.sql(f"COPY (SELECT {columns} FROM range(8) AS t(i)) TO '{tmp_path / 't.parquet'}'")
    examples = read(tmp_path / "t.parquet")
    assert examples.X.head(3).to_dict(as_series=False) == {"loan.x": [0, 1, 2], "loan.in.town": ["k0", "k1", "k0"]}
    assert examples.groups["g"].to_list() == ["Zoë", "b"] * 4
    assert any("'span', 'spans', 'photo'" in note for note in notes)


def decisions(selected):
    return pl.DataFrame({"g": ["a"] * 100 + ["b"] * 100, "y": [int(i < n) for n in selected for i in range(100)]})


def test_the_current_version_of_a_delta_table_is_read(cells, tmp_path, capsys):
    pytest.importorskip("deltalake")
    job, found = ["audit", str(tmp_path), "--prediction", "y", "--sensitive", "g", "--json"], []
    for selected in ([30, 60], [50, 27]):
        decisions(selected).write_delta(tmp_path, mode="overwrite", delta_write_options={"partition_by": ["g"]})
        assert main(job) == 0
        found.append(json.loads(capsys.readouterr().out))
    assert [(each["n_rows"], each["ratio"]) for each in found] == [(200, 0.5), (200, pytest.approx(0.54))]
    assert found[0]["provenance"]["sha256"] != found[1]["provenance"]["sha256"]
    with pytest.raises(ValueError, match="Delta Lake.*top folder"):
        cells(tmp_path / "g=a")


@pytest.mark.parametrize(
    ("log", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "Delta Lake"),
        ("metadata/00001-5f2c.metadata.json", "Iceberg"),
        ("metadata/v2.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("_spark_metadata/0", "Spark stream"),
    ],
)
def test_files_that_a_log_governs_are_never_read_as_a_plain_folder(cells, parts, tmp_path, log, kind):
    table = save(tmp_path / "lake" / "table", {"data/0.parquet": {"x": [1]}})
    (table / log).parent.mkdir()
    (table / log).write_text("{}")
    for source in (table, table / "data", table.parent, Path(shutil.make_archive(tmp_path / "sent", "zip", table))):
        with pytest.raises((ValueError, ImportError), match=kind):
            cells(source)
    with pytest.raises(ValueError, match=kind):
        parts(table)  # as for --scheduler


def test_files_that_databricks_has_removed_are_an_error(cells, tmp_path):
    save(tmp_path, {"new.parquet": {"x": [1]}, "old.parquet": {"x": [2]}})
    (tmp_path / "_committed_2").write_text('{"added": ["new.parquet"], "removed": ["old.parquet"]}')
    with pytest.raises(ValueError, match="lists as removed"):
        cells(tmp_path)
    (tmp_path / "old.parquet").unlink()
    assert cells(tmp_path).rows() == [(1,)]


def test_a_partition_may_start_with_an_underscore(cells, tmp_path):
    files = {"_day=1/0.parquet": {"x": [1]}, "_temporary/0.parquet": {"x": [2]}}
    assert cells(save(tmp_path, files)).rows() == [(1, "1")]


@pytest.mark.parametrize("name", ["1.parquet.c000", "part-1.csv", "year=2024/rows.csv.gz", "link"])
def test_a_part_that_would_be_left_out_is_an_error(cells, tmp_path, name):
    folder = save(tmp_path / "data", {"year=2024/0.parquet": {"x": [1]}})
    if name == "link":
        (folder / name).symlink_to(save(tmp_path / "more", {"0.parquet": {"x": [2]}}))
    else:
        (folder / name).write_bytes(b"x\n2\n" if "csv" in name else (folder / "year=2024/0.parquet").read_bytes())
    with pytest.raises(ValueError, match="may be part of the data"):
        cells(folder)
