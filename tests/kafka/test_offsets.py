"""Where a table reads, as it is steered and as its surroundings change."""

import resource
import signal

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewPartitions
from topics import TARGET, VIEW, Topic, comes_to, error_of, has_each_once, metric, settles

from migrating import steadily
from serving import Server, wait_for

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("kafka")]

STATES = "SELECT state FROM system.kafka_consumers ORDER BY topic, partition_id"


def delete_before(topic, offset):
    for done in topic.broker.admin.delete_records([TopicPartition(topic.name, 0, offset)]).values():
        done.result()


def test_stop_and_start(server, topic):
    topic.send_numbers(range(10))
    server.run(topic.pipeline())
    has_each_once(server, 10)
    wait_for(
        lambda: server.rows("SELECT sum(messages_per_second) FROM system.kafka_consumers")[0][0]
    )
    settles(topic.group_offsets, [5, 5])
    server.text("SYSTEM PAUSE queue")
    topic.send_numbers(range(10, 30))
    server.process.kill()
    server.process.wait()
    server.start()
    comes_to(server, "SELECT state, lag FROM system.kafka_consumers", [("stopped", 10)] * 2)
    assert metric(server, "kafka_lag") == 20
    has_each_once(server, 10)
    server.text("SYSTEM START queue")
    has_each_once(server, 30)
    settles(lambda: [metric(server, f"kafka_{one}") for one in ("lag", "messages_total")], [0, 20])


def test_seek(server, topic):
    for n in range(6):
        topic.send(f'{{"n": {n}}}', partition=n % 2, timestamp=(1_700_000_000 + n) * 1000)
    server.run(
        f"{topic.table()}; SYSTEM SEEK queue TO TIME '2023-11-14 22:13:23'; {TARGET}; {VIEW}"
    )

    def reads(*numbers):
        comes_to(server, "SELECT n FROM t ORDER BY n", [(n,) for n in numbers])
        server.text("TRUNCATE TABLE t")

    reads(3, 4, 5)
    server.text("SYSTEM SEEK queue PARTITION 1 TO OFFSET 1")
    reads(3, 5)
    server.text(f"SYSTEM SEEK queue TOPIC '{topic.name}' TO TIME toDateTime(1700000005)")
    reads(5)
    server.text("SYSTEM SEEK queue TO EARLIEST")
    reads(*range(6))
    server.text("SYSTEM STOP queue")
    topic.send_numbers([6, 7])
    server.run("SYSTEM SEEK queue TO LATEST; SYSTEM START queue")
    topic.send_numbers([8])
    reads(8)
    server.fails("SYSTEM SEEK queue TO OFFSET 5", 36, "partition 1", "from 0 to 4")
    server.fails("SYSTEM SEEK queue PARTITION 2 TO LATEST", 36, "0 to 1")
    server.fails("SYSTEM SEEK queue TOPIC 'other' TO LATEST", 36, "other")
    server.fails("SYSTEM SEEK queue TO TIME 1700000005", 53, "TIME")
    assert server.send("SYSTEM SEEK queue TO TIME '2023-02-30 00:00:00'").code != 0


def test_new_partitions_and_topics_are_noticed(server, topic, broker):
    later = Topic(broker)
    later.delete()
    topic.send_numbers(range(4))
    server.run(topic.pipeline(kafka_topic_list=f"{topic.name}, {later.name}"))
    has_each_once(server, 4)
    error_of(server, later.name)
    broker.admin.create_partitions([NewPartitions(topic.name, 4)])[topic.name].result()
    topic.await_partitions(4)
    topic.send_numbers(range(4, 12))
    later.create(1)
    later.send_numbers(range(12, 15))
    has_each_once(server, 15)
    comes_to(server, STATES, [("reading",)] * 5)


