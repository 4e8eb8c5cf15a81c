"""Transforms and downsampling."""

import random
from collections import defaultdict

import pytest

from harness import seeded

METRICS = {
    "total": {"sum": {"field": "v"}},
    "least": {"min": {"field": "v"}},
    "kinds": {"cardinality": {"field": "v"}},
    "high": {"filter": {"range": {"v": {"gt": 5}}}},
}
TRANSFORM = {
    "source": {"index": "t", "query": {"range": {"v": {"gte": 1}}}},
    "dest": {"index": "d"},
    "pivot": {
        "group_by": {
            "k": {"terms": {"field": "k.keyword"}},
            "day": {"date_histogram": {"field": "at", "calendar_interval": "1d"}},
        },
        "aggregations": METRICS,
    },
}


def pivot_of(documents):
    groups = defaultdict(list)
    for one in documents:
        for key in set(one["k"]) if one["v"] >= 1 else []:
            groups[key, one["at"][:10]].append(one["v"])
    return [
        {
            "k": key,
            "day": f"{day}T00:00:00.000Z",
            "total": sum(values),
            "least": min(values),
            "kinds": len(set(values)),
            "high": sum(v > 5 for v in values),
        }
        for (key, day), values in sorted(groups.items())
    ]


def summary(es):
    return list(es.sources("d", sort=["k", "day"]).values())


@seeded(2)
def test_a_transform_is_current_at_each_write(server, es, seed):
    generator = random.Random(seed)

    def document():
        return {
            "k": generator.choices("abc", k=generator.randint(1, 2)),
            "at": f"2024-01-0{generator.randint(1, 3)}T10:00:00Z",
            "v": generator.randrange(10),
        }

    es.load("t", [document() for _ in range(10)])
    es("PUT /_transform/x", TRANSFORM)
    assert es("POST /_transform/x/_preview")["preview"] == pivot_of(es.sources("t").values())
    es("POST /_transform/x/_start")
    for _ in range(60):
        own = f"/t/_doc/{generator.randrange(25)}"
        choices = [(f"PUT {own}", document())] * 5 + [
            (f"DELETE {own}", None),
            (f"POST /t/_delete_by_query?q=v:{generator.randrange(10)}", None),
        ]
        assert es.send(*generator.choice(choices))[0] in (200, 201, 404)
        assert summary(es) == pivot_of(es.sources("t").values())
    assert es("GET /_transform/x/_stats")["transforms"] == [
        {"id": "x", "state": "started", "health": {"status": "green"}}
    ]
    server.run("CHECK VIEW `_states.d`")


def test_a_transform_stops_starts_and_outlasts_its_source(server, es):
    documents = [{"k": "a", "at": "2024-01-01", "v": v} for v in (1, 2)]
    es.load("t", documents[:1])
    es("PUT /_transform/x", TRANSFORM)
    es("POST /_transform/x/_start")
    es.fails("DELETE /_transform/x", None, 409, "Stop")
    es.fails("POST /t/_doc", {"v": 1.5}, 400, "the view")
    es("POST /_transform/x/_stop")
    es.load("t", documents)
    assert summary(es) == pivot_of(documents[:1])
    es("POST /_transform/x/_start")
    es("DELETE /t")
    es.load("t", [{"other": 1}])
    assert summary(es) == pivot_of(documents)
    es("DELETE /_transform/x?delete_dest_index=true")
    assert server.rows("SHOW TABLES") == [("t",)]


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"latest": {}}, "latest"),
        ({"dest": {"index": "t"}}, "already exists"),
        ({"source": {"index": "t", "query": {"range": {"at": {"gte": "now-1d"}}}}}, "now"),
        ({"pivot": {"group_by": {"k": {"terms": {"field": "absent"}}}}}, "absent"),
        ({"pivot": {**TRANSFORM["pivot"], "aggs": {"t": {"terms": {"field": "v"}}}}}, "terms"),
    ],
)
def test_refusals(es, change, word):
    es.load("t", [{"k": "a", "at": "2024-01-01", "v": 1}])
    es.fails("PUT /_transform/x", TRANSFORM | change, 400, word)


def test_downsampling_keeps_the_figures(es):
    properties = {
        "@timestamp": {"type": "date"},
        "host": {"type": "keyword", "time_series_dimension": True},
        "load": {"type": "double", "time_series_metric": "gauge"},
        "sent": {"type": "long", "time_series_metric": "counter"},
    }
    es("PUT /t", {"mappings": {"properties": properties}})
    documents = [
        {
            "@timestamp": 1_700_000_000_000 + i * 60_000,
            "host": f"h{i % 3}",
            "load": i % 17 / 4,
            "sent": i,
        }
        for i in range(600)
    ]
    es.load("t", documents[100:], first=100)
    es("POST /t/_downsample/d", {"fixed_interval": "1h"})
    es.load("t", documents[:100])
    es("DELETE /t/_doc/300")
    inner = {"s": {"stats": {"field": "load"}}, "m": {"max": {"field": "sent"}}}
    node = {
        "terms": {"field": "host"},
        "aggs": {
            "h": {"date_histogram": {"field": "@timestamp", "fixed_interval": "2h"}, "aggs": inner}
        },
    }
    assert es.aggregate("d", node) == es.aggregate("t", node)
    assert es.count("d") == es("GET /d/_search")["hits"]["total"]["value"] == 33
    es.fails(
        "POST /d/_search", {"aggs": {"a": {"percentiles": {"field": "load"}}}}, 400, "downsampled"
    )
