"""Kafka, bulks, both kinds of query, ALTER, backups and kills, all at once.

Two servers share the tables. One is killed again and again, and the other must stay flat.
"""

import http.client
import itertools
import json
import os
import random
import shutil
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from topics import Topic, settles

from searching import Api
from serving import Server

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("kafka")]

SECONDS = int(os.environ.get("LOAD_SECONDS", "6"))
# So many that merges soon reach the size at which their buffers stop growing.
MESSAGES, DOCUMENTS = 4000, 600
TABLES = """CREATE TABLE t (n UInt64, k UInt16) ORDER BY (k, n);
CREATE MATERIALIZED VIEW by_k ENGINE = SummingMergeTree ORDER BY k
AS SELECT k, count() AS c, sum(n) AS s FROM t GROUP BY k;
CREATE MATERIALIZED VIEW feed TO t AS SELECT * FROM queue"""
OF_DOCUMENTS = """CREATE MATERIALIZED VIEW by_tag ENGINE = SummingMergeTree ORDER BY tag
AS SELECT ifNull(tag, '') AS tag, count() AS c FROM docs GROUP BY tag"""
AGREE = "SELECT (SELECT count() FROM {} SETTINGS use_rollups = 0) = (SELECT sum(c) FROM {})"
BY_TAG = {"terms": {"field": "tag", "size": 100}}


def despite_kills(work):
    while True:
        try:
            return work()
        except (OSError, http.client.HTTPException):
            time.sleep(0.05)


class Load:
    """Each method is a step of one kind of work, and gets its number."""

    def __init__(self, topic, steady, victim):
        self.topic, self.steady, self.victim = topic, steady, victim
        self.chance = random.Random(1)

    def produce(self, step):
        for n in range(step * MESSAGES, (step + 1) * MESSAGES):
            self.topic.producer.produce(self.topic.name, json.dumps({"n": n, "k": n % 1000}))
        assert self.topic.producer.flush(60) == 0

    def bulk(self, step):
        documents = [{"tag": f"t{i % 10}"} for i in range(DOCUMENTS)]
        server = self.victim if step % 2 else self.steady
        despite_kills(lambda: Api(server.es_url).load("docs", documents, step * DOCUMENTS))

    def query(self, _):
        assert self.steady.rows(AGREE.format("t", "by_k")) == [(1,)]
        assert self.steady.rows(AGREE.format("docs", "by_tag")) == [(1,)]
        despite_kills(lambda: self.victim.text("SELECT k, uniqExact(n % 99) FROM t GROUP BY k"))

    def search(self, _):
        buckets = Api(self.steady.es_url).aggregate("docs", BY_TAG)["buckets"]
        assert len({bucket["doc_count"] for bucket in buckets}) <= 1

    def alter(self, step):
        changes = ["ADD COLUMN x UInt8 DEFAULT 1", "MODIFY COLUMN x UInt32", "DROP COLUMN x"]
        self.steady.text(f"ALTER TABLE t {changes[step % 3]}")

    def back_up(self, _):
        self.steady.run(
            """BACKUP TABLE t TO File('backup'); RESTORE TABLE t AS copy FROM File('backup')"""
        )
        # Without a budget, this check itself would take more memory each time.
        is_whole = "SELECT count() = uniqExact(n) FROM copy SETTINGS max_memory_usage = 30000000"
        assert self.steady.rows(is_whole) == [(1,)]
        self.steady.text("DROP TABLE copy")
        shutil.rmtree(self.steady.folder / "data/user_files/backup")

    def kill(self, _):
        time.sleep(self.chance.random())
        self.victim.process.kill()
        self.victim.process.wait()
        self.victim.start()

    def sample(self):
        memory = "SELECT value / 1e6 FROM system.metrics WHERE metric = 'resident_memory_bytes'"
        return {
            "MB": self.steady.rows(memory)[0][0],
            "open files": len(os.listdir(f"/proc/{self.steady.process.pid}/fd")),
            "parts": self.steady.rows("SELECT count() FROM system.parts")[0][0],
        }


def test_everything_at_once(broker, catalog):
    is_over = threading.Event()

    def repeat(step, pause):
        for number in itertools.count():
            step(number)
            if is_over.wait(min(pause, SECONDS / 4)):
                return number + 1

    topic = Topic(broker, 4)
    shared = f'catalog = "{catalog}"\nparts = "../parts"\nlimits.memory = "500M"'
    with Server(shared, folder="steady") as steady, Server(shared, folder="victim") as victim:
        steady.run(f"{topic.table('n UInt64, k UInt16', kafka_flush_interval_ms=250)}; {TABLES}")
        Api(steady.es_url)("PUT /docs", {"mappings": {"properties": {"tag": {"type": "keyword"}}}})
        steady.text(OF_DOCUMENTS)
        load = Load(topic, steady, victim)
        pauses = {"produce": 0.2, "bulk": 0.2, "query": 1, "search": 0.5}
        pauses |= {"alter": 15, "back_up": 20, "kill": 20}
        with ThreadPoolExecutor(len(pauses)) as pool:
            jobs = {name: pool.submit(repeat, getattr(load, name), pauses[name]) for name in pauses}
            samples, end = [], time.monotonic() + SECONDS
            try:
                while time.monotonic() < end and not any(job.done() for job in jobs.values()):
                    time.sleep(1)
                    samples.append(load.sample())
            finally:
                is_over.set()
        steps = {name: job.result() for name, job in jobs.items()}
        print(f"Steps: {steps}")

        count = steps["produce"] * MESSAGES
        raw = "SELECT count(), uniqExact(n), max(n) + 1 FROM t SETTINGS use_rollups = 0"
        settles(lambda: victim.rows(raw), [(count,) * 3])
        count = steps["bulk"] * DOCUMENTS
        assert victim.rows("SELECT count(), uniqExact(_id) FROM docs") == [(count, count)]
        steady.run("CHECK VIEW by_k; CHECK VIEW by_tag; CHECK TABLE t; CHECK TABLE docs")

    if SECONDS < 300:
        return
    fifths = list(itertools.batched(samples, len(samples) // 5))[:5]
    medians = {
        name: [statistics.median(one[name] for one in some) for some in fifths]
        for name in samples[0]
    }
    print(f"The median of each fifth: {medians}")
    for own in medians.values():
        assert own[-1] <= max(own[1:3]) * 1.25 + 5
