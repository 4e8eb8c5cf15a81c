"""Seeded inserts, merges and queries, against plain Python and the plain path."""

import itertools
import math
import random
from collections import defaultdict

import pytest

from harness import DIGEST, PLAIN, clickhouse, rows, seeded, text


def inserts(chance, make_row, table="t"):
    """The statements, with merges of some neighbours between, and all their rows."""
    script, added = [], []
    for _ in range(chance.randrange(2, 14)):
        block = [make_row() for _ in range(chance.choice([1, 5, 40]))]
        added += block
        script.append(f"INSERT INTO {table} VALUES {', '.join(map(repr, block))};")
        if chance.random() < 0.15:
            script.append(f"OPTIMIZE TABLE {table};")
    return script, added


def reads(definition, script, query):
    """What the query gives with the merges of short processes, with none, and with all."""
    text(definition, path="data")
    for statement in script:
        text(statement, path="data")
    yield rows(query, path="data")
    unmerged = "".join(one for one in script if not one.startswith("OPTIMIZE"))
    yield rows(f"SYSTEM STOP MERGES; {definition}; {unmerged} {query}", **PLAIN)
    yield rows(f"OPTIMIZE TABLE t; {query}", path="data")


def by_key(added):
    groups = defaultdict(list)
    for row in added:
        groups[row[0]].append(row)
    return sorted(groups.items())


@seeded(4)
def test_summing_is_exact(seed):
    chance = random.Random(seed)
    script, added = inserts(
        chance,
        lambda: (
            chance.randrange(6),
            chance.uniform(-1, 1) * 10 ** chance.randrange(-5, 17),
            chance.randrange(1, 9),
            chance.choice("abc"),
        ),
    )
    definition = """CREATE TABLE t (k UInt8, x Float64, n UInt64, s String)
        ENGINE = SummingMergeTree ORDER BY k"""
    expected = [
        (k, math.fsum(row[1] for row in own), sum(row[2] for row in own), own[0][3])
        for k, own in by_key(added)
    ]
    expected.append((math.fsum(row[1] for row in added),))
    for found in reads(definition, script, "SELECT * FROM t ORDER BY k; SELECT sum(x) FROM t"):
        # JSON shows a large float without a point.
        assert [
            tuple(float(v) if isinstance(v, int) else v for v in row) for row in found
        ] == expected


@seeded(4)
def test_replacing_keeps_the_last_of_the_greatest_version(seed):
    chance, numbers = random.Random(seed), itertools.count()
    script, added = inserts(
        chance,
        lambda: (
            chance.choice("abcdefgh"),
            chance.randrange(4),
            chance.randrange(4) // 3,
            next(numbers),
        ),
    )
    definition = """CREATE TABLE t (k String, version UInt8, gone UInt8, n UInt32)
        ENGINE = ReplacingMergeTree(version, gone) ORDER BY k"""
    latest = [max(own, key=lambda row: (row[1], row[3])) for _, own in by_key(added)]
    expected = [row for row in latest if not row[2] and row[3] % 3]
    for found in reads(definition, script, "SELECT * FROM t WHERE n % 3 > 0 ORDER BY k"):
        assert found == expected


@seeded(4)
def test_collapsing_gives_what_clickhouse_gives_with_final(seed):
    chance, numbers = random.Random(seed), itertools.count()
    script, _ = inserts(
        chance, lambda: (chance.randrange(40), chance.choice([1, -1]), next(numbers))
    )
    definition = """CREATE TABLE t (k UInt8, sign Int8, n UInt32)
        ENGINE = CollapsingMergeTree(sign) ORDER BY k"""
    query = "SELECT * FROM t FINAL ORDER BY k"
    unmerged = "".join(one for one in script if not one.startswith("OPTIMIZE"))
    theirs = clickhouse(
        f"SET optimize_on_insert = 0; CREATE DATABASE c{seed}; USE c{seed}; {definition};"
        f"SYSTEM STOP MERGES t; {unmerged} {query}"
    )
    for found in reads(definition, script, query):
        assert found == [tuple(map(int, line.split())) for line in theirs.splitlines()]


@pytest.mark.parametrize("engine", ["MergeTree", "SummingMergeTree", "ReplacingMergeTree"])
@seeded(1)
def test_ranges_of_the_sort_key(engine, seed):
    """Large parts that overlap, with long and short runs of one key."""
    script = f"""SYSTEM STOP MERGES; CREATE TABLE t (a Nullable(String), b UInt32, n UInt64)
        ENGINE = {engine} ORDER BY (a, b);"""
    for i, spread in enumerate([3, 1000, 200_000]):
        script += f"""INSERT INTO t
            SELECT nullIf(toString(cityHash64(number, {seed}) % {spread}), '1'),
            number % 11, number + {i} FROM numbers(250000);"""
    text(script + "DELETE FROM t WHERE b = 3 AND 0", path="data")
    queries = f"""SYSTEM STOP MERGES;
        SELECT count(), {DIGEST} FROM t;
        SELECT count(), {DIGEST} FROM (SELECT a, count(), sum(n) FROM t GROUP BY a);
        SELECT count(), {DIGEST} FROM (SELECT a, b, max(n) FROM t WHERE a > '5' GROUP BY a, b);
        SELECT b, count() FROM t WHERE a = '2' GROUP BY b ORDER BY b"""
    expected = text(queries, path="data", **PLAIN)
    assert text(queries, path="data", max_threads=3) == expected
    assert text(f"OPTIMIZE TABLE t; {queries}", path="data", max_memory_usage="100M") == expected
    plan = text("EXPLAIN SELECT a, count() FROM t GROUP BY a", path="data")
    assert "one range of the sort key at a time" in plan


