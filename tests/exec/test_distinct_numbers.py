"""Distinct integers in few groups are kept as one word a row."""

import random

import pytest

from harness import DIGEST, rows, seeded, text

PLAIN = {"use_partitioned_grouping": 0, "use_distinct_grouping": 0}


def check(sql, **settings):
    """Returns whether it went by words to the end."""
    digest = f"SELECT count(), {DIGEST} FROM ({sql})"
    assert rows(digest, **settings) == rows(digest, **PLAIN)
    return "distinct rows: words" in text(f"EXPLAIN ANALYZE {sql}", **settings)


@seeded(6)
def test_it_gives_what_sets_give(seed):
    draw = random.Random(seed)
    kind = draw.choice(["toInt32", "toUInt32", "toInt64", "toUInt64"])
    value = f"{kind}(cityHash64(number, {seed}) % {draw.choice([50, 9000, 10**9])})"
    if "UInt" not in kind:
        value = f"{kind}({value} - 20)"
    value = draw.choice([value, f"if(number % 5 = 0 OR number % 700 = 3, NULL, {value})"])
    keys = draw.choice(["number % 700", "nullIf(toString(number % 7), '1'), number % 2", "1"])
    assert check(
        f"SELECT {keys}, uniqExact({value}), sumDistinct({value})"
        f" FROM numbers({draw.randrange(20_000, 200_000)}) GROUP BY ALL"
    )


def test_the_ends_of_a_type():
    value = "[0, 1, 9223372036854775808, 18446744073709551615][number % 4 + 1]"
    sql = f"SELECT uniqExact({value} + number * 0), maxDistinct({value}) FROM numbers(50000)"
    assert text(sql) == "4\t18446744073709551615\n"


def test_repeats_are_dropped_on_the_way():
    sql = "SELECT number % 3, uniqExact(cityHash64(number % 5000)) FROM numbers(8e6) GROUP BY 1"
    assert check(sql, max_threads=1, max_bytes_before_external_group_by=30_000_000)


@pytest.mark.parametrize(
    ("key", "settings"),
    [("intDiv(number, 40)", {}), ("number % 3", {"max_bytes_before_external_group_by": 1})],
)
def test_it_gives_way_to_many_groups_and_to_little_memory(key, settings):
    sql = f"SELECT {key}, uniqExact(number % 250000) FROM numbers(400000) GROUP BY 1"
    assert not check(sql, **settings)


def test_few_rows_keep_their_order():
    sql = "SELECT 9 - number % 4, uniqExact(number) FROM numbers(100) GROUP BY 1"
    assert rows(sql) == [(9, 25), (8, 25), (7, 25), (6, 25)]
