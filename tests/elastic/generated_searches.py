"""Seeded documents, and searches over them.

They avoid what OpenSearch gets wrong: `missing` and metrics of an unmapped field within buckets,
`ip_range` and `min_doc_count: 0` within an empty bucket, an order by a `max` of no values, and
anything within `rare_terms`.
"""

import datetime
import random

START = datetime.datetime(2024, 3, 20, tzinfo=datetime.UTC)
KEYWORDS = ["", "B", "a", "ab", "b", "c d", "é", "x'y", "z`z"]
WORDS = "GET post Error ok time-out user_7 3.14 café the a.b it's".split()
ADDRESSES = ["10.0.0.1", "10.0.0.200", "10.0.1.7", "9.255.0.1", "192.168.1.1", "2001:db8::1"]
ZONES = ["UTC", "Europe/Berlin", "America/New_York", "Asia/Kolkata", "-03:30"]
TYPES = {
    "n": "integer",
    "k": "keyword",
    "ks": "keyword",
    "l": "long",
    "ls": "long",
    "f": "float",
    "d": "double",
    "b": "boolean",
    "t": "date",
    "ts": "date",
    "ip": "ip",
    "text": "text",
}
MAPPINGS = {"properties": {name: {"type": kind} for name, kind in TYPES.items()}}
NUMBERS = ["l", "ls", "f", "d", "o.x"]


