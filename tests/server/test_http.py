"""ClickHouse's HTTP interface, byte by byte."""

import gzip
import http.client
import json
import random
import re
import struct
import subprocess
import zlib

import brotli
import lz4.block
import lz4.frame
import pytest
import zstandard
from clickhouse_cityhash.cityhash import CityHash128
from prometheus_client.parser import text_string_to_metric_families

from harness import ROOT, clickhouse, rows
from serving import ENDLESS, wait_for

TABLE = "CREATE TABLE t (n UInt32, s String)"
FAILS_LATE = "SELECT number, throwIf(number = 900000) FROM numbers(1000000)"
CODECS = {
    "gzip": (gzip.compress, gzip.decompress),
    "br": (lambda data: brotli.compress(data, quality=1), brotli.decompress),
    "lz4": (lz4.frame.compress, lz4.frame.decompress),
    "zstd": (zstandard.compress, lambda data: zstandard.decompress(data, 1 << 26)),
}


def lines(count):
    return "".join(f"{n}\tx{n}\n" for n in range(count)).encode()


def test_where_the_query_stands(server):
    assert (
        server.text(None, method="GET") == server.text(None, method="GET", path="/ping") == "Ok.\n"
    )
    assert server.text(None, method="GET", query="SELECT 'a+b c&é'") == "a+b c&é\n"
    assert server.text("+ 2;", query="SELECT 1 -- comment") == "3\n"
    assert server.send(method="HEAD", query="SELECT 1").body == b""
    form = "".join(
        f'--edge\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{value}\r\n'
        for name, value in [("query", "SELECT {s:String}"), ("param_s", "a;\r\nb")]
    )
    kind = {"Content-Type": "multipart/form-data; boundary=edge"}
    assert server.text(form + "--edge--\r\n", headers=kind) == "a;\\r\\nb\n"
    table = (
        '--edge\r\nContent-Disposition: form-data; name="x"; filename="a"\r\n\r\n1\n2\n\r\n--edge--'
    )
    query = "SELECT sum(_1), 2 IN x FROM x"
    assert server.rows(table, headers=kind, query=query, x_types="UInt8") == [(3, 1)]
    server.fails(table, 36, "x_structure", headers=kind, query=query)
    server.fails(form, 36, "multipart", headers=kind)
    server.fails("", 62, "empty")
    server.fails("SELECT 1; SELECT 2", 62, "one statement")
    assert server.send(method="GET", path="/nope").status == 404
    assert server.send(method="DELETE").status == 405


def test_formats_databases_and_parameters(server):
    assert server.text("SELECT 1, 'a'", default_format="CSV") == '1,"a"\n'
    assert server.text("SELECT 1 AS a", headers={"X-ClickHouse-Format": "TSKV"}) == "a=1\n"
    reply = server.send("SELECT 1 FORMAT JSON", default_format="CSV", query_id="a\r\nX: y")
    assert reply.headers["X-ClickHouse-Format"] == "JSON"
    assert reply.headers["Content-Type"].startswith("application/json")
    assert reply.headers["X-ClickHouse-Timezone"] == "UTC"
    assert (reply.headers["X-ClickHouse-Query-Id"], reply.headers["X"]) == ("a%0D%0AX: y", None)
    server.run("CREATE DATABASE d")
    assert server.text("SELECT database()", database="d") == "d\n"
    assert server.text("SELECT database()", headers={"X-ClickHouse-Database": "d"}) == "d\n"
    server.fails("SELECT 1", 81, database="nope")
    query = "SELECT {a:Nullable(UInt8)}, {b:String}, {c:Array(String)}"
    assert server.rows(query, param_a="\\N", param_b="x\\ty", param_c="['p']") == [
        (None, "x\ty", ["p"])
    ]
    server.fails("SELECT 1", 115, "max_threads", max_thread=1)


