"""What lies on the disk."""

import os
import random
import shutil
import sqlite3
import subprocess
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

from formats.test_exchange import ALL
from harness import DIGEST, PLAIN, PROGRAM, fails, rows, run, seeded, text

FIXTURES = Path(__file__).with_name("stored")


def part_files(table="t"):
    found = rows(f"SELECT path FROM system.parts WHERE table = '{table}'", path="data")
    return [Path(path) for (path,) in found]


@pytest.mark.parametrize("version", sorted(FIXTURES.iterdir()), ids=lambda folder: folder.name)
def test_what_a_release_has_stored_opens(version):
    shutil.copytree(version, ".", dirs_exist_ok=True)
    queries, expected = Path("read.sql").read_text(), Path("read.txt").read_text()
    assert text(queries, path="data") == expected
    assert text(f"RESTORE DATABASE shop FROM File('backup'); {queries}") == expected
    assert text(Path("make.sql").read_text().replace("'backup'", "'again'") + queries) == expected


@pytest.mark.parametrize("count", [3, 40_000])
@pytest.mark.parametrize("distinct", [5, 1_000_000])
def test_every_type_comes_back(count, distinct):
    some = f"SELECT * FROM generateRandom('{ALL}', 1, 5, 2) LIMIT {min(count, distinct)}"
    source = f"""(SELECT * EXCEPT _r FROM (SELECT number AS _n FROM numbers({count})) AS ordinals
        JOIN (SELECT *, row_number() OVER () - 1 AS _r FROM ({some})) AS entries
        ON _n % {distinct} = _r)"""
    expected = text(f"SELECT * FROM {source} ORDER BY _n")
    text(f"CREATE TABLE t ORDER BY _n % 3 AS SELECT * FROM {source}", path="data")
    assert text("SELECT * FROM t ORDER BY _n", path="data") == expected
    again = "DELETE FROM t WHERE _n = 0; OPTIMIZE TABLE t; SELECT * FROM t ORDER BY _n"
    assert text(again, path="data", **PLAIN) == expected.split("\n", 1)[1]


LARGE = """
    CREATE TABLE t (id UInt32, day Date, time DateTime64(3, 'UTC'),
        name Nullable(String) CODEC(ZSTD(3)),
        note String, x Nullable(Float64), small Int8 CODEC(NONE), price Decimal(9, 2), wide Int64)
    ENGINE = MergeTree ORDER BY id;
    INSERT INTO t SELECT number, toDate(number % 900), number, nullIf(toString(number % 50), '7'),
        hex(cityHash64(number)), if(number % 9 = 0, NULL, number / 3), number % 200 - 100,
        toDecimal32(number, 2) / 100, cityHash64(number) % 1000000000000 FROM numbers(300000)
    SETTINGS max_threads = 1"""
SUMMARY = """
    SELECT count(*), sum(id), max(day), count(name), max(name), min(note), count(x), max(x),
    sum(small), sum(price), sum(wide) FROM {} WHERE id >= 1000"""


def test_other_programs_read_parts():
    text(LARGE, path="data")
    [file] = part_files()
    ours = text(SUMMARY.format("t"), path="data")
    theirs = duckdb.sql(SUMMARY.format(f"'{file}'")).fetchall()[0]
    assert ours.split() == [str(value).removesuffix(".00") for value in theirs]
    assert text(SUMMARY.format(f"'{file}'")) == ours
    table = pq.read_table(file, page_checksum_verification=True)
    assert table["id"].to_pylist() == list(range(300_000))
    assert pq.ParquetFile(file).metadata.row_group(0).column(0).has_column_index


@seeded(1)
def test_damage_is_an_error_or_harmless(seed):
    chance = random.Random(seed)
    text(LARGE, path="data")
    [file] = part_files()
    query = f"SELECT {DIGEST} FROM t"
    expected, whole = text(query, path="data"), file.read_bytes()
    places = [chance.randrange(len(whole)) for _ in range(10)]
    places += [*range(4, 40, 4), *(len(whole) - chance.randrange(1, 30_000) for _ in range(20))]
    for place in places:
        file.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        done = run(query, path="data")
        assert done.stdout == expected or (not done.stdout and file.name in done.stderr)
        fails("CHECK TABLE t", file.name, "damaged", path="data")
    fails("BACKUP TABLE t TO File('b')", file.name, "damaged", path="data")
    file.write_bytes(whole[:-1])
    fails(query, file.name, "damaged", path="data")
    file.unlink()
    fails(query, file.name, path="data")


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ("UPDATE parts SET record = substr(record, 2)", "damaged"),
        ("UPDATE tables SET record = replace(record, 'UInt8', 'Int16')", "damaged"),
        ("UPDATE blobs SET bytes = zeroblob(length(bytes))", "damaged"),
        ("UPDATE format SET version = 3", "later release"),
    ],
)
def test_a_changed_catalog_is_refused(change, word):
    text("CREATE TABLE t (n UInt8) ORDER BY n; INSERT INTO t VALUES (1)", path="data")
    catalog = sqlite3.connect("data/catalog.sqlite", autocommit=True)
    catalog.execute(change)
    catalog.close()
    fails("SELECT sum(n) FROM t", word, path="data")


