"""Times one engine on one workload."""

import json
import math
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workloads import Workload

RUNS = 5
PROGRAM = Path(__file__).resolve().parents[1] / "build/release/bin/tallystick"

# A child's peak memory starts from its parent's, so a small process stands between.
PEAK_OF_CHILD = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
sys.exit(status)
"""


@dataclass
class Measurement:
    seconds: float  # The best run.
    megabytes: float  # The peak resident size of the process.
    rows: list[Any]


def run(command: list[str], folder: Path) -> tuple[str, list[str], float]:
    """A command's output, its lines of standard error, and its peak megabytes."""
    wrapped = [sys.executable, "-S", "-c", PEAK_OF_CHILD, *command]
    done = subprocess.run(wrapped, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    *messages, kibibytes = done.stderr.splitlines()
    return done.stdout, messages, int(kibibytes) * 1024 / 1e6


def ours(workload: Workload, folder: Path, threads: int, runs: int = RUNS) -> Measurement:
    """Each run is a new process, which is how `local` is used."""
    table = "file('*.parquet')"
    if workload.is_csv:
        table = "file('all.csv', 'CSV', 'station String, measure Float64')"
    return statement(workload.sql(table), folder, threads, runs)


def statement(sql: str, folder: Path, threads: int, runs: int = RUNS) -> Measurement:
    command = [str(PROGRAM), "local", "--time", f"--max_threads={threads}", "--format=JSONEachRow"]
    results = [run([*command, "-q", sql], folder) for _ in range(runs)]
    return Measurement(
        min(float(messages[0]) for _, messages, _ in results),
        max(megabytes for _, _, megabytes in results),
        [list(json.loads(line).values()) for line in results[0][0].splitlines()],
    )


def warm(sql: str, folder: Path, threads: int, flags: Sequence[str] = ()) -> Measurement:
    """As a peer is measured: all runs share a process, and follow one that is not timed."""
    command = [str(PROGRAM), "local", "--time", f"--max_threads={threads}", "--format=JSONEachRow"]
    output, seconds, megabytes = run(
        [*command, *flags, "-q", sql + f"; {sql} FORMAT Null" * RUNS], folder
    )
    rows = [list(json.loads(line).values()) for line in output.splitlines()]
    return Measurement(min(map(float, seconds[1:])), megabytes, rows)


def ours_in_turn(workload: Workload, setups: list[tuple[Path, int]]) -> list[Measurement]:
    """Takes turns among folders and thread counts, so that a slow spell meets them all."""
    rounds = [[ours(workload, *setup, runs=2) for setup in setups] for _ in range(RUNS)]
    return [
        Measurement(min(m.seconds for m in same), max(m.megabytes for m in same), same[0].rows)
        for same in zip(*rounds, strict=True)
    ]


def peer(name: str, workload: Workload, folder: Path, threads: int) -> Measurement:
    """All runs share a process, and follow one that is not timed."""
    script = str(Path(__file__).with_name("peers.py").resolve())
    arguments = [name, workload.name, str(folder), str(threads), str(RUNS)]
    output, _, megabytes = run([sys.executable, script, *arguments], folder)
    result = json.loads(output)
    return Measurement(min(result["seconds"]), megabytes, result["rows"])


def start_up_seconds() -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run([PROGRAM, "local", "-q", "SELECT 1 FORMAT Null"], check=True)
        return time.perf_counter() - start

    return min(once() for _ in range(RUNS))


def reading_seconds(folder: Path, threads: int) -> float:
    """For only copying the files' bytes out of the page cache, which no scan can beat."""

    def read(path: Path) -> None:
        room = bytearray(256 << 10)
        with path.open("rb", buffering=0) as file:
            while file.readinto(room):
                pass

    def once() -> float:
        start = time.perf_counter()
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(read, folder.glob("*.parquet")))
        return time.perf_counter() - start

    return min(once() for _ in range(RUNS))


def same_rows(left: list[Any], right: list[Any], tolerance: float) -> bool:
    """The peers' float sums depend on the order of the rows, hence the tolerance."""

    def same(a: Any, b: Any) -> bool:
        if isinstance(a, str):
            return bool(a == b)
        return math.isclose(a, float(b), rel_tol=tolerance, abs_tol=tolerance)

    return 0 < len(left) == len(right) and all(
        same(a, b) for x, y in zip(left, right, strict=True) for a, b in zip(x, y, strict=True)
    )


def check(what: str, value: float, target: float, is_limit: bool = False) -> bool:
    is_met = value <= target if is_limit else value >= target
    bound = f"{'at most' if is_limit else 'at least'} {target}"
    print(f"| {what} | {value:.2f} | {bound} | {'met' if is_met else 'MISSED'} |", flush=True)
    return is_met
