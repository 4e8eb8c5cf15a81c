"""Indices, their templates and their aliases."""


def test_an_index_from_start_to_end(server, es):
    mappings = {"properties": {"k": {"type": "keyword"}, "where": {"type": "geo_point"}}}
    es("PUT /t", {"settings": {"index": {"sort.field": "k"}}, "mappings": mappings})
    es.fails("PUT /t", None, 400, "resource_already_exists_exception")
    assert "ORDER BY" in server.text("SHOW CREATE TABLE t")
    es("PUT /t/_mapping", {"properties": {"n": {"type": "short"}}})
    es.fails("PUT /t/_mapping", {"properties": {"k": {"type": "long"}}}, 400, "cannot be changed")
    es.load("t", [{"k": "b", "where": [1, 2]}, {"k": "a", "n": 1}, {}])
    es.fails("POST /t/_doc", {"k": ["a", "b"]}, 400, "sorted")
    es.fails("POST /t/_search", {"query": {"exists": {"field": "where"}}}, 400, "geo_point")
    assert es("GET /t")["t"]["settings"]["index"]["sort"] == {"field": "k"}
    assert es("GET /_field_caps?fields=n")["fields"] == {
        "n": {
            "short": {
                "type": "short",
                "metadata_field": False,
                "searchable": True,
                "aggregatable": True,
            }
        }
    }
    assert es("GET /_cat/indices?format=json&h=index,docs.count") == [
        {"index": "t", "docs.count": "3"}
    ]
    assert es.raw("GET", "/_cat/indices?v&h=index,health")[2] == b"index health\nt     green\n"
    es("PUT /t/_settings", {"index.blocks.write": True})
    es.fails("POST /t/_doc", {}, 403, "blocks.write")
    es.fails("DELETE /*", None, 400, "Wildcard")
    assert [es.send(request)[0] for request in ["HEAD /t", "DELETE /t", "HEAD /t"]] == [
        200,
        200,
        404,
    ]
    es.fails("GET /t/_search", None, 404, "index_not_found_exception")
    assert (
        es("GET /t/_search?ignore_unavailable=true")["hits"]["total"]["value"]
        == es.count("t*")
        == 0
    )


def test_templates(es):
    def of(kind):
        return {"mappings": {"properties": {"a": {"type": kind}}}}

    strings = {"strings": {"match_mapping_type": "string", "mapping": {"type": "keyword"}}}
    es("PUT /_component_template/c", {"template": {"mappings": {"dynamic_templates": [strings]}}})
    es("PUT /_index_template/low", {"index_patterns": ["t*"], "template": of("byte")})
    es(
        "PUT /_index_template/high",
        {"index_patterns": ["t-*"], "priority": 5, "composed_of": ["c"], "template": of("short")},
    )
    es("PUT /_template/old", {"index_patterns": ["*"], **of("integer")})
    for index in ["t-1", "t2", "u"]:
        es.load(index, [{"a": 1, "s": "x"}])
    types = [
        [one["type"] for one in index["mappings"]["properties"].values()]
        for index in es("GET /_mapping").values()
    ]
    assert types == [["short", "keyword"], ["byte", "text"], ["integer", "text"]]
    es.fails("DELETE /_component_template/c", None, 400, "in use")
    es.fails(
        "PUT /_index_template/bad", {"index_patterns": "x", "template": of("lung")}, 400, "lung"
    )
    es.fails("PUT /v", {"settings": {"default_pipeline": "p"}}, 400, "default_pipeline")
    es("DELETE /_index_template/high")
    assert [one["name"] for one in es("GET /_index_template")["index_templates"]] == ["low"]


def test_aliases_and_patterns(es):
    es.load("a1", [{"n": 1}, {"n": 2}])
    es.load("a2", [{"n": 2.5}], first=2)
    es(
        "POST /_aliases",
        {
            "actions": [
                {"add": {"index": "a*", "alias": "high", "filter": {"range": {"n": {"gte": 2}}}}},
                {"add": {"index": "a1", "alias": "now"}},
            ]
        },
    )
    assert [es.count(names) for names in ["high", "high,a1", "a*,-a1", "now", "_all"]] == [
        2,
        3,
        1,
        2,
        3,
    ]
    assert es.aggregate("high", {"sum": {"field": "n"}}) == {"value": 4.5}
    es.fails("POST /high/_doc", {}, 400, "no write index")
    es(
        "POST /_aliases",
        {
            "actions": [
                {"remove": {"index": "a1", "alias": "now"}},
                {"add": {"index": "a2", "alias": "now"}},
            ]
        },
    )
    assert es("POST /now/_doc", {"n": 0})["_index"] == "a2"
    assert es("GET /_alias/now") == {"a2": {"aliases": {"now": {}}}}
    es.fails("PUT /a1/_alias/a2", None, 400, "invalid_alias_name_exception")
    es.fails("PUT /now", None, 400, "alias")
    assert es("POST /high/_delete_by_query", {"query": {"match_all": {}}})["deleted"] == 2
    assert es.count("a*") == 2


def test_an_alias_leads_to_a_hidden_index(es):
    es("PUT /.hidden", {"aliases": {"shown": {}}})
    assert es("POST /shown/_doc", {"a": 1})["_index"] == ".hidden"
    assert es.count("shown") == 1
