"""With every scan on two Ray workers, the answers are those that one process gives."""

import json
import random
import re
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.feather
import pyarrow.orc
import pyarrow.parquet as pq
import pytest
import scalar_calls
import test_each_function

import harness
import ray_cluster
import test_sql_files
from aggregates.calls import CALLS, ROWS
from harness import DIGEST, PROGRAM, seeded
from plan.queries import Generator, write_tables
from serving import Server

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("ray")]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with ray_cluster.running(2) as (address, _):
        settings = "min_rows_for_workers = 0\nmax_threads = 2\noutput_format_write_statistics = 0"
        config = f'ray = "{address}"\nuser_files = "files"\n[settings]\n{settings}'
        with Server(config, folder=tmp_path_factory.mktemp("ray")) as server:
            yield server


def clear(server):
    for (name,) in server.rows("SHOW DATABASES"):
        if name not in ("default", "system"):
            server.text(f"DROP DATABASE `{name}`")
    tables = "SELECT name FROM system.tables WHERE database = 'default'"
    for (name,) in server.rows(f"{tables} ORDER BY engine NOT LIKE '%View'"):
        server.text(f"DROP TABLE IF EXISTS `{name}`")
    for (name,) in server.rows("SELECT DISTINCT cluster FROM system.clusters"):
        if name != "default":
            server.text(f"DROP CLUSTER `{name}`")
    for file in (server.folder / "files").rglob("*.*"):
        file.unlink()


@pytest.fixture
def server(running, monkeypatch):
    """The test works in its folder for files."""
    clear(running)
    monkeypatch.chdir(running.folder / "files")
    return running


def plan(server, sql, **settings):
    return server.text(f"EXPLAIN {sql}", default_format="TSVRaw", **settings)


def both(server, sql, **settings):
    """Its rows on the workers, which it must use, and then without them."""
    assert "from the workers" in plan(server, sql, **settings), sql
    return server.rows(sql, **settings), server.rows(sql, use_workers=0, **settings)


def agreed(server, sql, **settings):
    there, here = both(server, sql, **settings)
    assert there == here, sql
    return there


@seeded(4)
def test_generated_queries(server, seed):
    chance = random.Random(seed)
    write_tables(chance)
    sent = 0
    for sql in (Generator(chance).query() for _ in range(40)):
        there, here = (
            sorted(server.text(sql, use_workers=on, join_use_nulls=seed % 2).splitlines())
            for on in (1, 0)
        )
        assert there == here, sql
        sent += "from the workers" in plan(server, sql)
    assert sent > 20


@pytest.mark.parametrize("form", ["column", "nullable"])
def test_every_scalar_function(server, form):
    rows = test_each_function.table(0, form).replace("{}", "*")
    server.text(f"CREATE TABLE t ORDER BY tuple() AS {rows}")
    nested = [scalar_calls.NESTED] if form == "column" else []
    for family in [*test_each_function.FLAT.values(), *nested]:
        sql = f"SELECT {', '.join(family)} FROM t WHERE NOT (u <=> 6)"
        assert re.match(r"Read .* from the workers\n  Compute", plan(server, sql)), sql
        assert server.text(sql) == server.text(sql, use_workers=0) != ""


def test_every_aggregate(server):
    """In one piece, since some depend on the order of their rows."""
    calls = ", ".join(f"{call} AS c{i}" for i, call in enumerate(CALLS))
    table = ROWS.format(count=90, seed=1)
    for tail in (
        "GROUP BY k ORDER BY k",
        "",
        "WHERE number > 100",
        "GROUP BY ROLLUP(number < 999)",
    ):
        there, here = both(server, f"SELECT {calls} FROM {table} {tail}")
        for ours, theirs in zip(sorted(there, key=repr), sorted(here, key=repr), strict=True):
            assert [call for call, a, b in zip(CALLS, ours, theirs, strict=True) if a != b] == []


