"""Each limit that the guides state holds at its value, and is refused just past it."""

from pathlib import Path

import pytest

from harness import run
from searching import lines

MIB = 2**20
MEMORY = 2_000_000_000


def each(pattern, count, separator=", "):
    return separator.join(pattern.replace("#", str(i)) for i in range(count))


def from_file(name, content, more=""):
    Path(name).write_text(content)
    return f"SELECT count() FROM file('{name}'{more})"


def with_views(count):
    view = "CREATE MATERIALIZED VIEW v# TO u AS SELECT * FROM t"
    tables = "CREATE TABLE t (n UInt8) ORDER BY n; CREATE TABLE u AS t"
    return f"{tables}; {each(view, count, '; ')}; INSERT INTO t VALUES (1)"


STATEMENTS = {
    "statement": (MIB, lambda n: "SELECT length('" + "x" * (n - 17) + "')"),
    "nesting": (1000, lambda n: "SELECT " + "(" * (n - 1) + "1" + ")" * (n - 1)),
    "subqueries": (100, lambda n: "SELECT * FROM (" * (n - 1) + "SELECT 1" + ")" * (n - 1)),
    "row": (64 * MIB, lambda n: from_file("a.tsv", "x" * n + "\n", ", TSV, 's String'")),
    "fields": (100_000, lambda n: from_file("a.csv", each("#", n, ",") + "\n", ", CSV")),
    "joins": (
        64,
        lambda n: "SELECT 1 FROM numbers(1) t " + each("CROSS JOIN numbers(1) t#", n, " "),
    ),
    "string": (500_000_000, lambda n: f"SELECT length(repeat('x', {n}))"),
    "keys": (5000, lambda n: from_file("a.jsonl", "{" + each('"k#": 1', n) + "}\n")),
    "threads": (1024, lambda n: f"SELECT count() FROM numbers(9) SETTINGS max_threads = {n}"),
    "grouping sets": (
        256,
        lambda n: f"SELECT 1 FROM numbers(1) GROUP BY GROUPING SETS ({each('(number)', n)})",
    ),
    "type": (32, lambda n: f"SELECT CAST([] AS {'Array(' * n}UInt8{')' * n})"),
    "arguments of a funnel": (
        33,
        lambda n: f"SELECT windowFunnel(1)(number, {each('number = #', n - 1)}) FROM numbers(9)",
    ),
    "columns": (
        10_000,
        lambda n: (
            f"CREATE TABLE t ({each('c# UInt8', n)}) ORDER BY c0; INSERT INTO t (c0) SELECT 1"
        ),
    ),
    "views": (500, with_views),
    "partitions": (
        10_000,
        lambda n: f"CREATE TABLE t PARTITION BY n ORDER BY n AS SELECT number n FROM numbers({n})",
    ),
    "TTL": (
        100,
        lambda n: f"CREATE TABLE t (d Date) ORDER BY d TTL {each('d + INTERVAL # DAY', n)}",
    ),
    "shards": (256, lambda n: f"CREATE CLUSTER c SHARDS ({each('1', n)})"),
}


@pytest.mark.parametrize("name", STATEMENTS)
def test_of_statements(name):
    limit, statement = STATEMENTS[name]
    done = run(statement(limit), max_memory_usage=MEMORY)
    assert done.returncode == 0, done.stderr[:300]
    done = run(statement(limit + 1), max_memory_usage=MEMORY)
    assert done.returncode == 1
    assert any(
        one in done.stderr.replace(",", "")
        for one in (str(limit), f"{limit / MIB:.2f} MiB", f"{limit // MIB} MiB")
    )


def search(**body):
    return "POST /a/_search", body


def named(count, value):
    return {f"k{i}": value for i in range(count)}


REQUESTS = {
    "id": (512, lambda n: (f"PUT /a/_doc/{'x' * n}", {})),
    "fields": (1000, lambda n: ("POST /b/_doc", named(n, 1))),
    "levels": (20, lambda n: ("POST /b/_doc", {each("k", n, "."): 1})),
    "path": (1000, lambda n: ("POST /b/_doc", {"k" * n: 1})),
    "clauses": (
        20_000,
        lambda n: search(query={"bool": {"should": [{"match_all": {}}] * (n - 1)}}),
    ),
    "terms": (65_536, lambda n: search(query={"terms": {"n": list(range(n))}})),
    "pattern": (1000, lambda n: search(query={"wildcard": {"s": "x" * (n - 1) + "*"}})),
    "query_string": (65_536, lambda n: search(query={"query_string": {"query": "s:x".ljust(n)}})),
    "nodes": (1000, lambda n: search(aggs=named(n, {"sum": {"field": "n"}}))),
    "ranges": (
        1000,
        lambda n: search(
            aggs={"a": {"range": {"field": "n", "ranges": [{"to": i} for i in range(n)]}}}
        ),
    ),
    "size": (1_000_000, lambda n: search(size=n)),
    "_msearch": (1000, lambda n: ("POST /a/_msearch", lines([{}] * 2 * n))),
    "_mget": (100_000, lambda n: ("POST /a/_mget", {"ids": list(map(str, range(n)))})),
    "indices": (
        1000,
        lambda n: (
            "POST /_bulk",
            lines({"delete": {"_index": f"i{i}", "_id": "1"}} for i in range(n)),
        ),
    ),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_of_requests(es, name):
    limit, request = REQUESTS[name]
    es("POST /a/_doc", {"n": 1, "s": "x"})
    status, answer = es.send(*request(limit + 1))
    assert status in (400, 413) and str(limit) in answer["error"]["reason"], answer
    es(*request(limit))
