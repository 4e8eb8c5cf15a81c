import datetime
import decimal
import random
import re
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import PLAIN, clickhouse, fails, rows, run, seeded, text, types


def all_types(count=9000):
    draw = np.random.default_rng(1)
    codes = draw.integers(2000, size=count)

    def column(values, kind=None):
        return pa.array(values, kind, mask=draw.random(count) < 0.1)

    integers = {kind: column((codes * 7919 - 10**6).astype(kind)) for kind in ("i1", "u2", "u4")}
    return pa.table(
        {
            **integers,
            "i4": column(codes.astype("i4")),
            "u8": column((codes - 1000).astype("u8")),
            "f4": column((codes / 4).astype("f4")),
            "f8": column(codes / 10),
            "b": column(codes % 3 == 0),
            "s": column([f"{code}é" * (code % 9) for code in codes]),
            "d": column(codes.astype("i4") - 1000, pa.date32()),
            "t": column(codes * 1234567890123, pa.timestamp("us", "UTC")),
            "none": pa.nulls(count),
        }
    )


def as_printed(table):
    def cell(value):
        if isinstance(value, datetime.datetime):
            return value.strftime("%Y-%m-%d %H:%M:%S.%f")
        return str(value) if isinstance(value, datetime.date) else value

    return [tuple(map(cell, row.values())) for row in table.to_pylist()]


ENCODINGS = {
    "i4": "DELTA_BINARY_PACKED",
    "u8": "BYTE_STREAM_SPLIT",
    "f8": "BYTE_STREAM_SPLIT",
    "s": "DELTA_BYTE_ARRAY",
    "b": "RLE",
}
OPTIONS = [
    *({"compression": name} for name in ("none", "snappy", "gzip", "brotli", "lz4", "zstd")),
    {"dictionary_pagesize_limit": 200, "write_batch_size": 50},
    {"data_page_size": 100, "write_batch_size": 13, "row_group_size": 4000},
    {"use_dictionary": False},
    {"use_dictionary": False, "column_encoding": ENCODINGS},
    {"use_dictionary": False, "column_encoding": {"s": "DELTA_LENGTH_BYTE_ARRAY"}},
]


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_reads_what_pyarrow_writes(version, options):
    table = all_types()
    pq.write_table(table, "a.parquet", data_page_version=version, **options)
    for settings in ({}, PLAIN):
        assert rows("SELECT * FROM 'a.parquet'", **settings) == as_printed(table)


def test_reads_what_other_writers_write():
    table = all_types().drop_columns("none")
    pq.write_table(table, "a.parquet")
    duckdb.sql("COPY (FROM 'a.parquet') TO 'duck1.parquet'")
    duckdb.sql("COPY (FROM 'a.parquet') TO 'duck2.parquet' (PARQUET_VERSION V2, COMPRESSION zstd)")
    clickhouse("INSERT INTO FUNCTION file('click.parquet') SELECT * FROM file('a.parquet')")
    for name in ("duck1", "duck2", "click"):
        assert rows(f"SELECT * FROM '{name}.parquet'") == as_printed(table)


def test_others_read_what_we_write():
    table = all_types()
    pq.write_table(table, "a.parquet")
    text("INSERT INTO FUNCTION file('b.parquet') SELECT * FROM 'a.parquet'")
    assert pq.read_table("b.parquet") == table
    assert (
        duckdb.sql("FROM 'a.parquet' EXCEPT ALL FROM 'b.parquet'").arrow().read_all().num_rows == 0
    )
    output = text("SELECT toDateTime(86400, 'UTC') AS t, toDate(1) AS d FORMAT Parquet")
    written = pq.read_table(pa.BufferReader(output.encode(errors="surrogateescape")))
    assert as_printed(written) == [("1970-01-02 00:00:00.000000", "1970-01-02")]


def test_a_column_that_cannot_be_read_matters_only_if_used():
    huge = decimal.Decimal(10**50)
    columns = {"list": [[huge], []], "price": [decimal.Decimal("1.50")] * 2, "n": [1, 2]}
    pq.write_table(pa.table({"pair": [{"a": 1, "b": huge}] * 2, **columns}), "a.parquet")
    assert rows("SELECT sum(n), count() FROM (SELECT * FROM 'a.parquet')") == [(3, 2)]
    assert types("file('a.parquet')")["list"] == "Unreadable"
    fails("SELECT * FROM 'a.parquet'", "a.parquet", "pair", "Tuple is not supported")
    assert rows("SELECT sum(price) FROM (SELECT * FROM 'a.parquet')") == [(3,)]


def test_values_outside_their_type_are_errors():
    pq.write_table(
        pa.table({"n": [1, 300], "d": pa.array([0, 2**31 - 1], pa.date32())}), "a.parquet"
    )
    fails(
        "SELECT n FROM file('a.parquet', Parquet, 'n UInt8')", "a.parquet", "row 2, column n", "300"
    )
    fails("SELECT max(d) FROM 'a.parquet'", "a.parquet", "column d")
    fails("SELECT m FROM file('a.parquet', Parquet, 'm UInt8')", "a.parquet has no column 'm'")


