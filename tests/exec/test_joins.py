"""Joins, set operations and subqueries give ClickHouse's rows, however they are planned."""

import random

import pytest

from harness import PLAIN, clickhouse, fails, rows, seeded, text

SPILLING = {"max_bytes_before_external_join": 1, "max_threads": 3}


def table(chance, name, count):
    """Its `id` is unique, and its keys repeat."""

    def spread(modulus):
        return f"intHash32(number + {chance.randrange(999)}) % {modulus}"

    keys = max(count // chance.choice([1, 3]), 2)
    kind = chance.choice(["Int32", "UInt32"])
    return (
        f"(SELECT toInt64(number) AS {name}_id, to{kind}({spread(keys)})"
        f" AS k, nullIf(toString({spread(4)}), '3') AS s, toInt16({spread(50)}) AS {name}_x"
        f" FROM numbers({count})) AS {name}"
    )


def condition(chance):
    return chance.choice(
        ["1", "l_x < 25", "r_x > 10", "l.k % 3 = 1", "r.k < 9", "l_x + r_x > 40", "r.s IS NULL"]
    )


def assert_same_rows(sql, *all_settings):
    expected = sorted(clickhouse(sql).splitlines())
    for settings in ({}, PLAIN, *all_settings):
        assert sorted(text(sql, **settings).splitlines()) == expected, (sql, settings)


@seeded(3)
@pytest.mark.parametrize("kind", ["INNER", "LEFT", "RIGHT", "FULL"])
@pytest.mark.parametrize("nulls", [0, 1])
def test_joins(kind, nulls, seed):
    chance = random.Random(f"{kind} {nulls} {seed}")
    left, right = (table(chance, name, chance.choice([0, 7, 300, 6000])) for name in "lr")
    keys = chance.choice(["l.k = r.k", "l.k = r.k AND l.s = r.s", "r.k + 1 = l.k"])
    more = chance.choice(["1", "l_x < 25", "r_x > 10", "l_x < r_x"])
    assert_same_rows(
        f"SELECT l_id, r_id, l.k, r.k, l.s, r.s FROM {left} {kind} JOIN {right} ON {keys}"
        f" AND {more} WHERE {condition(chance)} SETTINGS join_use_nulls = {nulls}"
    )
    assert_same_rows(
        f"SELECT k, l_id, r_id FROM {left} {kind} JOIN {right} USING k"
        f" WHERE k % 2 = 0 SETTINGS join_use_nulls = {nulls}"
    )


@seeded(2)
@pytest.mark.parametrize("strictness", ["SEMI", "ANTI", "ANY"])
@pytest.mark.parametrize("side", ["LEFT", "RIGHT"])
def test_joins_that_keep_a_row_at_most_once(side, strictness, seed):
    chance = random.Random(seed)
    left, right = (table(chance, name, chance.choice([9, 5000])) for name in "lr")
    own = side[0].lower()
    assert_same_rows(
        f"SELECT {own}_id FROM {left} {side} {strictness} JOIN {right} ON l.k = r.k"
        f" WHERE {own}_x > 5"
    )


@pytest.mark.parametrize("kind", ["INNER", "LEFT"])
@pytest.mark.parametrize("comparison", ["<", "<=", ">", ">="])
def test_asof(kind, comparison):
    chance = random.Random(1)
    assert_same_rows(
        f"SELECT l_id, r_x FROM {table(chance, 'l', 900)}"
        f" ASOF {kind} JOIN {table(chance, 'r', 700)} ON l.s = r.s"
        f" AND l_x {comparison} r_x WHERE r_x != 7"
    )


@pytest.mark.parametrize("kind", ["INNER", "FULL", "LEFT ANTI"])
def test_a_large_right_side_spills(kind):
    chance = random.Random(2)
    sql = (
        f"SELECT count(), sum(l_id), sum(l_x * length(l.s)) FROM {table(chance, 'l', 300_000)}"
        f" {kind} JOIN {table(chance, 'r', 400_000)} ON l.k = r.k"
    )
    assert_same_rows(sql, SPILLING)
    assert "partitions" in text(f"EXPLAIN ANALYZE {sql}", **SPILLING)


def test_a_join_keeps_to_the_budget():
    sql = """
        SELECT count(), sum(length(b.s)) FROM numbers(3000000) AS a
        JOIN (SELECT number, repeat('x', 20 + number % 2) AS s FROM numbers(3000000)) AS b
        USING number"""
    assert rows(sql, max_memory_usage="100M", max_threads=2) == [(3_000_000, 61_500_000)]


@seeded(2)
@pytest.mark.parametrize("operator", ["UNION", "INTERSECT", "EXCEPT"])
def test_set_operations(operator, seed):
    chance = random.Random(seed)
    left, right = (f"SELECT k, s FROM {table(chance, name, 400)}" for name in "lr")
    for mode in ["DISTINCT", "ALL"]:
        assert_same_rows(f"SELECT * FROM ({left} {operator} {mode} {right}) WHERE k % 5 < 3")


@seeded(2)
@pytest.mark.parametrize("count", [0, 20, 3000])
def test_subqueries(count, seed):
    chance = random.Random(seed)
    left, right = table(chance, "l", 500), table(chance, "r", count)
    assert_same_rows(
        f"SELECT l_id, k IN (SELECT k FROM {right}), (k, l_x) NOT IN (SELECT k, r_x FROM {right}),"
        f" l_x > (SELECT avg(r_x) FROM {right}), EXISTS (SELECT 1 FROM {right}) FROM {left}"
    )


def test_a_condition_on_a_key_prunes_the_other_side():
    text("INSERT INTO FUNCTION file('t.parquet') SELECT number AS k FROM numbers(3)")
    sql = "SELECT count() FROM numbers(9) AS a JOIN 't.parquet' AS b ON number = k WHERE number > 5"
    assert "pruning by greater(k, 5)" in text(f"EXPLAIN {sql}")
    assert rows(sql) == [(0,)]


def test_queries_that_double_through_with_are_refused():
    steps = [f"t{i + 1} AS (SELECT * FROM t{i} UNION ALL SELECT * FROM t{i})" for i in range(40)]
    fails(f"WITH t0 AS (SELECT 1), {', '.join(steps)} SELECT * FROM t40", "at most 10000 queries")


@pytest.mark.parametrize("kind", ["INNER", "LEFT", "LEFT SEMI", "LEFT ANTI", "FULL"])
@pytest.mark.parametrize("key", ["number * {}", "nullIf(toString(number * {}), '21')"])
def test_a_large_table_in_which_few_rows_find_a_match(kind, key):
    """Such a one has a Bloom filter before it."""
    left, right = (
        f"(SELECT {key.format(step)} AS k, number AS n FROM numbers({count}))"
        for step, count in [(7, 600_000), (3, 200_000)]
    )
    assert_same_rows(
        f"SELECT count(), sum(l.n), sum(r.n) FROM {left} AS l {kind} JOIN {right} AS r ON l.k = r.k"
    )
