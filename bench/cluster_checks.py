"""Measures Ray workers of one core each, on the same machine as their head and coordinator."""

import contextlib
import sys
from pathlib import Path

import data
import measure
import ray_cluster
import workloads
from measure import Measurement, check
from statement_checks import print_head, print_row

TABLE = "file('*.parquet')"
ROUNDS = 2


def check_cluster(stations: Path, _threads: int) -> list[bool]:
    jobs = {
        "A billion stations rows": (workloads.PARQUET.sql(TABLE), stations),
        "Top users": (
            workloads.WORKLOADS["top-users"].sql(TABLE),
            data.prepare("downloads", stations.parent),
        ),
    }
    runs: dict[tuple[str, int], list[Measurement]] = {}
    # They take turns, so that a slow spell meets them all.
    for workers in [0, 1, 2] * ROUNDS:
        with (
            ray_cluster.running(workers) if workers else contextlib.nullcontext([""]) as (
                address,
                *_,
            )
        ):
            for name, (sql, folder) in jobs.items():
                found = measure.warm(sql, folder, 2, [f"--ray={address}"] if workers else [])
                runs.setdefault((name, workers), []).append(found)
                if found.rows != runs[name, 0][0].rows:
                    sys.exit(f"cluster: the answer of {workers} workers differs from that of local")

    print_head("Query", "`local`, two threads", "One worker", "Two workers")
    seconds = [[min(one.seconds for one in runs[name, n]) for n in range(3)] for name in jobs]
    for name, times in zip(jobs, seconds, strict=True):
        print_row(name, *(f"{time:.2f} s" for time in times))
    (local, one, two), (local_users, _, two_users) = seconds
    print_head("Target", "Measured", "Bound", "")
    return [
        check("One worker's time over that of two", one / two, 1.7),
        check("Two workers' time over that of `local`", two / local, 1.25, True),
        check("The same for top users", two_users / local_users, 2, True),
    ]