def test_every_format_goes_out_and_in(server):
    server.run(TABLE)
    for name, is_input in rows(
        "SELECT name, is_input FROM system.formats WHERE is_output AND name NOT LIKE '%AsString'"
    ):
        reply = server.send(
            f"SELECT toUInt32(number + 10) AS n, 'a b' AS s FROM numbers(3) FORMAT {name}"
        )
        assert reply.status == 200
        if is_input:
            server.text(reply.body, query=f"INSERT INTO t FORMAT {name}")
            server.text(f"INSERT INTO t FORMAT {name}\n".encode() + reply.body)
            assert server.rows("SELECT sum(n), max(s) FROM t") == [(66, "a b")], name
            server.run("TRUNCATE TABLE t")


def test_large_inserts(server):
    server.run(TABLE)
    data = lines(300_000)
    pieces = (data[at : at + 70_001] for at in range(0, len(data), 70_001))
    reply = server.send(pieces, query="INSERT INTO t FORMAT TSV")
    assert json.loads(reply.headers["X-ClickHouse-Summary"])["written_rows"] == "300000"
    server.text("INSERT INTO t VALUES " + ",".join(f"({n}, 'x' || '{n}')" for n in range(300_000)))
    server.fails("INSERT INTO t VALUES " + "(1, ')'), " * 200_000 + "(-1, '')", 70, "Row 200001")
    server.text("INSERT INTO t (* EXCEPT (s)) VALUES (1 + 1)")
    server.text("INSERT INTO t FORMAT TSV\n")
    server.fails(data + b"-1\tx\n", 72, "line 300001", query="INSERT INTO t FORMAT TSV")
    assert server.rows("SELECT count(), uniqExact(n, s) FROM t") == [(600_001, 300_001)]
    server.fails("SELECT " + "1+" * 600_000 + "1", 167)
    server.fails("SELECT 1" + " " * 2_000_000 + "+ 1", 168, "at most")


def test_errors_are_spelt_as_clients_expect(server):
    reply = server.fails("SELECT * FROM nope", 60)
    assert reply.status == 404
    assert re.fullmatch(
        r"(?s)Code: 60\. DB::Exception: .* \(UNKNOWN_TABLE\) \(version 26\..*\)\n", reply.text
    )
    ours = re.findall(
        r'case (\w+): return \{"(\w+)"', (ROOT / "src/clickhouse/errors.cpp").read_text()
    )
    codes = dict(re.findall(r"(k\w+) = (\d+),", (ROOT / "src/base/error.h").read_text()))
    calls = ", ".join(f"errorCodeToName({codes[code]})" for code, _ in ours)
    assert clickhouse(f"SELECT {calls}").split() == [name for _, name in ours]


def test_an_error_in_mid_stream(server):
    response = server.begin(FAILS_LATE).getresponse()
    tag = response.headers["X-ClickHouse-Exception-Tag"]
    with pytest.raises(http.client.IncompleteRead) as cut:
        response.read()
    ending = rf"(?s)\r\n__exception__\r\n{tag}\r\n(Code: 395.*\n)(\d+) {tag}\r\n__exception__\r\n$"
    message, length = re.search(ending, cut.value.partial.decode()).groups()
    assert (response.status, int(length)) == (200, len(message))
    assert server.fails(FAILS_LATE, 395, wait_end_of_query=1).text.count("\n") < 5
    whole = "SELECT number FROM numbers(1000000)"
    assert server.text(whole, wait_end_of_query=1) == server.text(whole)


@pytest.mark.parametrize("name", CODECS)
def test_http_compression(server, name):
    compress, expand = CODECS[name]
    server.run(TABLE)
    data = lines(200_000)
    body = compress(b"INSERT INTO t FORMAT TSV\n") + compress(data)
    server.text(body, headers={"Content-Encoding": name})
    assert server.send(body[:-5], headers={"Content-Encoding": name}).code == 117
    accept = {"Accept-Encoding": f"snappy, {name};q=0.5"}
    reply = server.send("SELECT * FROM t ORDER BY n", headers=accept, enable_http_compression=1)
    assert (reply.headers["Content-Encoding"], expand(reply.body)) == (name, data)
    assert server.text("SELECT 1", headers=accept) == "1\n"


