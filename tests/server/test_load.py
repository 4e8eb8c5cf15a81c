"""Writers and readers at once, with kills and without."""

import http.client
import os
import random
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from harness import seeded
from serving import Server

TABLES = """CREATE TABLE t (writer UInt8, batch UInt32, x Float64) ORDER BY (writer, batch);
    CREATE MATERIALIZED VIEW by_writer ENGINE = SummingMergeTree ORDER BY writer AS
    SELECT writer, count() AS n, sum(x) AS s FROM t GROUP BY writer;
    CREATE MATERIALIZED VIEW overall ENGINE = SummingMergeTree ORDER BY tuple() AS
    SELECT sum(n) AS n FROM by_writer"""
READS = [
    "SELECT writer, count(), uniqExact(batch) FROM t GROUP BY writer",
    "SELECT toString(number % 300000) AS k, count() FROM numbers(1000000) GROUP BY k LIMIT 3",
    "SELECT number, toString(number) FROM numbers(200000) FORMAT Native",
    "SELECT * FROM overall",
    "SELECT count() FROM system.query_log",
    "SELECT nope",
]


def write(server, writer, seed, is_over):
    """Sends each batch until it is acknowledged, and returns their sizes."""
    chance = random.Random(f"{seed} {writer}")
    sizes = []
    while not is_over.is_set():
        size = chance.choice([1, 1, 10, 1000, 5000])
        data = f"{writer}\t{len(sizes)}\t0.1\n" * size
        token = f"{writer} {len(sizes)}"
        while True:
            try:
                server.text(
                    data, query="INSERT INTO t FORMAT TSV", insert_deduplication_token=token
                )
                break
            except (OSError, http.client.HTTPException):
                time.sleep(0.02)
        sizes.append(size)
    return sizes


def assert_holds(server, sent):
    stored = server.rows("SELECT writer, batch, count() FROM t GROUP BY ALL ORDER BY writer, batch")
    assert stored == [
        (writer, *batch) for writer, sizes in enumerate(sent) for batch in enumerate(sizes)
    ]
    assert server.rows("SELECT writer, n FROM by_writer ORDER BY writer") == list(
        enumerate(map(sum, sent))
    )
    server.run("CHECK VIEW by_writer; CHECK VIEW overall")


@seeded(1)
def test_kills_under_eight_writers(seed):
    chance = random.Random(seed)
    is_over = threading.Event()
    # Below the ports that the system hands out, which another socket could take between two lives.
    with Server(port=20000 + os.getpid() % 10000) as server, ThreadPoolExecutor(8) as pool:
        server.run(TABLES)
        writers = [pool.submit(write, server, writer, seed, is_over) for writer in range(8)]
        try:
            for _ in range(int(os.environ.get("KILLS", "8"))):
                time.sleep(0.05 + chance.random() * 0.4)
                server.process.kill()
                server.process.wait()
                server.start()
        finally:
            is_over.set()
        assert_holds(server, [writer.result() for writer in writers])


def test_a_mixed_load(server):
    """With LOAD_SECONDS, as in `make soak`, memory, files and threads must also stay flat."""
    seconds = int(os.environ.get("LOAD_SECONDS", "3"))
    is_over = threading.Event()

    def read(seed):
        chance = random.Random(seed)
        while not is_over.is_set():
            sql = chance.choice(READS)
            assert server.send(sql, session_id=chance.random(), session_timeout=2).code == (
                47 if "nope" in sql else 0
            )

    def sample():
        time.sleep(1)
        [(memory,)] = server.rows(
            "SELECT value FROM system.metrics WHERE metric = 'resident_memory_bytes'"
        )
        return memory / 1e6, *(
            len(os.listdir(f"/proc/{server.process.pid}/{name}")) for name in ("fd", "task")
        )

    server.run(TABLES)
    with ThreadPoolExecutor(6) as pool:
        writers = [pool.submit(write, server, writer, 0, is_over) for writer in range(3)]
        readers = [pool.submit(read, seed) for seed in range(3)]
        try:
            samples = [sample() for _ in range(seconds)]
        finally:
            is_over.set()
        for reader in readers:
            reader.result()
        assert_holds(server, [writer.result() for writer in writers])
    if fifth := seconds // 300 * 60:
        for name, values in zip(
            ["MB", "files", "threads"], zip(*samples, strict=True), strict=True
        ):
            medians = [
                statistics.median(values[at : at + fifth]) for at in range(0, seconds, fifth)
            ]
            print(f"{name}, the median of each fifth: {medians}")
            assert medians[-1] <= medians[1] * 1.25 + 5
