"""Three servers on 8123 to 8125 over PostgreSQL, MinIO and Ray, all on loopback.

It loads taxi trips by a sharding key, and checks that each server gives the answers of one plain
table. `make three-servers TRIPS='green_tripdata_*.parquet'` runs it on New York's green taxi
records. Without files it makes some trips up.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import minio
import postgres
import ray_cluster
from service import wait_until_ready

PROGRAM = Path(__file__).resolve().parents[1] / "build/release/bin/tallystick"
PORTS = [8123, 8124, 8125]
COLUMNS = "pickup DateTime, zone UInt16, miles Float64, fare Float64"
FROM_FILES = (
    "SELECT lpep_pickup_datetime, PULocationID, trip_distance, fare_amount FROM file({path:String})"
)
MADE_UP = """SELECT toDateTime('2023-01-01') + number * 40, cityHash64(number) % 263 + 1,
    cityHash64(number, 1) % 900 / 100 AS miles, 3 + miles * 2.5 FROM numbers(130000)"""
SETUP = f"""
    CREATE CLUSTER taxis SHARDS (2, 2, 5);
    CREATE TABLE own_trips ON CLUSTER taxis ({COLUMNS}) ORDER BY (zone, pickup);
    CREATE TABLE trips AS own_trips ENGINE = Distributed(taxis, default, own_trips, zone)"""
QUESTIONS = [
    "SELECT count(), uniqExact(zone), avg(fare) FROM trips",
    "SELECT zone, count() AS c, avg(miles) FROM trips GROUP BY zone ORDER BY c DESC, zone LIMIT 3",
    "SELECT toDayOfWeek(pickup) AS day, medianExact(fare) FROM trips GROUP BY day ORDER BY day",
]


def run(command: list[str], sql: str, rows: bytes = b"") -> bytes:
    return subprocess.check_output([str(PROGRAM), *command, "-q", sql], input=rows)


def ask(port: int, sql: str, rows: bytes = b"") -> str:
    # So few rows would not be worth sending to the workers.
    flags = [f"--port={port}", "--min_rows_for_workers=0", "--max_threads=2"]
    return run(["client", *flags], sql, rows).decode()


def require_ready(log: str) -> None:
    """By its own word, since another program may have the port."""
    if '"ready"' not in Path(log).read_text():
        raise ConnectionError


@contextlib.contextmanager
def server(port: int, folder: str, flags: list[str]) -> Iterator[None]:
    own = [f"--path={folder}/{port}", f"--http-port={port}", f"--shard={PORTS.index(port) + 1}"]
    with (
        open(f"{folder}/{port}.log", "w") as log,
        subprocess.Popen(
            [str(PROGRAM), "server", "--es-port=0", *own, *flags], stderr=log
        ) as process,
    ):
        try:
            wait_until_ready(process, log.name, lambda: require_ready(log.name))
            yield
        finally:
            process.terminate()


@contextlib.contextmanager
def everything() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        catalog = stack.enter_context(postgres.running())
        os.environ.update(
            AWS_ENDPOINT_URL=f"http://127.0.0.1:{stack.enter_context(minio.running(Path(folder)))}",
            AWS_ACCESS_KEY_ID=minio.KEY,
            AWS_SECRET_ACCESS_KEY=minio.SECRET,
            AWS_EC2_METADATA_DISABLED="true",
        )
        ray, _ = stack.enter_context(ray_cluster.running(2))
        flags = [f"--catalog={catalog}/postgres", f"--parts=s3://{minio.BUCKET}", f"--ray={ray}"]
        for port in PORTS:
            stack.enter_context(server(port, folder, flags))
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trips", nargs="?", help="A path or a pattern.")
    parser.add_argument("--stay", action="store_true", help="Serve on until Enter is pressed.")
    options = parser.parse_args()
    source = FROM_FILES if options.trips else MADE_UP
    rows = run(["local", f"--param_path={options.trips}", "--format=TSV"], source)
    insert = "INSERT INTO trips FORMAT TSV"

    with everything():
        ask(PORTS[0], SETUP)
        ask(PORTS[1], insert, rows)
        for port in PORTS:
            print(f"{port} has a shard of {ask(port, 'SELECT count() FROM own_trips')}", end="")
        for sql in QUESTIONS:
            table = f"CREATE TABLE trips ({COLUMNS}) ORDER BY pickup"
            expected = run(["local"], f"{table}; {insert}; {sql}", rows).decode()
            print(f"\n{sql}\n{expected}\n{ask(PORTS[0], f'EXPLAIN {sql}')}", end="")
            if wrong := [port for port in PORTS if ask(port, sql) != expected]:
                sys.exit(f"The answer of {wrong} differs from that of one table.")
        print("\nAll three servers give the answers of one table.")
        if options.stay:
            input(
                f"They are at http://127.0.0.1:{PORTS[0]} and the next two ports. Enter ends them. "
            )


if __name__ == "__main__":
    main()
