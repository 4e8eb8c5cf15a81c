"""States and nested values in files."""

import decimal
import hashlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from aggregates.calls import ROWS, registered
from harness import fails, rows, text

STATE = "s AggregateFunction(uniqExact, UInt64)"


def store(name):
    text(
        f"INSERT INTO FUNCTION file('{name}') "
        "SELECT uniqExactState(toUInt64(number % 50)) AS s "
        "FROM numbers(1000) GROUP BY number % 3"
    )


@pytest.mark.parametrize("name", ["a.parquet", "a.tsv", "a.csv"])
def test_states_merge_in_a_later_process(name):
    store(name)
    format_name = name.split(".")[1]
    assert rows(f"SELECT uniqExactMerge(s) FROM file('{name}', {format_name}, '{STATE}')") == [
        (50,)
    ]


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: b"",
        lambda state: state[:1],
        lambda state: state[:-1],
        lambda state: state + b"\0",
        lambda state: state[:9] + bytes([state[9] ^ 1]) + state[10:],
    ],
)
def test_a_damaged_state_is_an_error(damage):
    store("a.parquet")
    state = pq.read_table("a.parquet")[0].combine_chunks().view(pa.binary())[0].as_py()
    pq.write_table(pa.table({"s": [damage(state)]}), "b.parquet")
    fails(
        f"SELECT uniqExactMerge(s) FROM file('b.parquet', Parquet, '{STATE}')", "state", "damaged"
    )


def test_the_state_of_another_function_is_an_error():
    store("a.parquet")
    table = "file('a.parquet', Parquet, 's AggregateFunction(sum, UInt64)')"
    fails(f"SELECT sumMerge(s) FROM {table}", "state")
    fails("SELECT sumMerge(s) FROM (SELECT avgState(1) AS s)", "sumMerge", "avg")


def test_nested_values_and_decimals_reach_other_readers():
    sql = """SELECT [[1, NULL], []] AS a, CAST((7, ['x']), 'Tuple(n UInt8, s Array(String))') AS t,
        map('k', 1.5) AS m, toDecimal32('-1.25', 2) AS d, [toDecimal128('1e20', 3)] AS w"""
    text(f"INSERT INTO FUNCTION file('a.parquet') {sql}")
    assert pq.read_table("a.parquet").to_pylist() == [
        {
            "a": [[1, None], []],
            "t": {"n": 7, "s": ["x"]},
            "m": [("k", 1.5)],
            "d": decimal.Decimal("-1.25"),
            "w": [decimal.Decimal(10**20)],
        }
    ]
    for name in ("CSVWithNamesAndTypes", "TSVWithNamesAndTypes"):
        text(f"INSERT INTO FUNCTION file('{name}', {name}) {sql}")
        assert text(f"SELECT * FROM file('{name}', {name})") == text(sql)


def test_states_of_format_1_still_open():
    """The file has a call over 24 ROWS, its state's type, and the bytes. Lines are only added."""
    lines = Path(__file__).with_name("states_1.txt").read_text().splitlines()
    calls, kinds, states = zip(*(line.split("\t") for line in lines), strict=True)
    assert set(registered()) <= {call.split("(")[0] for call in calls}
    pq.write_table(
        pa.table({f"c{i}": [bytes.fromhex(s)] for i, s in enumerate(states)}), "a.parquet"
    )
    structure = ", ".join(f"c{i} {kind}" for i, kind in enumerate(kinds)).replace("'", "''")
    results = ", ".join(f"finalizeAggregation(c{i})" for i in range(len(calls)))
    stored = text(f"SELECT {results} FROM file('a.parquet', Parquet, '{structure}')")
    assert stored == text(f"SELECT {', '.join(calls)} FROM {ROWS.format(count=24, seed=0)}")


@pytest.mark.parametrize(
    ("call", "digest"),
    [
        ("uniqState(number)", "9c04c52d00e0b0de"),
        ("uniqHLL12State(toString(number))", "587e59af28e3f8b2"),
        ("quantileState(number / 7)", "4d2cc66ae7b2eb16"),
        ("sumState(toDecimal128('9e37', 0) - number)", "2676e92540916303"),
        ("sumState(if(number % 2, 1e300, 1e-300))", "fdbad3a95c2d686d"),
        ("groupBitmapState(toUInt32(number * if(number % 2, 1, 1000)))", "a5e2017833b9e0f4"),
    ],
)
def test_large_states_keep_format_1(call, digest):
    """They are too long to keep, so their bytes must stay the same."""
    text(f"INSERT INTO FUNCTION file('a.parquet') SELECT {call} AS s FROM numbers(100000)")
    state = pq.read_table("a.parquet")[0].combine_chunks().view(pa.binary())[0].as_py()
    assert hashlib.sha256(state).hexdigest()[:16] == digest


def test_a_default_parameter_makes_the_same_state():
    assert rows("SELECT topKMerge(10)(s) FROM (SELECT topKState(7) AS s)") == [([7],)]


def test_the_default_state_has_no_rows():
    assert rows("SELECT sumMerge([s][2]), sumMerge([s][1]) FROM (SELECT sumState(7) AS s)") == [
        (0, 7)
    ]
