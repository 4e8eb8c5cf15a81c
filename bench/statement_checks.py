"""Measures sql-mix and machine-built."""

import json
import math
import statistics
import sys
from pathlib import Path

import measure
import statements
from statement_peers import PEERS
from statements import TABLES, Statement

# A peer whose first run takes this many times as long as the best so far is not run again.
PATIENCE = 1.5


def beside(statement: Statement, peers: list[str], folder: Path, threads: int) -> dict[str, float]:
    """The seconds of ourselves, and of each peer that can run it and gives our answer."""
    ours = measure.statement(statement.text("Tallystick", TABLES), folder, threads)
    script = str(Path(__file__).with_name("statement_peers.py").resolve())
    seconds: dict[str, float] = {}
    for peer in peers:
        patience = PATIENCE * min(seconds.values(), default=math.inf)
        arguments = [peer, statement.name, folder, threads, measure.RUNS, patience]
        output, _, _ = measure.run([sys.executable, script, *map(str, arguments)], folder)
        if result := json.loads(output):
            if not measure.same_rows(ours.rows, result["rows"], 1e-12):
                sys.exit(f"{statement.name}: we give {ours.rows}, and {peer} {result['rows']}")
            seconds[peer] = min(result["seconds"])
    return {"Tallystick": ours.seconds} | seconds


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def check_mix(folder: Path, threads: int) -> list[bool]:
    print_head("Statement", "Tallystick", *PEERS, "Fastest peer over ours")
    ratios = []
    for statement in statements.MIX:
        seconds = beside(statement, list(PEERS), folder, threads)
        ratios.append(min(seconds.get(peer, math.inf) for peer in PEERS) / seconds["Tallystick"])
        names = ["Tallystick", *PEERS]
        cells = [f"{seconds[name]:.2f} s" if name in seconds else "cannot" for name in names]
        print_row(statement.name, *cells, f"{ratios[-1]:.2f}x")
    print_head("Target", "Measured", "Bound", "")
    mean = statistics.geometric_mean(ratios)
    return [
        measure.check("Geometric mean of sql-mix", mean, statements.MIX_TARGET),
        measure.check("Its least ratio", min(ratios), statements.MIX_LEAST),
    ]


def check_machine_built(folder: Path, threads: int) -> list[bool]:
    print_head("Statement", "As built", "Tuned by hand", "DuckDB, as built")
    over_tuned, under_duckdb = [], []
    for built, by_hand in statements.MACHINE_BUILT:
        texts = [one.text("Tallystick", TABLES) for one in (built, Statement("", by_hand))]
        # In turns, so that a slow spell meets both. They take so little time that the first touch
        # of the program's pages would count, which it does not for DuckDB.
        rounds = [
            [measure.warm(sql, folder, threads) for sql in texts] for _ in range(measure.RUNS)
        ]
        if rounds[0][0].rows != rounds[0][1].rows:
            sys.exit(f"{built.name}: the tuned query gives another answer")
        ours, tuned = (min(one.seconds for one in same) for same in zip(*rounds, strict=True))
        duckdb = beside(built, ["DuckDB"], folder, threads)["DuckDB"]
        print_row(built.name, *(f"{seconds:.3f} s" for seconds in (ours, tuned, duckdb)))
        over_tuned.append(ours / tuned)
        under_duckdb.append(duckdb / ours)
    print_head("Target", "Measured", "Bound", "")
    limit = statements.OVER_TUNED_LIMIT
    return [
        measure.check("Greatest time over the tuned query's", max(over_tuned), limit, True),
        measure.check("Least time of DuckDB over ours", min(under_duckdb), 1),
    ]
