"""Runs the program and its oracles."""

import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = os.environ.get("TALLYSTICK", str(ROOT / "build/release/bin/tallystick"))
FAST_PATHS = [
    "use_simd_decoding",
    "use_dictionary_vectors",
    "use_runs",
    "use_array_grouping",
    "use_numeric_summary",
    "use_statistics_pruning",
    "use_filter_pushdown",
    "use_join_swapping",
    "use_semi_joins",
    "use_simplification",
    "use_top_n",
    "use_partitioned_grouping",
    "use_distinct_grouping",
    "use_streaming_grouping",
    "use_merge_skipping",
    "use_rollups",
    "use_read_ahead",
    "use_workers",
]
PLAIN = dict.fromkeys(FAST_PATHS, 0)
# Of all rows, in any order.
DIGEST = "groupBitXor(cityHash64(toString(tuple(*))))"


def seeded(count):
    """Runs a test for `count` seeds, or for many more in `make soak`."""
    seeds = range(count * int(os.environ.get("TALLYSTICK_ROUNDS", "1")))
    return lambda test: pytest.mark.seeded(pytest.mark.parametrize("seed", seeds)(test))


def run(sql, *flags, **settings):
    """Gives the SQL on standard input. The program must end by itself, with 0 or 1."""
    command = [PROGRAM, "local", *flags, *(f"--{name}={value}" for name, value in settings.items())]
    done = subprocess.run(command, input=sql.encode(), capture_output=True, timeout=120)
    done.stdout = done.stdout.decode(errors="surrogateescape")
    done.stderr = done.stderr.decode(errors="surrogateescape")
    assert done.returncode == 0 or (done.returncode == 1 and "Code: " in done.stderr), done.stderr
    assert "Code: 49." not in done.stderr, done.stderr
    return done


def text(sql, **settings):
    done = run(sql, **settings)
    assert done.returncode == 0, done.stderr
    return done.stdout


def rows(sql, **settings):
    lines = text(sql, format="JSONEachRow", **settings).split("\n")[:-1]
    return [tuple(value for _, value in json.loads(line, object_pairs_hook=list)) for line in lines]


def types(table, **settings):
    return {row[0]: row[1] for row in rows(f"DESCRIBE {table}", **settings)}


def fails(sql, *words, **settings):
    """The statement must fail with all these words, and with no output."""
    done = run(sql, **settings)
    assert (done.returncode, done.stdout) == (1, ""), sql
    assert [word for word in words if word not in done.stderr] == [], done.stderr


def clickhouse(sql):
    import chdb

    return chdb.query(sql, "TabSeparated").bytes().decode(errors="surrogateescape")


def assert_close(actual, expected, tolerance=1e-9):
    """Rows are equal, but for the last digits of floats, which JSON may print as integers."""
    assert len(actual) == len(expected)
    for ours, theirs in zip(actual, expected, strict=True):
        assert ours == tuple(
            pytest.approx(value, rel=tolerance, abs=tolerance)
            if isinstance(value, float) or isinstance(own, float)
            else value
            for own, value in zip(ours, theirs, strict=True)
        )
