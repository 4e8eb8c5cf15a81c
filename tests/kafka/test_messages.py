"""What becomes of good and bad messages."""

import re
import subprocess
from pathlib import Path

import pytest
from topics import TARGET, VIEW, Topic, comes_to, has_each_once, metric, settles

from harness import PROGRAM, ROOT, rows
from serving import basic, wait_for

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("kafka")]

LETTERS = "SELECT kafka_offset, raw_message FROM system.dead_letter_queue ORDER BY 1"


def test_the_guide(server, broker):
    guide = (ROOT / "docs/kafka.md").read_text()
    topic = Topic(broker)
    topic.send(*re.findall(r"(?m)^\{.*\}$", guide))
    script = re.search(r"```sql(.*?);\n```", guide, re.DOTALL)[1]
    server.run(script.replace("kafka:9092", broker.plain).replace("'downloads'", f"'{topic.name}'"))
    comes_to(server, "SELECT project, n, total FROM hourly", [("numpy", 2, 300)])
    assert "by the view default.hourly" in server.text(
        "EXPLAIN SELECT project, count() FROM downloads GROUP BY project"
    )
    assert server.rows("SELECT count() FROM system.dead_letter_queue") == [(1,)]


def test_virtual_columns(server, topic):
    headers = [("a", b"1\0"), ("a", None)]
    topic.send('{"n": 1}', partition=1, key="k", timestamp=1_700_000_000_123, headers=headers)
    topic.send(None, "", '{"n": 2}\n{"n": 3}', partition=1, timestamp=1_700_000_001_000)
    server.run(
        f"""{topic.table()}; CREATE MATERIALIZED VIEW v ORDER BY n AS SELECT *, _topic AS topic,
        _partition AS p, _offset AS o, _key AS k, _timestamp AS t, _timestamp_ms AS ms,
        _headers.name AS names, _headers.value AS texts FROM queue"""
    )
    first = ("2023-11-14 22:13:20", "2023-11-14 22:13:20.123", ["a", "a"], ["1\0", ""])
    last = (topic.name, 1, 3, "", "2023-11-14 22:13:21", "2023-11-14 22:13:21.000", [], [])
    expected = [(1, topic.name, 1, 0, "k", *first), (2, *last), (3, *last)]
    comes_to(server, "SELECT * FROM v ORDER BY n", expected)
    assert server.rows(LETTERS) == []


def test_each_format(server, broker):
    def written(format, first, count):
        sql = f"""SELECT number AS n, concat('a,"', toString(n)) AS s, [n] AS a
            FROM numbers({first}, {count}) FORMAT {format}"""
        return subprocess.check_output([PROGRAM, "local", "-q", sql])

    readable = "SELECT name FROM system.formats WHERE is_input AND is_output"
    # The lines of text have one column, and a raw TSV is the same as one with escapes here.
    formats = [name for (name,) in rows(readable) if not re.search("Line|Raw|TSV|ND|JSONL", name)]
    topic = Topic(broker, len(formats))
    for i, format in enumerate(formats):
        topic.send(written(format, 0, 1), b"[\xff", written(format, 1, 5000), partition=i)
    server.text("CREATE TABLE t (format String, n UInt64, s String, a Array(UInt64)) ORDER BY n")
    columns = "n UInt64, s String, a Array(UInt64)"
    for i, format in enumerate(formats):
        server.run(
            f"""{topic.table(columns, format)}; SYSTEM SEEK queue TO LATEST;
            SYSTEM SEEK queue PARTITION {i} TO OFFSET 0;
            CREATE MATERIALIZED VIEW v TO t AS SELECT '{format}' AS format, * FROM queue"""
        )
        sql = f"""SELECT count(), uniqExactIf(n, s = concat('a,"', toString(n)) AND a = [n]),
            (SELECT groupArray(kafka_offset) FROM system.dead_letter_queue), '{format}'
            FROM t WHERE format = '{format}'"""
        comes_to(server, sql, [(5001, 5001, [1], format)])
        server.run("DROP VIEW v; DROP TABLE queue; TRUNCATE TABLE system.dead_letter_queue")


@pytest.mark.parametrize(
    ("format", "settings", "messages", "expected"),
    [
        ("LineAsString", {}, ["a\nb", "{"], ["a", "b", "{"]),
        ("JSONAsString", {}, ['{"a": 1}{"b": 2}'], ['{"a": 1}', '{"b": 2}']),
        (
            "JSONEachRow",
            {"input_format_null_as_default": 1},
            ['[{"s": "}"},\n {}]', ' {\n"s": "b", "other": {}}{"s": "c"}\n'],
            ["", "b", "c", "}"],
        ),
        # In a file, these would be a header and another separator.
        ("CSV", {}, ["s", "a;b", '"c\nd"'], ["a;b", "c\nd", "s"]),
        ("CSV", {"format_csv_delimiter": "|"}, ["a,b"], ["a,b"]),
    ],
)
def test_how_messages_are_cut(server, topic, format, settings, messages, expected):
    topic.send(*messages)
    view = "CREATE MATERIALIZED VIEW v ORDER BY s AS SELECT s FROM queue"
    server.run(f"{topic.table('s String', format, **settings)}; {view}")
    comes_to(server, "SELECT s FROM v ORDER BY s", [(one,) for one in expected])


