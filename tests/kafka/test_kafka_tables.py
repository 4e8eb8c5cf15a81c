"""What needs no broker: definitions, grants, secrets and backups."""

import shutil
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from harness import ROOT, fails, rows, run, text
from serving import basic, wait_for


@pytest.fixture
def nobody():
    """An address of ours at which no connection is accepted."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


@pytest.fixture
def queue(nobody):
    return f"CREATE TABLE q (n UInt8) ENGINE = Kafka('{nobody}', 'a,b', 'g', JSONEachRow)"


LOGIN = "kafka_security_protocol = 'sasl_ssl', kafka_sasl_username = 'u'"
WITH_VIEW = """CREATE TABLE t (n UInt8, o UInt64) ORDER BY n;
    CREATE MATERIALIZED VIEW v TO t AS SELECT *, _offset AS o FROM q"""


def test_the_definition_is_kept_and_can_be_run_again(queue):
    text(f"{queue} SETTINGS kafka_max_block_size = 5, kafka_poll_timeout_ms = 1", path="data")
    [(shown,)] = rows("SHOW CREATE q", path="data")
    assert "kafka_topic_list = 'a,b'" in shown and "_offset" not in shown
    assert rows(f"{shown}; SHOW CREATE q") == [(shown,)]
    assert [row[:2] for row in rows("DESCRIBE q", path="data")] == [("n", "UInt8")]
    assert rows("SELECT table, state FROM system.kafka_consumers", path="data") == [
        ("q", "no views")
    ]
    like = queue.replace("q (n UInt8)", "r AS q")
    assert rows(f"{like}; SELECT engine FROM system.tables WHERE name = 'r'", path="data") == [
        ("Kafka",)
    ]


@pytest.mark.parametrize(
    ("settings", "word"),
    [
        ("kafka_topic_lst = 'x'", "kafka_topic_list"),
        ("kafka_group_name = ''", "needs"),
        ("kafka_topic_list = '^a.*'", "Patterns"),
        ("kafka_broker_list = 'SSL://127.0.0.1:1'", "host:9092"),
        ("kafka_format = 'Avro'", "Avro"),
        ("kafka_format = 'Pretty'", "Pretty"),
        ("kafka_format = 'LineAsString'", "one column, a String"),
        ("kafka_num_consumers = 65", "from 1 to 64"),
        ("kafka_flush_interval_ms = -1", "whole number"),
        ("kafka_handle_error_mode = 'stream'", "dead_letter_queue"),
        ("input_format_allow_errors_num = 5", "cannot have"),
        ("max_threads = 5", "cannot have"),
        ("kafka_row_delimiter = '|'", "kafka_row_delimiter"),
        ("kafka_sasl_password = 'x'", "kafka_security_protocol"),
        (LOGIN, "kafka_sasl_password"),
        (f"{LOGIN}, kafka_sasl_mechanism = 'GSSAPI'", "SCRAM-SHA-256"),
        ("kafka_security_protocol = 'ssl', kafka_ssl_ca_location = 'none.pem'", "none.pem"),
        ("kafka_security_protocol = 'ssl', kafka_ssl_ca_location = 'bad.pem'", "ssl.ca.pem"),
        ("kafka_security_protocol = 'ssl', kafka_ssl_key_location = 'bad.pem'", "together"),
    ],
)
def test_unfit_settings_are_refused(queue, settings, word):
    Path("bad.pem").write_text("-----BEGIN CERTIFICATE-----\nnonsense\n")
    fails(f"{queue} SETTINGS {settings}", word)


@pytest.mark.parametrize(
    ("sql", "word"),
    [
        ("SELECT * FROM q", "only a materialized view"),
        ("INSERT INTO q VALUES (1)", "writes none"),
        ("ALTER TABLE q ADD COLUMN m UInt8", "CREATE OR REPLACE"),
        ("CREATE MATERIALIZED VIEW w TO q AS SELECT n FROM t", "writes none"),
        ("SYSTEM REFRESH VIEW v", "history would be lost"),
        ("CHECK VIEW v", "keeps no rows"),
        ("SYSTEM STOP t", "not a Kafka table"),
        ("SYSTEM SEEK q TO NOWHERE", "'EARLIEST'"),
        ("INSERT INTO system.dead_letter_queue (error) VALUES ('')", "only the rows"),
        ("ALTER TABLE system.dead_letter_queue DROP COLUMN error", "only the rows"),
        ("RENAME TABLE system.dead_letter_queue TO d", "only the rows"),
        ("CREATE MATERIALIZED VIEW w ORDER BY 1 AS SELECT * FROM system.dead_letter_queue", "dead"),
    ],
)
def test_what_a_kafka_table_cannot_do(queue, sql, word):
    fails(f"{queue}; {WITH_VIEW}; {sql}", word)


def test_unfit_columns_are_refused(queue):
    fails(queue.replace("UInt8", "UInt8 DEFAULT 1"), "no default")
    fails(queue.replace("n UInt8", "_key String"), "_key", "by itself")
    fails(f"{queue} ORDER BY n", "MergeTree")
    fails(queue.replace("TABLE", "TEMPORARY TABLE"), "lasting")
    other = queue.replace("TABLE q (n", "OR REPLACE TABLE q (m")
    fails(f"{queue}; {WITH_VIEW}; {other}", "default.v would fail")


def test_passwords_are_never_shown(server, queue):
    secret = f"{queue} SETTINGS {LOGIN}, kafka_sasl_password = 'open''sesame'"
    mistakes = [
        f"{secret}, kafka_nonsense = 1",
        f"{secret} nonsense",
        secret.replace("password =", "password"),
        secret.replace("password", "pasword"),
        secret.replace("'open''sesame'", "sesame,"),
        secret.replace("Kafka(", "Kafkaa("),
        secret.replace("password =", "password /* a /* b */ 'c' */ = -- it's\n") + " nonsense",
    ]
    replies = [server.send(sql) for sql in mistakes]
    assert all(reply.code for reply in replies)
    server.text(secret)
    shown = server.text("SHOW CREATE q")
    assert "HIDDEN" in shown
    for table in "tables", "query_log", "kafka_consumers":
        shown += server.text(f"SELECT * FROM system.{table}")
    assert "sesame" not in shown + server.log() + "".join(reply.text for reply in replies)


def test_grants_and_files(server, queue):
    server.run("CREATE USER ada IDENTIFIED BY 'p'; GRANT ADMIN ON default.* TO ada")
    ada = {"headers": basic("ada", "p")}
    server.fails(queue, 497, "FETCH", **ada)
    server.text("GRANT FETCH ON *.* TO ada")
    with_file = f"{queue} SETTINGS kafka_security_protocol = 'ssl', kafka_ssl_ca_location = "
    server.fails(f"{with_file} 'ca.pem'", 497, "FILE", **ada)
    server.fails(f"{with_file} '../catalog.sqlite'", 481, "not within")
    server.text(queue, **ada)
    server.run("REVOKE ADMIN ON default.* FROM ada; GRANT READ ON default.* TO ada")
    server.fails("SYSTEM STOP q", 497, **ada)
    server.fails("TRUNCATE TABLE system.dead_letter_queue", 497, **ada)


def test_brokers_that_cannot_be_reached_are_reported(server, queue, nobody):
    server.text(queue)
    server.fails("SYSTEM SEEK q TO LATEST", 210, nobody, "refused")
    wait_for(lambda: '"event":"kafka"' in server.log())
    [(state, error)] = server.rows("SELECT state, error FROM system.kafka_consumers")
    assert state == "retrying" and "refused" in error
    server.text("DROP TABLE q")
    assert server.rows("SELECT * FROM system.kafka_consumers") == []


def test_a_restored_table_is_stopped(queue):
    text(f"{queue}; {WITH_VIEW}; BACKUP TABLE q TO File('b')")
    done = run("RESTORE TABLE q FROM File('b'); SELECT state FROM system.kafka_consumers")
    assert (done.stdout, "SYSTEM START default.q" in done.stderr) == ("stopped\n", True)
    alone = "RESTORE TABLE q AS r FROM File('b'); SYSTEM START r"
    assert rows(f"{alone}; SELECT table, state FROM system.kafka_consumers") == [("r", "no views")]


def test_stored_offsets_and_dead_letters_open():
    shutil.copytree(ROOT / "tests/tables/stored/2", ".", dirs_exist_ok=True)
    offsets = "SELECT current_offset, num_dead_letters FROM system.kafka_consumers"
    assert rows(offsets, path="data") == [(2, 0), (1, 1)]
    assert rows(f"RESTORE DATABASE shop FROM File('backup'); {offsets}") == [(2, 0), (1, 1)]
    assert rows("SELECT raw_message FROM system.dead_letter_queue", path="data") == [("{",)]


def test_only_a_kafka_table_needs_the_second_format(queue):
    def version():
        with closing(sqlite3.connect("data/catalog.sqlite")) as catalog:
            return catalog.execute("SELECT version FROM format").fetchone()[0]

    text("CREATE TABLE t (n UInt8) ORDER BY n", path="data")
    assert version() == 1
    text(queue, path="data")
    assert version() == 2


def test_a_port_must_be_one():
    fails(
        "CREATE TABLE q (n UInt8) ENGINE = Kafka('127.0.0.1:99999', 't', 'g', 'CSV')", "host:9092"
    )


def test_replacing_warns_of_what_the_views_will_get():
    table = "CREATE OR REPLACE TABLE q ({}) ENGINE = Kafka('kafka.invalid:1', 't', '{}', 'CSV');"
    first = (
        table.format("n UInt8", "g") + "CREATE MATERIALIZED VIEW v ORDER BY n AS SELECT * FROM q;"
    )
    assert run(first + table.format("n UInt16", "g")).stderr == ""
    assert "from their start" in run(first + table.format("n UInt8", "other")).stderr
    assert "keep the columns" in run(first + table.format("n UInt8, m UInt8", "g")).stderr
