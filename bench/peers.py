"""Runs a workload on one peer, in a process of its own: peers.py PEER WORKLOAD FOLDER THREADS RUNS

Prints the seconds of each run and the rows of the answer, as JSON.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from workloads import WORKLOADS, Workload

Run = Callable[[], list[Any]]


def clickhouse(workload: Workload, threads: int) -> Run:
    from chdb import session

    connection = session.Session()
    table = "file('*.parquet')"
    if workload.is_csv:
        table = "file('all.csv', 'CSV', 'station String, measure Float64')"
    sql = f"{workload.sql(table)} SETTINGS max_threads = {threads}, format_csv_delimiter = ';'"
    return lambda: json.loads(connection.query(sql, "JSONCompact").bytes())["data"]


def duck(workload: Workload, threads: int) -> Run:
    import duckdb

    connection = duckdb.connect(config={"threads": threads})
    connection.execute("SET enable_progress_bar = false")
    table = "read_parquet('*.parquet')"
    if workload.is_csv:
        columns = "{'station': 'VARCHAR', 'measure': 'DOUBLE'}"
        table = (
            f"read_csv('all.csv', delim=';', header=false, auto_detect=false, columns={columns})"
        )
    return lambda: connection.execute(workload.sql(table)).fetchall()


def polars(workload: Workload, threads: int) -> Run:
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    import polars as pl

    def run() -> list[Any]:
        if workload.is_csv:
            schema = {"station": pl.String, "measure": pl.Float64}
            rows = pl.scan_csv("all.csv", separator=";", has_header=False, schema=schema)
        else:
            rows = pl.scan_parquet("*.parquet")
        if workload.where:
            rows = rows.filter(pl.sql_expr(workload.where))
        calls = (
            (pl.len() if call == "count(*)" else pl.sql_expr(call)).alias(f"a{i}")
            for i, call in enumerate(workload.calls)
        )
        groups = rows.group_by(workload.keys).agg(calls)
        if workload.top:
            descending = [True] + [False] * len(workload.keys)
            groups = groups.sort(["a0", *workload.keys], descending=descending).head(workload.top)
        else:
            groups = groups.sort(workload.keys)
        return list(groups.collect(engine="streaming").rows())

    return run


def datafusion(workload: Workload, threads: int) -> Run:
    import pyarrow as pa
    from datafusion import SessionConfig, SessionContext

    context = SessionContext(SessionConfig().with_target_partitions(threads))
    if workload.is_csv:
        schema = pa.schema([("station", pa.string()), ("measure", pa.float64())])
        context.register_csv("t", "all.csv", schema=schema, has_header=False, delimiter=";")
    else:
        context.register_parquet("t", os.getcwd())

    def run() -> list[Any]:
        table = context.sql(workload.sql("t")).to_arrow_table()
        return list(zip(*(column.to_pylist() for column in table.columns), strict=True))

    return run


# The name, the package that gives its version, and how to start it.
PEERS: dict[str, tuple[str, Callable[[Workload, int], Run]]] = {
    "ClickHouse": ("chdb-core", clickhouse),
    "DuckDB": ("duckdb", duck),
    "Polars": ("polars", polars),
    "DataFusion": ("datafusion", datafusion),
}


def main() -> None:
    peer, workload, folder, threads, runs = sys.argv[1:]
    os.chdir(folder)
    run = PEERS[peer][1](WORKLOADS[workload], int(threads))
    rows = run()
    seconds = []
    for _ in range(int(runs)):
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    print(json.dumps({"seconds": seconds, "rows": rows}))


if __name__ == "__main__":
    main()