def test_definitions_change_while_messages_flow(server, topic):
    server.run(topic.pipeline())
    sent = []

    def send(_):
        sent.append(len(sent) * 50)
        topic.send_numbers(range(sent[-1], sent[-1] + 50))

    with steadily(send):
        for i in range(5):
            wait_for(lambda: server.rows("SELECT count() FROM t")[0][0] > i * 300)  # noqa: B023
            server.run(
                f"""ALTER TABLE t ADD COLUMN c{i} UInt64 DEFAULT n + {i};
                CREATE MATERIALIZED VIEW v{i} ENGINE = SummingMergeTree ORDER BY k POPULATE
                AS SELECT n % 7 AS k, sum(c{i}) AS s FROM t GROUP BY k;
                RENAME TABLE queue TO other; RENAME TABLE other TO queue;
                {topic.table("n UInt64, m Nullable(UInt8)").replace("TABLE", "OR REPLACE TABLE")}"""
            )
    has_each_once(server, len(sent) * 50)
    assert server.rows("SELECT countIf(c0 != n OR c4 != n + 4) FROM t") == [(0,)]
    server.run("CHECK VIEW v0; CHECK VIEW v4")


def test_offsets_lost_to_retention_halt_their_partition(server, topic):
    topic.send_numbers([-1, -1, 0, 1], lambda n: max(n, 0))
    delete_before(topic, 2)
    server.run(topic.pipeline())
    has_each_once(server, 2)
    server.text("SYSTEM STOP queue")
    # Or it might still fetch them in time.
    server.process.kill()
    server.process.wait()
    server.start()
    topic.send_numbers([100, 102, 4], lambda _: 0)
    topic.send_numbers([2, 3], lambda _: 1)
    delete_before(topic, 5)
    server.text("SYSTEM START queue")
    assert "offsets 3 to 4 of the partition 0" in error_of(server, "deleted before they were read")
    has_each_once(server, 4)
    comes_to(server, STATES, [("halted",), ("reading",)])
    assert metric(server, "kafka_troubled_partitions") == 1
    wait_for(lambda: "deleted before" in server.log())
    server.text("SYSTEM SEEK queue PARTITION 0 TO EARLIEST")
    has_each_once(server, 5)


@pytest.mark.parametrize(("is_stopped", "partitions"), [(False, 1), (True, 1), (False, 4)])
def test_a_topic_that_is_made_again_halts(server, topic, is_stopped, partitions):
    topic.send_numbers(range(4))
    server.run(topic.pipeline())
    has_each_once(server, 4)
    if is_stopped:
        server.process.send_signal(signal.SIGSTOP)
    topic.delete()
    topic.create(partitions)
    # The old offset is there again, so only the id tells.
    topic.send_numbers(range(4, 20))
    server.process.send_signal(signal.SIGCONT)
    error_of(server, "deleted and made again")
    has_each_once(server, 4)
    server.text("SYSTEM SEEK queue TO EARLIEST")
    has_each_once(server, 20)
    comes_to(server, STATES, [("reading",)] * partitions)


def test_a_partition_that_is_cut_short_halts_though_it_has_grown_again(server, broker):
    topic = Topic(broker, 1)
    topic.send_numbers(range(5))
    (log,) = broker.folder.rglob(f"{topic.name}-0/*.log")
    early = log.read_bytes()
    topic.send_numbers(range(5, 10))
    server.run(topic.pipeline())
    has_each_once(server, 10)
    server.text("SYSTEM STOP queue")
    broker.kill()
    log.write_bytes(early)
    broker.start()
    topic.await_partitions(1)
    topic.send_numbers(range(10, 20))
    server.text("SYSTEM START queue")
    assert "PARTITION 0" in error_of(server, "cut short")
    has_each_once(server, 10)
    server.text("SYSTEM SEEK queue PARTITION 0 TO OFFSET 5")
    has_each_once(server, 20)


@pytest.mark.parametrize("ahead", [0, 1])
def test_a_backlog_arrives_whole_with_or_without_reading_ahead(topic, ahead):
    topic.send_numbers(range(30_000))
    with Server(f"settings.use_read_ahead = {ahead}") as server:
        server.run(topic.pipeline(kafka_max_block_size=2000))
        has_each_once(server, 30_000)


def test_large_messages_keep_to_a_small_budget(topic):
    topic.producer = topic.new_producer(**{"compression.type": "zstd", "linger.ms": 200})
    topic.send(*(f'{{"n": {n}{" " * 500_000}}}' for n in range(200)))
    with Server("settings.max_memory_usage = 50000000") as server:
        server.run(topic.pipeline())
        has_each_once(server, 200)