class Generator(random.Random):
    def one(self, *choices):
        return self.choice(choices)

    def some(self, chance=0.3, **options):
        return {name: value for name, value in options.items() if self.random() < chance}

    def time(self):
        moment = START + datetime.timedelta(milliseconds=self.randrange(20 * 86_400_000))
        iso = moment.isoformat(timespec="milliseconds")
        return self.one(
            iso.replace("+00:00", "Z"),
            iso[:19],
            iso[:10],
            iso[:19] + "+02:00",
            int(moment.timestamp() * 1000),
        )

    def value(self, field):
        if field in ("k", "ks", "o.s.keyword"):
            return self.choice(KEYWORDS)
        if field in ("t", "ts"):
            return self.time()
        if field in ("f", "d"):
            return self.randrange(-200, 800) / 8 if field == "d" else round(self.uniform(0, 50), 1)
        return {"b": self.random() < 0.4, "ip": self.choice(ADDRESSES)}.get(
            field, self.randrange(-5, 25)
        )

    def document(self, n):
        fields = {name: self.value(name) for name in ["k", "l", "f", "d", "b", "t", "ip"]}
        for name in ["ks", "ls", "ts"]:
            fields[name] = self.one(
                self.value(name), None, [self.value(name) for _ in range(self.randrange(4))]
            )
        fields["text"] = " ".join(self.choices(WORDS, k=self.randrange(5)))
        inner = {"x": self.value("l"), "s": self.value("k")}
        fields |= self.one({"o": inner}, {"o.x": inner["x"]}, {"o": [inner, {"x": 3}]})
        return {"n": n, **self.some(0.85, **fields)}

    def query(self, depth=2):
        field = self.one("k", "ks", "b", "ip", "t", "ts", "o.s.keyword", *NUMBERS)
        words = " ".join(self.choices(WORDS, k=self.randint(1, 2)))
        ranged = self.one("k", "t", "ts", "ip", *NUMBERS)
        bounds = {
            self.one("gt", "gte"): self.value(ranged),
            self.one("lt", "lte"): self.value(ranged),
        }
        day = f"2024-03-{self.randrange(20, 32)}"
        leaves = [
            {"term": {field: self.value(field)}},
            {"terms": {field: [self.value(field) for _ in range(self.randrange(4))]}},
            {"range": {ranged: self.some(0.7, **bounds)}},
            {
                "range": {
                    "t": {
                        self.one("gt", "gte", "lt", "lte"): day
                        + self.one("", "||/d", "||+1w/w", "||-5h/h"),
                        "time_zone": self.choice(ZONES),
                    }
                }
            },
            {"exists": {"field": self.one(field, "o", "absent")}},
            {"ids": {"values": [str(self.randrange(300)) for _ in range(5)]}},
            {"prefix": {self.one("k", "ks", "text"): self.one("a", "c", "e")}},
            {
                "wildcard": {
                    self.one("k", "ks"): {
                        "value": self.one("a*", "?", "*b", "c?d"),
                        "case_insensitive": self.random() < 0.3,
                    }
                }
            },
            {"regexp": {self.one("k", "ks", "text"): self.one("a.*", "[a-c]+", "ok|b", ".")}},
            {"term": {"ip": self.one("10.0.0.0/24", "10.0.0.0/8", "2001:db8::/32")}},
            {"match": {"text": {"query": words, "operator": self.one("and", "or")}}},
            {"match_phrase": {"text": words}},
            {"multi_match": {"query": self.one("a", "b", "ok"), "fields": ["text", "k", "ks"]}},
            {
                "query_string": {
                    "query": self.one(
                        "*:*",
                        "k:*",
                        "k:a OR l:[3 TO 9}",
                        "text:(error AND NOT ok)",
                        "-ks:b +l:>4",
                        'k:"c d"',
                        "_exists_:f AND text:po*",
                        "ok error",
                        "NOT b:true",
                    ),
                    "default_field": "text",
                }
            },
        ]
        if depth == 0 or self.random() < 0.6:
            return self.choice(leaves)
        clauses = {
            name: [self.query(depth - 1) for _ in range(self.randint(1, 2))]
            for name in ["must", "filter", "should", "must_not"]
        }
        clauses = self.some(0.4, **clauses)
        return {
            "bool": clauses
            | (self.some(minimum_should_match=self.one(1, "50%")) if "should" in clauses else {})
        }

    def metric(self):
        field = self.choice(NUMBERS)
        options = {"field": field, **self.some(0.2, missing=7)}
        return self.one(
            *(
                {name: options}
                for name in ["sum", "min", "max", "avg", "stats", "value_count", "extended_stats"]
            ),
            {self.one("min", "max"): {"field": self.one("t", "ts")}},
            {
                self.one("cardinality", "value_count"): {
                    "field": self.one("k", "ks", "l", "ls", "b", "ip")
                }
            },
            {"weighted_avg": {"value": {"field": field}, "weight": {"field": "n"}}},
            {"top_hits": {"size": 2, "sort": self.sort(), **self.some(_source=["k", "o"])}},
        )

    def sort(self):
        how = {"order": self.one("asc", "desc"), **self.some(missing="_first")}
        return [
            {self.one("k", "ks", "l", "ls", "d", "t", "b", "ip"): how},
            {"n": self.one("asc", "desc")},
        ]

    def terms(self, inner, is_top):
        field = self.one("k", "ks", "l", "ls", "b", "ip", "d", "o.s.keyword", "absent")
        options = {
            "field": field,
            "shard_size": 5000,
            **self.some(size=self.randint(1, 5), min_doc_count=self.one(2, 9)),
        }
        if field in ("k", "ks"):
            options |= self.some(0.15, missing="none", min_doc_count=0 if is_top else 1) | self.one(
                {}, {}, {"include": "a.*|b"}, {"exclude": ["a", ""]}
            )
        inner["by"] = {self.one("sum", "avg"): {"field": "l"}}
        return {
            "terms": options
            | self.some(0.5, order={self.one("_key", "_count", "by"): self.one("asc", "desc")})
        }

    def dates(self):
        interval = self.one(
            {"calendar_interval": self.one("day", "1w", "month", "1q")},
            {"fixed_interval": self.one("36h", "2d", "1000m")},
        )
        return {
            "field": self.one("t", "t", "ts"),
            **interval,
            **self.some(0.5, time_zone=self.choice(ZONES)),
        }

    def series(self, inner):
        if self.random() < 0.5:
            node = {
                "histogram": {
                    "field": self.choice(NUMBERS),
                    "interval": self.one(7, 12.5, 30),
                    **self.some(offset=2, extended_bounds={"min": -30, "max": 40}),
                }
            }
        else:
            node = {
                "date_histogram": self.dates()
                | self.some(0.2, offset="+6h", format="yyyy-MM-dd HH:mm")
            }
        if self.random() < 0.3:
            next(iter(node.values())).update(min_doc_count=self.one(1, 3), **self.some(keyed=True))
            return node
        inner["by"] = {self.one("sum", "max", "avg"): {"field": "l"}}
        path = {"buckets_path": self.one("by", "_count")}
        gaps = self.some(gap_policy="insert_zeros")
        function = self.one(
            "max(values)",
            "sum(values)",
            "unweightedAvg(values)",
            "ewma(values, 0.3)",
            "linearWeightedAvg(values)",
        )
        both = {"buckets_path": {"x": "by", "c": "_count"}}
        inner["p"] = self.one(
            {"derivative": path | gaps},
            {"cumulative_sum": path},
            {"serial_diff": path | gaps | {"lag": 2}},
            {
                "moving_fn": path
                | gaps
                | {"window": 3, "script": f"MovingFunctions.{function}", **self.some(shift=1)}
            },
            {"bucket_script": both | gaps | {"script": "params.x * 2 / (params.c + 1) - 1"}},
            {"bucket_selector": both | {"script": "params.x > 10 && params.c != 3"}},
            {
                "bucket_sort": {
                    "sort": [{"by": "desc"}, {"_key": "asc"}],
                    "size": 3,
                    **self.some(**{"from": 1}),
                }
            },
        )
        return node

    def bucket(self, depth, is_top):
        inner = self.aggregations(depth - 1)
        low = self.randrange(20)
        sources = [
            {
                "x": {
                    "terms": {
                        "field": self.one("k", "ks", "l", "b"),
                        **self.some(missing_bucket=True, order="desc"),
                    }
                }
            },
            {
                "y": self.one(
                    # Of arrays, OpenSearch counts a document twice in one bucket here.
                    {"date_histogram": self.dates() | {"field": "t"}},
                    {"histogram": {"field": "l", "interval": 10}},
                )
            },
        ]
        kinds = [
            lambda: self.terms(inner, is_top),
            lambda: self.terms(inner, is_top),
            lambda: self.series(inner),
            lambda: self.series(inner),
            lambda: {
                "multi_terms": {
                    "terms": [{"field": self.one("k", "ks")}, {"field": self.one("l", "ls")}],
                    "size": 4,
                    "shard_size": 5000,
                }
            },
            lambda: {
                "range": {
                    "field": self.one("l", "ls", "d"),
                    "ranges": [
                        {"to": low},
                        {"from": low, "to": 30},
                        {"from": self.one(30, 5), "key": "rest"},
                    ],
                    **self.some(keyed=True),
                }
            },
            lambda: {
                "date_range": {
                    "field": self.one("t", "ts"),
                    "ranges": [{"to": "2024-03-25"}, {"from": "2024-03-31||/w"}],
                    **self.some(time_zone=self.choice(ZONES)),
                }
            },
            lambda: {"filter": self.query(1)},
            lambda: {
                "filters": {
                    "filters": self.one(
                        {"p": self.query(0), "q": self.query(0)}, [self.query(0), self.query(0)]
                    ),
                    **self.some(other_bucket=True),
                }
            },
            lambda: {"missing": {"field": self.one("k", "ls")}},
        ]
        if is_top:
            kinds += [
                lambda: {"global": {}},
                lambda: {
                    "ip_range": {
                        "field": "ip",
                        "ranges": [{"to": "10.0.0.5"}, {"mask": "10.0.0.0/16"}],
                    }
                },
                lambda: {"composite": {"sources": sources, "size": 7}},
                lambda: {"rare_terms": {"field": "l", "max_doc_count": 7}},
            ]
        node = self.choice(kinds)()
        return node if "rare_terms" in node else node | {"aggs": inner}

    def aggregations(self, depth, is_top=False):
        nodes = {}
        for name in "ab"[: self.randint(1, 2)]:
            nodes[name] = (
                self.bucket(depth, is_top) if depth > 0 and self.random() < 0.75 else self.metric()
            )
        if "terms" in nodes["a"] and self.random() < 0.5:
            kind = self.one("avg", "sum", "min", "max", "stats", "percentiles")
            nodes["s"] = {f"{kind}_bucket": {"buckets_path": self.one("a>by", "a>_count")}}
        return nodes

    def search(self):
        body = {"size": self.one(0, 0, 4), "sort": self.sort(), "track_total_hits": True}
        return (
            body
            | self.some(0.7, query=self.query(), aggs=self.aggregations(self.randint(1, 3), True))
            | self.some(0.1, post_filter=self.query(0), **{"from": 2})
        )
