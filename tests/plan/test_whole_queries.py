"""Generated queries give ClickHouse's rows, with the optimiser and without it."""

import random

import pytest

from harness import PLAIN, clickhouse, seeded, text
from plan.queries import Generator, write_tables

QUERIES = 30
END = "end of result\n"


def results(queries, **settings):
    script = "".join(f"{sql}; SELECT '{END.strip()}';\n" for sql in queries)
    return text(script, **settings).split(END)[:-1]


def unordered(output):
    return sorted(output.splitlines())


@seeded(8)
def test_whole_queries(seed):
    chance = random.Random(seed)
    write_tables(chance)
    queries = [Generator(chance).query() for _ in range(QUERIES)]
    settings = {"join_use_nulls": seed % 2}
    rewritten = results([f"EXPLAIN SYNTAX {sql} FORMAT TSVRaw" for sql in queries], **settings)
    answers = zip(
        queries,
        results(queries, **settings),
        results(queries, **settings, **PLAIN),
        results(rewritten, **settings),
        strict=True,
    )
    filled = 0
    for sql, fast, plain, shown in answers:
        assert unordered(fast) == unordered(plain), sql
        assert unordered(fast) == unordered(shown), sql
        theirs = clickhouse(f"{sql} SETTINGS join_use_nulls = {seed % 2}")
        assert unordered(fast) == unordered(theirs), sql
        filled += fast != ""
    assert filled > QUERIES // 3


def rows_read(sql, **settings):
    """From each file, in the order in which they are read."""
    lines = text(f"EXPLAIN ANALYZE {sql}", **settings).splitlines()
    return [int(line.split(": ")[1].split()[0]) for line in lines if "Read file" in line]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT * FROM 'a.parquet' WHERE id = 77", [10]),
        ("SELECT * FROM 'a.parquet' WHERE id = 77 OR id BETWEEN 95 AND 104", [30]),
        ("SELECT * FROM 'a.parquet' WHERE NOT (id + 3 - 1 < 232 OR 1 = 0)", [10]),
        ("SELECT * FROM 'a.parquet' WHERE intDiv(id, 10) = 3", [10]),
        ("SELECT * FROM 'a.parquet' WHERE toDate(t) = '2024-01-30'", [40]),
        ("SELECT * FROM 'a.parquet' WHERE toYYYYMM(t) = 202401", [80]),
        ("SELECT * FROM 'a.parquet' WHERE toStartOfHour(t) < '2024-01-30 02:00:00'", [10]),
        ("SELECT * FROM 'a.parquet' WHERE id % 100 = 77", [240]),
        ("SELECT * FROM 'a.parquet' WHERE id IN (SELECT id FROM 'c.parquet')", [9, 10]),
        (
            "SELECT * FROM 'a.parquet' WHERE id = 55 AND id IN (SELECT id FROM 'b.parquet')",
            [10, 10],
        ),
        (
            "SELECT * FROM (SELECT id, count() FROM 'a.parquet' GROUP BY id) AS a"
            " JOIN (SELECT id FROM 'b.parquet' WHERE id = 15) AS b ON a.id = b.id",
            [10, 10],
        ),
        (
            "SELECT * FROM 'a.parquet' AS a JOIN 'b.parquet' AS b ON a.id = b.id"
            " LEFT JOIN 'a.parquet' AS c ON b.id = c.id WHERE a.id = 15",
            [10, 10, 10],
        ),
    ],
)
def test_only_the_pages_that_may_pass_are_read(sql, expected):
    write_tables(random.Random(0))
    assert rows_read(sql) == expected
    assert unordered(text(sql)) == unordered(text(sql, **PLAIN)) != []


def test_a_day_that_goes_back_is_not_pruned():
    # At 00:01 these clocks went back to 23:01 of the day before.
    times = "toDateTime('2006-10-29 02:30:30', 'UTC') + number * 1800"
    text(f"INSERT INTO FUNCTION file('t.parquet') SELECT {times} AS t FROM numbers(4)")
    sql = "SELECT count() FROM 't.parquet' WHERE toDate(t, 'America/St_Johns') = '2006-10-28'"
    assert text(sql) == "1\n"


@pytest.mark.parametrize(
    "ending", ["WHERE x = 77777", "ORDER BY x DESC, s LIMIT 3", "WHERE x > 9 ORDER BY x, s LIMIT 3"]
)
def test_other_columns_are_decoded_only_where_rows_may_pass(ending):
    values = "intHash32(number) % 100000 AS x, toString(number) AS s, [number] AS a"
    text(f"INSERT INTO FUNCTION file('t.parquet') SELECT {values} FROM numbers(900000)")
    sql = f"SELECT * FROM 't.parquet' {ending}"
    assert rows_read(sql)[0] < 450_000
    assert text(sql) == text(sql, **PLAIN) != ""
