"""Several servers over one PostgreSQL catalog."""

import contextlib
import http.client
import random
import socket
import threading
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from harness import DIGEST, fails, rows, seeded, text
from migrating import steadily
from postgres import psql
from searching import Api
from serving import Server, basic, wait_for

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("stores")]

LARGE = "SELECT cityHash64(number) FROM numbers(300000)"
WITH_VIEW = """CREATE TABLE t (n UInt64) ORDER BY n;
    CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY k
    AS SELECT n % 3 AS k, count() AS c FROM t GROUP BY k"""


def serve(name, catalog, parts="../parts", more=""):
    return Server(f'catalog = "{catalog}"\nparts = "{parts}"\n{more}', folder=name)


def files():
    return set(Path("parts").glob("*/*.parquet"))


@pytest.fixture
def pair(catalog):
    with serve("a", catalog) as a, serve("b", catalog) as b:
        yield a, b


def test_each_server_sees_at_once_what_the_other_has_done(pair):
    a, b = pair
    a.run(WITH_VIEW)
    b.text("INSERT INTO t VALUES (1), (2)", insert_deduplication_token="x")
    a.text("INSERT INTO t VALUES (1), (2)", insert_deduplication_token="x")
    assert a.rows("SELECT sum(c) FROM v") == [(2,)]
    a.run("ALTER TABLE t ADD COLUMN s String DEFAULT toString(n); RENAME TABLE t TO u")
    b.text("DELETE FROM u WHERE n = 1")
    assert a.rows("SELECT * FROM u") == b.rows("SELECT * FROM u") == [(2, "2")]
    a.run("CREATE USER x IDENTIFIED BY 'p'; GRANT READ ON *.* TO x; DROP TABLE v")
    assert b.rows("SHOW TABLES", headers=basic("x", "p")) == [("u",)]

    a.text("CREATE TABLE m (n UInt8) ENGINE = Memory")
    for server in a, b, b:
        server.text("INSERT INTO m VALUES (1)", insert_deduplication_token="x")
    assert a.rows("SELECT * FROM m") == b.rows("SELECT * FROM m") == [(1,)]

    first, second = Api(a.es_url), Api(b.es_url)
    for n, side in enumerate([first, second, first, second]):
        side("PUT /i/_doc/1", {"n": n, f"f{n}": 1})
        assert [one["n"] for one in (first if n % 2 else second).sources("i").values()] == [n]


@seeded(1)
def test_no_acknowledged_insert_is_lost_among_changes_and_kills(pair, seed):
    chance, acknowledged = random.Random(seed), []
    pair[0].run(WITH_VIEW)

    def writer(own):
        def write(n):
            for attempt in range(10**6):
                with contextlib.suppress(OSError, http.client.HTTPException):
                    insert = f"INSERT INTO t (n) VALUES ({n * 4 + own})"
                    token = {"insert_deduplication_token": insert}
                    pair[(own + attempt) % 2].text(insert, **token)
                    return acknowledged.append(n * 4 + own)

        return write

    with steadily(*map(writer, range(4))):
        for n in range(6):
            known = len(acknowledged)
            wait_for(lambda known=known: len(acknowledged) > known + 30)
            for statement in [
                f"""CREATE MATERIALIZED VIEW v{n} ENGINE = SummingMergeTree ORDER BY () POPULATE
                AS SELECT count() AS c FROM t""",
                f"ALTER TABLE t ADD COLUMN x{n} UInt64 DEFAULT n + 1",
                "OPTIMIZE TABLE t",
            ]:
                chance.choice(pair).text(statement)
            victim = chance.choice(pair)
            victim.process.kill()
            victim.process.wait()
            victim.start()
    for server in pair:
        assert server.rows("SELECT n FROM t ORDER BY n") == [(n,) for n in sorted(acknowledged)]
        for view in "v", *(f"v{n}" for n in range(6)):
            assert server.rows(f"SELECT sum(c) FROM {view}") == [(len(acknowledged),)]


def test_a_file_stays_while_another_server_reads_it(pair, catalog):
    a, b = pair
    a.run(f"CREATE TABLE t (n UInt64) ORDER BY n; INSERT INTO t {LARGE}")
    reading = b.begin("SELECT count() FROM t, system.numbers WHERE n = number", query_id="q")
    wait_for(lambda: b.is_running("q"))
    held = files()
    a.text("DROP TABLE t")
    for _ in range(2):
        now = psql(catalog, "SELECT now()")
        heard = f"SELECT bool_and(seen > '{now}') FROM tallystick.processes"
        wait_for(lambda heard=heard: psql(catalog, heard) == "t")
    assert files() == held != set()
    reading.close()
    wait_for(lambda: not files())


def test_only_the_strays_of_dead_processes_are_removed(catalog):
    with serve("a", catalog) as a:
        a.run(f"CREATE TABLE t (n UInt64) ORDER BY n; INSERT INTO t {LARGE}")
        kept = files()
        some = min(kept)
        coming, stray = (some.with_stem(f"{w}{0:016}") for w in (some.name[:8], "00000002"))
        coming.touch()
        stray.touch()
        with serve("b", catalog):
            wait_for(lambda: not stray.exists())
        assert files() == kept | {coming}

        psql(catalog, "DELETE FROM tallystick.processes")
        a.text(f"INSERT INTO t {LARGE}")
        assert a.rows("SELECT count() FROM t") == [(600_000,)]


