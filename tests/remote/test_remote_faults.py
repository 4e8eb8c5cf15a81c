"""s3() and url() against a store that records its requests, and fails in chosen ways."""

import io
import random
import socket
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fake_store import Answer, FakeStore, refusal

from harness import DIGEST, fails, rows, run, seeded, text
from serving import basic

ROWS = 400_000
SUM = [(ROWS, ROWS * (ROWS - 1) // 2)]


def parquet(shift=0):
    noise = np.random.default_rng(1).random((2, ROWS))
    table = pa.table({"n": np.arange(ROWS) + shift, "x": noise[0], "y": noise[1]})
    pq.write_table(table, sink := io.BytesIO(), row_group_size=ROWS // 4)
    return sink.getvalue()


def csv(shift=0):
    return ("n,note\n" + "".join(f'{n + shift},"a\nb {n}"\n' for n in range(ROWS))).encode()


FILES = {"t.parquet": parquet, "t.csv": csv}


@pytest.fixture
def store():
    with FakeStore() as one:
        yield one


def total(table, **settings):
    return rows(f"SELECT count(), sum(n) FROM {table}", **settings)


def bytes_asked(store):
    ranges = [one.headers["range"][6:].split("-") for one in store.seen if "range" in one.headers]
    return sum(int(last) - int(first) + 1 for first, last in ranges)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("settings", [{}, {"use_read_ahead": 0}, {"max_memory_usage": 30_000_000}])
def test_a_remote_file_reads_as_a_local_one(store, name, settings):
    store.objects[name] = FILES[name]()
    Path(name).write_bytes(store.objects[name])
    wanted = text(f"SELECT {DIGEST} FROM '{name}'")
    for table in store.s3(name), f"url('{store.url}/{name}')":
        assert text(f"SELECT {DIGEST} FROM {table}", **settings) == wanted


def test_only_the_wanted_columns_and_row_groups_are_fetched(store):
    size = len(store.objects.setdefault("t.parquet", parquet()))
    assert total(store.s3("t.parquet") + " WHERE n < 10") == [(10, 45)]
    assert bytes_asked(store) < size / 8
    store.seen.clear()
    text(f"SELECT {DIGEST} FROM {store.s3('t.parquet')}")
    # The start, the footer, and at most one for each row group.
    assert len(store.seen) <= 6 and bytes_asked(store) < size * 1.1


def test_downloads_overlap_when_the_store_is_slow(store):
    store.objects = dict.fromkeys((f"{n}.csv" for n in range(60)), b"n\n" + b"1\n" * 100_000)
    open_now, counts = [], []

    def slowly(request, usual):
        open_now.append(request)
        counts.append(len(open_now))
        time.sleep(0.05)
        open_now.pop()
        return usual()

    store.meddle = slowly
    assert total(store.s3("*.csv"), max_threads=1) == [(6_000_000, 6_000_000)]
    assert max(counts) > 4
    counts.clear()
    total(store.s3("1*.csv"), max_threads=1, max_download_threads=2)
    assert max(counts) <= 3


def test_the_published_query_sends_its_header_with_every_request(store):
    table = pa.table({"station": ["b", "a", "b"], "measure": [1.0, 2.0, 4.0]})
    pq.write_table(table, sink := io.BytesIO())
    store.objects = {f"1trc/measurements-{n}.parquet": sink.getvalue() for n in range(3)}
    query = f"""SELECT station, min(measure), max(measure), round(avg(measure), 2)
        FROM s3Cluster('default', '{store.url}/1trc/measurements-*.parquet', 'KEY', 'SECRET',
                       headers('x-amz-request-payer' = 'requester'))
        GROUP BY station ORDER BY station ASC"""
    assert rows(query) == [("a", 2, 2, 2), ("b", 1, 4, 2.5)]
    tail = "FORMAT `Null` SETTINGS max_download_buffer_size = 52428800, max_threads = 128"
    assert text(f"{query} {tail}") == ""
    assert {one.headers["x-amz-request-payer"] for one in store.seen} == {"requester"}
    assert all("x-amz-request-payer" in one.headers["authorization"] for one in store.seen)


def test_nosign_signs_nothing_and_a_token_is_sent(store):
    store.objects["t.csv"] = b"n\n5\n"
    assert total(f"s3('{store.url}/t.csv', NOSIGN)") == [(1, 5)]
    assert not any("authorization" in one.headers for one in store.seen)
    assert total(store.s3("t.csv", ", 'token/1', 'CSVWithNames'")) == [(1, 5)]
    assert store.seen[-1].headers["x-amz-security-token"] == "token/1"


def test_a_pattern_lists_only_its_prefixes_and_every_page(store):
    names = [f"{year}/m={m}/a b+{n}.csv" for year in (2024, 2025) for m in (1, 2) for n in range(7)]
    store.objects = dict.fromkeys([*names, "other/x.csv"], b"n\n1\n") | {"2025/m=1/": b""}
    store.page = 3
    found = rows(f"SELECT m, uniqExact(_file) FROM {store.s3('2025/m=*/a*.csv')} GROUP BY m")
    assert sorted(found) == [(1, 7), (2, 7)]
    prefixes = {one.parameters.get("prefix") for one in store.seen}
    assert prefixes == {None, "2025/m=", "2025/m=1/a", "2025/m=2/a"}
    assert total(store.s3("**/a b+{1..3}.csv")) == [(12, 12)]
    fails(f"SELECT * FROM {store.s3('2026/*.csv')}", "b/2026/*.csv")


def test_a_listing_of_a_hundred_thousand_objects(store):
    store.objects = {f"{n:05}.csv": b"n\n%d\n" % n for n in range(100_000)}
    store.page = 1000
    assert total(store.s3("*9999.csv")) == [(10, 549_990)]
    assert sum("prefix" in one.parameters for one in store.seen) == 100


def test_a_listing_that_loses_its_place_is_an_error(store):
    page = b"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"
    store.meddle = lambda *_: Answer(200, page)
    fails(f"SELECT * FROM {store.s3('*.csv')}", "there is more, but not where")
    store.meddle = lambda *_: Answer(200, b"<html>Welcome</html>")
    fails(f"SELECT * FROM {store.s3('*.csv')}", "does not answer as S3 does")


@seeded(2)
@pytest.mark.parametrize("name", FILES)
def test_throttling_and_cut_connections_are_retried(store, name, seed):
    store.objects[name] = FILES[name]()
    chance, failed = random.Random(seed), set()

    def fail_each_once(request, usual):
        if (what := str([request.parameters, request.headers.get("range")])) in failed:
            return usual()
        failed.add(what)
        cut = usual()
        cut.cut_at = chance.randrange(len(cut.body))
        return chance.choice([None, cut, cut, refusal(503, "SlowDown"), refusal(500, "Internal")])

    store.meddle = fail_each_once
    assert total(store.s3("t*" + Path(name).suffix)) == SUM
    assert len(store.seen) >= 2 * len(failed) > 4


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("throttled", ["503", "SlowDown"]),
        ("changed", ["changed while"]),
        ("removed", ["no such object"]),
        ("other range", ["other bytes"]),
    ],
)
def test_a_lasting_fault_in_mid_read_gives_no_answer(store, name, fault, words):
    store.objects[name], other = FILES[name](), FILES[name](1)

    def meddle(request, usual):
        if len(store.seen) < 3:
            return usual()
        if fault == "throttled":
            return refusal(503, "SlowDown")
        if fault == "other range":
            first, last = map(int, request.headers["range"][6:].split("-"))
            request.headers["range"] = f"bytes={first + 1}-{last}"
        else:
            store.objects = {name: other} if fault == "changed" else {}
        return usual()

    store.meddle = meddle
    fails(f"SELECT sum(n) FROM {store.s3(name)}", name, *words, http_max_tries=2)


def test_the_region_of_a_bucket_is_learnt(store):
    store.objects["t.csv"] = b"n\n5\n"
    moved = refusal(301, "PermanentRedirect", **{"x-amz-bucket-region": "eu-west-3"})
    store.meddle = lambda one, usual: (
        usual() if "/eu-west-3/" in one.headers["authorization"] else moved
    )
    assert total(store.s3("t.csv")) == [(1, 5)]


def test_a_silent_or_absent_host_is_an_error():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        query = f"SELECT * FROM url('http://127.0.0.1:{silent.getsockname()[1]}/t.csv')"
        fails(query, "t.csv", "Timeout", http_receive_timeout=1, http_max_tries=1)
        fails(query, "Code: 159.", max_execution_time=0.2)
    fails(query, "t.csv", "connect")


@pytest.mark.parametrize("name", FILES)
def test_url_reads_from_a_server_without_ranges(store, name):
    content = FILES[name]()
    store.meddle = lambda *_: Answer(200, content)
    assert total(f"url('{store.url}/{name}?token=1')") == SUM
    assert [one.parameters for one in store.seen] == [{"token": "1"}]


def test_url_follows_redirects_only_when_told(store):
    store.objects = {"1.csv": b"n\n1\n", "2.csv": b"n\n2\n"}
    store.meddle = lambda one, usual: (
        Answer(302, headers={"Location": "/b/2.csv"}) if one.key == "old.csv" else usual()
    )
    fails(f"SELECT * FROM url('{store.url}/old.csv')", "302", "max_http_get_redirects")
    assert total(f"url('{store.url}/{{1,old}}.csv')", max_http_get_redirects=1) == [(2, 3)]
    fails(f"SELECT * FROM url('{store.url}/3.csv')", "404")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("url('file:///t.csv')", "URL must be like"),
        ("url('ftp://127.0.0.1/t.csv')", "only http"),
        ("url('URL/*.csv')", "cannot list"),
        ("url('URL/t.csv', headers('a' = 'b\\r\\nc: d'))", "line break"),
        ("url('URL/t.csv', headers('Range' = 'x'))", "cannot be set"),
        ("s3('URL/')", "must be like"),
        ("s3('URL/../c/t.csv')", "between its slashes"),
        ("s3('URL/t.csv', 'k', 's', 'CVS')", "CVS"),
        ("s3('URL/t.csv', format = 'CSV')", "named arguments"),
        ("s3('URL/t.csv', NOSIGN, 'CSV', 'n Int8', 'gzip')", "compression"),
        ("s3Cluster('other', 'URL/t.csv')", "cluster"),
    ],
)
def test_bad_arguments_are_refused_before_any_request(store, call, words):
    fails("SELECT * FROM " + call.replace("URL", store.url), words)
    assert store.seen == []


