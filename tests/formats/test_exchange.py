"""What we write ClickHouse reads, and the other way round."""

import datetime
import decimal
import random
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.feather
import pyarrow.orc
import pyarrow.parquet
import pytest

from harness import clickhouse, fails, rows, run, seeded, text, types

COMMON = (
    "a Int8, b UInt16, c Nullable(Int32), d Int64, f Float64, g Bool, s String, "
    "day Date, t DateTime(\\'UTC\\'), money Decimal(7, 2), wide Nullable(Decimal(30, 4)), "
    "list Array(Nullable(Int16)), pair Tuple(x String, y Array(UInt8)), m Map(String, Int32)"
)
OWN = (
    "u UInt64, id UUID, v4 IPv4, v6 IPv6, big Int128, huge Nullable(UInt128), code FixedString(3), "
    "e Enum8(\\'NA\\' = -1, \\'b c\\' = 5), low LowCardinality(String), "
    "lows Array(LowCardinality(Nullable(String)))"
)
ALL = f"{COMMON}, {OWN}"
BINARY = ["Native", "RowBinary", "RowBinaryWithNames", "RowBinaryWithNamesAndTypes"]
TEXT = (
    "Values TSV TSVWithNamesAndTypes JSONEachRow JSON JSONCompact JSONCompactEachRow "
    "JSONCompactEachRowWithNames JSONCompactEachRowWithNamesAndTypes JSONStringsEachRow "
    "JSONCompactStringsEachRow"
).split()
FOREIGN = ["Arrow", "ArrowStream", "ORC", "Parquet"]


def sample(structure, count=300):
    """Writes rows to sample.native, and returns them."""
    rows = f"SELECT * FROM generateRandom('{structure}', 1, 10, 3) LIMIT {count}"
    text(f"INSERT INTO FUNCTION file('sample.native') {rows}")
    return text(rows)


@pytest.mark.parametrize("name", BINARY + TEXT + FOREIGN)
def test_both_ways_with_clickhouse(name):
    structure = COMMON if name in FOREIGN else ALL
    expected = sample(structure, 5000 if name == "Native" else 300)
    text(f"INSERT INTO FUNCTION file('ours', {name}) SELECT * FROM 'sample.native'")
    assert text(f"SELECT * FROM file('ours', {name}, '{structure}')") == expected
    read = f"SELECT * FROM file('{Path('ours').resolve()}', {name}, '{structure}')"
    assert clickhouse(f"{read} SETTINGS max_threads = 1") == expected
    if name == "ORC":
        # ClickHouse writes an unsigned integer as the signed one with its bits.
        structure = structure.replace("UInt", "Int")
        Path("sample.native").unlink()
        expected = sample(structure)
    clickhouse(
        f"INSERT INTO FUNCTION file('{Path('theirs').resolve()}', {name}) "
        f"SELECT * FROM file('{Path('sample.native').resolve()}') SETTINGS max_threads = 1"
    )
    assert text(f"SELECT * FROM file('theirs', {name}, '{structure}')") == expected


@pytest.mark.parametrize(
    "name", ["Native", "RowBinaryWithNamesAndTypes", "JSON", "JSONCompactEachRowWithNamesAndTypes"]
)
@pytest.mark.parametrize("count", [0, 50])
def test_a_file_that_says_its_types(name, count):
    expected = sample(ALL, count)
    text(f"INSERT INTO FUNCTION file('a', {name}) SELECT * FROM 'sample.native'")
    assert types(f"file('a', {name})") == types("'sample.native'")
    assert text(f"SELECT * FROM file('a', {name})") == expected


@pytest.mark.parametrize("name", FOREIGN)
def test_our_own_types_go_abroad_as_text(name):
    structure = OWN.replace("u UInt64", "u UInt32")
    expected = sample(structure)
    text(f"INSERT INTO FUNCTION file('a', {name}) SELECT * FROM 'sample.native'")
    assert "String" in types(f"file('a', {name})")["id"]
    assert text(f"SELECT * FROM file('a', {name}, '{structure}')") == expected


@pytest.mark.parametrize("name", BINARY + TEXT + FOREIGN)
def test_no_rows(name):
    text(f"INSERT INTO FUNCTION file('a', {name}) SELECT number AS n FROM numbers(0)")
    if name != "TSV":
        assert rows(f"SELECT count() FROM file('a', {name}, 'n UInt64')") == [(0,)]


