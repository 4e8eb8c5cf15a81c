"""Formats that are only written, and INTO OUTFILE."""

import json
from pathlib import Path

import pytest

from harness import clickhouse, fails, rows, text

QUERY = (
    "SELECT number AS n, 'a''\"' AS s, [NULL, 1.5] AS a FROM numbers({}) GROUP BY n {} ORDER BY n"
)


@pytest.mark.parametrize("name", ["JSON", "JSONCompact"])
@pytest.mark.parametrize("query", [QUERY.format(0, ""), QUERY.format(3, "WITH TOTALS")])
def test_json_documents(name, query):
    ours, theirs = (json.loads(run(f"{query} FORMAT {name}")) for run in (text, clickhouse))
    assert ours == {key: theirs[key] for key in ("meta", "data", "totals", "rows") if key in theirs}


@pytest.mark.parametrize("name", ["Values", "Pretty", "Vertical"])
def test_as_in_clickhouse(name):
    query = f"{QUERY.format(2, '')} FORMAT {name}"
    assert text(query) == clickhouse(query)


def test_text_stays_text_in_markdown():
    assert text("SELECT 1 AS `a|b`, '<b>[x](y)\n' AS s FORMAT Markdown").splitlines() == [
        r"| a\|b | s |",
        "|-:|:-|",
        r"| 1 | \<b\>\[x\](y)\\n |",
    ]


def test_outfile():
    assert text("SELECT 1 AS n INTO OUTFILE 't.parquet'") == ""
    fails("SELECT 2 AS n INTO OUTFILE 't.parquet'", "t.parquet exists", "TRUNCATE")
    fails("SELECT throwIf(number = 99999) FROM numbers(100000) INTO OUTFILE 't.parquet' TRUNCATE")
    assert rows("SELECT n FROM 't.parquet'") == [(1,)]
    text("SELECT 3 AS n INTO OUTFILE 't.parquet' TRUNCATE FORMAT CSVWithNames")
    assert Path("t.parquet").read_text() == '"n"\n3\n'