class Cutter:
    """Stands before PostgreSQL. It can cut a connection just before or just after a COMMIT."""

    def __init__(self, catalog):
        self.behind = urlsplit(catalog).port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = catalog.replace(f":{self.behind}/", f":{self.listener.getsockname()[1]}/")
        self.cuts = None
        self.is_down = False
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            client = self.listener.accept()[0]
            behind = socket.create_connection(("127.0.0.1", self.behind))
            for ends in (client, behind), (behind, client):
                threading.Thread(target=self.pass_on, args=ends, daemon=True).start()

    def pass_on(self, source, target):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 16)) and not self.is_down:
                is_answer = source.getpeername()[1] == self.behind
                if b"COMMIT\0" in data and self.cuts == ("after" if is_answer else "before"):
                    self.cuts = None
                    break
                target.sendall(data)
        for end in source, target:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def test_a_lost_answer_is_settled_by_looking_and_a_lost_catalog_is_an_error(catalog):
    cutter = Cutter(catalog)
    with serve("a", cutter.url) as a:
        a.run(f"{WITH_VIEW}; SYSTEM STOP MERGES")
        cutter.cuts = "before"
        a.fails(f"INSERT INTO t {LARGE}", 210, "Nothing is changed")
        assert files() == set()
        cutter.cuts = "after"
        a.text(f"INSERT INTO t {LARGE}")
        assert cutter.cuts is None
        cutter.is_down = True
        a.fails("SELECT count() FROM t", 210, "cannot be reached")
        cutter.is_down = False
        assert a.rows("SELECT count(), (SELECT sum(c) FROM v) FROM t") == [(300_000, 300_000)]


def test_a_catalog_that_differs_after_a_failover_is_read_again(catalog):
    with serve("a", catalog) as a:
        a.run("CREATE TABLE t (n UInt8) ORDER BY n; INSERT INTO t VALUES (1)")
        psql(catalog, "DELETE FROM tallystick.parts")
        ours = "application_name = 'tallystick' AND datname = current_database()"
        psql(catalog, f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {ours}")
        assert a.rows("SELECT count() FROM t") == [(0,)]


def test_long_tokens_are_told_apart(pair):
    pair[0].run(WITH_VIEW)
    start = random.Random(1).randbytes(3000).hex()
    for server, end in zip(pair * 2, "aaab", strict=True):
        server.text("INSERT INTO t VALUES (1)", insert_deduplication_token=start + end)
    assert pair[0].rows("SELECT count() FROM t") == [(2,)]


def test_three_shards_on_s3_give_the_answers_of_one_table(catalog, parts_on_s3):
    source = "SELECT number AS id, cityHash64(id) % 1000 AS k, id / 7 AS x FROM numbers(1000000)"
    query = "SELECT k, avg(x), uniqExact(id) FROM {} GROUP BY k ORDER BY k"
    with contextlib.ExitStack() as stack:
        servers = [
            stack.enter_context(serve(f"s{n}", catalog, parts_on_s3, f"shard = {n}"))
            for n in (1, 2, 3)
        ]
        servers[0].run("""CREATE CLUSTER c SHARDS (2, 2, 5);
            CREATE TABLE t ON CLUSTER c (id UInt64, k UInt64, x Float64) ORDER BY k;
            CREATE TABLE d AS t ENGINE = Distributed(c, default, t, id)""")
        servers[1].text(f"INSERT INTO d {source}")
        wanted = text(query.format(f"({source})"))
        assert [one.text(query.format("d")) for one in servers] == [wanted] * 3
        own = "SELECT min(id % 9), max(id % 9) FROM t"
        assert [one.rows(own) for one in servers] == [[(0, 1)], [(2, 3)], [(4, 8)]]


def test_parts_on_s3_with_a_local_catalog_and_a_small_cache(parts_on_s3):
    place = {"path": "data", "parts": parts_on_s3, "parts-cache": "1MB"}
    source = "SELECT cityHash64(number) AS n FROM numbers(4000000)"
    text(f"CREATE TABLE t ORDER BY n AS {source}; OPTIMIZE TABLE t", **place)
    assert text(f"SELECT {DIGEST} FROM t", **place) == text(f"SELECT {DIGEST} FROM ({source})")
    listed = f"SELECT uniqExact(_file) FROM s3('{parts_on_s3}/*/*.parquet')"
    assert rows(listed) == [(1,)]
    fails("SELECT 1", "--parts must be the place", path="data")
    fails("SELECT 1", "--parts must be the place", path="data", parts=parts_on_s3 + "2")
    text("DROP TABLE t", **place)
    fails(listed, "*.parquet")


def test_wrong_locations_are_refused(catalog):
    fails("SELECT 1", "--parts too", catalog=catalog)
    fails("SELECT 1", "--path or --catalog", parts="parts")
    fails("SELECT 1", "does not exist", catalog=catalog + "x", parts="parts")
    fails("SELECT 1", "must be like", catalog="mysql://a:b@c/d", parts="parts")
    text("CREATE TABLE t ORDER BY n AS SELECT 1 AS n", path="data")
    fails("SELECT 1", "made without --parts", path="data", parts="parts")
