"""Measures Tallystick beside its peers, prints Markdown, and fails if a target is missed."""

import argparse
import os
import platform
import re
import statistics
import sys
from importlib.metadata import version
from pathlib import Path

import duckdb

import cluster_checks
import data
import elastic_checks
import kafka_checks
import measure
import migration_checks
import s3_checks
import serving_checks
import statement_checks
import table_checks
import workloads
from measure import check
from peers import PEERS
from workloads import Workload

DATA = Path(__file__).resolve().parents[1] / "build/bench-data"


def describe_machine(threads: int) -> str:
    processor = Path("/proc/cpuinfo").read_text()
    model = re.search(r"model name\s*: (.*)", processor)
    vectors = "AVX-512" if "avx512vl" in processor else "AVX2" if "avx2" in processor else "no AVX"
    peers = ", ".join(f"{name} {version(package)}" for name, (package, _) in PEERS.items())
    return (
        f"{model[1] if model else platform.machine()}, {vectors}, {threads} threads. {peers}.\n"
        f"Our process takes {measure.start_up_seconds():.3f} s to start and stop."
    )


def compare(workload: Workload, threads: int) -> float:
    """Prints a row of the table, and returns the fastest peer's time over ours."""
    folder = DATA / workload.data
    answer = measure.ours(workload, folder, threads, runs=1).rows
    peers = {name: measure.peer(name, workload, folder, threads) for name in PEERS}
    for name, result in peers.items():
        if not measure.same_rows(answer, result.rows, 1e-4 if workload.data == "float32" else 1e-9):
            sys.exit(f"{workload.name}: our answer differs from that of {name}")
    ours = measure.ours(workload, folder, threads)
    ratio = min(result.seconds for result in peers.values()) / ours.seconds
    cells = [f"{m.seconds:.3f} s, {m.megabytes:.0f} MB" for m in [ours, *peers.values()]]
    print(f"| {workload.name} | {' | '.join(cells)} | {ratio:.1f}x |", flush=True)
    return ratio


def check_scaling(_: Path, threads: int) -> list[bool]:
    job = workloads.PARQUET
    one, two, small, large = measure.ours_in_turn(
        job,
        [
            (DATA / "plain", 1),
            (DATA / "plain", 2),
            (DATA / "plain", threads),
            (DATA / "ten-times", threads),
        ],
    )
    share = measure.reading_seconds(DATA / "ten-times", threads) / large.seconds
    print(f"| Share of the rate of only reading the files | {share:.2f} | | |")
    growth = large.seconds / small.seconds
    peak_limit = workloads.PEAK_MEGABYTES_LIMIT
    return [
        check("Two threads over one", one.seconds / two.seconds, workloads.TWO_THREADS_TARGET),
        check("Time for ten times the rows", growth, workloads.TEN_TIMES_THE_ROWS_LIMIT, True),
        check("Peak MB for 100 million rows", small.megabytes, peak_limit, True),
        check("Peak MB for a billion rows", large.megabytes, peak_limit, True),
    ]


def check_many_groups(folder: Path, threads: int) -> list[bool]:
    sql = workloads.MANY_GROUPS
    free = measure.statement(sql, folder, threads)
    bounded = measure.statement(
        f"{sql} SETTINGS max_memory_usage = {workloads.MANY_GROUPS_BUDGET}", folder, threads
    )
    in_duckdb = sql.replace("file('*.parquet')", f"'{folder}/*.parquet'")
    duckdb.execute("SET enable_progress_bar = false")
    if not free.rows == bounded.rows == [list(row) for row in duckdb.execute(in_duckdb).fetchall()]:
        sys.exit("many-groups: our answer differs from that of DuckDB")
    what = f"{free.rows[0][0]:,} groups in {workloads.MANY_GROUPS_BUDGET // 10**6} MB"
    return [
        check(
            f"Peak MB for {what}",
            bounded.megabytes,
            workloads.MANY_GROUPS_PEAK_MEGABYTES_LIMIT,
            True,
        ),
        check(
            f"Their time over the {free.seconds:.2f} s with no limit",
            bounded.seconds / free.seconds,
            workloads.MANY_GROUPS_SLOWDOWN_LIMIT,
            True,
        ),
    ]


# Targets that are measured in their own way, with the data set of each.
CHECKS = {
    "scaling": (check_scaling, "ten-times"),
    "many-groups": (check_many_groups, "downloads"),
    "sql-mix": (statement_checks.check_mix, "mix"),
    "machine-built": (statement_checks.check_machine_built, "mix"),
    "stations-table": (table_checks.check_stations, "plain"),
    "downloads-table": (table_checks.check_downloads, "downloads"),
    "rollups": (table_checks.check_inserts, "downloads"),
    "serving": (serving_checks.check_serving, "plain"),
    "elastic": (elastic_checks.check_elastic, "downloads"),
    "kafka": (kafka_checks.check_kafka, "downloads"),
    "migration": (migration_checks.check_migration, "downloads"),
    "s3": (s3_checks.check_s3, "ten-times"),
    "cluster": (cluster_checks.check_cluster, "ten-times"),
}


def main() -> None:
    known = [*workloads.WORKLOADS, *workloads.LISTS, *CHECKS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(known))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    names = set(arguments.names or known)
    if unknown := names - set(known):
        parser.error(f"no workload {min(unknown)}; there are {', '.join(known)}")
    lists = {name: value for name, value in workloads.LISTS.items() if name in names}
    checks = [value for name, value in CHECKS.items() if name in names]
    names.update(workload.name for members, _ in lists.values() for workload in members)

    chosen = [workload for name, workload in workloads.WORKLOADS.items() if name in names]
    for name in [w.data for w in chosen] + [name for _, name in checks]:
        data.prepare(name, DATA)
    os.sync()

    print(describe_machine(arguments.threads))
    print(f"\n| Workload | Tallystick | {' | '.join(PEERS)} | Fastest peer over ours |")
    print("| --- " * (len(PEERS) + 3) + "|")
    ratios = {workload.name: compare(workload, arguments.threads) for workload in chosen}

    print("\n| Target | Measured | Bound | |\n| --- | --- | --- | --- |")
    met = [check(workload.name, ratios[workload.name], workload.target) for workload in chosen]
    for name, (members, target) in lists.items():
        mean = statistics.geometric_mean(ratios[workload.name] for workload in members)
        met.append(check(f"Geometric mean of {name}", mean, target))
    for run_checks, name in checks:
        met += run_checks(DATA / name, arguments.threads)
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
