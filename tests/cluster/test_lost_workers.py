"""Workers that die, freeze or join, a head that is lost, and statements that are cancelled."""

import os
import random
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ray_cluster
from harness import DIGEST, fails, rows
from serving import Server, wait_for

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("ray")]

ROWS = 100_000_000
SOURCE = f"(SELECT number AS n, cityHash64(n) % 300000 AS k FROM numbers({ROWS}))"
GROUPS = f"SELECT count(), {DIGEST} FROM (SELECT k, count(), avg(n / 3) FROM {SOURCE} GROUP BY k)"
SOME = f"(SELECT * FROM {SOURCE} WHERE k % 20 = 0)"
FILTERED = f"SELECT n FROM {SOURCE} WHERE k = 7"
LONG = "SELECT sum(sipHash64(toString(number))) FROM numbers(1000000000000)"
KILLS = int(os.environ.get("WORKER_KILLS", "3"))


class Cluster:
    def __init__(self, server, ray):
        self.server, self.ray = server, ray

    def nodes(self):
        return sorted(self.ray.cluster.worker_nodes, key=ray_cluster.processes_of)

    def progress(self, query_id):
        found = self.server.rows(
            f"SELECT read_rows FROM system.processes WHERE query_id = '{query_id}'"
        )
        return found[0][0] if found else -1

    def meanwhile(self, sql, rows_read, act):
        """Acts once the statement has read so many rows. Gives its reply."""
        with ThreadPoolExecutor() as thread:
            reply = thread.submit(self.server.send, sql, query_id="q")
            wait_for(lambda: self.progress("q") >= rows_read or reply.done())
            assert not reply.done(), reply.result().text
            act()
            return reply.result()

    def kill(self, node):
        ray_cluster.send(node, signal.SIGKILL)
        self.ray.cluster.remove_node(node, allow_graceful=False)

    def busy_seconds(self):
        processes = (one for node in self.nodes() for one in ray_cluster.processes_of(node))
        fields = (
            Path(f"/proc/{one}/stat").read_text().rsplit(")")[-1].split() for one in processes
        )
        return sum(int(one[11]) + int(one[12]) for one in fields) / os.sysconf("SC_CLK_TCK")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    config = 'ray = "{}"\n[settings]\nmin_rows_for_workers = 1000000\nmax_threads = 2'
    with (
        ray_cluster.running(2) as (address, ray),
        Server(config.format(address), folder=tmp_path_factory.mktemp("ray")) as server,
    ):
        server.text(GROUPS)
        yield Cluster(server, ray)


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_killed_worker_changes_no_answer(cluster, seed):
    chance, server = random.Random(seed), cluster.server
    server.run("DROP TABLE IF EXISTS t; CREATE TABLE t (n UInt64, k UInt32) ORDER BY k")
    sql = [GROUPS, FILTERED, f"INSERT INTO t SELECT * FROM {SOME}"][seed % 3]
    victim = chance.choice(cluster.nodes())
    reply = cluster.meanwhile(sql, chance.randint(1, ROWS // 2), lambda: cluster.kill(victim))
    cluster.ray.add_node(1)
    assert (reply.status, reply.code) == (200, 0), reply.text
    if reply.text:
        assert reply.text == server.text(sql, use_workers=0)
        assert f'"read_rows":"{ROWS}"' in reply.headers["X-ClickHouse-Summary"]
    else:
        digest = f"SELECT count(), {DIGEST} FROM "
        assert server.rows(digest + "t") == server.rows(digest + SOME, use_workers=0)


def test_a_frozen_worker_is_done_without(cluster):
    victim = cluster.nodes()[0]
    try:
        reply = cluster.meanwhile(
            GROUPS, ROWS // 2, lambda: ray_cluster.send(victim, signal.SIGSTOP)
        )
    finally:
        cluster.kill(victim)
        cluster.ray.add_node(1)
    assert reply.text == cluster.server.text(GROUPS, use_workers=0)


def test_a_query_outlasts_all_its_workers_and_goes_on_with_a_larger_one(cluster):
    def replace():
        for node in cluster.nodes():
            cluster.kill(node)
        cluster.ray.add_node(2)

    reply = cluster.meanwhile(GROUPS, 1, replace)
    cluster.ray.add_node(1)
    assert reply.text == cluster.server.text(GROUPS, use_workers=0)


def test_a_cancelled_query_stops_on_the_workers(cluster):
    kill = "KILL QUERY WHERE query_id = 'q'"
    assert cluster.meanwhile(LONG, 1, lambda: cluster.server.text(kill)).code == 394

    def is_idle():
        before = cluster.busy_seconds()
        time.sleep(0.5)
        return cluster.busy_seconds() - before < 0.1

    wait_for(is_idle, 20)
    cluster.server.fails(LONG, 159, max_execution_time=0.3)


def test_a_lost_head_is_an_error(cluster):
    """The last of this cluster."""
    head = cluster.ray.cluster.head_node
    reply = cluster.meanwhile(LONG, 1, head.kill_gcs_server)
    assert reply.code == 210 and "Ray cluster" in reply.text, reply.text
    cluster.server.fails(GROUPS, 210, "Cannot reach its head")
    assert cluster.server.rows("SELECT count() FROM numbers(5)") == [(5,)]


def test_what_keeps_a_cluster_out_of_reach_is_named(monkeypatch):
    for name, value in ray_cluster.ENVIRONMENT.items():
        monkeypatch.setenv(name, value)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        fails(GROUPS, "Code: 210", address, "refused", ray=address, max_threads=2)
        assert rows("SELECT 1", ray=address) == [(1,)]
        fails(GROUPS, "HOST:PORT", ray="ray://somewhere", max_threads=2)
        monkeypatch.setenv("PYTHONPATH", "")
        fails(GROUPS, "No module named 'tallystick'", "make python", ray=address, max_threads=2)
        monkeypatch.setenv("TALLYSTICK_PYTHON", "/no/python")
        fails("SELECT 1", "/no/python", "TALLYSTICK_PYTHON", ray=address)
