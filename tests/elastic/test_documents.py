"""Writing documents, and what SQL sees of them."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from searching import Api, lines
from serving import Server, basic, wait_for


def test_sql_and_the_api_see_the_same_rows(server, es):
    es.load("logs", [{"at": "2024-01-02T03:04:05Z", "http": {"status": 200}, "tags": ["a", "b"]}])
    assert server.rows("SELECT _id, at, `http.status`, tags FROM logs") == [
        ("0", "2024-01-02 03:04:05.000", 200, ["a", "b"])
    ]
    server.run(
        "INSERT INTO logs (_id, `http.status`) VALUES ('x', 404);"
        "ALTER TABLE logs UPDATE `http.status` = 500 WHERE _id = '0'"
    )
    assert es.sources("logs") == {
        "0": {"at": "2024-01-02T03:04:05Z", "http": {"status": 500}, "tags": ["a", "b"]},
        "x": {"http": {"status": 404}},
    }


def test_the_merges_that_wait_for_a_load_come_after_it(server, es):
    for _ in range(6):
        es.bulk([{"index": {}}, {"n": 1}] * 10_000, "logs")
    wait_for(lambda: server.rows("SELECT count() FROM system.parts WHERE table = 'logs'")[0][0] < 3)
    assert server.rows("SELECT sum(n) FROM logs") == [(60_000,)]


def test_any_table_can_be_searched(server, es):
    server.run("""CREATE DATABASE shop;
        CREATE TABLE shop.sales (
            day Date, kind Enum('a', 'b'), price Decimal(9, 2), ip IPv4, n UInt8)
        ENGINE = MergeTree ORDER BY day;
        INSERT INTO shop.sales VALUES
            ('2024-01-01', 'a', 1.25, '10.0.0.1', 1), ('2024-01-02', 'b', 2.5, '10.0.0.2', 2);
        CREATE VIEW dear AS SELECT * FROM shop.sales WHERE price > 2""")
    assert es.aggregate(
        "shop:sales", {"sum": {"field": "price"}}, query={"term": {"ip": "10.0.0.0/8"}}
    ) == {"value": 3.75}
    assert list(es.sources("dear").values()) == [
        {"day": "2024-01-02T00:00:00.000Z", "ip": "10.0.0.2", "kind": "b", "n": 2, "price": 2.5}
    ]
    es.fails("POST /shop:sales/_doc", {"n": 3}, 400, "Use INSERT")


@pytest.mark.parametrize(
    "text",
    [
        '{"a":1.50,"b":[1,[2,null]],"c":{"d":[]},"e":null,"f":"\\u0000\\"é","g":{}}',
        '{"z":"2024-01-01T00:00:00.123456+02:00","a.b":1,"a":{"c":[{"d":true},{"d":"false"}]}}',
        '{"f":0.1234567890123,"n":9223372036854775807,"x\'`; DROP TABLE t; --":"\\\\"}',
        "{}",
    ],
)
def test_the_source_comes_back(es, text):
    es("PUT /t/_doc/a%2Fb", text)
    got = es("GET /t/_doc/a%2Fb")
    assert (got["_id"], json.dumps(got["_source"])) == ("a/b", json.dumps(json.loads(text)))


def test_each_item_stands_alone(es):
    es("PUT /t", {"mappings": {"dynamic": "strict", "properties": {"n": {"type": "long"}}}})
    items = [
        ({"index": {"_id": 1}}, {"n": 1}),
        ({"create": {"_id": "1"}}, {"n": 2}),
        ({"index": {}}, {"n": 2.9}),
        ({"index": {}}, {"other": 1}),
        ({"index": {}}, "{broken"),
        ({"index": {"_index": "Bad"}}, {}),
        ({"update": {"_id": "1"}}, {"doc": {"n": 5}}),
        ({"update": {"_id": "2"}}, {"doc": {}}),
        ({"update": {"_id": "1"}}, {"script": "x"}),
        ({"delete": {"_id": "3"}},),
    ]
    assert es.bulk([x for item in items for x in item], "t") == [
        201,
        409,
        400,
        400,
        400,
        400,
        200,
        404,
        400,
        404,
    ]
    assert es.sources("t") == {"1": {"n": 5}}
    assert es("GET /t/_doc/1")["_version"] == 2
    assert es("POST /t/_update/1", {"doc": {"n": 5}})["result"] == "noop"
    es.fails(
        "POST /t/_bulk",
        lines([{"index": {}}, {"n": 1}, {"upsert": {}}, {}]),
        400,
        "line [3]",
        "upsert",
    )
    es.fails("POST /t/_bulk", lines([{"index": {"if_seq_no": 1}}, {"n": 1}]), 400, "if_seq_no")
    es.fails("POST /t/_doc?pipeline=p", {"n": 1}, 400, "pipeline")
    assert es.count("t") == 1
    both = es("POST /t/_bulk", lines([{"index": {}}, {"_shard_num": 1}, {"index": {}}, {"n": 1}]))
    assert [one["index"]["status"] for one in both["items"]] == [400, 201]
    assert {"_seq_no", "_primary_term"} <= es("POST /t/_doc", {"n": 1}).keys()


def test_a_guessed_field_widens(es):
    es.load("t", [{"n": 2, "big": 2**60, "k": "x" * 300}])
    es.load("t", [{"n": 2.5}, {"n": [1, 2]}], first=1)
    assert es.aggregate("t", {"sum": {"field": "n"}}) == {"value": 7.5}
    assert es.aggregate("t", {"value_count": {"field": "k.keyword"}}) == {"value": 1}
    assert [json.dumps(one["n"]) for one in es.sources("t").values()] == ["2", "2.5", "[1, 2]"]
    es.fails("POST /t/_doc", {"big": 0.5}, 400, "[big]", "a double cannot hold")


def test_writers_add_fields_and_replace_at_once(es):
    def write(writer):
        for i in range(25):
            items = [
                {"index": {}},
                {f"f{writer}_{i % 5}": i, "all": 1 if i < 9 else [1]},
                {"update": {"_id": "shared"}},
                {"doc": {f"w{writer}": i}, "doc_as_upsert": True},
            ]
            assert max(es.bulk(items[: 2 + 2 * (i % 2 == 0)], "t")) < 300

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert es.aggregate("t", {"sum": {"field": "all"}}) == {"value": 100}
    assert es("GET /t/_source/shared") == {f"w{writer}": 24 for writer in range(4)}
    assert es.count("t") == 101


def test_all_outlasts_a_kill():
    with Server() as server:
        es = Api(server.es_url)
        es(
            "PUT /_index_template/x",
            {"index_patterns": "t*", "template": {"aliases": {"every": {}}}},
        )
        es.load("t1", [{"a": 1}, {"a": 2}])
        es("DELETE /t1/_doc/0")
        server.process.kill()
        server.process.wait()
        server.start()
        es = Api(server.es_url)
        assert es.bulk(
            [{"create": {"_id": "1"}}, {}, {"create": {"_index": "t2", "_id": "2"}}, {"a": 3}], "t1"
        ) == [409, 201]
        assert es.sources("every") == {"1": {"a": 2}, "2": {"a": 3}}


def test_grants_apply(server, es):
    es.load("t", [{"a": 1}])
    server.run("""CREATE USER shipper IDENTIFIED BY 's'; GRANT INSERT ON default.* TO shipper;
        CREATE USER reader IDENTIFIED BY 'r'; GRANT READ ON default.* TO reader;
        CREATE USER other IDENTIFIED BY 'o'""")
    shipper, reader, other = (
        Api(es.url, basic(name, name[0])) for name in ["shipper", "reader", "other"]
    )
    assert shipper.bulk(
        [
            {"index": {}},
            {"b": 1},
            {"index": {"_id": "0"}},
            {},
            {"delete": {"_id": "0"}},
            {"index": {"_index": "new"}},
            {},
        ],
        "t",
    ) == [201, 403, 403, 403]
    assert reader.count("t") == 2 and other.count("*") == 0
    for api, request in [
        (shipper, "GET /t/_search"),
        (shipper, "GET /t/_doc/0"),
        (other, "GET /t/_mapping"),
        (reader, "DELETE /t"),
        (reader, "PUT /t/_alias/a"),
        (reader, "POST /t/_delete_by_query?q=*"),
    ]:
        api.fails(request, None, 403, "security_exception")
    Api(es.url, basic("reader", "wrong")).fails("GET /", None, 401)
    Api(es.url, {"Origin": "http://elsewhere.example"}).fails("GET /t/_search", None, 403)
    scroll = es("POST /t/_search?scroll=1m")["_scroll_id"]
    reader.fails("POST /_search/scroll", {"scroll_id": scroll}, 404)


def test_limits(es):
    es.fails("POST /t/_doc", {f"f{i}": 1 for i in range(1100)}, 400, "Limit of total fields [1000]")
    es.fails("POST /t/_doc", '{"a":' * 30 + "1" + "}" * 30, 400, "20 levels")
    es.fails("POST /t/_doc", '{"a":' + "[" * 5000 + "]" * 5000 + "}", 400)
    es.fails(f"PUT /t/_doc/{'x' * 600}", {}, 400, "512")
    assert (
        es.raw(
            "POST", "/t/_search", gzip.compress(b" " * (17 << 20)), {"Content-Encoding": "gzip"}
        )[0]
        == 413
    )
    assert es("GET /t/_mapping") == {"t": {"mappings": {}}}


def test_an_empty_text_is_no_number(es):
    es.load("t", [{"n": 1}, {"n": ""}])
    assert es.sources("t") == {"0": {"n": 1}, "1": {"n": ""}}
    assert es.count("t", {"exists": {"field": "n"}}) == 1


def test_several_documents_at_once(es):
    es.load("t", [{"a": 1, "b": 2}, {"a": 3}])
    wanted = [{"_id": "1"}, {"_index": "none", "_id": "1"}, {"_id": "9"}, {"_id": "0"}]
    found = es("POST /t/_mget?_source=a", {"docs": wanted})["docs"]
    assert [one.get("_source") for one in found] == [{"a": 3}, None, None, {"a": 1}]
    assert found[1]["error"]["type"] == "index_not_found_exception" and not found[2]["found"]
    assert es("GET /t/_mget", {"ids": ["0"]})["docs"] == [es("GET /t/_doc/0")]
    es.fails("POST /_mget", {"ids": ["0"]}, 400, "each with an index")


@pytest.mark.parametrize(
    "paths",
    [
        "errors,items.*.status",
        "items.*.error",
        "errors",
        "-took,-items.*._*",
        "**._id",
        "**.result",
    ],
)
def test_a_filtered_bulk_answers_alike_on_its_short_way(es, paths):
    items = [{"index": {"_id": "1"}}, {}, {"index": {"_id": "1"}}, {}, {"delete": {"_id": "2"}}]
    short = es(f"POST /a/_bulk?filter_path={paths}", lines(items))
    assert short == es(f"POST /b/_bulk?filter_path={paths}&pretty", lines(items))


def test_action_lines_that_differ_only_in_their_ids(es):
    ids = ["a", "bb", 'x"_id":"y', "c", "é", "\\", 'd","_index":"other', "a"]
    actions = [json.dumps({"index": {"_id": one}}, separators=",:") for one in ids]
    actions += ['{"index":{"_id":""}}', '{"index":{"_id":"e","_index":"b"}}']
    statuses = es.bulk([line for action in actions for line in (action, {})], "a")
    assert statuses == [201] * 7 + [200, 400, 201]
    assert (set(es.sources("a")), set(es.sources("b"))) == (set(ids), {"e"})


@pytest.mark.parametrize("start", ["//t/_", "/t//_", "/t/%5F"])
def test_the_spelling_of_a_path_does_not_change_what_it_does(es, start):
    es.load("t", [{"a": 1, "b": 2}])
    es(f"POST {start}update/0", {"doc": {"a": 5}})
    es.fails(f"PUT {start}create/0", {"a": 6}, 409)
    assert es(f"GET {start}source/0") == {"a": 5, "b": 2}


def test_writes_count_their_rows_and_bytes(server, es):
    es.load("t", [{"n": n} for n in range(5)])
    [(size,)] = server.rows("SELECT sum(bytes_on_disk) FROM system.parts")
    written = "SELECT sum(written_rows), sum(written_bytes) FROM system.query_log"
    wait_for(lambda: server.rows(written) == [(5, size)])
