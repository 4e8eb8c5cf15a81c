"""What OpenSearch cannot be the oracle of: exact figures, paging, refusals and limits."""

import random

import numpy as np
import pytest

from searching import lines


@pytest.fixture
def numbers(server, es):
    server.run("""CREATE TABLE t (n Int64, k String, at DateTime('UTC')) ORDER BY ();
        INSERT INTO t SELECT number, toString(number % 7), 1700000000 + number * 60
        FROM numbers(3000);
        INSERT INTO t SELECT number, toString(number % 7), 1700000000 + number * 60
        FROM numbers(3000, 2000)""")
    return es


def test_cardinality_and_percentiles_are_exact(es):
    generator = random.Random(1)
    values = [generator.randrange(10**5) for _ in range(20_000)]
    es.load("t", [{"v": value} for value in values])
    assert es.aggregate("t", {"cardinality": {"field": "v", "precision_threshold": 1}}) == {
        "value": len(set(values))
    }
    got = es.aggregate("t", {"percentiles": {"field": "v", "percents": [5, 50, 99.9]}})["values"]
    assert got == pytest.approx({str(p): np.percentile(values, p) for p in [5.0, 50.0, 99.9]})
    got = es.aggregate("t", {"percentile_ranks": {"field": "v", "values": [777]}})["values"]
    assert got == pytest.approx({"777.0": sum(value <= 777 for value in values) / 200})
    assert es("GET /t/_search?size=0")["hits"]["total"] == {"value": 20_000, "relation": "eq"}


def test_rate_and_top_metrics(numbers):
    inner = {
        "r": {"rate": {"unit": "hour"}},
        "m": {"top_metrics": {"metrics": {"field": "k"}, "sort": {"n": "desc"}}},
    }
    day = numbers.aggregate(
        "t", {"date_histogram": {"field": "at", "calendar_interval": "day"}, "aggs": inner}
    )["buckets"][1]
    assert (day["r"], day["m"]) == (
        {"value": 60},
        {"top": [{"sort": [1546], "metrics": {"k": "6"}}]},
    )


@pytest.mark.parametrize("sort", ["_doc", [{"k": "desc"}]])
def test_slices_of_a_scroll_keep_their_moment(server, numbers, sort):
    pages = [
        numbers(
            "POST /t/_search?scroll=1m", {"size": 150, "sort": sort, "slice": {"id": i, "max": 2}}
        )
        for i in range(2)
    ]
    server.run("DELETE FROM t WHERE n % 2 = 0; OPTIMIZE TABLE t FINAL")
    seen = []
    for page in pages:
        while page["hits"]["hits"]:
            seen += [hit["_source"]["n"] for hit in page["hits"]["hits"]]
            page = numbers("POST /_search/scroll", {"scroll_id": page["_scroll_id"]})
        assert (
            numbers("DELETE /_search/scroll", {"scroll_id": [page["_scroll_id"]]})["num_freed"] == 1
        )
        numbers.fails("POST /_search/scroll", {"scroll_id": page["_scroll_id"]}, 404)
    assert sorted(seen) == list(range(5000))


def test_a_point_in_time_pages_through_ties(server, numbers):
    point = numbers("POST /t/_pit?keep_alive=1m")["id"]
    server.run("DROP TABLE t")
    body = {"size": 900, "sort": "k", "pit": {"id": point}}
    seen = []
    while hits := numbers("POST /_search", body)["hits"]["hits"]:
        seen += [hit["_source"]["n"] for hit in hits]
        body["search_after"] = hits[-1]["sort"]
    assert seen == sorted(range(5000), key=lambda n: n % 7)
    numbers("DELETE /_pit", {"id": point})
    numbers.fails("POST /_search", body, 404)


def test_the_sql_that_is_shown_gives_the_same(server, numbers):
    body = {
        "size": 0,
        "query": {"range": {"n": {"lt": 20}}},
        "aggs": {"a": {"terms": {"field": "k", "size": 3}, "aggs": {"s": {"sum": {"field": "n"}}}}},
    }
    queries = {one["for"]: one["sql"] for one in numbers("POST /t/_search_sql", body)["queries"]}
    buckets = numbers("POST /t/_search", body)["aggregations"]["a"]["buckets"]
    assert server.rows(queries["a"]) == [
        (one["key"], one["doc_count"], one["s"]["value"]) for one in buckets
    ]


