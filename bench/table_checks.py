"""Measures stored tables and rollups beside ClickHouse's MergeTree."""

import json
import shutil
import statistics
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import measure
import workloads
from measure import RUNS, check
from statement_checks import print_head, print_row

STATIONS = """CREATE TABLE t (station LowCardinality(String), measure Float64)
    ENGINE = MergeTree ORDER BY tuple()"""
DOWNLOADS = """CREATE TABLE t (timestamp DateTime('UTC'), country_code LowCardinality(String),
    project String, url String, user_id Int64, bytes Int64)
    ENGINE = MergeTree ORDER BY (country_code, project, url, timestamp)"""
PAIRS = """CREATE MATERIALIZED VIEW pairs ENGINE = SummingMergeTree ORDER BY (country_code, project)
    POPULATE AS SELECT country_code, project, count() AS n FROM t GROUP BY country_code, project"""
FIVE_VIEWS = [
    f"CREATE MATERIALIZED VIEW v{i} ENGINE = {engine}MergeTree ORDER BY ({keys}) AS"
    f" SELECT {listed or keys}, {calls} FROM t GROUP BY {keys}"
    for i, (engine, keys, listed, calls) in enumerate(
        [
            ("Summing", "country_code", "", "count() AS n, sum(bytes) AS b"),
            ("Summing", "project", "", "count() AS n"),
            ("Summing", "country_code, project", "", "count() AS n"),
            (
                "Aggregating",
                "minute",
                "toStartOfMinute(timestamp) AS minute",
                "avgState(bytes) AS b",
            ),
            ("Aggregating", "country_code", "", "uniqState(user_id) AS u"),
        ]
    )
]
PROJECTS = """CREATE MATERIALIZED VIEW projects ENGINE = SummingMergeTree ORDER BY project
    POPULATE AS SELECT project, count() AS n FROM t GROUP BY project"""
TOP_PROJECTS = "SELECT project, sum(n) AS s FROM {} GROUP BY project ORDER BY s DESC LIMIT 3"
INSERTS = 200
INSERT_ROWS = 10_000

Result = tuple[float, list[Any]]


@dataclass
class Engines:
    """Each call is a new process of each, with the tables of the calls before."""

    folder: Path
    threads: int

    def ours(self, statements: list[str]) -> list[Result]:
        script = self.folder / "script.sql"
        script.write_text("".join(f"{one}; SELECT 'end';" for one in statements))
        flags = [f"--max_threads={self.threads}", "--format=JSONCompactEachRow", "--path=ours"]
        command = [str(measure.PROGRAM), "local", "--time", *flags, "--queries-file", str(script)]
        output, seconds, _ = measure.run(command, self.folder)
        return [
            (float(time), list(map(json.loads, answer.splitlines())))
            for time, answer in zip(seconds[::2], output.split('["end"]\n')[:-1], strict=True)
        ]

    def theirs(self, statements: list[str]) -> list[Result]:
        script = self.folder / "script.json"
        script.write_text(json.dumps(statements))
        peer = str(Path(__file__).with_name("table_peer.py").resolve())
        command = [sys.executable, peer, "theirs", str(self.threads), str(script)]
        return [(time, rows) for time, rows in json.loads(measure.run(command, self.folder)[0])]

    def both(self, *statements: str) -> tuple[list[Result], list[Result]]:
        return self.ours(list(statements)), self.theirs(list(statements))

    def compare(
        self, name: str, statement: str, runs: int = RUNS, before: str = "SELECT 1"
    ) -> float:
        """Prints a row of the table, and returns their best time over ours."""
        ours, theirs = (own[1::2] for own in self.both(*[before, statement] * runs))
        if (ours[0][1] or theirs[0][1]) and not measure.same_rows(ours[0][1], theirs[0][1], 1e-9):
            sys.exit(f"{name}: we give {ours[0][1]}, and ClickHouse {theirs[0][1]}")
        return report(name, min(ours)[0], min(theirs)[0])


def report(name: str, ours: float, theirs: float, unit: str = "s") -> float:
    print_row(name, f"{ours:.3g} {unit}", f"{theirs:.3g} {unit}", f"{theirs / ours:.2f}x")
    return theirs / ours


