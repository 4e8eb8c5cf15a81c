"""A server groups a table's strings by codes that it keeps."""

import random
from concurrent.futures import ThreadPoolExecutor

from harness import seeded
from serving import Server

QUERIES = [
    "SELECT few, count(), sum(n) FROM t GROUP BY few",
    "SELECT many, count() FROM t GROUP BY many",
    "SELECT many, few, count(), count() FROM t GROUP BY ALL",
    "SELECT many, each, count() FROM t GROUP BY ALL",
    "SELECT DISTINCT many FROM t WHERE n % 9 = 0",
    "SELECT few, many, min(n) FROM t WHERE n % 3 = 0 GROUP BY few, many",
    "SELECT each, count() FROM t WHERE few = 'k1' GROUP BY each",
    "SELECT late, uniqExact(many), max(few) FROM t GROUP BY late",
    "SELECT DISTINCT few, late FROM t WHERE n BETWEEN 20000 AND 20100",
    "SELECT intDiv(n, 9000), few, count() FROM t WHERE few = 'k2' GROUP BY 1, 2",
]


def insert(server, rows, salt):
    server.text(f"""INSERT INTO t (n, few, many, each) SELECT number,
        nullIf('k' || toString(cityHash64(number, {salt}) % 5), 'k0'),
        repeat('m', number % 3 * 9) || toString(cityHash64(number) % 30000),
        if(number % 50 = 0, NULL, toString(number * {salt}))
        FROM numbers({rows})""")


def digest(query):
    return f"SELECT count(), groupBitXor(cityHash64(toString(tuple(*)))) FROM ({query})"


def create(server):
    server.text(
        "CREATE TABLE t (n UInt32, few Nullable(String), many String, each Nullable(String))"
        " ENGINE = MergeTree ORDER BY n"
    )


@seeded(1)
def test_they_give_what_the_strings_give(server, seed):
    draw = random.Random(seed)
    create(server)
    insert(server, draw.randrange(270_000, 300_000), 3)
    server.text("ALTER TABLE t ADD COLUMN late String DEFAULT 'old'")
    assert "with codes for many" in server.text(f"EXPLAIN {QUERIES[1]}")
    assert "codes" not in server.text(f"EXPLAIN {QUERIES[1]}", use_dictionary_vectors=0)
    for change in [
        "INSERT INTO t (n, many, late) VALUES (1, '', 'new'), (2, 'x', '')",
        f"DELETE FROM t WHERE n % 7 = {draw.randrange(7)}",
        "ALTER TABLE t MODIFY COLUMN many Nullable(String)",
        "OPTIMIZE TABLE t FINAL",
    ]:
        server.text(change)
        plain = [
            server.rows(digest(one), use_dictionary_vectors=0, use_runs=0, use_array_grouping=0)
            for one in QUERIES
        ]
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(lambda one: server.rows(digest(one)), QUERIES * 2)) == plain * 2


def test_one_that_might_not_fit_is_not_made():
    with Server("[limits]\nmemory = '200M'") as server:
        create(server)
        insert(server, 300_000, 1)
        assert "codes" in server.text(f"EXPLAIN {QUERIES[0]}")
        assert "codes" not in server.text("EXPLAIN SELECT each, count() FROM t GROUP BY each")


def test_buckets_of_codes_give_way_when_memory_is_short(server):
    create(server)
    insert(server, 900_000, 1)
    query = "SELECT few, many, count() FROM t GROUP BY few, many"
    tight = {"max_bytes_before_external_group_by": 1, "max_threads": 1}
    assert "buckets of codes" in server.text(f"EXPLAIN ANALYZE {query}")
    assert "buckets of codes" not in server.text(f"EXPLAIN ANALYZE {query}", **tight)
    plain = server.rows(digest(query), use_dictionary_vectors=0)
    assert server.rows(digest(query)) == server.rows(digest(query), **tight) == plain


def test_counts_of_one_key_are_handed_over_when_its_codes_grow_too_many(server):
    server.text("CREATE TABLE t (k String) ENGINE = MergeTree ORDER BY tuple()")
    server.text("INSERT INTO t SELECT toString(number % 20000) FROM numbers(300000)")
    server.text("INSERT INTO t SELECT toString(number) FROM numbers(900000)")
    query = "SELECT k, count() FROM t GROUP BY k"
    tight = {"max_bytes_before_external_group_by": 1, "max_threads": 1}
    plain = server.rows(digest(query), use_dictionary_vectors=0)
    assert server.rows(digest(query), **tight) == server.rows(digest(query)) == plain
    assert "buckets of codes" in server.text(f"EXPLAIN ANALYZE {query}")
    assert "buckets of codes" not in server.text(f"EXPLAIN ANALYZE {query}", **tight)