@pytest.mark.parametrize("count", [10, 3_000_000])
def test_a_write_whose_answer_is_lost_is_settled_by_looking(store, count):
    def lose_the_last_answer(request, usual):
        was_there = bool(store.objects)
        answer = usual()
        return None if store.objects and not was_there else answer

    store.meddle = lose_the_last_answer
    text(f"INSERT INTO FUNCTION {store.s3('t.tsv')} SELECT number AS n FROM numbers({count})")
    assert store.objects["t.tsv"].count(b"\n") == count and store.uploads == {}


@pytest.mark.parametrize("body", [b'<?xml version="1.0"?>  ', refusal(500, "InternalError").body])
def test_an_upload_is_not_done_by_its_200_alone(store, body):
    store.meddle = lambda request, usual: (
        Answer(200, body)
        if request.method == "POST" and "uploadId" in request.parameters
        else usual()
    )
    insert = f"INSERT INTO FUNCTION {store.s3('t.tsv')} SELECT number FROM numbers(3000000)"
    fails(insert, "Cannot write", http_max_tries=2)
    assert store.objects == store.uploads == {}


def test_a_failed_write_leaves_nothing_and_an_object_is_not_overwritten(store):
    insert = f"INSERT INTO FUNCTION {store.s3('t.tsv')} SELECT"
    fails(f"{insert} intDiv(number, 4000000 - number), number FROM numbers(5000000)", "zero")
    assert any("partNumber" in one.parameters for one in store.seen)
    assert store.objects == store.uploads == {}

    def be_faster(request, usual):
        if request.method == "PUT":
            store.objects["t.tsv"] = b"7\n"
        return usual()

    store.meddle = be_faster
    fails(f"{insert} 1", "someone else")
    fails(f"{insert} 1", "s3_truncate_on_insert")
    assert store.objects == {"t.tsv": b"7\n"}
    text(f"{insert} 1", s3_truncate_on_insert=1)
    assert store.objects == {"t.tsv": b"1\n"}