def test_other_encodings(server):
    assert server.text(zlib.compress(b"SELECT 1"), headers={"Content-Encoding": "deflate"}) == "1\n"
    assert server.send("SELECT 1", headers={"Content-Encoding": "snappy"}).status == 415
    assert (
        server.text("SELECT 1", headers={"Accept-Encoding": "gzip;q=0"}, enable_http_compression=1)
        == "1\n"
    )


def checksum(data):
    return struct.pack("<QQ", *divmod(CityHash128(data), 1 << 64))


def frame(method, data):
    packed = {
        2: bytes,
        0x82: lambda d: lz4.block.compress(d, store_size=False),
        0x90: zstandard.compress,
    }[method](data)
    body = struct.pack("<BII", method, len(packed) + 9, len(data)) + packed
    return checksum(body) + body


def test_native_compression(server):
    server.run("CREATE TABLE t (n UInt8) ENGINE = Memory")
    chance = random.Random(1)
    pieces = [chance.randbytes(size) for size in [*range(420), 100_000]]
    frames = b"".join(frame(method, piece) for method in (2, 0x82, 0x90) for piece in pieces)
    server.text(frame(0x82, b"INSERT INTO t FORMAT RowBinary\n") + frames, decompress=1)
    server.fails(
        frames[:-1] + b"!", 117, "checksum", decompress=1, query="INSERT INTO t FORMAT RowBinary"
    )
    server.fails("SELECT 'this is no frame of any kind'", 117, "decompress=1", decompress=1)
    rest, plain = server.send("SELECT * FROM t FORMAT RowBinary", compress=1).body, b""
    while rest:
        method, size, plain_size = struct.unpack_from("<BII", rest, 16)
        assert (method, rest[:16]) == (0x82, checksum(rest[16 : 16 + size]))
        plain += lz4.block.decompress(rest[25 : 16 + size], plain_size)
        rest = rest[16 + size :]
    assert plain == b"".join(pieces) * 3


def test_sessions(server):
    server.run(
        "SET max_threads = 1; CREATE TEMPORARY TABLE own (n UInt8); USE system", session_id="a"
    )
    state = "SELECT getSetting('max_threads'), database(), (SELECT count() FROM own)"
    assert server.rows(state, session_id="a", max_threads=2) == [(2, "system", 0)]
    assert server.rows(state, session_id="a", session_check=1) == [(1, "system", 0)]
    server.fails(state, 60, session_id="b")
    server.fails("SELECT 1", 372, session_id="c", session_check=1)
    running = server.begin_endless("x", session_id="a")
    server.fails("SELECT 1", 373, session_id="a")
    running.close()
    server.text("SELECT 1", session_id="b", session_timeout=0)
    server.fails("SELECT 1", 372, session_id="b", session_check=1)
    server.text("SELECT 1", session_id="a2", close_session=1, stacktrace=0)
    server.fails("SELECT 1", 372, session_id="a2", session_check=1)


def test_a_get_only_reads(server):
    server.run(TABLE)
    for sql in [
        "INSERT INTO t VALUES (1, '')",
        "DROP TABLE t",
        "DROP TABLE t; ",
        "SELECT 1 INTO OUTFILE 'x'",
        "INSERT INTO t SETTINGS readonly = 0 SELECT 1, ''",
        "KILL QUERY WHERE 1",
        "SYSTEM STOP MERGES",
        "CREATE TEMPORARY TABLE u (n UInt8)",
    ]:
        server.fails(None, 164, method="GET", query=sql, readonly=0)
    assert server.rows("SELECT count() FROM t") == [(0,)]