def test_a_bad_row_of_a_joined_table_is_blamed_on_no_message(server, topic):
    topic.send_numbers(range(4))
    server.run(
        f"""{topic.table()}; {TARGET}; CREATE TABLE d ORDER BY k AS
        SELECT number AS k, if(k = 2, 'x', toString(k)) AS s FROM numbers(300000);
        CREATE MATERIALIZED VIEW feed TO t AS SELECT m AS n FROM queue
        JOIN (SELECT k, toUInt64(s) AS m FROM d) AS e ON queue.n = k"""
    )
    error_of(server, "feed")
    server.text("ALTER TABLE d UPDATE s = '2' WHERE k = 2")
    has_each_once(server, 4)


def test_a_disk_that_takes_nothing_means_waiting(topic):
    # The server inherits this, so that a write past its limit fails and does not end it.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGXFSZ])
    server = Server()
    signal.pthread_sigmask(signal.SIG_SETMASK, before)
    with server:
        server.run(topic.pipeline())
        topic.send_numbers(range(10))
        has_each_once(server, 10)
        pid, unlimited = server.process.pid, resource.RLIM_INFINITY
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (16_000, unlimited))
        topic.send_numbers(range(10, 50_000))
        error_of(server, "too large")
        wait_for(lambda: metric(server, "kafka_errors_total") >= 3)
        has_each_once(server, 10)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        has_each_once(server, 50_000)
        assert server.rows("SELECT count() FROM system.dead_letter_queue") == [(0,)]


def test_a_backup_has_the_offsets_of_its_rows(server, topic):
    topic.send_numbers(range(10))
    server.run(topic.pipeline())
    has_each_once(server, 10)
    server.text("BACKUP TABLE queue TO File('b')")
    topic.send_numbers(range(10, 20))
    has_each_once(server, 20)
    server.fails("RESTORE TABLE queue FROM File('b')", 57)
    server.text("DROP TABLE queue")
    server.fails("RESTORE TABLE queue FROM File('b')", 57)
    server.run("TRUNCATE TABLE t; RESTORE TABLE queue FROM File('b')")
    comes_to(server, "SELECT state, lag FROM system.kafka_consumers", [("stopped", 5)] * 2)
    has_each_once(server, 10)
    server.text("SYSTEM START queue")
    has_each_once(server, 20)


def test_the_shard_of_a_partition_is_checked(server, broker):
    topic = Topic(broker, 4)
    server.run(
        f"""CREATE CLUSTER c SHARDS (1, 1); CREATE TABLE t ON CLUSTER c (n UInt64) ORDER BY n;
        CREATE TABLE everywhere AS t ENGINE = Distributed(c, default, t, n);
        CREATE TABLE keyless ON CLUSTER c (p UInt64) ORDER BY p;
        {topic.table(kafka_flush_interval_ms=200)}; SYSTEM STOP queue;
        CREATE MATERIALIZED VIEW feed TO everywhere AS SELECT n FROM queue;
        CREATE MATERIALIZED VIEW other TO keyless AS SELECT _partition AS p FROM queue;
        SYSTEM START queue"""
    )
    shards = "SELECT groupArray(ifNull(shard_num, 0)) FROM system.kafka_consumers"
    for count in 100, 200:
        topic.send_numbers(range(count - 100, count))
        has_each_once(server, count)
        assert server.rows(shards) == [([1, 2, 1, 2],)]
    topic.send_numbers(range(200, 300), lambda n: 2 if n == 251 else n % 4)
    has_each_once(server, 300)
    assert server.rows(shards) == [([1, 2, 0, 2],)]
    assert server.rows("SELECT countIf(_shard_num != n % 2 + 1) FROM t") == [(0,)]
    assert server.rows("SELECT countIf(_shard_num != p % 2 + 1), count() FROM keyless") == [
        (0, 300)
    ]
    server.text("ALTER CLUSTER c SHARDS (1, 1, 1, 1)")
    topic.send_numbers(range(300, 400))
    has_each_once(server, 400)
    assert server.rows(shards) == [([1, 2, 3, 4],)]
    assert server.rows("SELECT countIf(_shard_num != n % 4 + 1) FROM t") == [(0,)]
