from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import fails, rows, types


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.csv", "a1 a10 a2 b1"),
        ("a?.csv", "a1 a2"),
        ("{a,b}1.csv", "a1 b1"),
        ("a{2..10}.csv", "a10 a2"),
        ("*/*.csv", "c1"),
        ("**/?1.csv", "a1 b1 c1 d1"),
        ("x/**.csv", "c1 d1"),
    ],
)
def test_patterns(pattern, expected):
    Path("x/y").mkdir(parents=True)
    for name in ("a1", "a2", "a10", "b1", "x/c1", "x/y/d1", ".hidden"):
        Path(f"{name}.csv").write_text("n\n1\n")
    found = rows(f"SELECT _file, _path, n FROM file('{pattern}')")
    assert [name for name, _, _ in found] == [f"{name}.csv" for name in expected.split()]
    assert all(Path(path).is_absolute() and Path(path).name == name for name, path, _ in found)


def test_nothing_is_left_out_in_silence():
    Path("a.csv").write_text("n\n1\n")
    fails("SELECT count() FROM file('lgos/*.csv')", "lgos/*.csv")
    fails("SELECT count() FROM file('{a,b}.csv')", "b.csv")
    pq.write_table(pa.table({"n": [1]}), "b.parquet")
    fails("SELECT count() FROM file('*')", "a.csv", "b.parquet")


def write_parquet(**files):
    for name, columns in files.items():
        pq.write_table(pa.table(columns), f"{name}.parquet")


def test_parquet_columns_are_matched_by_name_and_widened():
    write_parquet(
        a={"id": pa.array([1], pa.int32()), "fee": pa.nulls(1), "Code": [2.5]},
        b={"code": [3], "id": [5_000_000_000], "fee": [0.5], "tip": ["yes"]},
    )
    assert rows("SELECT * FROM '*.parquet'") == [(1, None, 2.5, None), (5 * 10**9, 0.5, 3, "yes")]
    assert types("file('*.parquet')")["id"] == "Nullable(Int64)"


def test_widening_never_rounds():
    write_parquet(a={"x": [0.5]}, b={"x": [2**53 + 1]})
    fails("SELECT sum(x) FROM '*.parquet'", "b.parquet", "column x", str(2**53 + 1))


def test_no_common_type_names_both_files():
    write_parquet(
        jan={"size": [7], "list": [1], "n": [1]}, feb={"size": ["L"], "list": [[1]], "n": [2]}
    )
    for column in ("size", "list"):
        fails(f"SELECT count({column}) FROM '*.parquet'", "jan.parquet", "feb.parquet", column)
    assert rows("SELECT sum(n) FROM '*.parquet'") == [(3,)]


def test_text_files_may_differ_in_their_columns_and_separators():
    for i in range(20):
        Path(f"{i:02}.csv").write_text("shop,n\nx,1\n")
    Path("20.csv").write_text("N;tip;shop\n2.5;4;y\n")
    Path("21.csv").write_text("shop,n\n")
    assert rows("SELECT sum(n), sum(tip), count(tip), count() FROM '*.csv'") == [(22.5, 4, 1, 21)]


def test_a_header_in_only_some_files_needs_a_structure():
    Path("a.csv").write_text("shop,n\nx,1\n")
    Path("b.csv").write_text("y,2\n")
    fails("SELECT count() FROM '*.csv'", "a.csv", "b.csv")
    assert rows("SELECT * FROM file('*.csv', CSV, 'shop String, n UInt8')") == [("x", 1), ("y", 2)]


def test_braces_may_not_stand_for_gigabytes_of_names():
    for pattern in ("{1..99999}" + "a" * 4000, "{" + "0" * 4000 + "1..99999}"):
        fails(f"SELECT * FROM file('{pattern}')", "The braces of a path")
