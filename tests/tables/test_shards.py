"""Sharding never changes an answer."""

import random

import pytest

from harness import rows, seeded, text
from migrating import steadily
from serving import Server

ENGINES = {
    "MergeTree": ["k", "x", "rand()"],
    "SummingMergeTree": ["k", "rand()"],
    "ReplacingMergeTree": ["cityHash64(k)", "rand()"],
    "CollapsingMergeTree(sign)": ["k"],
}


@seeded(2)
@pytest.mark.parametrize("engine", ENGINES)
def test_a_sharded_table_gives_what_a_single_one_gives(engine, seed):
    chance = random.Random(seed)

    def weights():
        return ", ".join(str(chance.randint(1, 4)) for _ in range(chance.randint(1, 5)))

    def insert():
        sign = chance.choice(["1", "1", "-1"])
        return f"""INSERT INTO {{t}} SELECT cityHash64(number, {chance.random()}) % 60, number % 2,
            number, {sign} FROM numbers({chance.randint(1, 200)})"""

    steps = [
        *[insert] * 4,
        lambda: f"ALTER CLUSTER c SHARDS ({weights()})",
        lambda: "OPTIMIZE TABLE {t}",
        lambda: f"DELETE FROM {{t}} WHERE x % 7 = {chance.randrange(7)}",
        lambda: f"ALTER TABLE {{t}} UPDATE x = x + 1 WHERE k % 3 = {chance.randrange(3)}",
    ]
    definition = f"(k UInt32, p UInt8, x UInt64, sign Int8) ENGINE = {engine} PARTITION BY p"
    definition += " ORDER BY k"
    view = "ENGINE = SummingMergeTree ORDER BY p AS SELECT p, count() AS n FROM"
    text(
        f"""CREATE CLUSTER c SHARDS ({weights()}); CREATE TABLE one {definition};
        CREATE TABLE t ON CLUSTER c {definition};
        CREATE TABLE d AS t ENGINE = Distributed(c, default, t, {chance.choice(ENGINES[engine])});
        CREATE MATERIALIZED VIEW one_v {view} one GROUP BY p;
        CREATE MATERIALIZED VIEW d_v ON CLUSTER c {view} t GROUP BY p""",
        path="data",
    )
    script = [chance.choice(steps)() for _ in range(30)]
    look = "; SELECT * FROM {t} ORDER BY ALL; SELECT * FROM {t}_v ORDER BY ALL;"
    answers = [
        rows((look.join(script) + look).format(t=name), path="data") for name in ("d", "one")
    ]
    assert answers[0] == answers[1] != []


def test_rows_move_while_inserts_and_reads_go_on(server):
    server.run("""CREATE CLUSTER c SHARDS (1, 1);
        CREATE TABLE t ON CLUSTER c (n UInt64) ORDER BY n;
        CREATE TABLE d AS t ENGINE = Distributed(c, default, t, n);
        CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY ()
            AS SELECT count() AS c FROM t;
        INSERT INTO d SELECT number FROM numbers(300000)""")
    sent = [300_000]

    def write(_):
        server.text(f"INSERT INTO d SELECT number FROM numbers({sent[0]}, 100)")
        sent[0] += 100

    def read(_):
        [(count, total)] = server.rows("SELECT count(), sum(n) FROM d WHERE n >= 0")
        assert total == count * (count - 1) // 2

    with steadily(write, read):
        for weights in "2, 2, 5", "1", "3, 1, 1, 1", "1, 1, 1":
            server.text(f"ALTER CLUSTER c SHARDS ({weights})")
    assert server.rows("SELECT count(), countIf(_shard_num = n % 3 + 1) FROM d") == [(*sent, *sent)]
    assert server.rows("SELECT c FROM v") == [(*sent,)]
    assert server.rows("SELECT in_step FROM system.views") == [(1,)]


def test_a_backup_brings_its_cluster_along():
    text("""CREATE CLUSTER c SHARDS (1, 2); CREATE TABLE t (n UInt8) ORDER BY n;
        CREATE TABLE d AS t ENGINE = Distributed(c, default, t, n); INSERT INTO d VALUES (0), (1);
        BACKUP TABLE d TO File('b')""")
    back = "RESTORE TABLE d FROM File('b'); INSERT INTO d VALUES (2); SELECT *, _shard_num FROM d"
    assert sorted(rows(back)) == [(0, 1), (1, 2), (2, 2)]


def test_a_server_of_one_shard_has_that_as_its_local_table():
    with Server("shard = 2") as server:
        server.run("""CREATE CLUSTER c SHARDS (1, 1);
            CREATE TABLE t (n UInt8) ORDER BY n;
            CREATE TABLE r (n UInt8) ENGINE = ReplacingMergeTree ORDER BY n;
            CREATE TABLE d AS t ENGINE = Distributed(c, default, t, n);
            CREATE TABLE e AS r ENGINE = Distributed(c, default, r, n);
            INSERT INTO d VALUES (0), (1)""")
        by_key = "SELECT n, count() FROM d GROUP BY n"
        server.text(by_key, distributed_group_by_no_merge=1)
        server.run("INSERT INTO t VALUES (0); INSERT INTO r VALUES (1)")
        assert server.rows("SELECT n FROM t ORDER BY n") == [(0,), (1,)]
        server.fails(by_key, 36, "split", distributed_group_by_no_merge=1)
        server.fails("INSERT INTO r VALUES (0)", 36, "belong on the shard 1")
        for statement in (
            "TRUNCATE t",
            "DROP TABLE t",
            "CREATE OR REPLACE TABLE t AS r",
            "DELETE FROM t WHERE 1",
        ):
            server.fails(statement, 36, "ON CLUSTER")
        server.text("ALTER CLUSTER c SHARDS (1, 1)")
        assert server.rows("SELECT n FROM t") == [(1,)]
        assert sorted(server.rows(by_key, distributed_group_by_no_merge=1)) == [(0, 2), (1, 1)]


def test_a_server_whose_shard_the_cluster_lacks():
    with Server("shard = 3") as server:
        server.run(
            "CREATE CLUSTER c SHARDS (1, 1); CREATE TABLE t ON CLUSTER c (k UInt8) ORDER BY k"
        )
        for sql in "SELECT count() FROM t", "INSERT INTO t VALUES (1)":
            assert "the cluster 'c' has only 2" in server.send(sql).text
