"""Who is let in, and what they can reach."""

import contextlib
import os
import socket
import ssl
import subprocess
import urllib.request
from pathlib import Path

from harness import PROGRAM, run, text
from serving import Server, basic

ADA = {"headers": basic("ada", "s3cr:et é")}
SETUP = """CREATE USER ada IDENTIFIED BY 's3cr:et é'; CREATE DATABASE shop; CREATE DATABASE vault;
    CREATE TABLE shop.t (n UInt8); CREATE TABLE vault.t (n UInt8); INSERT INTO vault.t VALUES (7)"""
# With the least grant on shop that each needs.
NEEDS = {
    "SELECT * FROM shop.t": "READ",
    "SELECT 1 IN shop.t": "READ",
    "CHECK TABLE shop.t": "READ",
    "INSERT INTO shop.t VALUES (1)": "INSERT",
    "TRUNCATE TABLE shop.t": "WRITE",
    "OPTIMIZE TABLE shop.t": "WRITE",
    "DELETE FROM shop.t WHERE n = 1": "READ, WRITE",
    "ALTER TABLE shop.t COMMENT COLUMN n 'x'": "ADMIN",
    "CREATE TABLE shop.u (n UInt8)": "ADMIN",
    "RENAME TABLE shop.u TO shop.v": "ADMIN",
    "DROP TABLE shop.v": "ADMIN",
    "GRANT READ ON shop.* TO default": "ADMIN",
}
BEYOND_SHOP = [
    "SELECT (SELECT max(n) FROM vault.t)",
    "SELECT * FROM shop.t SETTINGS additional_table_filters = {'shop.t': 'n IN vault.t'}",
    "SELECT * FROM shop.peek",
    "EXPLAIN SELECT * FROM vault.t",
    "DESCRIBE vault.t",
    "SHOW CREATE TABLE vault.t",
    "EXISTS vault.t",
    "INSERT INTO shop.t SELECT * FROM vault.t",
    "UPDATE shop.t SET n = (SELECT max(n) FROM vault.t) WHERE 1",
    "CREATE TABLE shop.u AS vault.t",
    "CREATE TABLE shop.u (n UInt8, m UInt8 DEFAULT n IN vault.t)",
    "ALTER TABLE shop.t ADD COLUMN m UInt8 DEFAULT n IN vault.t",
    "CREATE VIEW shop.v AS SELECT * FROM vault.t",
    "CREATE MATERIALIZED VIEW shop.v TO shop.t AS SELECT * FROM vault.t",
    "CREATE MATERIALIZED VIEW shop.v TO vault.t AS SELECT * FROM shop.t",
    "CREATE MATERIALIZED VIEW shop.v AS SELECT n FROM shop.t JOIN vault.t AS b USING n",
    "RENAME TABLE vault.t TO shop.u",
    "DROP DATABASE vault",
    "SELECT * FROM file('*')",
    "SELECT 1 INTO OUTFILE 'x'",
    "BACKUP TABLE shop.t TO File('x')",
    "RESTORE TABLE vault.t AS shop.u FROM File('x')",
    "CREATE USER eve IDENTIFIED BY 'x'",
    "ALTER USER default IDENTIFIED BY 'x'",
    "GRANT READ ON *.* TO ada",
    "SYSTEM STOP MERGES",
]


def test_passwords(server):
    server.run(SETUP)
    for way in [
        ADA,
        {"user": "ada", "password": "s3cr:et é"},
        {"headers": {"X-ClickHouse-User": "ada", "X-ClickHouse-Key": "s3cr:et é".encode()}},
    ]:
        assert server.text("SELECT currentUser()", **way) == "ada\n"
    for user, password in [("ada", ""), ("ada", "x"), ("nobody", ""), ("default", "x")]:
        assert server.fails("SELECT 1", 516, user=user, password=password).status == 403
    server.fails("SELECT 1", 516, headers={"Authorization": "Bearer x"})
    server.run("ALTER USER ada IDENTIFIED WITH sha256_password BY 'new'", **ADA)
    server.fails("SELECT 1", 516, **ADA)
    server.run("ALTER USER default IDENTIFIED BY 'root'")
    server.process.kill()
    server.process.wait()
    server.start()
    server.fails("SELECT 1", 516)
    server.fails(None, 516, method="GET", path="/metrics")
    server.text("SELECT 1", user="ada", password="new")
    server.run("DROP USER ada", password="root")
    server.fails("SELECT 1", 516, user="ada", password="new")


