"""Runs the examples of the README and the guides as they stand, but for their addresses."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import PROGRAM, ROOT, rows, text


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def shell(script):
    path = f"{Path(PROGRAM).parent}:{os.environ['PATH']}"
    command = ["bash", "-euo", "pipefail", "-c", script]
    return subprocess.check_output(command, text=True, timeout=120, env=os.environ | {"PATH": path})


def against(server, script):
    """The test has started the server, on other ports."""
    script = re.sub(r"tallystick server .*\n", "", script)
    script = script.replace("localhost:8123", server.url).replace("localhost:9200", server.es_url)
    return shell(script.replace("tallystick client", f"tallystick client --port {server.port}"))


def test_the_demo_and_the_readme(server):
    text((ROOT / "examples/make_measurements.sql").read_text().replace("10000000", "100000"))
    stations = (ROOT / "examples/stations.sql").read_text()
    assert [(name, round(x / 2 - i / 2)) for i, (name, _, _, x) in enumerate(rows(stations))] == [
        (f"Station {100 + i}", 0) for i in range(20)
    ]
    assert against(server, examples("README.md", "sh")[1]) == text(stations, format="TSV")


def test_files():
    Path("trips").mkdir()
    text("INSERT INTO FUNCTION file('trips/2024-01.parquet') SELECT 7 AS km")
    for name in ("sales.csv", "sales.txt"):
        Path(name).write_text("shop,day,amount\na,2024-01-31,1.5\n")
    reading, writing = examples("docs/files.md", "sql")
    assert rows(reading)[:3] == [(7,), *[("a", "2024-01-31", 1.5)] * 2]
    text(writing)
    assert rows("SELECT * FROM 'totals.parquet'; SELECT * FROM 'ids.csv'") == [
        ("a", 1.5),
        (1,),
        (2,),
    ]
    assert rows("SELECT * FROM 'sales.jsonl.gz'") == [("a", "2024-01-31", 1.5)]


def test_aggregation():
    Path("visits.csv").write_text("day,user\n2024-01-01,1\n2024-01-02,1\n2024-01-02,2\n")
    assert rows(*examples("docs/aggregation.md", "sql")) == [(2,)]


def test_tables():
    (example,) = examples("docs/tables.md", "sql")
    assert [row[2:] for row in rows(example)] == [(2, 21)]
    assert "by the view default.hourly" in text(
        example.replace("\nSELECT page, toDate", "\nEXPLAIN SELECT page, toDate")
    )


def test_shards():
    assert rows(*examples("docs/cluster.md", "sql")) == [(1, 300), (2, 300), (3, 300)]


def test_the_server(server):
    Path("hits.csv").write_text("/,10\n/,20\n")
    assert against(server, *examples("docs/server.md", "sh")) == "/\t15\n"


def test_the_api_of_elasticsearch(server):
    printed = against(server, *examples("docs/elastic.md", "sh"))
    assert '"buckets":[{"key":"/","doc_count":1}]' in printed and printed.endswith("/\t12.5\n")
    server.run(examples("docs/elastic.md", "sql")[0].rstrip(";\n"))
    assert "hourly" in server.text("EXPLAIN SELECT page, count() FROM visits GROUP BY page")
    mapping = examples("docs/elastic.md", "json")[0]
    created = against(server, f"curl -X PUT localhost:9200/trips -d '{mapping}'")
    assert '"acknowledged":true' in created


@pytest.mark.services
@pytest.mark.xdist_group("stores")
def test_s3(parts_on_s3):
    import minio

    (example,) = examples("docs/remote.md", "sql")
    example = re.sub(r"https://bucket.s3[\w.-]+|s3://bucket", parts_on_s3, example)
    example = example.replace("'KEY', 'SECRET'", f"'{minio.KEY}', '{minio.SECRET}'")
    example = re.sub(r"SELECT \* FROM url.*", "", example).replace("SELECT ...", "SELECT 1")
    text(f"INSERT INTO FUNCTION s3('{parts_on_s3}/2024/1.parquet') SELECT 'a' station, 2 measure")
    assert rows(f"CREATE DATABASE shop; CREATE TABLE shop.t ORDER BY n AS SELECT 1 n; {example}")[
        0
    ] == ("a", 2)
    restore = f"RESTORE DATABASE shop FROM S3('{parts_on_s3}/backups/monday')"
    assert rows(f"{restore}; SELECT * FROM shop.t, s3('{parts_on_s3}/totals.parquet') s")[-1] == (
        1,
        1,
    )


@pytest.mark.services
@pytest.mark.xdist_group("opensearch")
def test_migration(oracle, es):
    fields = {"country": {"type": "keyword"}, "@timestamp": {"type": "date"}}
    oracle("PUT /acme-guide", {"mappings": {"properties": fields}})
    oracle.load("acme-guide", [{"country": "AD", "@timestamp": "2026-01-31T12:00:00Z"}])
    Path("search.json").write_text('{"aggs": {"a": {"terms": {"field": "country"}}}}')
    script = re.sub(r"tallystick migrate proxy.*", "", "".join(examples("docs/migration.md", "sh")))
    script = script.replace("http://localhost:9201", oracle.url).replace("acme-*", "acme-gui*")
    shell(script.replace("http://localhost:9200", es.url))
    oracle("DELETE /acme-guide")
    assert es.count("acme-guide") == 1
