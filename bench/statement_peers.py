"""Runs a statement on one peer: statement_peers.py PEER STATEMENT FOLDER THREADS RUNS PATIENCE

Prints the seconds of each run and the rows of the answer, as JSON. A first run that takes longer
than PATIENCE seconds is the only one. A peer that cannot run the statement prints null.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from statements import FILES, STATEMENTS, TABLES

Run = Callable[[str], list[Any]]
NAMES = {name: name for name in FILES}


def clickhouse(threads: int) -> tuple[Run, dict[str, str]]:
    from chdb import session

    connection = session.Session()
    # It would remember from one run to the next which row groups have matching rows.
    connection.query("SET use_query_condition_cache = 0")
    connection.query(f"SET max_threads = {threads}, output_format_json_quote_64bit_integers = 0")
    return lambda sql: json.loads(connection.query(sql, "JSONCompact").bytes())["data"], TABLES


def duck(threads: int) -> tuple[Run, dict[str, str]]:
    import duckdb

    connection = duckdb.connect(config={"threads": threads})
    connection.execute("SET enable_progress_bar = false")
    tables = {name: f"'{path}'" for name, path in FILES.items()}
    return lambda sql: connection.execute(sql).fetchall(), tables


def polars(threads: int) -> tuple[Run, dict[str, str]]:
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    import polars as pl

    def run(sql: str) -> list[Any]:
        tables = {name: pl.scan_parquet(FILES[name]) for name in "tp"}
        context = pl.SQLContext(tables | {"j": pl.scan_ndjson(FILES["j"])})
        return list(context.execute(sql).collect(engine="streaming").rows())

    return run, NAMES


def datafusion(threads: int) -> tuple[Run, dict[str, str]]:
    from datafusion import SessionConfig, SessionContext

    context = SessionContext(SessionConfig().with_target_partitions(threads))
    for name in "tp":
        context.register_parquet(name, os.path.abspath(FILES[name]))
    context.register_json("j", FILES["j"], file_extension=".jsonl")

    def run(sql: str) -> list[Any]:
        table = context.sql(sql).to_arrow_table()
        return list(zip(*(column.to_pylist() for column in table.columns), strict=True))

    return run, NAMES


# The likeliest to be fastest comes first.
PEERS = {"DuckDB": duck, "ClickHouse": clickhouse, "Polars": polars, "DataFusion": datafusion}


def main() -> None:
    peer, name, folder, threads, runs, patience = sys.argv[1:]
    os.chdir(folder)
    run, tables = PEERS[peer](int(threads))
    sql = STATEMENTS[name].text(peer, tables)
    seconds: list[float] = []
    while len(seconds) < int(runs) and (not seconds or seconds[0] < float(patience)):
        start = time.perf_counter()
        try:
            rows = run(sql)
        except Exception as error:
            if peer != "Polars":  # Its SQL lacks some functions.
                raise
            print(error, file=sys.stderr)
            print("null")
            return
        seconds.append(time.perf_counter() - start)
    print(json.dumps({"seconds": seconds, "rows": rows}, default=float))


if __name__ == "__main__":
    main()