@pytest.mark.parametrize(
    "name",
    [
        *(f"our_own/{name}" for name in ("shards", "stored_tables", "tables", "views")),
        *(
            f"as_in_clickhouse/{name}"
            for name in "array_join correlated engines grouping limits states subqueries".split()
        ),
    ],
)
def test_sql_file(server, name, monkeypatch):
    def run(sql):
        clear(server)
        command = [PROGRAM, "client", f"--port={server.port}"]
        return subprocess.run(command, input=sql, capture_output=True, text=True, timeout=120)

    # Plans differ, and the limit on partitions at once holds for each task.
    file = test_sql_files.FOLDER / f"{name}.sql"
    cases = [one for one in test_sql_files.cases(file) if not re.search("EXPLAIN|10001", one[0])]
    monkeypatch.setattr(test_sql_files, "cases", lambda _: cases)
    monkeypatch.setattr(harness, "run", run)
    test_sql_files.test_sql_file(file, {})


MANY = "SELECT cityHash64(number) % 400000 AS k, toString(k % 1000) AS s, number AS n"
MANY += " FROM numbers(1500000)"


@pytest.mark.parametrize(
    ("sql", "step"),
    [
        (f"SELECT count(), {DIGEST} FROM (SELECT k, s, avg(n) FROM t GROUP BY k, s)", "Exchange"),
        (
            "SELECT k, sum(n) AS a FROM t GROUP BY k HAVING a > 9 ORDER BY -a, k LIMIT 5, 7",
            "Limit 12",
        ),
        ("SELECT uniqExact(k), uniqExact(s), count(), avg(n) FROM t", "Exchange"),
        ("SELECT s, uniqExact(k), quantileExact(n) FROM t GROUP BY s ORDER BY s", "Exchange"),
        ("SELECT n FROM t WHERE k % 50000 = 7", "Filter"),
        ("SELECT n FROM t WHERE k % 7 = 0 LIMIT 3", "Limit 3"),
        ("SELECT k, n FROM t ORDER BY k DESC, n LIMIT 3", "Sort"),
        ("SELECT count() FROM t WHERE k + 1 IN (SELECT n * 3 FROM t WHERE n < 99999)", "Filter"),
        (
            "SELECT sum(u.n) FROM t JOIN (SELECT n FROM t WHERE n < 50) AS u ON t.k = u.n",
            "Send to all",
        ),
        ("SELECT k % 2 AS a, uniqExact(s) FROM t GROUP BY a WITH TOTALS ORDER BY a", "Exchange"),
        ("SELECT k % 2 AS a, avg(n) FROM t GROUP BY CUBE(a, n < 9) ORDER BY ALL", "Aggregate"),
    ],
)
def test_many_rows_of_a_table(server, sql, step):
    server.text(f"CREATE TABLE t ORDER BY n AS {MANY}")
    server.run("DELETE FROM t WHERE n % 1000 = 5; SYSTEM STOP MERGES t")
    assert step in plan(server, sql).split("from the workers", 1)[1]
    assert server.text(sql) == server.text(sql, use_workers=0) != ""


def test_what_is_random_or_small_stays_here(server):
    for sql, settings in [
        ("SELECT sum(rand()) FROM numbers(9999)", {}),
        ("SELECT * FROM numbers(9999) LIMIT 1", {}),
        ("SELECT count() FROM numbers(9999)", {"max_threads": 1}),
        ("SELECT count() FROM numbers(9999)", {"min_rows_for_workers": 10000}),
    ]:
        assert "workers" not in plan(server, sql, **settings)


def test_groups_within_shards_are_not_merged(server):
    server.run(
        """CREATE CLUSTER c SHARDS (2, 2, 5);
        CREATE TABLE hits ON CLUSTER c (user UInt64, page UInt8) ORDER BY page;
        CREATE TABLE every AS hits ENGINE = Distributed(c, default, hits, user);
        INSERT INTO every SELECT number % 5000, number % 7 FROM numbers(600000);
        INSERT INTO every SELECT number, 9 FROM numbers(100)"""
    )
    by_user = "SELECT user, page, count() AS c FROM every GROUP BY user, page"
    joined = "every JOIN (SELECT number AS page, number * 2 AS w FROM numbers(9)) AS p USING page"
    for sql, is_skipped in [
        (f"{by_user} ORDER BY c, user, page LIMIT 9", True),
        (f"SELECT user, max(c) FROM ({by_user}) GROUP BY user ORDER BY user", True),
        (f"SELECT user, sum(w) FROM {joined} GROUP BY user ORDER BY user", True),
        ("SELECT uniqExact(user) FROM every", True),
        ("SELECT _shard_num, count() FROM every GROUP BY 1 ORDER BY 1", True),
        ("SELECT user % 10, count() FROM every GROUP BY 1 ORDER BY 1", False),
        ("SELECT page, count() FROM every GROUP BY 1 ORDER BY 1", False),
    ]:
        assert ("each shard on one worker" in plan(server, sql)) == is_skipped, sql
        assert agreed(server, sql) == agreed(server, sql, use_merge_skipping=0)


