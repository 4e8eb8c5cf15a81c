"""Several servers read one table, over a PostgreSQL catalog."""

import os
import random
import signal
import threading
import time

import pytest
from topics import VIEW, Topic, comes_to, error_of, has_each_once, metric, settles

from postgres import psql
from serving import Server, wait_for

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("kafka")]

# `make soak-kafka` raises these.
MESSAGES = int(os.environ.get("KAFKA_MESSAGES", "40000"))
KILLS = int(os.environ.get("KAFKA_KILLS", "2"))


def serve(name, catalog, more=""):
    return Server(f'catalog = "{catalog}"\nparts = "../parts"\n{more}', folder=name)


def holders(server, *servers):
    """For each partition, the place among `servers` of the one that has it."""
    ids = server.rows("SELECT consumer_id FROM system.kafka_consumers ORDER BY partition_id")
    marks = [f"-{one.process.pid}-" for one in servers]
    return [next((i for i, mark in enumerate(marks) if mark in own), -1) for (own,) in ids]


def test_servers_share_the_partitions_and_spare_those_for_queries(broker, catalog):
    topic = Topic(broker, 4)
    with (
        serve("reader", catalog, "consume_kafka = false") as reader,
        serve("a", catalog, "shard = 1") as a,
    ):
        reader.run(
            f"""CREATE CLUSTER c SHARDS (1, 1); CREATE TABLE t ON CLUSTER c (n UInt64) ORDER BY n;
            CREATE TABLE everywhere AS t ENGINE = Distributed(c, default, t, n);
            {topic.table()}; {VIEW}"""
        )
        with serve("b", catalog, "shard = 2") as b:
            settles(lambda: sorted(holders(reader, a, b)), [0, 0, 1, 1])
            topic.send_numbers(range(100), lambda n: [0, 1, 3, 2][n % 4])
            has_each_once(reader, 100)
            settles(lambda: holders(reader, a, b), [0, 1, 1, 0])
            comes_to(reader, "SELECT state, lag FROM system.kafka_consumers", [("reading", 0)] * 4)
        assert holders(reader, a) == [0] * 4
        topic.send_numbers(range(100, 200))
        has_each_once(reader, 200)
        assert metric(reader, "kafka_messages_total") == 0


def freeze(server, catalog):
    """But not in a commit, whose lock PostgreSQL would keep for a minute."""
    while True:
        server.process.send_signal(signal.SIGSTOP)
        if psql(catalog, "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == "0":
            return
        server.process.send_signal(signal.SIGCONT)
        time.sleep(0.02)


def test_a_stale_consumer_is_refused(broker, catalog):
    topic = Topic(broker, 1)
    with serve("a", catalog) as a:
        a.run(topic.pipeline(kafka_flush_interval_ms=3000, kafka_max_block_size=10))
        topic.send_numbers(range(15))
        # It has the last five in hand, and waits for more.
        has_each_once(a, 10)
        time.sleep(0.2)
        freeze(a, catalog)
        try:
            with serve("b", catalog) as b:
                topic.send_numbers(range(15, 20))
                has_each_once(b, 20)
        finally:
            a.process.send_signal(signal.SIGCONT)
        wait_for(lambda: "A batch is refused" in a.log())
        topic.send_numbers(range(20, 30))
        has_each_once(a, 30)


def message(n):
    """One in a thousand is bad, by turns for the parser and for a view."""
    return f'{{"n": {n}' if n % 2000 == 7 else f'{{"n": {n}, "m": {300 if n % 1000 == 7 else 1}}}'


def test_each_message_counts_once_whatever_is_killed(broker, catalog):
    chance = random.Random(KILLS)
    topic = Topic(broker, 6)
    # So many more that the good ones are at least as many as asked for.
    total = MESSAGES + MESSAGES // 999 + 1
    rounds = KILLS + 1
    failures = []

    def note(error, _):
        failures.extend([error] if error else [])

    def send(round):
        for n in range(total * round // rounds, total * (round + 1) // rounds):
            topic.producer.produce(topic.name, message(n), key=str(n), on_delivery=note)
            if n % 200 == 0:
                topic.producer.poll(0)
                time.sleep(0.01)
        topic.producer.flush(300)

    with serve("a", catalog) as a, serve("b", catalog) as b:
        a.run(
            f"""{topic.table("n UInt64, m UInt16", kafka_num_consumers=2)};
            CREATE TABLE t (n UInt64, m UInt8) ORDER BY n;
            CREATE MATERIALIZED VIEW singly ENGINE = SummingMergeTree ORDER BY n
            AS SELECT n, count() AS c FROM t GROUP BY n;
            CREATE MATERIALIZED VIEW total ENGINE = SummingMergeTree ORDER BY m
            AS SELECT m, count() AS c, sum(n) AS s FROM t GROUP BY m;
            CREATE MATERIALIZED VIEW feed TO t AS SELECT * FROM queue"""
        )
        for round in range(rounds):
            victim, other = (a, b) if round % 2 else (b, a)
            before = metric(victim, "kafka_messages_total")
            settles(lambda: set(holders(a, a, b)) >= {0, 1}, True)
            sender = threading.Thread(target=send, args=[round])
            sender.start()
            wait_for(lambda: metric(victim, "kafka_messages_total") > before)  # noqa: B023
            time.sleep(chance.random() * 0.4)
            if round == rounds // 2:
                broker.kill()
                try:
                    error_of(other, broker.plain)
                finally:
                    broker.start()
            else:
                victim.process.kill()
                victim.process.wait()
                if round % 4 == 3:
                    settles(lambda: holders(other, other), [0] * 6)  # noqa: B023
                victim.start()
            sender.join()
        assert (failures, len(topic.producer)) == ([], 0)

        read = "SELECT sum(current_offset), sum(num_messages_read) FROM system.kafka_consumers"
        settles(lambda: a.rows(read), [(total, total)], 300)
        bad = list(range(7, total, 1000))
        count, numbers = total - len(bad), total * (total - 1) // 2 - sum(bad)
        assert count >= MESSAGES
        raw = "SELECT count(), uniqExact(n), sum(n) FROM t SETTINGS use_rollups = 0"
        assert b.rows(raw) == [(count, count, numbers)]
        assert b.rows("SELECT count(), max(c), sum(n) FROM singly") == [(count, 1, numbers)]
        assert b.rows("SELECT c, s FROM total") == [(count, numbers)]
        letters = "SELECT raw_message FROM system.dead_letter_queue ORDER BY toUInt64(kafka_key)"
        assert b.rows(letters) == [(message(n),) for n in bad]
        settles(lambda: sum(topic.group_offsets()), total)