ROLLUPS = """
    CREATE TABLE t (time DateTime('Europe/Berlin'), site String, code Nullable(UInt16),
        x Float64, n Int32,
        PROJECTION p (SELECT code, toDate(time), count(), avg(x), uniqExact(n)
            GROUP BY code, toDate(time)))
    ENGINE = MergeTree PARTITION BY toYYYYMM(time) ORDER BY site; SYSTEM STOP MERGES;
    CREATE MATERIALIZED VIEW sums ENGINE = SummingMergeTree ORDER BY (hour, site) AS
    SELECT toStartOfHour(time) AS hour, site, count() AS c, sum(x) AS s,
        sumIf(x, n > 0) AS positive,
        sum(code) AS codes, maxSimpleState(n) AS most FROM t GROUP BY hour, site;
    CREATE MATERIALIZED VIEW states ENGINE = AggregatingMergeTree ORDER BY (site, code) AS
    SELECT site, code, avgState(x) AS a, uniqExactState(n) AS u, quantileExactState(n) AS q,
        countState() AS c
    FROM t WHERE n != 5 GROUP BY site, code;
    CREATE MATERIALIZED VIEW partial ORDER BY tuple() AS
    SELECT min(n) AS least, count() AS c FROM t WHERE code = 2;"""
KEYS = ["site", "code", "upper(site)", "toStartOfHour(time)", "toDate(time)", "toYYYYMM(time)"]
KEYS += ["toHour(time)", "toMonday(time)", "toStartOfMinute(time)", "toStartOfDay(time)"]
CALLS = ["count()", "sum(x)", "sumIf(x, n > 0)", "sum(code)", "max(n)", "min(n)", "avg(x)"]
CALLS += ["uniqExact(n)", "quantileExact(0.9)(n)", "count(code)"]
FILTERS = ["site = 'b'", "n != 5", "code = 2", "site = 'none'", "toDate(time) = '2024-03-31'"]
FILTERS += ["time >= '2024-03-31 03:00:00'", "time < '2024-04-01'", "time >= '2024-03-31 03:30:00'"]


@seeded(2)
def test_rollups_give_what_the_rows_give(seed):
    chance = random.Random(seed)
    script = ROLLUPS
    for i in range(3):
        script += f"""INSERT INTO t SELECT 1711700000 + h % 400000, ['a', 'b', 'B'][h % 3 + 1],
            nullIf(h % {2 + i}, 0), (h % 1009) / 7 * exp10(h % 13), h % 17 - 3
            FROM (SELECT cityHash64(number, {seed}, {i}) AS h FROM numbers(3000));"""
    queries = []
    for _ in range(300):
        keys = chance.sample(KEYS, chance.choice([0, 1, 1, 2]))
        query = f"SELECT {', '.join(keys + chance.sample(CALLS, chance.choice([1, 1, 2])))} FROM t"
        query += "".join(
            f" {word} {condition}"
            for word, condition in zip(
                ["WHERE", "AND"], chance.sample(FILTERS, chance.randrange(3)), strict=False
            )
        )
        if keys:
            query += (
                f" GROUP BY {', '.join(keys)}{chance.choice(['', '', ' WITH ROLLUP'])} ORDER BY ALL"
            )
        queries.append(query + ";")
    text(script, path="data")
    for change in ["", "DELETE FROM t WHERE n = 7 AND time >= '2024-04-01';"]:
        plans = text(change + "".join(f"EXPLAIN {query}" for query in queries), path="data")
        assert plans.count("by its projection") >= 3
        assert plans.count("by the view") >= 20 if not change else "by the view" not in plans
        assert text("".join(queries), path="data") == text("".join(queries), path="data", **PLAIN)


@pytest.mark.parametrize("pages", [7, 8, 9])
def test_a_merge_keeps_the_end_of_a_part_that_overlaps_the_next(pages):
    """With eight pages, a range of the merge starts just where the second part does."""
    count = pages * 16384
    script = f"""CREATE TABLE t (n UInt64) ORDER BY n; INSERT INTO t SELECT * FROM numbers({count});
        INSERT INTO t SELECT * FROM numbers({count - 100}, 20000); OPTIMIZE TABLE t;
        SELECT count(), sum(n) FROM t"""
    total = sum(range(count)) + sum(range(count - 100, count + 19900))
    assert rows(script, max_threads=1) == [(count + 20000, total)]


def test_views_that_are_fed_side_by_side_get_what_one_thread_gives():
    keys = ["n % 7", "intDiv(n, 3)", "toString(n % 1000)", "n"]
    script = ["CREATE TABLE t (n UInt64) ORDER BY n"]
    script += [
        f"CREATE MATERIALIZED VIEW v{i} ENGINE = SummingMergeTree ORDER BY k"
        f" AS SELECT {key} AS k, count() AS c, sum(n) AS s FROM t GROUP BY k"
        for i, key in enumerate(keys)
    ]
    script += [f"INSERT INTO t SELECT number FROM numbers({n})" for n in (2000, 10_000, 60_000)]
    script += [f"SELECT sum(c), {DIGEST} FROM v{i}" for i in range(len(keys))]
    answers = rows(";".join(script), max_threads=4)
    assert [count for count, _ in answers] == [72_000] * len(keys)
    assert answers == rows(";".join(script), max_threads=1)