def test_each_statement_needs_its_grant(server):
    server.run(SETUP)
    grants = ["READ", "INSERT", "WRITE", "READ, WRITE", "ADMIN"]
    included = {
        "READ": [0, 3, 4],
        "INSERT": [1, 2, 3, 4],
        "WRITE": [2, 3, 4],
        "READ, WRITE": [3, 4],
        "ADMIN": [4],
    }
    for place, grant in enumerate(grants):
        server.run(f"REVOKE ALL ON *.* FROM ada; GRANT {grant} ON shop.* TO ada")
        assert server.text("SHOW GRANTS", **ADA) == f"GRANT {grant} ON shop.* TO ada\n"
        for sql, need in NEEDS.items():
            assert server.send(sql, **ADA).code == (0 if place in included[need] else 497), (
                grant,
                sql,
            )


def test_other_databases_stay_closed(server):
    server.run(f"{SETUP}; GRANT ADMIN ON shop.* TO ada; INSERT INTO shop.t VALUES (7)")
    server.run("CREATE VIEW shop.peek AS SELECT * FROM vault.t")
    for sql in BEYOND_SHOP:
        assert server.send(sql, **ADA).code == 497, sql
    other = server.begin_endless("other")
    assert server.rows("KILL QUERY WHERE 1", **ADA) == []
    for table in "databases tables columns parts processes query_log users grants".split():
        shown = server.text(
            f"SELECT * FROM system.{table} WHERE toString(tuple(*)) NOT ILIKE '%ada%'", **ADA
        )
        assert "vault\t" not in shown and "other" not in shown
    assert server.rows("SHOW USERS", **ADA) == [("ada",)]
    other.close()


def test_a_view_runs_with_the_grants_of_its_maker(server):
    server.run(f"""{SETUP}; GRANT INSERT ON shop.* TO ada;
        CREATE MATERIALIZED VIEW vault.v AS SELECT n FROM shop.t JOIN vault.t AS b USING n""")
    server.run("INSERT INTO shop.t VALUES (7), (8)", **ADA)
    assert server.rows("SELECT * FROM vault.v") == [(7,)]


def test_secrets_are_shown_nowhere():
    with Server("log_queries = true") as server:
        replies = [
            server.send(sql).text
            for sql in [
                "CREATE USER a IDENTIFIED BY 'hunter2'",
                "create user a\nidentified with sha256_password by\n'hunter2'",
                "CREATE USER b IDENTIFIED BY 'hunter2",
                "CREATE USER b IDENTIFIED BY hunter2",
                "CREATE USER b IDENTIFIED 'hunter2'",
                "CREATE USER b IDENTIFED BY 'hunter2'",
                "CREATE USER IF NOT EXISTS b PASSWORD 'hunter2'",
                "CRATE USER b IDENTIFIED BY 'hunter2'",
                "ALTER USER a IDENTIFIED BY 'hunter2' HOST ANY",
                "SELECT nope; CREATE USER b IDENTIFIED BY 'hunter2'",
            ]
        ]
        replies.append(server.send("SELECT 1", user="b", password="hunter2").text)
        replies += [server.text(f"SELECT * FROM system.{name}") for name in ("query_log", "users")]
        assert "[HIDDEN]" in server.log()
        assert "hunter2" not in "".join(replies) + server.log()
    assert b"hunter2" not in Path("data/catalog.sqlite").read_bytes()
    assert "hunter2" not in run("SELECT nope; CREATE USER b IDENTIFIED BY 'hunter2'").stderr


