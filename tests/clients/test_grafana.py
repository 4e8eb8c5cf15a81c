"""The requests of Grafana's ClickHouse plugin, set to HTTP."""

import gzip

from harness import clickhouse

USUAL = {"default_format": "Native", "client_protocol_version": 54460, "max_execution_time": 65}
BLOCK_INFO = b"\x01\x00\x02\xff\xff\xff\xff\x00"
ROWS = """SELECT toDateTime(1700000000 + number * 7) AS time, toString(number % 3) AS host,
    number AS ms FROM numbers(100)"""
PANELS = [
    """SELECT toStartOfInterval(toDateTime(time), INTERVAL 20 second) AS t, host, avg(ms)
    FROM "hits"
    WHERE time >= toDateTime(1700000100) AND time <= toDateTime(1700000500) GROUP BY t, host
    ORDER BY t, host""",
    """SELECT toStartOfInterval(toDateTime64(time, 3), INTERVAL 500 millisecond) AS t, count()
    FROM "hits" WHERE time >= fromUnixTimestamp64Milli(1700000600000) GROUP BY t ORDER BY t""",
    "SELECT count() FROM hits WHERE time >= toDate('2023-11-14') AND 1=1",
    "SELECT DISTINCT host FROM hits ORDER BY host LIMIT 1000",
]


def block(*columns):
    """Of one row, from each column's name, type and bytes."""
    parts = (bytes([len(name), *name, len(type), *type, 0, *data]) for name, type, data in columns)
    return BLOCK_INFO + bytes([len(columns), 1]) + b"".join(parts)


def test_the_handshake(server):
    sql = "SELECT displayName(), version(), revision(), timezone()"
    assert server.send(sql, headers={"Accept-Encoding": "gzip"}, **USUAL).body == block(
        (b"displayName()", b"String", b"\x0aTallystick"),
        (b"version()", b"String", b"\x0926.11.1.1"),
        (b"revision()", b"UInt32", (54460).to_bytes(4, "little")),
        (b"timezone()", b"String", b"\x03UTC"),
    )
    reply = server.send(
        "SELECT 1", headers={"Accept-Encoding": "gzip"}, enable_http_compression=1, **USUAL
    )
    assert gzip.decompress(reply.body) == block((b"1", b"UInt8", b"\x01"))


def test_the_editor_and_panels(server):
    server.run(f"CREATE TABLE hits AS {ROWS}")
    for sql, word in [
        ("SHOW DATABASES", b"default"),
        ('SHOW TABLES FROM "default"', b"hits"),
        ('DESC TABLE "default"."hits"', b"DateTime"),
        ("SELECT name, type, table FROM system.columns WHERE database IN ('default')", b"host"),
        (
            """SELECT name, is_aggregate, case_insensitive, alias_to, origin, description, syntax,
            arguments, returned_value, examples, categories FROM system.functions LIMIT 10000""",
            b"uniqExact",
        ),
    ]:
        body = server.send(sql, **USUAL).body
        assert body.startswith(BLOCK_INFO) and word in body
    for sql in PANELS:
        assert server.send(sql, **USUAL).body.startswith(BLOCK_INFO)
        assert server.text(sql) == clickhouse(f"WITH hits AS ({ROWS}) {sql}")
    assert server.rows("SELECT ms FROM hits ORDER BY ms LIMIT 5", limit=2) == [(0,), (1,)]
    filtered = (
        r"SELECT count() FROM hits settings additional_table_filters={'hits' : ' host = \'1\' '}"
    )
    assert server.rows(filtered) == [(33,)]