def test_bad_messages_are_dead_letters_and_the_rest_go_on(server, topic):
    bad = {
        1: ('{"n": 900, "m": ', "not valid JSON"),
        2: ('{"n": 901, "m": 1}\n{"n": -1, "m": 1}', "-1"),
        5000: ('{"n": 902, "m": 300}', "default.feed"),
        9000: ('{"n": 903, "m": 1}{"n": 904, "m": 13}', "unlucky"),
        9001: ('{"n": 905}', "missing"),
    }
    numbers = iter(range(10_000))
    topic.send(
        *(bad[i][0] if i in bad else f'{{"n": {next(numbers)}, "m": 1}}' for i in range(10_005)),
        key="k",
    )
    server.run(
        f"""{topic.table("n UInt64, m UInt16", kafka_flush_interval_ms=200)};
        CREATE TABLE t (n UInt64, m UInt8) ORDER BY n;
        CREATE MATERIALIZED VIEW total ENGINE = SummingMergeTree ORDER BY m
        AS SELECT m, count() AS c FROM t WHERE NOT throwIf(m = 13, 'unlucky') GROUP BY m;
        CREATE MATERIALIZED VIEW feed TO t AS SELECT * FROM queue"""
    )
    has_each_once(server, 10_000)
    assert server.rows("SELECT * FROM total") == [(1, 10_000)]
    assert server.rows(LETTERS) == [(offset, text) for offset, (text, _) in bad.items()]
    about = "database, table, kafka_topic_name, kafka_partition, kafka_key, event_date = today()"
    letters = server.rows(f"SELECT kafka_offset, error, {about} FROM system.dead_letter_queue")
    for offset, error, *rest in letters:
        assert bad[offset][1] in error and rest == ["default", "queue", topic.name, 0, "k", 1]
    counts = "SELECT sum(num_messages_read), sum(num_dead_letters) FROM system.kafka_consumers"
    assert server.rows(counts) == [(10_005, 5)]
    settles(lambda: metric(server, "kafka_dead_letters_total"), 5)

    server.run("CREATE USER ada IDENTIFIED BY 'p'; CREATE DATABASE d; GRANT READ ON d.* TO ada")
    assert server.rows(LETTERS, headers=basic("ada", "p")) == []
    server.text("GRANT READ ON default.* TO ada")
    assert len(server.rows(LETTERS, headers=basic("ada", "p"))) == 5
    server.run(
        """BACKUP TABLE system.dead_letter_queue TO File('b');
        RESTORE TABLE system.dead_letter_queue AS kept FROM File('b')"""
    )
    assert server.rows("SELECT count() FROM kept") == [(5,)]
    server.text("DELETE FROM system.dead_letter_queue WHERE kafka_offset > 1")
    server.text("ALTER TABLE system.dead_letter_queue MODIFY TTL event_time + INTERVAL 30 DAY")
    server.process.kill()
    server.process.wait()
    server.start()
    assert server.rows(LETTERS) == [(1, bad[1][0])]


def test_messages_that_fail_only_together_are_no_dead_letters(server, topic):
    topic.send_numbers([2**63] * 4)
    server.run(
        f"""{topic.table()};
        CREATE MATERIALIZED VIEW v ORDER BY s AS SELECT sum(n) AS s FROM queue"""
    )
    comes_to(server, "SELECT s FROM v", [(2**63,)] * 4)
    assert server.rows(LETTERS) == []


def test_a_view_that_cannot_work_blames_no_message(server, topic):
    topic.send_numbers(range(10))
    server.run(
        f"""{topic.table()}; SYSTEM STOP queue; {TARGET};
        CREATE TABLE known AS SELECT number AS n FROM numbers(100);
        {VIEW} WHERE n IN (SELECT known.n FROM known);
        ALTER TABLE known RENAME COLUMN n TO m; SYSTEM START queue"""
    )
    state = "SELECT DISTINCT state, error LIKE '%default.feed%' FROM system.kafka_consumers"
    comes_to(server, state, [("retrying", 1)])
    server.text("ALTER TABLE known RENAME COLUMN m TO n")
    has_each_once(server, 10)
    comes_to(server, state, [("reading", 0)])
    assert server.rows(LETTERS) == []


def test_compressed_and_large_messages(server, topic):
    for n, codec in enumerate(["gzip", "snappy", "lz4", "zstd"]):
        topic.producer = topic.new_producer(
            **{"compression.type": codec, "message.max.bytes": 10**7}
        )
        topic.send(f'{{"n": {n}, "other": "{"x" * 5_000_000}"}}')
    server.run(topic.pipeline())
    has_each_once(server, 4)


