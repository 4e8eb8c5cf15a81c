"""Elasticsearch's and OpenSearch's Python clients, and the requests of Grafana and of shippers."""

import gzip
import json

import elasticsearch.helpers
import opensearchpy.helpers
import pytest

from searching import lines


@pytest.mark.parametrize("compresses", [False, True])
@pytest.mark.parametrize(
    ("make", "library"),
    [(elasticsearch.Elasticsearch, elasticsearch), (opensearchpy.OpenSearch, opensearchpy)],
)
def test_python(server, make, library, compresses):
    with make(server.es_url, http_compress=compresses) as client:
        assert client.ping() and not client.indices.exists(index="t")
        client.indices.create(
            index="t", body={"mappings": {"properties": {"k": {"type": "keyword"}}}}
        )
        actions = ({"_index": "t", "_id": i, "k": f"k{i % 3}", "n": i} for i in range(2500))
        assert library.helpers.bulk(client, actions) == (2500, [])
        client.update(index="t", id="1", body={"doc": {"k": "k0"}})
        client.delete(index="t", id="2")
        assert client.get(index="t", id="1")["_source"] == {"k": "k0", "n": 1}
        with pytest.raises(library.NotFoundError):
            client.get(index="t", id="2")
        with pytest.raises(library.ConflictError):
            client.create(index="t", id="1", body={})
        client.indices.refresh(index="t")
        top = client.search(index="t", body={"aggs": {"a": {"terms": {"field": "k", "size": 1}}}})
        assert top["aggregations"]["a"]["buckets"] == [{"key": "k0", "doc_count": 835}]
        scanned = [hit["_source"]["n"] for hit in library.helpers.scan(client, index="t")]
        assert sorted(scanned) == [n for n in range(2500) if n != 2]
        assert client.count(index="t")["count"] == 2499
        assert client.cat.indices(format="json")[0]["index"] == "t"


def test_grafana(es):
    start = 1_700_000_040_000
    es.load(
        "logs-1",
        [
            {"@timestamp": "2023-11-14T22:14:10Z", "level": level, "ms": 5}
            for level in ["error", "error", "info"]
        ],
    )
    assert es("GET /_cluster/health?wait_for_status=yellow")["status"] == "green"
    assert list(es("GET /logs-*/_field_caps?fields=@timestamp")["fields"]["@timestamp"]) == ["date"]
    header = {"ignore_unavailable": True, "index": "logs-*", "search_type": "query_then_fetch"}
    bounds = {"gte": start, "lte": start + 120_000, "format": "epoch_millis"}
    query = {
        "bool": {
            "filter": [
                {"range": {"@timestamp": bounds}},
                {"query_string": {"analyze_wildcard": True, "query": "level:err*"}},
            ]
        }
    }
    times = {
        "field": "@timestamp",
        "fixed_interval": "1m",
        "min_doc_count": 0,
        "format": "epoch_millis",
        "extended_bounds": {"min": start, "max": start + 120_000},
    }
    series = {"2": {"date_histogram": times, "aggs": {"1": {"avg": {"field": "ms"}}}}}
    panel = {
        "size": 0,
        "query": query,
        "aggs": {
            "3": {
                "terms": {
                    "field": "level.keyword",
                    "size": 500,
                    "order": {"_key": "asc"},
                    "min_doc_count": 1,
                },
                "aggs": series,
            }
        },
    }
    logs = {
        "size": 500,
        "query": query,
        "sort": {
            "@timestamp": {"order": "desc", "unmapped_type": "boolean"},
            "_doc": {"order": "desc"},
        },
        "script_fields": {},
        "fields": [{"field": "@timestamp", "format": "strict_date_optional_time_nanos"}],
        "highlight": {"fields": {"*": {}}, "fragment_size": 2147483647},
        "aggs": series,
    }
    graph, listing = es(
        "POST /_msearch?max_concurrent_shard_requests=5", lines([header, panel, header, logs])
    )["responses"]
    (level,) = graph["aggregations"]["3"]["buckets"]
    assert [(one["key_as_string"], one["1"]["value"]) for one in level["2"]["buckets"]] == [
        (str(start), 5),
        (str(start + 60_000), None),
        (str(start + 120_000), None),
    ]
    assert [hit["_id"] for hit in listing["hits"]["hits"]] == ["1", "0"]


def test_vector_and_fluent_bit(es):
    status, headers, text = es.raw("GET", "/")
    assert (status, headers["X-Elastic-Product"], json.loads(text)["version"]["number"][:2]) == (
        200,
        "Elasticsearch",
        "8.",
    )
    body = lines(
        [
            {"create": {"_index": "fluent-bit", "_type": "_doc"}},
            {"@timestamp": "2024-01-01T00:00:00.000Z", "log": "x"},
        ]
    )
    assert b'"errors":false,"items":[' in es.raw("POST", "/_bulk", body)[2]
    body = lines(
        [
            {"index": {"_index": "vector-2024.01.01"}},
            {"n": 1},
            {"index": {"_index": "vector-2024.01.01"}},
            {"n": "x"},
        ]
    )
    assert (
        b'"errors":true'
        in es.raw("POST", "/_bulk?timeout=60s", body, {"Content-Type": "application/x-ndjson"})[2]
    )
    assert es.count("*") == 2


def test_filebeat_and_logstash(es):
    assert es("GET /_license")["license"]["status"] == "active"
    assert [
        es.send(request)[0]
        for request in [
            "GET /_ilm/policy/beat",
            "HEAD /_index_template/beat",
            "GET /_data_stream/beat-8",
        ]
    ] == [404] * 3
    es(
        "PUT /_ilm/policy/beat",
        {"policy": {"phases": {"hot": {"actions": {"rollover": {"max_age": "30d"}}}}}},
    )
    fields = {f"f{i}": {"type": "keyword", "ignore_above": 1024} for i in range(5000)}
    template = {
        "settings": {
            "index": {"lifecycle": {"name": "beat"}, "mapping": {"total_fields": {"limit": 10000}}}
        },
        "mappings": {"properties": fields},
    }
    es(
        "PUT /_index_template/beat",
        {"index_patterns": ["beat-*"], "data_stream": {}, "priority": 150, "template": template},
    )
    es("PUT /_data_stream/beat-8")
    assert es("GET /_data_stream/beat-8")["data_streams"][0]["template"] == "beat"
    body = gzip.compress(
        lines([{"create": {"_index": "beat-8"}}, {"@timestamp": "2024-01-01", "f7": "x"}]).encode()
    )
    text = es.raw(
        "POST",
        "/_bulk?filter_path=errors,items.*.error,items.*.status",
        body,
        {"Content-Encoding": "gzip"},
    )[2]
    assert text == b'{"errors":false,"items":[{"create":{"status":201}}]}'
    assert es.count("beat-*", {"term": {"f7": "x"}}) == 1