def test_a_projection_answers(server, numbers):
    node = {
        "terms": {"field": "k"},
        "aggs": {
            "d": {
                "date_histogram": {"field": "at", "calendar_interval": "day"},
                "aggs": {"s": {"sum": {"field": "n"}}},
            }
        },
    }
    before = numbers.aggregate("t", node)
    server.run(
        "ALTER TABLE t ADD PROJECTION p (SELECT k, toStartOfHour(at), count(), sum(n)"
        " GROUP BY ALL);"
        "ALTER TABLE t MATERIALIZE PROJECTION p"
    )
    assert numbers.aggregate("t", node) == before
    read = server.rows(
        "SELECT read_rows FROM system.query_log WHERE query LIKE 'POST /t/_search%'"
        " ORDER BY read_rows"
    )
    assert read[0][0] * 4 < read[-1][0]


@pytest.mark.parametrize(
    ("body", "word"),
    [
        ({"query": {"function_score": {}}}, "function_score"),
        ({"query": {"geo_distance": {}}}, "geo_distance"),
        ({"query": {"match": {"k": {"query": "a", "fuzziness": 2}}}}, "fuzziness"),
        ({"query": {"query_string": {"query": "k:(a"}}}, "k:(a"),
        ({"query": {"range": {"at": {"gte": "noon"}}}}, "noon"),
        ({"sort": "_score"}, "_score"),
        ({"min_score": 1}, "min_score"),
        ({"collapse": {"field": "k"}}, "collapse"),
        ({"size": 2_000_000}, "1000000"),
        ({"aggs": {"a": {"geohash_grid": {}}}}, "geohash_grid"),
        ({"aggs": {"a": {"sum": {"field": "n", "script": "1"}}}}, "script"),
        ({"aggs": {"a": {"sum": {"field": "k"}}}}, "keyword"),
        ({"aggs": {"a": {"extended_stats": {"field": "n", "sigma": -1}}}}, "sigma"),
        ({"aggs": {"a": {"extended_stats_bucket": {"buckets_path": "b", "sigma": -1}}}}, "sigma"),
        ({"aggs": {"a": {"terms": {"field": "k", "size": 0}}}}, "size"),
        ({"aggs": {"a": {"histogram": {"field": "n", "interval": 1e-6}}}}, "too_many_buckets"),
        (
            {"aggs": {"a": {"date_histogram": {"field": "at", "fixed_interval": "1ms"}}}},
            "too_many_buckets",
        ),
        ('{"query":' + '{"bool":{"must":' * 200 + "{}" + "}}" * 200 + "}", "nested"),
        ('{"size":1,"size":2}', "Duplicate"),
    ],
)
def test_refusals_name_their_cause(numbers, body, word):
    numbers.fails("POST /t/_search", body, 400, word)


def test_searches_of_one_request_fail_alone(numbers):
    body = lines([{"index": "t"}, {"size": 0}, {"index": "absent"}, {}, "", {"size": -1}])
    assert [one["status"] for one in numbers("POST /t/_msearch", body)["responses"]] == [
        200,
        404,
        400,
    ]


def test_a_timeout_is_an_error(server, es):
    server.run("CREATE VIEW endless AS SELECT number AS n FROM system.numbers")
    es.fails("POST /endless/_search", {"timeout": "50ms"}, 408, "timeout")


def test_names_and_values_stay_text(es):
    name, value = "a`) FROM t; --", "') OR 1 = 1 --\\"
    es.load("t", [{name: value}, {name: "other"}])
    node = {"terms": {"field": f"{name}.keyword"}}
    assert es.aggregate("t", node, query={"term": {f"{name}.keyword": value}})["buckets"] == [
        {"key": value, "doc_count": 1}
    ]
    es(
        "PUT /_transform/x",
        {
            "source": {"index": "t", "query": {"term": {f"{name}.keyword": value}}},
            "dest": {"index": "d"},
            "pivot": {"group_by": {name: node}},
        },
    )
    es("POST /_transform/x/_start")
    assert list(es.sources("d").values()) == [{name: value}]