def test_ways_to_end_a_query(server):
    running = server.begin_endless("a")
    server.fails("SELECT 1", 216, query_id="a")
    assert server.rows("KILL QUERY WHERE query_id = 'a' TEST")[0][1:] == ("a", "default", ENDLESS)
    assert server.is_running("a")
    assert [row[:2] for row in server.rows("KILL QUERY WHERE user = 'default' SYNC")] == [
        ("finished", "a")
    ]
    assert not server.is_running("a")
    assert b"Code: 394." in running.getresponse().read()

    server.begin_endless("b").close()
    wait_for(lambda: not server.is_running("b"))
    assert server.fails(ENDLESS, 159, max_execution_time=0.1).status == 408
    logged = "SELECT query_id, exception_code FROM system.query_log WHERE query_id IN ('a', 'b')"
    assert server.rows(logged) == [("a", 394), ("b", 394)]


def test_progress_comes_while_the_query_runs(server):
    response = server.begin(ENDLESS, send_progress_in_http_headers=1, query_id="a").sock.makefile(
        "rb"
    )
    counts = []
    while len(counts) < 3:
        name, _, value = response.readline().partition(b": ")
        if name == b"X-ClickHouse-Progress":
            counts.append(int(json.loads(value)["read_rows"]))
    assert counts == sorted(set(counts))
    server.run("KILL QUERY WHERE query_id = 'a'")
    assert b"X-ClickHouse-Exception-Code: 394\r\n" in iter(response.readline, b"\r\n")


def test_one_connection_takes_many_requests(server):
    request = b"POST / HTTP/1.1\r\nContent-Length: 8\r\n\r\n%s"
    last = b"GET /?query=SELECT+number+FROM+numbers(300000) HTTP/1.0\r\n\r\n"
    with server.connect() as connection:
        connection.sendall(request % b"SELECT 1" + request % b"SELECT x" + last)
        answers = connection.makefile("rb").read()
    assert re.findall(rb"HTTP/1.1 (\d+)", answers) == [b"200", b"404", b"200"]
    assert answers.endswith(b"\n299998\n299999\n")


def test_a_client_that_waits_for_leave(server):
    command = [
        "curl",
        "-sv",
        "--noproxy",
        "*",
        "-HExpect: 100-continue",
        "--data-binary",
        "SELECT 7",
    ]
    done = subprocess.run([*command, server.url], capture_output=True, text=True)
    assert (done.stdout, "100 Continue" in done.stderr) == ("7\n", True)


def test_metrics_and_logs(server):
    server.run(f"{TABLE}; INSERT INTO t SELECT number, '' FROM numbers(5)")
    server.fails("SELECT '\udcff\n', nope".encode(errors="surrogateescape"), 47)
    families = text_string_to_metric_families(server.text(None, method="GET", path="/metrics"))
    values = {sample.name: sample.value for family in families for sample in family.samples}
    wanted = {"queries_total": 3, "failed_queries_total": 1, "inserted_rows_total": 5, "parts": 1}
    assert {name: values[f"tallystick_{name}"] for name in wanted} == wanted
    assert [
        (line["event"], line.get("code")) for line in map(json.loads, server.log().splitlines())
    ] == [("ready", None), ("query", 47)]
    assert server.rows("SELECT query_kind, written_rows FROM system.query_log")[:2] == [
        ("Create", 0),
        ("Insert", 5),
    ]
    wait_for(lambda: server.rows("SELECT max(inserts_total) FROM system.metric_log") == [(1,)])


def test_a_table_that_is_made_with_rows_counts_them(server):
    reply = server.send("CREATE TABLE t AS SELECT * FROM numbers(7)")
    summary = json.loads(reply.headers["X-ClickHouse-Summary"])
    assert summary["written_rows"] == "7"
    size = server.rows("SELECT sum(bytes_on_disk) FROM system.parts")
    assert size == [(int(summary["written_bytes"]),)]