def test_fetching_needs_a_grant(store, server):
    store.objects["t.csv"] = b"n\n5\n"
    server.run("CREATE USER u IDENTIFIED BY 'p'; GRANT READ, WRITE, FILE ON *.* TO u")
    server.text("CREATE TABLE t (n UInt8) ORDER BY n")
    statements = [
        f"SELECT * FROM {store.s3('t.csv')}",
        f"DESCRIBE url('{store.url}/t.csv')",
        f"INSERT INTO FUNCTION {store.s3('u.csv')} SELECT 1",
        f"BACKUP TABLE t TO S3('{store.url}/backup', 'key', 'secret')",
    ]
    for statement in statements:
        server.fails(statement, 497, "FETCH", headers=basic("u", "p"))
    assert store.seen == []
    server.text("GRANT FETCH ON *.* TO u")
    for statement in statements:
        server.text(statement, headers=basic("u", "p"))


def test_secrets_are_masked(store, server):
    store.objects["t.csv"] = b"n\n5\n"
    with_login = store.url.replace("//", "//me:hush@")
    calls = [
        f"s3('{store.url}/t.csv', 'key', 'hush', 'hush/1')",
        f"s3Cluster('default', '{store.url}/t.csv', 'key', 'hush', 'CSVWithNames')",
        f"url('{with_login}/t.csv?token=hush', headers('X-Key' = 'hush'))",
    ]
    shown = []
    for n, call in enumerate(calls):
        server.text(f"CREATE VIEW v{n} AS SELECT * FROM {call}")
        assert server.rows(f"SELECT * FROM v{n}") == [(5,)]
        for statement in [
            f"SHOW CREATE v{n}",
            f"EXPLAIN SELECT * FROM v{n}",
            f"EXPLAIN SYNTAX SELECT * FROM {call}",
            f"SELECT _path FROM {call}",
            f"SELECT * FROM {call} WHERE nothing",
            f"SELECT * FROM {call} WHERE )",
            f"SELECT * FROM {call.replace('t.csv', 'none.csv')}",
            f"SELECT * FROM {call.replace(',', '', 1)}",
        ]:
            shown.append(server.send(statement).text)
    shown += [server.text(f"SELECT * FROM system.{name}") for name in ("tables", "query_log")]
    shown += [server.log(), run(f"SELECT nothing FROM {calls[0]}").stderr]
    assert [one for one in shown if "hush" in one] == []
    assert "[HIDDEN]" in shown[0]
