"""A top list groups only the rows that can be among the top, and proves its answer."""

import random

import duckdb
import pytest

from harness import fails, rows, seeded, text

ROWS = 2_100_000
# Each is a key of the row `number`. A skewed one has some 300,000 values.
SKEWED = "toUInt32(pow(400000, cityHash64(number, {seed}) % 1000000 / 1000000))"
EVEN = "cityHash64(number, {seed}) % 700000"


def write(folder, columns, seed=0):
    path = folder / "rows.parquet"
    select = f"SELECT {columns.format(seed=seed)} FROM numbers({ROWS})"
    text(f"INSERT INTO FUNCTION file('{path}') {select}")
    return f"'{path}'"


def way(sql):
    [line] = [one for one in text(f"EXPLAIN ANALYZE {sql}").split("\n") if "Group:" in one]
    return "fullest" in line, next((n for n in (2, 3) if f"{n} passes" in line), 1)


def check(sql):
    assert rows(sql) == rows(sql, use_top_n=0)
    return way(sql)


@seeded(1)
def test_skewed_keys_need_one_pass(tmp_path, seed):
    draw = random.Random(seed)
    source = write(
        tmp_path,
        f"{SKEWED} AS n, nullIf(repeat('k', n % 20) || toString(n), 'k1') AS s,"
        " toString(number % 3) AS few, nullIf(toInt32(number % 7), 0) AS v, v / 4 AS f",
        seed,
    )
    for keys, measure in ("s", "count()"), ("few, n", "sum(v)"), ("n, s", "sum(f)"):
        sql = (
            f"SELECT {keys}, {measure} AS m, max(v), count(DISTINCT few) FROM {source}"
            f" WHERE few != '1' GROUP BY {keys} ORDER BY m DESC, {keys}"
            f" LIMIT {draw.randrange(1, 8)} OFFSET {draw.randrange(3)}"
        )
        assert check(sql) == (True, 1)
        assert rows(sql) == duckdb.execute(sql).fetchall()


def test_a_key_that_comes_late_is_found(tmp_path):
    source = write(tmp_path, f"if(number > 1500000 AND number % 2 = 0, 999999, {SKEWED}) AS k")
    sql = f"SELECT k, count() AS n FROM {source} GROUP BY k ORDER BY n DESC, k LIMIT 3"
    assert check(sql) == (True, 2)
    assert rows(sql)[0] == (999999, 299999)


def test_even_keys_are_all_grouped(tmp_path):
    source = write(tmp_path, f"{EVEN} AS k")
    sql = f"SELECT k, count() AS n FROM {source} GROUP BY k ORDER BY n DESC, k LIMIT 10"
    assert check(sql) == (False, 1)


def test_it_starts_again_when_the_first_keys_stop_standing_out(tmp_path):
    source = write(tmp_path, f"{EVEN} AS k, if(number < 100, 50, 1) + (number > 200000) * 9 AS v")
    sql = f"SELECT k, sum(v) AS n FROM {source} GROUP BY k ORDER BY n DESC, k LIMIT 10"
    assert rows(sql, max_threads=1) == rows(sql, use_top_n=0)
    assert way(f"{sql} SETTINGS max_threads = 1") == (False, 2)


def test_sums_that_cancel_out_do_not_hide_the_true_top(tmp_path):
    source = write(tmp_path, f"{SKEWED} AS k, if(k < 5000, toInt8(number % 2) * 2 - 1, 1) * 9 AS v")
    sql = f"SELECT k, sum(v) AS n FROM {source} GROUP BY k ORDER BY n DESC, k LIMIT 60"
    assert check(sql)[1] > 1


@pytest.mark.parametrize("odd", ["nan", "inf", "-inf", "NULL"])
def test_floats_that_are_no_numbers(tmp_path, odd):
    source = write(
        tmp_path,
        f"if(number > 2000000, number, {SKEWED}) AS k, if(k IN (1, 2000005), {odd}, 0.1) AS v",
    )
    for nulls in "LAST", "FIRST":
        sql = (
            f"SELECT k, sum(v) AS n FROM {source} GROUP BY k"
            f" ORDER BY n DESC NULLS {nulls}, k LIMIT 4"
        )
        assert text(sql) == text(sql, use_top_n=0)


def test_a_sum_that_overflows_is_an_error_in_any_group(tmp_path):
    source = write(
        tmp_path, f"if(number > 2099990, 0, {SKEWED}) AS k, toInt64(if(k = 0, -4e18, 1)) AS v"
    )
    fails(f"SELECT k, sum(v) AS n FROM {source} GROUP BY k ORDER BY n DESC LIMIT 3", "does not fit")


def test_what_is_random_is_read_once(tmp_path):
    source = write(tmp_path, f"{SKEWED} AS k")
    sql = f"SELECT k, count() AS n FROM {source} WHERE {{}} GROUP BY k ORDER BY n DESC LIMIT 3"
    assert way(sql.format("k != 7")) == (True, 1)
    assert way(sql.format("rand() != 7")) == (False, 1)
