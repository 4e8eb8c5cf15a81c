"""Measures the server: small inserts, many connections, and short queries beside a long one."""

import json
import selectors
import socket
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import measure
import table_checks
import workloads
from measure import check
from statement_checks import print_head, print_row

EVENTS = "CREATE TABLE t (id UInt64, name String, value Float64) ENGINE = MergeTree ORDER BY id"
LOOKUP = """CREATE TABLE lookup ENGINE = MergeTree ORDER BY id AS
    SELECT number AS id, number % 10 AS kind FROM numbers(1000000)"""
SECONDS = 10
PEER_INSERTS = 2000


def insert(number: int) -> str:
    return f"INSERT INTO t VALUES ({number}, 'name {number % 100}', {number / 8})"


def short_query(number: int) -> str:
    first = number * 7919 % 999_000
    return (
        f"SELECT kind, count() FROM lookup WHERE id BETWEEN {first} AND {first + 99} GROUP BY kind"
    )


def send(connection: socket.socket, sql: str) -> None:
    connection.sendall(f"POST / HTTP/1.1\r\nContent-Length: {len(sql)}\r\n\r\n{sql}".encode())


@dataclass
class Load:
    seconds: list[float] = field(default_factory=list)
    failures: int = 0

    def percentile(self, share: int) -> float:
        return statistics.quantiles(self.seconds, n=100)[share - 1]


def drive(port: int, clients: int, statement: Callable[[int], str], pause: float = 0) -> Load:
    """Each client sends its next request once it has an answer, which is short and comes whole.

    They share one thread and use no HTTP library, since they run on the server's cores.
    """
    load = Load()
    numbers = count()
    end = time.perf_counter() + SECONDS
    with selectors.DefaultSelector() as waiting:

        def ask(connection: socket.socket) -> None:
            sql = statement(next(numbers))
            waiting.register(connection, selectors.EVENT_READ, time.perf_counter())
            send(connection, sql)

        for _ in range(clients):
            ask(socket.create_connection(("127.0.0.1", port)))
        while waiting.get_map():
            for key, _ in waiting.select():
                connection = key.fileobj
                assert isinstance(connection, socket.socket)
                load.failures += not connection.recv(1 << 16).startswith(b"HTTP/1.1 200")
                load.seconds.append(time.perf_counter() - key.data)
                waiting.unregister(connection)
                if pause:
                    time.sleep(pause)
                ask(connection) if time.perf_counter() < end else connection.close()
    return load


@contextmanager
def server(folder: Path, configuration: str = "") -> Iterator[list[int]]:
    """Gives its ports for SQL and for Elasticsearch's API."""
    (folder / "server.toml").write_text(configuration)
    flags = ["--path=ours", "--http-port=0", "--es-port=0", "--config=server.toml"]
    command = [str(measure.PROGRAM), "server", *flags]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stderr=log) as process,
    ):
        try:
            while not (line := (folder / "log").read_text()):
                time.sleep(0.05)
            yield [int(json.loads(line)[key].rsplit(":", 1)[1]) for key in ("url", "es_url")]
        finally:
            process.terminate()


def check_serving(data: Path, threads: int) -> list[bool]:
    with table_checks.engines(data, threads, EVENTS) as both:
        theirs = both.theirs([insert(number) for number in range(PEER_INSERTS)])
        their_rate = PEER_INSERTS / sum(seconds for seconds, _ in theirs)
        stations = f"CREATE TABLE stations AS SELECT * FROM file('{data}/*.parquet')"
        both.ours([LOOKUP, stations, "OPTIMIZE TABLE stations", "OPTIMIZE TABLE lookup"])
        with server(both.folder) as (port, _):
            idle = drive(port, 1, short_query, 0.002)
            with socket.create_connection(("127.0.0.1", port)) as scanning:
                repeated = " UNION ALL ".join(["SELECT * FROM stations"] * 90)
                again = " UNION ALL ".join([workloads.PARQUET.sql("repeated")] * 10)
                send(scanning, f"WITH repeated AS ({repeated}) {again}")
                busy = drive(port, 1, short_query, 0.002)
                with selectors.DefaultSelector() as answered:
                    answered.register(scanning, selectors.EVENT_READ)
                    if answered.select(0):
                        raise SystemExit(f"The scan has ended too soon: {scanning.recv(1000)!r}")
            many = drive(port, 200, short_query)
            inserts = drive(port, 32, insert)
        [(_, [[kept]])] = both.ours(["SELECT count() FROM t"])
        rate = len(inserts.seconds) / SECONDS
        print_row(
            "inserts of one row",
            f"{rate:.0f} a second",
            f"{their_rate:.0f} a second",
            f"{rate / their_rate:.2f}x",
        )
    print_head("Short queries", "A second", "Median", "99th percentile")
    for name, load in ("alone", idle), ("during a long scan", busy), ("200 connections", many):
        times = (f"{load.percentile(share) * 1000:.2f} ms" for share in (50, 99))
        print_row(name, f"{len(load.seconds) / SECONDS:.0f}", *times)
    failures = sum(load.failures for load in (idle, busy, many, inserts))
    print_head("Target", "Measured", "Bound", "")
    return [
        check("Inserts of one row", rate / their_rate, 5),
        check(
            "Failed requests and lost rows", failures + abs(kept - len(inserts.seconds)), 0, True
        ),
        check(
            "99th percentile during a scan, over that alone",
            busy.percentile(99) / idle.percentile(99),
            5,
            True,
        ),
    ]