def test_a_sum_of_dates_has_its_year(es):
    es("PUT /t", {"mappings": {"properties": {"at": {"type": "date"}}}})
    es.load("t", [{"at": 1700000000000 + n} for n in range(600)])
    total = es.aggregate("t", {"sum": {"field": "at"}})
    assert total["value_as_string"] == "+34292-07-06T13:22:59.700Z"


@pytest.mark.parametrize("value", ["2024-06-01", ["2024-06-01", "2024-06-01"]])
def test_a_missing_date_is_in_the_format_and_zone_of_its_aggregation(es, value):
    es.load("t", [{"at": value}, {"n": 1}])
    options = {"field": "at", "calendar_interval": "day", "min_doc_count": 1}
    options |= {"time_zone": "America/New_York", "format": "dd.MM.yyyy", "missing": "01.01.2000"}
    buckets = es.aggregate("t", {"date_histogram": options})["buckets"]
    assert [one["key_as_string"] for one in buckets] == ["01.01.2000", "31.05.2024"]
    options = {"field": "at", "format": "dd.MM.yyyy", "missing": "02.01.2000"}
    assert es.aggregate("t", {"min": options})["value_as_string"] == "02.01.2000"
    buckets = es.aggregate("t", {"terms": options})["buckets"]
    assert [one["key_as_string"] for one in buckets] == ["02.01.2000", "01.06.2024"]


@pytest.mark.parametrize("sort", ["at", {"at": "asc"}, [{"at": {"order": "asc"}}]])
def test_top_metrics_shows_a_date_as_text_however_it_is_sorted(numbers, sort):
    top = numbers.aggregate("t", {"top_metrics": {"metrics": {"field": "n"}, "sort": sort}})["top"]
    assert top == [{"sort": ["2023-11-14T22:13:20.000Z"], "metrics": {"n": 0}}]


def test_a_path_reads_the_figures_of_a_sibling_pipeline(es):
    es.load("t", [{"g": 0, "n": n} for n in [1, 2, 2, 2]])

    def search(path):
        counts = {"buckets_path": "each>_count"}
        inner = {
            "each": {"terms": {"field": "n"}},
            "e": {"extended_stats_bucket": counts},
            "p": {"percentiles_bucket": counts | {"keyed": False}},
            "m": {"max_bucket": counts},
            "s": {"bucket_script": {"buckets_path": {"x": path}, "script": "params.x"}},
        }
        return {"size": 0, "aggs": {"a": {"terms": {"field": "g"}, "aggs": inner}}}

    for path, value in {"e.std_upper": 4, "e.avg": 2, "p[99]": 3, "m": 3}.items():
        answer = es("POST /t/_search", search(path))
        assert answer["aggregations"]["a"]["buckets"][0]["s"] == {"value": value}
    es.fails("POST /t/_search", search("m.keys"), 400, "keys")


def test_the_parameters_for_the_source_add_up(es):
    es.load("t", [{"a": 1, "b": 2, "c": 3}])
    for parameters in ["_source=a,b&_source_excludes=b", "_source_excludes=b&_source=a,b"]:
        assert es(f"GET /t/_search?{parameters}")["hits"]["hits"][0]["_source"] == {"a": 1}
    assert "_source" not in es("GET /t/_doc/0?_source=false&_source_includes=a")


def test_a_sort_in_the_parameters_follows_that_of_the_body(es):
    es.load("t", [{"a": 1, "b": 1}, {"a": 1, "b": 2}, {"a": 0, "b": 0}])
    answer = es("POST /t/_search?sort=b:desc", {"sort": {"a": "asc"}})
    assert [hit["sort"] for hit in answer["hits"]["hits"]] == [[0, 0], [1, 2], [1, 1]]


def test_a_large_missing_number_among_arrays(es):
    es.load("t", [{"n": [-1, 2]}, {"other": 1}])
    assert es.aggregate("t", {"max": {"field": "n", "missing": 5 * 10**9}})["value"] == 5 * 10**9