@contextmanager
def engines(data: Path, threads: int, definition: str) -> Iterator[Engines]:
    folder = data.with_name("tables")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    both = Engines(folder, threads)
    both.both(definition)
    print_head("Work", "Tallystick", "ClickHouse", "Theirs over ours")
    yield both
    shutil.rmtree(folder)


def load(data: Path) -> str:
    return f"INSERT INTO t SELECT * FROM file('{data}/*.parquet')"


def check_stations(data: Path, threads: int) -> list[bool]:
    with engines(data, threads, STATIONS) as both:
        both.both(load(data), "OPTIMIZE TABLE t FINAL")
        ratio = both.compare("stations-table", workloads.PARQUET.sql("t"))
    print_head("Target", "Measured", "Bound", "")
    return [check("stations-table", ratio, 4)]


def check_downloads(data: Path, threads: int) -> list[bool]:
    with engines(data, threads, DOWNLOADS) as both:
        loading = both.compare("load", load(data), 2, "TRUNCATE TABLE t")
        both.both("OPTIMIZE TABLE t FINAL")
        size = (
            "SELECT sum(bytes_on_disk) / sum(rows) FROM system.parts WHERE table = 't' AND active"
        )
        [(_, [[ours]])], [(_, [[theirs]])] = both.both(size)
        smallness = report("size of a row", ours, theirs, "bytes")
        ratios = [both.compare(one.name, one.sql("t")) for one in workloads.DOWNLOADS]
        backfill = both.compare("backfill", PAIRS, 3, "DROP VIEW IF EXISTS pairs")
        both.both(PROJECTS, "OPTIMIZE TABLE projects FINAL", "OPTIMIZE TABLE pairs FINAL")
        overall = both.compare(
            "top projects, from a view by project", TOP_PROJECTS.format("projects")
        )
        both.compare("the same, from the view by pair", TOP_PROJECTS.format("pairs"))
        one_country = both.compare(
            "those of one country, from that",
            TOP_PROJECTS.format("pairs WHERE country_code = 'AD'"),
        )
    print_head("Target", "Measured", "Bound", "")
    return [
        check("Geometric mean of downloads-table", statistics.geometric_mean(ratios), 2),
        check("Its least ratio", min(ratios), 1),
        check("Load", loading, 1),
        check("Backfill", backfill, 2),
        check("Bytes on disk over theirs", 1 / smallness, 1, True),
        check("Top projects from a view", overall, 2),
        check("The same for one country", one_country, 2),
    ]


def check_inserts(data: Path, threads: int) -> list[bool]:
    """Each insert reads a file of its own in the format Native, as a client would send it."""
    with engines(data, threads, DOWNLOADS) as both:
        rows = f"""SELECT toDateTime(timestamp, 'UTC') AS timestamp, * EXCEPT timestamp
            FROM file('{data}/downloads-0.parquet') LIMIT {INSERTS * INSERT_ROWS}"""
        structure = DOWNLOADS[DOWNLOADS.index("(") + 1 : DOWNLOADS.index(")\n    ENGINE")]
        both.ours(
            [f"CREATE TEMPORARY TABLE rows ({structure}) AS {rows}"]
            + [
                f"SELECT * FROM rows LIMIT {i * INSERT_ROWS}, {INSERT_ROWS}"
                f" INTO OUTFILE '{i}.native'"
                for i in range(INSERTS)
            ]
        )
        both.both(*FIVE_VIEWS)
        inserts = [f"INSERT INTO t FROM INFILE '{i}.native' FORMAT Native" for i in range(INSERTS)]
        total = "SELECT sum(n), sum(b) FROM v0"
        ours, theirs = both.both(*inserts, total)
        if ours[-1][1] != theirs[-1][1]:
            sys.exit("The views differ from ClickHouse's")
        means = [statistics.mean(time for time, _ in own[:-1]) for own in (ours, theirs)]
        ratio = report("an insert with five views", means[0], means[1])
        both.ours([load(data), "OPTIMIZE TABLE t FINAL"])
        small, large = (
            statistics.median(time for time, _ in own) for own in (ours, both.ours(inserts))
        )
    print_head("Target", "Measured", "Bound", "")
    return [
        check("Inserts with five views", ratio, 2),
        check(
            "Their median time with 30 million rows more, over that before",
            large / small,
            1.2,
            True,
        ),
    ]
