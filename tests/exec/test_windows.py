"""Window functions give DuckDB's rows, for any frame."""

import random

import duckdb
import pytest

from harness import PLAIN, assert_close, rows, seeded, text


def write_rows(count):
    text(f"""
        INSERT INTO FUNCTION file('t.parquet')
        SELECT toInt64(number) AS id, toString(intHash32(number) % 7) AS k,
               nullIf(toInt32(intHash32(number + 1) % 200), 5) AS o,
               nullIf(toInt32(intHash32(number + 2) % 9), 0) AS x
        FROM numbers({count})""")


def assert_agrees(calls, window, **settings):
    listed = ", ".join(f"{call} OVER w" for call in calls)
    sql = f"SELECT id, {listed} FROM 't.parquet' WINDOW w AS ({window}) ORDER BY id"
    expected = duckdb.sql(sql).fetchall()
    for fast_paths in ({}, PLAIN):
        assert_close(rows(sql, **fast_paths, **settings), expected)


@seeded(6)
@pytest.mark.parametrize("unit", ["ROWS", "RANGE"])
def test_frames(unit, seed):
    chance = random.Random(f"{unit} {seed}")
    write_rows(chance.choice([1, 50, 3000]))
    bounds = ["90 PRECEDING", "2 PRECEDING", "CURRENT ROW", "1 FOLLOWING", "70 FOLLOWING"]
    first, last = sorted(chance.choices(range(len(bounds)), k=2))
    start = chance.choice([bounds[first], bounds[first], "UNBOUNDED PRECEDING"])
    end = chance.choice([bounds[last], bounds[last], "UNBOUNDED FOLLOWING"])
    order = chance.choice(["o", "o DESC", "o NULLS FIRST"]) + (", id" if unit == "ROWS" else "")
    partition = chance.choice(["", "PARTITION BY k"])
    calls = ["count(*)", "sum(x)", "min(x)", "avg(x)", "count(DISTINCT x)"]
    assert_agrees(calls, f"{partition} ORDER BY {order} {unit} BETWEEN {start} AND {end}")


@pytest.mark.parametrize("count", [9, 20_000])
def test_ranks_and_neighbours(count):
    write_rows(count)
    ranks = ["rank()", "dense_rank()", "percent_rank()", "cume_dist()"]
    assert_agrees(ranks, "PARTITION BY k, x ORDER BY o")
    others = ["row_number()", "ntile(4)", "lag(x)", "lead(x, 2, 77)", "nth_value(x, 3)"]
    assert_agrees(others, "PARTITION BY k ORDER BY o DESC, id", max_bytes_before_external_sort=1)


def test_many_partitions_keep_to_the_budget():
    sql = """
        SELECT sum(r) FROM (SELECT row_number() OVER (PARTITION BY toString(number % 1000000)
                                                      ORDER BY number) AS r
                            FROM numbers(4000000))"""
    assert rows(sql, max_memory_usage="80M", max_threads=2) == [(10_000_000,)]