def test_only_committed_messages_are_read(server, topic):
    server.run(topic.pipeline())
    topic.producer = topic.new_producer(**{"transactional.id": topic.name})
    topic.producer.init_transactions()
    for numbers, end in [
        (range(4), topic.producer.commit_transaction),
        (range(100, 110), topic.producer.abort_transaction),
        (range(4, 8), topic.producer.commit_transaction),
        (range(110, 120), topic.producer.abort_transaction),
    ]:
        topic.producer.begin_transaction()
        topic.send_numbers(numbers)
        end()
    topic.producer.begin_transaction()
    topic.send_numbers(range(8, 10))
    # Each partition has 14 messages and 4 marks before the transaction that is open.
    offsets = "SELECT current_offset, end_offset, lag FROM system.kafka_consumers"
    comes_to(server, offsets, [(18, 18, 0)] * 2)
    has_each_once(server, 8)
    topic.producer.commit_transaction()
    has_each_once(server, 10)
    settles(topic.group_offsets, [20, 20])


def test_a_batch_ends_by_size_or_else_by_time(server, topic):
    topic.send_numbers(range(25), lambda _: 0)
    server.run(
        f"""{topic.table(kafka_max_block_size=10, kafka_flush_interval_ms=1500)};
        CREATE MATERIALIZED VIEW v ORDER BY c AS SELECT count() AS c FROM queue"""
    )
    comes_to(server, "SELECT c FROM v", [(10,), (10,)])
    comes_to(server, "SELECT c FROM v ORDER BY c", [(5,), (10,), (10,)])


def test_the_last_message_of_a_key_replaces_the_others(server, topic):
    topic.send_numbers(range(30_000))
    server.run(
        f"""{topic.table(kafka_num_consumers=2)};
        CREATE MATERIALIZED VIEW v ENGINE = ReplacingMergeTree ORDER BY k
        AS SELECT n % 4 AS k, n FROM queue"""
    )
    comes_to(server, "SELECT n FROM v ORDER BY k", [(n,) for n in range(29_996, 30_000)])


def test_sasl_and_tls(server, topic, broker):
    from kafka import PASSWORD, USER

    files = Path("data/user_files")
    (files / "broker.pem").write_text(broker.certificate.read_text())
    lock = ["openssl", "pkey", "-aes128", "-passout", "pass:sesame", "-out", files / "key.pem"]
    subprocess.run([*lock, "-in", broker.key], check=True)
    sasl = {
        "kafka_broker_list": broker.sasl,
        "kafka_security_protocol": "SASL_SSL",
        "kafka_sasl_username": USER,
        "kafka_sasl_password": PASSWORD,
        "kafka_ssl_ca_location": "broker.pem",
    }
    tables = {
        "untrusted": {**sasl, "kafka_ssl_ca_location": ""},
        "wrong": {**sasl, "kafka_sasl_password": "not-sesame"},
        "plain": sasl,
        "scram": {**sasl, "kafka_sasl_mechanism": "SCRAM-SHA-256"},
        "mutual": {
            "kafka_broker_list": broker.mutual,
            "kafka_security_protocol": "ssl",
            "kafka_ssl_ca_location": "broker.pem",
            "kafka_ssl_certificate_location": "broker.pem",
            "kafka_ssl_key_location": "key.pem",
            "kafka_ssl_key_password": "sesame",
        },
    }
    topic.send_numbers([1])
    server.text("CREATE TABLE t (way String) ORDER BY way")
    for name, settings in tables.items():
        view = f"CREATE MATERIALIZED VIEW to_{name} TO t AS SELECT '{name}' AS way FROM {name}"
        server.run(f"{topic.table(name=name, **settings)}; {view}")
    errors = """SELECT table, extract(error, 'refuse the login|certificate verify failed')
        FROM system.kafka_consumers WHERE error != '' ORDER BY table"""
    expected = [("untrusted", "certificate verify failed"), ("wrong", "refuse the login")]
    comes_to(server, errors, expected)
    comes_to(server, "SELECT way FROM t ORDER BY way", [("mutual",), ("plain",), ("scram",)])
    shown = server.log()
    for table in "tables", "query_log", "kafka_consumers":
        shown += server.text(f"SELECT * FROM system.{table}")
    assert PASSWORD not in shown and "sesame" not in shown


def test_a_message_of_only_separators_is_a_dead_letter(server, topic):
    topic.send(",", "0,a")
    server.run(f"{topic.table('n UInt64, s String', 'CSV')}; {TARGET}; {VIEW}")
    comes_to(server, "SELECT raw_message FROM system.dead_letter_queue", [(",",)])
    wait_for(lambda: "dead_letter_queue" in server.log())