def test_a_null_count_is_not_believed_against_the_bounds():
    pq.write_table(pa.table({"s": ["x", None] * 5}), "a.parquet")
    # In Thrift's compact form, the counts 5 and 10 before a maximum.
    right, wrong = b"\x36\x0a\x28", b"\x36\x14\x28"
    Path("b.parquet").write_bytes(Path("a.parquet").read_bytes().replace(right, wrong))
    assert pq.read_metadata("b.parquet").row_group(0).column(0).statistics.null_count == 10
    assert rows("SELECT count() FROM 'b.parquet' WHERE s = 'x'") == [(5,)]


def rows_read(sql):
    return run(sql, "--progress").stderr.split()[1]


@pytest.mark.parametrize(
    ("condition", "groups"),
    [
        ("n = 15", 1),
        ("15 > n", 2),
        ("n >= 29.5", 0),
        ("n IN (1, 25)", 2),
        ("n < 5 OR s = 'k27'", 2),
        ("n > 5 AND x < 11", 2),
        ("d >= '1970-01-21'", 1),
        ("gap IS NULL", 1),
        ("gap + 1 > 1", 1),
        ("_file = 'b.parquet'", 0),
        ("n != 3", 3),
        ("NOT x < 100", 3),
        ("isNaN(x)", 1),
    ],
)
def test_row_groups_are_pruned(condition, groups):
    numbers = range(30)
    table = {
        "n": numbers,
        "s": [f"k{n:02}" for n in numbers],
        "x": [float("nan") if n == 7 else float(n) for n in numbers],
        "d": pa.array(numbers, pa.int32()).cast(pa.date32()),
        "gap": [None] * 10 + [0] * 10 + [1] * 10,
    }
    pq.write_table(pa.table(table), "a.parquet", row_group_size=10)
    sql = f"SELECT n FROM (SELECT *, _file FROM 'a.parquet') WHERE {condition}"
    assert rows(sql) == rows(sql, use_statistics_pruning=0)
    assert rows_read(sql) == str(groups * 10)


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("has_index", [False, True])
def test_pages_are_pruned_by_their_index_or_their_headers(version, has_index):
    numbers = [None if n % 97 == 0 else n for n in range(200_000)]
    table = pa.table({"n": numbers, "s": [f"k{n % 1000}" for n in range(200_000)]})
    pq.write_table(
        table,
        "a.parquet",
        data_page_size=4096,
        data_page_version=version,
        write_page_index=has_index,
    )
    sql = "SELECT n, s FROM 'a.parquet' WHERE intDiv(n, 10) = 15000"
    assert rows(sql) == [(n, f"k{n % 1000}") for n in range(150_000, 150_010) if n % 97]
    sql = "SELECT n, s FROM 'a.parquet' WHERE n BETWEEN 150000 AND 150009 OR n = 3"
    assert rows(sql) == rows(sql, use_statistics_pruning=0)
    assert int(re.search(r"(\d+) rows", text(f"EXPLAIN ANALYZE {sql}"))[1]) < 50_000


def test_equal_bounds_do_not_hide_nan():
    pq.write_table(pa.table({"x": [1.0, float("nan"), 1.0]}), "a.parquet")
    assert rows("SELECT count() FROM 'a.parquet' WHERE x != 1") == [(1,)]


def test_unused_columns_are_not_read():
    pq.write_table(pa.table({"bad": range(100), "good": range(100)}), "a.parquet")
    data = bytearray(Path("a.parquet").read_bytes())
    data[4:40] = b"\xff" * 36
    Path("a.parquet").write_bytes(data)
    assert rows("SELECT sum(good) FROM 'a.parquet'") == [(4950,)]
    fails("SELECT sum(bad) FROM 'a.parquet'", "a.parquet, row group 1, column bad")


def test_missing_empty_and_cut_files():
    fails("SELECT count() FROM 'a.parquet'", "a.parquet", "Code: 107.")
    pq.write_table(all_types(), "a.parquet")
    whole = Path("a.parquet").read_bytes()
    for data, cause in [(b"", "empty"), (whole[:-1], "cut short"), (b"a,b\n", "not a Parquet")]:
        Path("a.parquet").write_bytes(data)
        fails("SELECT count() FROM 'a.parquet'", "a.parquet", cause)


@seeded(4)
def test_damage_is_never_a_crash_or_a_short_count(seed):
    choose = random.Random(seed)
    has_checksums = seed % 2 == 0
    options = {"compression": "none", "row_group_size": 150, **choose.choice(OPTIONS[6:])}
    version = choose.choice(["1.0", "2.0"])
    table = all_types(300)
    pq.write_table(
        table, "a.parquet", write_page_checksum=has_checksums, data_page_version=version, **options
    )
    whole = Path("a.parquet").read_bytes()
    errors = 0
    for _ in range(50):
        data = bytearray(whole)
        for _ in range(choose.choice([1, 1, 10])):
            data[choose.randrange(len(data))] = choose.choice([0, 255, choose.randrange(256)])
        Path("a.parquet").write_bytes(data)
        done = run("SELECT * FROM 'a.parquet' FORMAT JSONEachRow", max_memory_usage="500M")
        errors += done.returncode
        assert "a.parquet" in done.stderr if done.returncode else done.stdout.count("\n") == 300
    assert errors > 0


def test_a_checksum_finds_a_changed_value():
    text("INSERT INTO FUNCTION file('a.parquet') SELECT 'a lone value' AS s, 'x' AS t")
    Path("a.parquet").write_bytes(Path("a.parquet").read_bytes().replace(b"lone", b"long", 1))
    fails("SELECT s FROM 'a.parquet'", "a.parquet", "column s", "checksum")
