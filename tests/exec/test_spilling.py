"""Grouping and sorting in less memory than their rows take."""

import os
import re
import resource
import subprocess
from pathlib import Path

import pytest

from harness import PLAIN, PROGRAM, fails, rows, text

N = 1_500_000
BUDGET = 64_000_000
# 7919 and N have no common factor, so this is each number below N once, in a scattered order.
SHUFFLED = f"(SELECT number * 7919 % {N} AS n FROM numbers({N}))"
TOTAL = N * (N - 1) // 2
MANY_GROUPS = f"SELECT concat('a-rather-long-key-', n) AS k, sum(n) AS s FROM {SHUFFLED} GROUP BY k"

QUERIES = {
    "text keys": (f"SELECT count(), sum(s) FROM ({MANY_GROUPS})", (N, TOTAL)),
    "several keys": (
        f"SELECT count(), min(c), max(c) FROM (SELECT count() AS c FROM {SHUFFLED} "
        f"GROUP BY nullIf(n % 2, 0), toString(intDiv(n, 4)), intDiv(n, 4) / 2)",
        (N // 2, 2, 2),
    ),
    "skew": (
        f"SELECT count(), max(c) FROM (SELECT count() AS c FROM {SHUFFLED} "
        f"GROUP BY if(n % 3 = 0, 'common', concat('a-rather-long-key-', n)))",
        (N // 3 * 2 + 1, N // 3),
    ),
    "distinct": (
        f"SELECT count() FROM (SELECT DISTINCT toString(n), n % 5 FROM {SHUFFLED})",
        (N,),
    ),
    "one huge set": (
        f"SELECT uniqExact(concat('a-rather-long-key-', n)), sumDistinct(n), count()"
        f" FROM {SHUFFLED}",
        (N, TOTAL, N),
    ),
    "one huge set from states": (
        "SELECT uniqExactMerge(s)"
        f" FROM (SELECT uniqExactState(n) AS s FROM {SHUFFLED} GROUP BY n % 50000)",
        (N,),
    ),
    "one huge set from arrays": (f"SELECT uniqExactArray([n, n + 1]) FROM {SHUFFLED}", (N + 1,)),
    "growing states": (
        f"SELECT sum(length(a)), sum(q) FROM (SELECT groupArray(toString(n)) AS a, "
        f"quantileExact(0)(n) AS q FROM {SHUFFLED} GROUP BY n % 100000)",
        (N, 100_000 * 99_999 // 2),
    ),
    "subtotals": (
        f"SELECT count(), sum(s) FROM (SELECT sum(n) AS s FROM {SHUFFLED} "
        f"GROUP BY ROLLUP(n % 10, toString(n)))",
        (N + 11, 3 * TOTAL),
    ),
    "many subtotals": (
        "SELECT count(), sum(c), max(u) FROM (SELECT count() AS c, uniqExact(number % 5) AS u "
        "FROM numbers(60000) GROUP BY CUBE(number % 7, number % 11, number % 13, number % 17, "
        "number % 2, number % 3))",
        (248202, 64 * 60_000, 5),
    ),
    "order": (
        "SELECT deltaSum(n), any(s), count()"
        f" FROM (SELECT n, toString(n) AS s FROM {SHUFFLED} ORDER BY n)",
        (N - 1, "0", N),
    ),
}


@pytest.fixture(autouse=True)
def spill_folder(monkeypatch):
    Path("spill").mkdir()
    monkeypatch.setenv("TMPDIR", os.path.abspath("spill"))
    yield
    assert os.listdir("spill") == []


def has_spilled(sql, **settings):
    return re.search(r"spilled [1-9]", text(f"EXPLAIN ANALYZE {sql}", **settings)) is not None


@pytest.mark.parametrize("name", QUERIES)
def test_the_answer_is_exact_in_a_small_budget(name):
    sql, answer = QUERIES[name]
    assert rows(sql) == [answer]
    assert rows(sql, max_memory_usage=BUDGET, max_threads=3) == [answer]
    assert has_spilled(sql, max_memory_usage=BUDGET, max_threads=2)
    assert rows(sql, max_memory_usage=BUDGET, max_threads=1, use_partitioned_grouping=0) == [answer]


def test_thresholds_make_it_spill_sooner():
    (grouping, answer), (sorting, _) = QUERIES["text keys"], QUERIES["order"]
    assert not has_spilled(grouping, max_threads=2)
    assert has_spilled(grouping, max_bytes_before_external_group_by=4_000_000)
    assert has_spilled(sorting, max_bytes_before_external_sort=4_000_000)
    assert rows(grouping, **PLAIN, max_bytes_before_external_group_by=1) == [answer]


def test_many_threads_share_a_small_budget():
    sql, answer = QUERIES["text keys"]
    assert rows(sql, max_memory_usage=BUDGET, max_threads=64) == [answer]


def test_results_stream_out():
    output = text(f"{MANY_GROUPS} ORDER BY s DESC", max_memory_usage=BUDGET)
    assert output == "".join(f"a-rather-long-key-{n}\t{n}\n" for n in reversed(range(N)))


def test_an_impossible_budget():
    fails(MANY_GROUPS, "Code: 241", "max_memory_usage", max_memory_usage=100_000)
    one_state = (
        f"SELECT length(groupArray(concat('a-rather-long-key-', number))) FROM numbers({4 * N})"
    )
    fails(one_state, "Code: 241", "max_memory_usage", max_memory_usage=BUDGET)


def test_a_missing_spill_folder():
    fails(MANY_GROUPS, "no/such", "tmp_path", max_memory_usage=BUDGET, tmp_path="no/such")


@pytest.mark.parametrize("name", ["text keys", "order"])
def test_a_full_spill_disk(name):
    done = subprocess.run(
        [PROGRAM, "local", f"--max_memory_usage={BUDGET}", "-q", QUERIES[name][0]],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "spill" in done.stderr
    assert "tmp_path" in done.stderr


@pytest.mark.parametrize(
    ("sql", "method"),
    [
        (
            "SELECT count() FROM numbers(9999) GROUP BY number % 7, number % 5 + 1e12::Int64",
            "array",
        ),
        ("SELECT count() FROM numbers(9999) GROUP BY number * 1000", "64-bit keys"),
        ("SELECT count() FROM numbers(9999) GROUP BY number * 1000, number / 2", "128-bit keys"),
        ("SELECT count() FROM numbers(9999) GROUP BY toString(number)", "byte keys"),
        ("SELECT count() FROM numbers(999999) GROUP BY number * 1000", "partitions"),
        (
            "SELECT count() FROM (SELECT number FROM numbers(9) ORDER BY 1) GROUP BY number",
            "Group sorted rows",
        ),
    ],
)
def test_explain_analyze_names_the_grouper(sql, method):
    plan = text(f"EXPLAIN ANALYZE {sql}")
    assert method in plan
    assert re.search(r"Read numbers.* [\d,]+ rows.* [\d.]+ m?s", plan), plan


@pytest.mark.parametrize("budget", [BUDGET, 0])
def test_subtotals_and_totals_see_sorted_rows_in_order(budget):
    sql = (
        f"SELECT deltaSum(n), anyLast(n) FROM (SELECT n FROM {SHUFFLED} ORDER BY n) "
        "GROUP BY CUBE(n % 2, n % 3, n % 5) WITH TOTALS ORDER BY 1 DESC LIMIT 1"
    )
    whole = f"{N - 1}\t{N - 1}\n"
    assert text(sql, max_memory_usage=budget) == f"{whole}\n{whole}"


def test_long_values_are_sorted_in_a_small_budget():
    lists = "SELECT groupConcat(toString(number)) AS s FROM numbers(6e6) GROUP BY number % 1000"
    sql = f"SELECT count(), sum(length(s)) FROM ({lists} ORDER BY s)"
    assert rows(sql, max_memory_usage=50_000_000) == [(1000, 40_888_890)]
