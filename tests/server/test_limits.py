"""Bad requests are refused, and harm no other. The server starts and stops cleanly."""

import contextlib
import gzip
import json
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import PROGRAM, ROOT, rows
from serving import Server, wait_for

INSERT = b"POST /?query=INSERT+INTO+t+FORMAT+TSV HTTP/1.1\r\n"
CHUNKED = INSERT + b"Transfer-Encoding: chunked\r\n\r\n"
LIMITS = "[limits]\nhead_seconds = 1\nstall_seconds = 1\nidle_seconds = 1\nbody_bytes = '8M'"


def status_on(connection):
    return int(connection.makefile("rb").readline().split()[1])


def test_malformed_requests():
    with Server(LIMITS) as server:
        server.run("CREATE TABLE t (n UInt8)")
        for request, status in [
            (b"\x16\x03\x01 no HTTP\r\n\r\n", 400),
            (b"GET / HTTP/1.1\r\nno colon\r\n\r\n", 400),
            (INSERT + b"Content-Length: -1\r\n\r\n", 400),
            (INSERT + b"Content-Length: 2\r\nContent-Length: 4\r\n\r\n1\n2\n", 400),
            (INSERT + b"Content-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400),
            (INSERT + b"Transfer-Encoding: gzip\r\n\r\n", 400),
            (CHUNKED + b"2\r\n1\n\r\nzz\r\n", 400),
            (INSERT + b"Content-Length: 9000000\r\n\r\n", 413),
            (b"GET / HTTP/1.1\r\nHost: loc", 408),
            (INSERT + b"Content-Length: 4\r\n\r\n1\n", 408),
        ]:
            with server.connect() as connection:
                connection.sendall(request)
                assert status_on(connection) == status, request
        with server.connect() as silent:
            assert silent.recv(1) == b""
        assert (
            server.text(None, method="GET", query=f"SELECT length('{'x' * 1_000_000}')")
            == "1000000\n"
        )
        assert server.rows("SELECT count() FROM t") == [(0,)]


@pytest.mark.parametrize(
    ("start", "piece", "status"),
    [
        (b"GET /", b"a" * 60_000, 431),
        (b"GET / HTTP/1.1\r\n", b"A: b\r\n" * 10_000, 431),
        (CHUNKED + b"1;", b"a" * 60_000, 400),
        (CHUNKED, b"8000\r\n" + b"1\n" * 0x4000 + b"\r\n", 413),
    ],
    ids=["line", "headers", "extension", "body"],
)
def test_endless_requests(start, piece, status):
    with (
        Server("limits.body_bytes = '8M'") as server,
        server.connect() as connection,
        ThreadPoolExecutor() as pool,
    ):
        server.run("CREATE TABLE t (n UInt8)")
        connection.sendall(start)
        answered = pool.submit(status_on, connection)
        with contextlib.suppress(OSError):
            while not answered.done():
                connection.sendall(piece)
        assert answered.result() == status
        assert server.rows("SELECT count() FROM t") == [(0,)]


def test_a_head_that_drips():
    with Server(LIMITS) as server, server.connect() as connection, ThreadPoolExecutor() as pool:
        connection.sendall(b"GET /")
        answered = pool.submit(status_on, connection)
        wait_for(lambda: answered.done() or connection.sendall(b"a"))
        assert answered.result() == 408


def test_a_bomb(server):
    server.run("CREATE TABLE t (n UInt8)")
    bomb = gzip.compress(bytes(1 << 24)) * 50
    server.fails(
        bomb,
        307,
        "expands",
        query="INSERT INTO t FORMAT RowBinary",
        headers={"Content-Encoding": "gzip"},
    )


@pytest.mark.parametrize("size", [10, 3_000_000])
def test_an_upload_that_breaks_off(server, size):
    server.run("CREATE TABLE t (n UInt8)")
    data = b"1\n" * size
    for head in [
        INSERT + b"Content-Length: %d\r\n\r\n" % (len(data) + 2),
        CHUNKED + b"%x\r\n" % len(data),
    ]:
        with server.connect() as connection:
            connection.sendall(head + data + b"\r\n" * (b"chunked" in head))
            connection.shutdown(socket.SHUT_WR)
            assert b"broken off" in connection.makefile("rb").read()
    assert server.rows("SELECT count() FROM t") == [(0,)]


def test_a_reader_that_stalls():
    with Server(LIMITS) as server:
        stalled = server.begin("SELECT number FROM system.numbers", query_id="a")
        logged = "SELECT exception_code FROM system.query_log WHERE query_id = 'a'"
        assert wait_for(lambda: server.rows(logged)) == [(209,)]
        stalled.close()


def test_the_queue():
    with Server("[limits]\nrunning_queries = 1\nwaiting_queries = 1") as server:
        server.run("CREATE TABLE t (n UInt8)")
        with server.connect() as uploading:
            uploading.sendall(CHUNKED + b"400000\r\n" + b"1\n" * 1_000_000)
            first = server.begin_endless("first")
            second = server.begin("SELECT 2")
            wait_for(lambda: server.rows("SELECT 1 FROM system.processes WHERE is_waiting"))
            assert server.fails("SELECT 3", 202, "1 are running and 1 are waiting").status == 503
            server.run("KILL QUERY WHERE query_id = 'first'")
            assert (second.getresponse().read(), first.getresponse().status) == (b"2\n", 500)
    with Server("[limits]\nrunning_queries = 1\nwait_seconds = 1") as server:
        first = server.begin_endless("first")
        server.fails("SELECT 2", 202, "has waited 1 s")
        assert server.rows(
            "SELECT query_id FROM system.processes WHERE query LIKE 'SELECT sum%'"
        ) == [("first",)]
        server.fails("SELECT (SELECT 1) FROM system.processes", 202, "has waited 1 s")
        first.close()


def test_too_many_connections():
    with Server("limits.connections = 3") as server:
        with server.connect(), server.connect(), server.connect():
            assert server.fails("SELECT 1", 202, "3 connections").status == 503
        wait_for(lambda: server.send("SELECT 1").status == 200)


def test_queries_share_the_memory():
    groups = """SELECT count()
        FROM (SELECT toString(number) AS k, count() FROM numbers(2000000) GROUP BY k)"""
    with Server("limits.memory = '150M'") as server, ThreadPoolExecutor(8) as pool:
        assert list(pool.map(server.text, [groups] * 8)) == ["2000000\n"] * 8
        server.fails(
            "SELECT length(groupArray(number)) FROM numbers(100000000)", 241, max_memory_usage="10G"
        )


def test_a_clean_stop():
    with (
        Server("limits.stop_seconds = 2") as server,
        server.connect() as idle,
        server.connect() as uploading,
    ):
        server.run("CREATE TABLE t (n UInt8)")
        uploading.sendall(CHUNKED + b"2\r\n1\n\r\n")
        endless = server.begin_endless("a")
        server.process.terminate()
        assert idle.recv(1) == b""
        uploading.sendall(b"0\r\n\r\n")
        assert status_on(uploading) == 200
        assert b"Code: 394." in endless.getresponse().read()
        server.process.wait(60)
    assert json.loads(server.log().splitlines()[-1])["event"] == "stopped"
    assert rows("SELECT * FROM t", path="data") == [(1,)]


def refusal(*flags, config=""):
    Path("other.toml").write_text(config)
    done = subprocess.run(
        [PROGRAM, "server", "--config=other.toml", *flags],
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.returncode == 1
    return done.stderr


def test_what_keeps_it_from_starting(server):
    assert "--path" in refusal()
    assert "Another process" in refusal("--path=data", "--http-port=0", "--es-port=0")
    assert "in use" in refusal("--path=other", f"--http-port={server.port}")
    assert "line 2, limits.memry: There is no such key. Did you mean 'limits.memory'" in refusal(
        config="[limits]\nmemry = 1"
    )
    assert "0 to 65535" in refusal(config="http_port = 70000")
    assert "line 1" in refusal(config="path = unquoted")
    assert "max_threads" in refusal(config="settings.max_threads = 'many'")
    assert "both" in refusal(config="tls.key = 'a'")
    assert "none.pem for TLS (No such file" in refusal(
        "--path=other", config="tls = {key = 'none.pem', certificate = 'none.pem'}"
    )


def test_the_example_configuration():
    example = (ROOT / "examples/tallystick.toml").read_text()
    without_tls = re.sub(r"(?m)^#?(certificate|key|user_files) =.*", "", example)
    with Server(re.sub(r"(?m)^#(\w+ = )", r"\1", without_tls)) as server:
        assert server.rows("SELECT getSetting('max_execution_time')") == [(600,)]