def write_months(extension):
    """The second has another case, another order and one more column."""
    tables = [
        pa.table({"n": pa.array(range(500), pa.int32()), "Word": ["a", "b"] * 250}),
        pa.table({"word": ["c"] * 300, "n": range(300), "late": [0.5] * 300}),
    ]
    for month, table in enumerate(tables):
        Path(f"month={month}").mkdir(exist_ok=True)
        path = f"month={month}/t.{extension}"
        if extension == "parquet":
            pq.write_table(table, path, row_group_size=64)
        elif extension == "arrow":
            pyarrow.feather.write_feather(table, path)
        elif extension == "orc":
            pyarrow.orc.write_table(table, path)
        else:
            pq.write_table(table, "source")
            form = "CSVWithNames" if extension == "csv" else "JSONEachRow"
            harness.text(
                f"SELECT * FROM file('source', Parquet) INTO OUTFILE '{path}' FORMAT {form}"
            )
            Path("source").unlink()


@pytest.mark.parametrize("extension", ["parquet", "arrow", "orc", "csv", "jsonl"])
def test_files_that_differ(server, extension):
    write_months(extension)
    files = f"file('month=*/t.{extension}')"
    keys = "month, _file, _path"
    sums = f"SELECT {keys}, count(), sum(n), sum(late) FROM {files} GROUP BY {keys} ORDER BY 1"
    assert [row[3:] for row in agreed(server, sums)] == [(500, 124750, None), (300, 44850, 150)]
    assert len(agreed(server, f"SELECT * FROM {files} WHERE month = 1 AND n < 70")) == 70
    assert agreed(server, f"SELECT count() FROM {files} WHERE month = 7") == [(0,)]


@pytest.mark.parametrize(("name", "line"), [("t.csv", "{}"), ("t.jsonl", '{{"n": {}}}')])
def test_a_late_value_widens_its_type(server, name, line):
    for number in range(10):
        values = [*range(40000), 0.5 if number == 9 else 1]
        header = "n\n" if name == "t.csv" else ""
        Path(f"{number}{name}").write_text(header + "\n".join(map(line.format, values)))
    assert agreed(server, f"SELECT sum(n) FROM file('?{name}')") == [(7999800009.5,)]
    declared = f"SELECT sum(n) FROM file('?{name}', 'auto', 'n UInt32')"
    reply = server.send(declared)
    assert reply.code == server.send(declared, use_workers=0).code != 0
    assert f"9{name}, line 4000" in reply.text


