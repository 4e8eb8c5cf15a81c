"""Every aggregate function gives ClickHouse's answer and type, also when it spills."""

import json
import re

import pytest

from aggregates.calls import CALLS, ROWS, registered
from harness import PLAIN, clickhouse, rows, seeded, text


def flat(value):
    if isinstance(value, dict):
        value = [part for pair in value.items() for part in pair]
    if isinstance(value, list | tuple):
        return ["(", *(leaf for part in value for leaf in flat(part)), ")"]
    return [value]


def close(leaf):
    return pytest.approx(leaf, rel=1e-5, abs=1e-9) if isinstance(leaf, int | float) else leaf


def parsed(output):
    return [list(json.loads(line).values()) for line in output.splitlines()]


def differences(ours, theirs):
    return [
        (call, a, b)
        for our_row, their_row in zip(ours, theirs, strict=True)
        for call, a, b in zip(CALLS, our_row, their_row, strict=True)
        if flat(a) != [close(leaf) for leaf in flat(b)]
    ]


def select(pattern):
    return "SELECT " + ", ".join(f"{pattern.format(call)} AS c{i}" for i, call in enumerate(CALLS))


def test_all_are_called():
    called = set(re.findall(r"\w+", " ".join(CALLS)))
    assert len(registered()) >= 90
    assert [name for name in registered() if name not in called] == []


def test_types():
    sql = f"{select('toTypeName({})')} FROM {ROWS.format(count=1, seed=0)} FORMAT JSONEachRow"
    theirs = parsed(clickhouse(sql))
    theirs = [[re.sub(r"\s+", " ", re.sub(r"\(\s+", "(", name)) for name in theirs[0]]]
    assert differences(parsed(text(sql)), theirs) == []


@seeded(4)
def test_values(seed):
    table = ROWS.format(count=60 + seed * 7 % 40, seed=seed)
    sql = f"{select('{}')} FROM {table} GROUP BY k ORDER BY k FORMAT JSONEachRow"
    theirs = parsed(clickhouse(sql))
    for settings in ({}, PLAIN):
        assert differences(parsed(text(sql, **settings)), theirs) == []


def test_no_rows():
    sql = f"{select('{}')} FROM {ROWS.format(count=1, seed=0)} WHERE k = 9 FORMAT JSONEachRow"
    assert differences(parsed(text(sql)), parsed(clickhouse(sql))) == []


def test_spilling_changes_nothing():
    table = ROWS.format(count=9001, seed=1)
    sql = f"{select('{}')} FROM {table} GROUP BY number % 300 ORDER BY number % 300"
    small = {"max_bytes_before_external_group_by": 1, "max_threads": 1}
    assert re.search(r"Group: .*spilled [1-9]", str(rows(f"EXPLAIN ANALYZE {sql}", **small)))
    spilled = parsed(text(sql, format="JSONEachRow", **small))
    assert differences(spilled, parsed(text(sql, format="JSONEachRow", max_threads=1))) == []
