"""Measures JSON downloads from Kafka into a table with two views: the top rate, and the delay."""

import http.client
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

import kafka
import measure
import serving_checks
from measure import RUNS, check
from statement_checks import print_head, print_row
from table_checks import DOWNLOADS, FIVE_VIEWS

PEER = str(measure.PROGRAM.with_name("kafka_peer"))
MESSAGES = 5_000_000
PARTITIONS = 4
PACED_SECONDS = 15
PACED_ROUNDS = 3
COLUMNS = """timestamp DateTime('UTC'), country_code LowCardinality(String), project String,
    url String, user_id Int64, bytes Int64"""

Ask = Callable[[str], list[Any]]


@contextmanager
def pipeline(folder: Path, broker: kafka.Broker, topic: str, threads: int) -> Iterator[Ask]:
    """A new server with the tables, stopped. The Kafka table has no setting but those it needs."""
    with (
        tempfile.TemporaryDirectory(dir=folder) as own,
        serving_checks.server(Path(own), f"settings.max_threads = {threads}") as (port, _),
    ):
        connection = http.client.HTTPConnection("127.0.0.1", port)

        def ask(sql: str) -> list[Any]:
            connection.request("POST", "/?default_format=JSONCompactEachRow", sql)
            reply = connection.getresponse()
            if reply.status != 200:
                sys.exit(f"kafka: {reply.read().decode()}")
            return [json.loads(line) for line in reply.read().splitlines()]

        engine = f"Kafka('{broker.plain}', '{topic}', 'ours', 'JSONEachRow')"
        for statement in [
            DOWNLOADS,
            *FIVE_VIEWS[:2],
            f"CREATE TABLE queue ({COLUMNS}) ENGINE = {engine}",
            "SYSTEM STOP queue",
            "CREATE MATERIALIZED VIEW feed TO t AS SELECT * FROM queue",
        ]:
            ask(statement)
        while ask("SELECT count(lag) FROM system.kafka_consumers") != [[PARTITIONS]]:
            time.sleep(0.05)
        yield ask
        connection.close()


def follow(ask: Ask, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The times of its looks until all are in, and the offsets of each partition at each.

    An offset moves in the commit that makes its rows visible.
    """
    times, offsets = [], [[0]]
    while sum(offsets[-1]) < count:
        time.sleep(0.02)
        found = ask("SELECT ifNull(current_offset, 0), error FROM system.kafka_consumers")
        if error := max(error for _, error in found):
            sys.exit(f"kafka: {error}")
        offsets.append([offset for offset, _ in found])
        times.append(time.monotonic())
    return np.array(times), np.array(offsets[1:])


def seconds_until_merged(ask: Ask) -> float:
    start = end = time.monotonic()
    while time.monotonic() < end + 3:
        time.sleep(0.02)
        end = time.monotonic() if ask("SELECT 1 FROM system.merges") else end
    return end - start


def require_whole(ask: Ask, lines: Path, count: int) -> None:
    expected = duckdb.execute(f"SELECT count(*), sum(bytes) FROM (FROM '{lines}' LIMIT {count})")
    [(rows, total)] = expected.fetchall()
    found = ask("SELECT count(), sum(bytes) FROM t SETTINGS use_rollups = 0")
    found += ask("SELECT sum(n), sum(b) FROM v0") + ask("SELECT sum(n) FROM v1")
    if found != [[rows, total], [rows, total], [rows]]:
        sys.exit(f"kafka: the tables have {found}, but the messages {rows} and {total}")


def send(
    broker: kafka.Broker, topic: str, lines: Path, count: int, rate: float
) -> subprocess.Popen[bytes]:
    command = [PEER, "send", broker.plain, topic, str(PARTITIONS), str(count), str(rate)]
    with lines.open() as source:
        return subprocess.Popen(command, stdin=source, stdout=subprocess.PIPE)


def top_rates(broker: kafka.Broker, lines: Path, threads: int) -> tuple[float, ...]:
    """Ours and the peer's on a full topic, our peak memory, and the seconds of the merges after."""
    broker.create_topic("full", PARTITIONS)
    send(broker, "full", lines, MESSAGES, 1e9).communicate()
    drop = [PEER, "drop", broker.plain, "full", str(PARTITIONS), str(MESSAGES)]
    ours, theirs, merges, memory = [], [], [], 0.0
    for _ in range(RUNS):
        theirs.append(float(subprocess.check_output(drop)))
        with pipeline(lines.parent, broker, "full", threads) as ask:
            start = time.monotonic()
            ask("SYSTEM START queue")
            ours.append(follow(ask, MESSAGES)[0][-1] - start)
            merges.append(seconds_until_merged(ask))
            [[peak]] = ask("SELECT max(resident_memory_bytes) FROM system.metric_log")
            memory = max(memory, peak / 1e6)
            require_whole(ask, lines, MESSAGES)
    return MESSAGES / min(ours), MESSAGES / min(theirs), memory, min(merges)


def delays(broker: kafka.Broker, topic: str, lines: Path, threads: int, rate: float) -> np.ndarray:
    """Of each message, from when it is due to be sent until a query has seen it."""
    count = min(MESSAGES, int(rate * PACED_SECONDS))
    broker.create_topic(topic, PARTITIONS)
    with pipeline(lines.parent, broker, topic, threads) as ask:
        ask("SYSTEM START queue")
        sender = send(broker, topic, lines, count, rate)
        times, offsets = follow(ask, count)
        start = float(sender.communicate()[0])
        require_whole(ask, lines, count)
    numbers = [np.arange(i, count, PARTITIONS) for i in range(PARTITIONS)]
    return np.concatenate(
        [
            times[np.searchsorted(offsets[:, i], own // PARTITIONS, "right")] - start - own / rate
            for i, own in enumerate(numbers)
        ]
    )


def check_kafka(data: Path, threads: int) -> list[bool]:
    with (
        tempfile.TemporaryDirectory(dir=data.parent) as folder,
        kafka.running(is_measured=True) as broker,
    ):
        lines = Path(folder) / "downloads.jsonl"
        duckdb.execute("SET enable_progress_bar = false")
        first = f"FROM '{data}/downloads-0.parquet' LIMIT {MESSAGES}"
        duckdb.execute(f"COPY ({first}) TO '{lines}' (FORMAT json)")
        ours, theirs, memory, merges = top_rates(broker, lines, threads)
        rounds = [
            delays(broker, f"paced-{i}", lines, threads, ours / 2) for i in range(PACED_ROUNDS)
        ]
    (high, median), *others = sorted(tuple(np.percentile(one, [99, 50])) for one in rounds)
    print_head("Kafka", "Messages a second", "")
    print_row("A consumer that drops them", f"{theirs:,.0f}", "")
    print_row(
        "Into a table with two views",
        f"{ours:,.0f}",
        f"{memory:.0f} MB, merged {merges:.1f} s later",
    )
    print_row("At half that rate", f"{ours / 2:,.0f}", f"visible in {median:.2f} s at the median")
    print_row("The worst round's 99th percentile", "", f"{others[-1][0]:.2f} s")
    print_head("Target", "Measured", "Bound", "")
    return [
        check("Our rate over that of the consumer", ours / theirs, 0.5),
        check("Seconds until visible, at the 99th percentile", high, 1, True),
    ]