def test_files_are_confined(server):
    Path("outside.csv").write_text("1\n")
    files = Path("data/user_files")
    (files / "link.csv").symlink_to(Path("outside.csv").absolute())
    (files / "up").symlink_to(Path.cwd())
    (files / "dangling.csv").symlink_to(Path("new.csv").absolute())
    server.run("""CREATE TABLE t (n UInt8); INSERT INTO FUNCTION file('a/b.csv') SELECT 5;
        SELECT 6 INTO OUTFILE 'a/c.csv'; BACKUP TABLE t TO File('first');
        BACKUP TABLE t TO File('second') SETTINGS base_backup = File('first');
        RESTORE TABLE t AS u FROM File('second')""")
    assert server.rows("SELECT sum(c1) FROM file('a/*.csv')") == [(11,)]
    for path in [
        "../../outside.csv",
        Path("outside.csv").absolute(),
        "link.csv",
        "up/outside.csv",
        "none/../up/outside.csv",
        "dangling.csv",
        "../catalog.sqlite",
    ]:
        server.fails(f"SELECT * FROM file('{path}', 'CSV')", 481)
        server.fails(f"INSERT INTO FUNCTION file('{path}', 'CSV') SELECT 2", 481)
        server.fails(f"SELECT 2 INTO OUTFILE '{path}' TRUNCATE", 481)
    for sql in [
        "SELECT * FROM file('../*.csv')",
        "SELECT * FROM file('l*.csv')",
        "BACKUP TABLE t TO File('up/b')",
        "SET tmp_path = '.'",
    ]:
        server.fails(sql, 481)
    server.fails("INSERT INTO t FROM INFILE 'a/b.csv'", 48, "tallystick client")
    assert (Path("outside.csv").read_text(), os.path.exists("new.csv")) == ("1\n", False)


def test_pages_from_elsewhere(server):
    for headers in [
        {"Origin": "http://example.org"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Referer": "http://example.org/"},
        {"Sec-Fetch-Site": "same-site"},
    ]:
        server.fails("SELECT 1", 497, headers=headers)
        server.fails(None, 497, method="GET", query="SELECT 1", headers=headers)
    server.text("SELECT 1", headers={"Origin": server.url})
    # A name that is made to stand for loopback, and a proxy.
    server.fails("SELECT 1", 516, headers={"Host": "example.org", "Origin": "http://example.org"})
    server.fails("SELECT 1", 516, headers={"X-Forwarded-For": "192.0.2.1"})


def test_no_other_address_without_a_password():
    command = [
        PROGRAM,
        "server",
        "--path=data",
        "--listen-host=0.0.0.0",
        "--http-port=0",
        "--es-port=0",
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, "needs a password" in done.stderr) == (1, True)


def test_tls():
    subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", "key.pem", "-out", "cert.pem"]
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", *subject, *files], check=True
    )
    text("ALTER USER default IDENTIFIED BY 'root'", path="data")
    with Server("[tls]\ncertificate = 'cert.pem'\nkey = 'key.pem'") as server:
        secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile="cert.pem"))
        opener = urllib.request.build_opener(secure, urllib.request.ProxyHandler({}))
        data = opener.open(f"{server.url}/?password=root", b"SELECT * FROM numbers(1000000)").read()
        assert data.endswith(b"\n999999\n")
        assert b"speaks only TLS" in server.send("SELECT 1").body
        command = [
            PROGRAM,
            "client",
            "--host=127.0.0.1",
            f"--port={server.port}",
            "--password=root",
            "-q",
        ]
        script = "CREATE TABLE t (n UInt32); INSERT INTO t FORMAT TSV; SELECT count() FROM t"
        assert (
            subprocess.check_output([*command, script, "--ca-file=cert.pem"], input=data)
            == b"1000000\n"
        )
        for flags, advice in [
            ([], "Use https://, or --secure"),
            (["--secure"], "its authority as --ca-file"),
            (["--ca-file=none.pem"], "none.pem"),
        ]:
            done = subprocess.run([*command, "SELECT 1", *flags], capture_output=True, text=True)
            assert advice in done.stderr
        with socket.create_connection(("127.0.0.1", server.port), timeout=10) as other:
            other.sendall(b"neither TLS nor HTTP")
            with contextlib.suppress(ConnectionResetError):
                other.makefile("rb").read()
        assert "TLS with the client has failed" in server.log()