def test_a_number_that_orc_cannot_hold():
    fails("INSERT INTO FUNCTION file('a.orc') SELECT toUInt64(-1) AS n", "column n", "Int64")
    assert not Path("a.orc").exists()


@pytest.mark.parametrize("extension", ["arrow", "orc"])
def test_files_of_pyarrow(extension):
    count = 10_000
    table = pa.table(
        {
            "pair": [{"x": i, "y": [str(i)]} for i in range(count)],
            "n": pa.array([i if i % 7 else None for i in range(count)], pa.int32()),
            "money": [decimal.Decimal(i) / 4 for i in range(count)],
            "day": [datetime.date(2024, 1, 1 + i % 28) for i in range(count)],
        }
    )
    if extension == "arrow":
        pyarrow.feather.write_feather(table, "a.arrow", chunksize=100)
    else:
        pyarrow.orc.write_table(table, "a.orc", stripe_size=1024)
    sql = f"SELECT max(day), sum(money), count(n), max(pair.y[1]) FROM 'a.{extension}'"
    assert rows(sql) == [("2024-01-28", 12498750, 8571, "9999")]
    assert rows(f"SELECT sum(n) FROM 'a.{extension}'") == [(sum(i for i in range(count) if i % 7),)]
    assert rows(f"SELECT count() FROM 'a.{extension}'") == [(count,)]


def test_zones_dictionaries_and_uuids_of_arrow():
    one = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")
    table = pa.table(
        {
            "t": pa.array([0], pa.timestamp("s", "Asia/Tokyo")),
            "s": pa.array(["x"]).dictionary_encode(),
            "id": pa.array([one.bytes], pa.uuid()),
        }
    )
    pyarrow.feather.write_feather(table, "a.arrow")
    pyarrow.parquet.write_table(table, "a.parquet")
    assert rows("SELECT * FROM 'a.arrow'") == [("1970-01-01 09:00:00", "x", str(one))]
    assert rows(f"SELECT id FROM 'a.parquet' WHERE id = '{one}'") == [(str(one),)]


@seeded(1)
@pytest.mark.parametrize("name", ["Native", "RowBinaryWithNamesAndTypes", "Arrow", "ORC", "JSON"])
def test_a_file_that_is_cut_is_an_error(name, seed):
    sample(COMMON, 1)
    text(f"INSERT INTO FUNCTION file('a', {name}) SELECT * FROM 'sample.native'")
    whole = Path("a").read_bytes()
    end = whole.rindex(b"}\n\t]") if name == "JSON" else len(whole)
    for missing in random.Random(seed).sample(range(1, 40), 4):
        Path("cut").write_bytes(whole[: end - missing])
        fails(f"SELECT * FROM file('cut', {name})", "cut")


def test_bad_rows_are_skipped_only_when_asked():
    lines = [f"{i},{i % 100}" for i in range(60_000)]
    bad = {0: "x,1", 7: "7,300", 8: "8", 4096: "1,2,3", 59_999: "9,"}
    Path("a.csv").write_text("n,x\n" + "\n".join(bad.get(i, line) for i, line in enumerate(lines)))
    table = "file('a.csv', CSVWithNames, 'n UInt32, x UInt8')"
    fails(f"SELECT sum(n), sum(x) FROM {table}", "a.csv, line")
    for call, expected in (("count()", 59_995), ("sum(n)", sum(range(60_000)) - sum(bad))):
        done = run(f"SELECT {call} FROM {table}", input_format_allow_errors_num=5)
        assert done.stdout == f"{expected}\n"
        warnings = done.stderr.splitlines()
        assert len(warnings) == len(bad)
        assert all(any(f"a.csv, line {i + 2}" in line for line in warnings) for i in bad)
    fails(f"SELECT count() FROM {table}", "more bad rows", input_format_allow_errors_num=4)


@pytest.mark.parametrize("structure", ["", ", JSONEachRow, 'n UInt8, s String'"])
def test_bad_json_lines(structure):
    Path("a.jsonl").write_text('oops\n{"n": 1, "s": "a"}\n{"n": 2, "s": \n{"n": 4, "s": "b"}\n')
    done = run(f"SELECT sum(n) FROM file('a.jsonl'{structure})", input_format_allow_errors_num=2)
    assert done.stdout == "5\n"
    assert [line.split(":")[1] for line in done.stderr.splitlines()] == [
        " Skipped a.jsonl, line 1",
        " Skipped a.jsonl, line 3",
    ]
