"""Lists, maps and structs in Parquet."""

import datetime
import decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import fails, rows, text, types

WORD = pa.dictionary(pa.int32(), pa.string())


@pytest.mark.parametrize(
    ("kind", "values", "expected"),
    [
        (pa.list_(pa.int32()), [[1, None], [], None], ["[1,NULL]", "[]", "[]"]),
        (pa.large_list(pa.large_string()), [["a", None]], ["['a',NULL]"]),
        (pa.list_(pa.float32(), 2), [[1.5, 2]], ["[1.5,2]"]),
        (pa.list_(WORD), [["a", "b", None, "a"]], ["['a','b',NULL,'a']"]),
        (pa.list_(pa.list_(pa.bool_())), [[[True], None]], ["[[true],[]]"]),
        (pa.list_(pa.date32()), [[datetime.date(1950, 1, 2)]], ["['1950-01-02']"]),
        (pa.list_(pa.decimal128(25, 2)), [[decimal.Decimal("-1.25")]], ["[-1.25]"]),
        (pa.map_(pa.string(), pa.int8()), [{"a": 1, "b": None}, None], ["{'a':1,'b':NULL}", "{}"]),
        (
            pa.struct([pa.field("a", pa.int8(), False), ("b", pa.list_(pa.int8()))]),
            [{"a": 1, "b": [2]}, None],
            ["(1,[2])", "(NULL,[])"],
        ),
    ],
    ids=str,
)
def test_values(kind, values, expected):
    table = pa.table({"x": pa.array(values * 3000, kind), "n": range(len(values) * 3000)})
    pq.write_table(table, "t.parquet", data_page_size=100)
    lines = [f"{value}\t{n}" for n, value in enumerate(expected * 3000)]
    assert text("SELECT * FROM 't.parquet'").splitlines() == lines


def test_what_we_write_reads_back():
    query = "SELECT range(number % 4) AS a, map('k', [(number, 'x')]) AS m FROM numbers(9000)"
    text(f"INSERT INTO FUNCTION file('t.parquet') {query}")
    assert text("SELECT * FROM 't.parquet'") == text(query)
    assert types("file('t.parquet')")["a"] == "Array(UInt8)"


def test_fields_are_never_matched_by_position():
    pq.write_table(pa.table({"n": [1], "s": [{"a": 1, "b": 2}]}), "1.parquet")
    pq.write_table(pa.table({"n": [2], "s": [{"b": 3, "a": 4}]}), "2.parquet")
    fails("SELECT s.a FROM '*.parquet'", "1.parquet", "2.parquet")
    fails("SELECT s FROM file('2.parquet', Parquet, 's Tuple(a Int64, b Int64)')", "reordering")
    assert rows("SELECT sum(n) FROM '*.parquet'") == [(3,)]


def test_an_int96_time_within_a_list_does_not_wrap_around():
    for year in (2024, 9999):
        table = pa.table({"ends": [[datetime.datetime(year, 12, 31), None], None]})
        pq.write_table(table, f"{year}.parquet", use_deprecated_int96_timestamps=True)
    assert rows("SELECT toYear(ends[1]) FROM '2024.parquet' LIMIT 1") == [(2024,)]
    fails("SELECT ends FROM '9999.parquet'", "column ends", "INT96")


def test_others_read_a_map_whose_keys_have_no_type():
    text("SELECT map() AS m, [1] AS a INTO OUTFILE 'a.parquet' FORMAT Parquet")
    assert pq.read_table("a.parquet").to_pylist() == [{"m": [], "a": [1]}]