def test_parts_without_their_catalog_are_kept():
    text(LARGE, path="data")
    [file] = part_files()
    os.remove("data/catalog.sqlite")
    fails("SHOW TABLES", "catalog.sqlite", "missing", path="data")
    assert file.exists()


def test_a_second_process_is_told():
    script = "SELECT 1; SELECT count() FROM system.numbers"
    command = [PROGRAM, "local", "--path=data", "--max_threads=1", "-q", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as first:
        try:
            first.stdout.readline()
            fails("SELECT 1", "Another process", "data", path="data")
        finally:
            first.kill()
    assert text("SELECT 1", path="data") == "1\n"


def test_short_processes_leave_few_parts():
    text("CREATE TABLE t (n UInt8) ORDER BY n", path="data")
    for n in range(30):
        text(f"INSERT INTO t VALUES ({n})", path="data")
    assert rows("SELECT sum(rows), count() < 6 FROM system.parts", path="data") == [(30, 1)]


def test_a_large_insert_and_its_merge_keep_to_the_budget():
    made = text(
        """CREATE TABLE t (k String, n UInt64) ORDER BY k; SYSTEM STOP MERGES;
        CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY k AS
        SELECT k, count() AS c FROM t GROUP BY k;
        INSERT INTO t SELECT hex(cityHash64(number % 1500000)), number FROM numbers(3000000);
        SELECT parts > 10 FROM system.tables WHERE name = 't'; OPTIMIZE TABLE t; OPTIMIZE TABLE v;
        SELECT count(), sum(n) FROM t; SELECT count(), min(c), max(c) FROM v""",
        path="data",
        max_memory_usage="80M",
    )
    assert made == "1\n3000000\t4499998500000\n1500000\t2\t2\n"
    keys = pq.read_table(part_files()[0], columns=["k"])["k"]
    assert keys.to_pylist() == sorted(keys.to_pylist())


@pytest.mark.parametrize(
    ("engine", "count"), [("MergeTree", 240000), ("ReplacingMergeTree", 100000)]
)
def test_many_small_parts_of_wide_rows_are_merged_in_passes(engine, count):
    """Each part is one page with keys from everywhere, so all of them make one range."""
    inserts = "".join(
        f"""INSERT INTO t SELECT (number * 7919) % 100000, number, repeat(toString(number), 50)
        FROM numbers({first}, 8000);"""
        for first in range(0, 240000, 8000)
    )
    query = f"SELECT count(), {DIGEST} FROM t"
    before, after = rows(
        f"""CREATE TABLE t (k UInt32, n UInt64, s String) ENGINE = {engine} ORDER BY k;
        SYSTEM STOP MERGES; {inserts} {query};
        OPTIMIZE TABLE t SETTINGS max_memory_usage = '70M'; {query}""",
        path="data",
    )
    assert before == after and after[0] == count
    [part] = part_files()
    stored = pq.read_table(part, columns=["k", "n"])
    pairs = list(zip(stored["k"].to_pylist(), stored["n"].to_pylist(), strict=True))
    assert pairs == sorted(pairs)


def test_backups_add_to_each_other_and_are_checked():
    text(f"{LARGE}; BACKUP TABLE t TO File('old/full')", path="data")
    text(
        """INSERT INTO t (id) VALUES (7); DELETE FROM t WHERE id = 0;
        BACKUP TABLE t TO File('old/more') SETTINGS base_backup = File('old/full')""",
        path="data",
    )
    os.rename("old", "new")
    [added], [first] = (list(Path("new", name, "parts").iterdir()) for name in ("more", "full"))
    assert added.stat().st_size < 10_000
    restore = "RESTORE TABLE t AS u FROM File('new/more'); SELECT count(), min(id) FROM u"
    assert text(restore) == "300000\t1\n"
    with first.open("r+b") as file:
        file.write(b"X")
    fails(restore, first.name, "damaged", path="data")
    assert text("SHOW TABLES", path="data") == "t\n"
    shutil.rmtree("new/full")
    fails(restore, "no backup", "full")


def test_a_memory_table_loses_its_tokens_with_its_rows():
    insert = "INSERT INTO m SETTINGS insert_deduplication_token = 'a' VALUES (1); SELECT * FROM m"
    assert text(f"CREATE TABLE m (n UInt8) ENGINE = Memory; {insert}", path="data") == "1\n"
    assert text(insert, path="data") == "1\n"
