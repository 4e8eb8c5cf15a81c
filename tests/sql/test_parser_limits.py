"""Each stated limit holds just under it, and refuses what is far over."""

import random

import pytest

from harness import fails, run, seeded, text


def nested(count):
    return "SELECT " + "abs(" * count + "number" + ")" * count + " AS x FROM numbers(1)"


def nested_cases(count):
    return "SELECT " + "CASE WHEN 1 THEN " * count + "0" + " END" * count


def chained(count):
    return "SELECT number" + " * 1" * count + " FROM numbers(1)"


def subqueries(count):
    return "SELECT * FROM (" * count + "SELECT 0" + ")" * count


def long_list(count):
    return f"SELECT number IN ({'1,' * count}2) FROM numbers(1)"


def doubling_aliases(count):
    aliases = ", ".join(f"a{i} + a{i} AS a{i + 1}" for i in range(count))
    return f"SELECT a{count} FROM (SELECT number AS a0, {aliases} FROM numbers(1))"


def chained_aliases(count):
    aliases = ", ".join(f"abs(a{i - 1}) AS a{i}" for i in range(count, 0, -1))
    return f"SELECT a{count} FROM (SELECT {aliases}, number AS a0 FROM numbers(1))"


@pytest.mark.parametrize(
    ("make", "under", "over", "limit"),
    [
        (nested, 990, 100_000, "1000"),
        (nested_cases, 990, 40_000, "1000"),
        (chained, 990, 100_000, "1000"),
        (subqueries, 99, 10_000, "100"),
        (long_list, 400_000, 600_000, "1048576"),
        (doubling_aliases, 15, 60, "500000"),
        (chained_aliases, 1000, 30_000, "2500"),
    ],
)
def test_limit(make, under, over, limit):
    assert text(make(under)) == "0\n"
    fails(make(over), limit)


@seeded(2)
def test_mangled_statements_get_an_answer_or_an_error(seed):
    choose = random.Random(seed)
    words = (
        "SELECT DISTINCT toString ( number % 3 ) AS k , sum ( CASE WHEN number IN ( 1 , NULL ) "
        "THEN - 1.5 ELSE 2 END ) , max ( toDate ( number ) ) FROM ( SELECT * FROM numbers ( 9 ) ) "
        "WHERE NOT k LIKE '2%' GROUP BY k HAVING count ( * ) > 0 ORDER BY 2 DESC LIMIT 5"
    ).split(" ")
    assert text(" ".join(words)).count("\n") == 2
    for _ in range(60):
        changed = list(words)
        at = choose.randrange(len(words))
        changed[at : at + choose.randint(0, 2)] = choose.choices(words, k=choose.randint(0, 2))
        assert run(" ".join(changed)).returncode in (0, 1)