def test_workers_write_the_parts_of_an_insert_and_of_its_views(server):
    server.run(
        """CREATE TABLE t (k UInt32, s String, n UInt64, twice UInt64 DEFAULT n * 2,
            PROJECTION p (SELECT s, sum(n) GROUP BY s)) PARTITION BY k % 2 ORDER BY k;
        CREATE TABLE last (k UInt32, n UInt64) ENGINE = ReplacingMergeTree ORDER BY k;
        CREATE MATERIALIZED VIEW v ENGINE = SummingMergeTree ORDER BY s
            AS SELECT s, sum(n / 7) AS x FROM t GROUP BY s;
        SYSTEM STOP MERGES t"""
    )
    counts = Path(f"/proc/{server.process.pid}/io")
    before = int(counts.read_text().split()[3])
    reply = server.send(f"INSERT INTO t (k, s, n) {MANY}")
    by_server = int(counts.read_text().split()[3]) - before
    assert '"written_rows":"1500000"' in reply.headers["X-ClickHouse-Summary"]
    [(size,)] = server.rows("SELECT sum(bytes_on_disk) FROM system.parts WHERE table = 't'")
    assert by_server < size / 2
    digest = f"SELECT count(), {DIGEST} FROM ({{}})"
    wanted = server.rows(digest.format(f"SELECT *, n * 2 FROM ({MANY})"), use_workers=0)
    assert agreed(server, digest.format("SELECT * FROM t")) == wanted

    server.run(
        f"""INSERT INTO last SELECT k, n FROM ({MANY});
        CREATE MATERIALIZED VIEW w ENGINE = AggregatingMergeTree ORDER BY k POPULATE
            AS SELECT k, maxState(n) AS most FROM t GROUP BY k;
        CHECK VIEW v; CHECK VIEW w"""
    )
    newest = agreed(server, digest.format("SELECT k, maxMerge(most) FROM w GROUP BY k"))
    assert agreed(server, digest.format("SELECT k, n FROM last")) == newest
    assert len(agreed(server, "SELECT s, sum(n) FROM t GROUP BY s ORDER BY s")) == 1000


def test_a_bad_value_on_a_worker_inserts_nothing(server):
    server.text("CREATE TABLE t (n UInt32) ORDER BY n")
    sql = "INSERT INTO t SELECT if(number = 2999999, -1, toInt64(number)) FROM numbers(3000000)"
    server.fails(sql, 70, "Row 3000000, column n: -1")
    assert server.rows("SELECT count() FROM t") == [(0,)]


def test_the_deepest_expression(server):
    chain = ", ".join(f"a{i} * 3 + 1 AS a{i + 1}" for i in range(400))
    sql = f"WITH toFloat64(number) AS a0, {chain} SELECT max(a400) FROM numbers(9999)"
    assert agreed(server, sql)


def test_sums_of_every_width(server):
    """In the last group each half is past 64 bits, and only the whole fits."""
    edges = [sign * (1 << bits) + off for bits in range(63) for sign in (1, -1) for off in (0, -1)]
    for name, sign in ("a", 1), ("b", -1):
        values = [*(edges if sign == 1 else [None] * len(edges)), None, *[sign * 2**62] * 9]
        keys = [min(i, len(edges) + 1) for i in range(len(values))]
        pq.write_table(pa.table({"k": keys, "x": values}), f"{name}.parquet")
    sql = "SELECT sum(x), count(x) FROM file('*.parquet') GROUP BY k ORDER BY k"
    assert agreed(server, sql) == [*((edge, 1) for edge in edges), (None, 0), (0, 18)]


@pytest.mark.parametrize(
    ("keys", "value", "passes"),
    [
        ("k", "pow(1.01, cityHash64(number, 1) % 1000) * (number % 5003 = 0 ? 1e6 : 1)", 2),
        ("name, k % 2", "if(number % 9001 = 0, number * 100, 3)", 2),
        # The keys are even, or the values that stand out cancel each other.
        ("k", "1", 1),
        ("k", "if(number % 700000 < 900, 1e9 * (intDiv(number, 700000) % 2 * 2 - 1), 1)", None),
    ],
)
def test_a_top_list_is_sifted_where_that_pays(server, keys, value, passes):
    rows = 2_800_000
    server.text(f"""INSERT INTO FUNCTION file('rows.parquet')
        SELECT toInt64(number % 700000) - 9 AS k, nullIf(toString(k), '7') AS name,
        {value} AS v FROM numbers({rows})""")
    sql = f"""SELECT {keys}, sum(v) AS s, count() FROM 'rows.parquet' GROUP BY {keys}
        ORDER BY s DESC, {keys} LIMIT 5 OFFSET 1"""
    assert "fullest buckets" in plan(server, sql)
    answer = json.loads(server.text(f"{sql} FORMAT JSON", output_format_write_statistics=1))
    assert passes in (None, answer["statistics"]["rows_read"] // rows)
    assert server.rows(sql) == server.rows(sql, use_workers=0, use_top_n=0)
