"""Fills topics, and makes the tables that read them."""

import json
import time
import uuid

from confluent_kafka import Consumer, Producer, TopicPartition

from serving import wait_for

TARGET = "CREATE TABLE t (n UInt64) ORDER BY n"
VIEW = "CREATE MATERIALIZED VIEW feed TO t AS SELECT n FROM queue"


def settles(ask, expected, seconds=60):
    end = time.monotonic() + seconds
    while (found := ask()) != expected and time.monotonic() < end:
        time.sleep(0.03)
    assert found == expected


def comes_to(server, sql, expected):
    settles(lambda: server.rows(sql), expected)


def has_each_once(server, count):
    """Of the numbers below `count`."""
    comes_to(server, "SELECT count(), uniqExact(n), max(n) FROM t", [(count, count, count - 1)])


def error_of(server, word, table="queue"):
    sql = f"SELECT error FROM system.kafka_consumers WHERE table = '{table}'"
    return wait_for(lambda: next((one for (one,) in server.rows(sql) if word in one), None))


def metric(server, name):
    lines = server.text(None, method="GET", path="/metrics").splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith(f"tallystick_{name} "))


class Topic:
    """Its consumer group has its name."""

    def __init__(self, broker, partitions=2):
        self.broker, self.name = broker, f"t{uuid.uuid4().hex[:12]}"
        self.create(partitions)

    def create(self, partitions):
        self.broker.create_topic(self.name, partitions)
        self.await_partitions(partitions)

    def await_partitions(self, count):
        self.partitions = count
        settles(lambda: len(self.listed()), count)
        self.producer = self.new_producer()

    def listed(self):
        topic = self.broker.admin.list_topics(self.name).topics[self.name]
        return [one for one in topic.partitions.values() if one.leader >= 0]

    def delete(self):
        self.broker.admin.delete_topics([self.name])[self.name].result()
        settles(self.listed, [])

    def new_producer(self, **more):
        options = {"enable.idempotence": True, "log_level": 0, "retry.backoff.ms": 20}
        return Producer({"bootstrap.servers": self.broker.plain, **options, **more})

    def send(self, *messages, partition=0, **more):
        for message in messages:
            self.producer.produce(self.name, message, partition=partition, **more)
        assert self.producer.flush(60) == 0

    def send_numbers(self, numbers, partition_of=None):
        for n in numbers:
            partition = partition_of(n) if partition_of else n % self.partitions
            self.producer.produce(self.name, json.dumps({"n": n}), partition=partition)
        assert self.producer.flush(60) == 0

    def table(self, columns="n UInt64", format="JSONEachRow", name="queue", **settings):
        settings = {
            "kafka_broker_list": self.broker.plain,
            "kafka_topic_list": self.name,
            "kafka_group_name": self.name,
            "kafka_format": format,
            "kafka_flush_interval_ms": 20,
            **settings,
        }
        listed = ", ".join(f"{key} = '{value}'" for key, value in settings.items())
        return f"CREATE TABLE {name} ({columns}) ENGINE = Kafka SETTINGS {listed}"

    def pipeline(self, **settings):
        return f"{self.table(**settings)}; {TARGET}; {VIEW}"

    def group_offsets(self):
        member = Consumer({"bootstrap.servers": self.broker.plain, "group.id": self.name})
        asked = [TopicPartition(self.name, i) for i in range(self.partitions)]
        try:
            return [found.offset for found in member.committed(asked, timeout=30)]
        finally:
            member.close()
