"""Each sketch keeps the bound that docs/aggregation.md states, whole or merged from parts."""

import collections

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import rows, seeded


def whole_and_merged(name, parameters, arguments, table, part="part"):
    (whole,) = rows(f"SELECT {name}{parameters}({arguments}) FROM {table}")[0]
    states = f"SELECT {name}State{parameters}({arguments}) AS s FROM {table} GROUP BY {part}"
    return whole, rows(f"SELECT {name}Merge{parameters}(s) FROM ({states})")[0][0]


def write(values, draw):
    pq.write_table(pa.table({"x": values, "part": draw.integers(9, size=len(values))}), "a.parquet")
    return "'a.parquet'"


@pytest.mark.parametrize(
    ("name", "parameters", "exact_below", "error"),
    [
        ("uniq", "", 65_536, 0.0029),
        ("uniqCombined", "", 8192, 0.0029),
        ("uniqCombined64", "(14)", 1024, 0.0082),
        ("uniqHLL12", "", 256, 0.0163),
    ],
)
def test_counts_of_distinct_values(name, parameters, exact_below, error):
    count = exact_below - 1
    table = f"numbers({2 * count})"
    assert (
        whole_and_merged(name, parameters, f"number % {count}", table, "number % 7") == (count,) * 2
    )
    for count in (exact_below, 5 * exact_below, 300_000):
        sql = f"SELECT {name}{parameters}(number) FROM numbers({20 * count}) GROUP BY number % 20"
        errors = np.array(rows(sql)) / count - 1
        assert np.abs(errors).max() < 4 * error
        assert np.sqrt(np.mean(errors**2)) < 1.5 * error
    whole, merged = whole_and_merged(
        name, parameters, "toString(number)", "numbers(3e5)", "number % 7"
    )
    assert whole == merged == pytest.approx(300_000, rel=4 * error)


@seeded(4)
def test_quantiles(seed):
    draw = np.random.default_rng(seed)
    count = 200_000
    values = [
        draw.lognormal(0, 4, count),
        draw.normal(1e9, 1, count),
        draw.standard_cauchy(count),
        np.sort(draw.uniform(-5, 5, count)),
    ][seed % 4]
    table, levels = write(values, draw), (0, 0.001, 0.25, 0.5, 0.9, 0.999, 1)
    ordered = np.sort(values)
    # The bound is relative, and grows with the powers of two that the values span.
    spans = sum(
        len(np.unique(np.frexp(part)[1])) for part in (values[values > 0], values[values < 0])
    )
    for name in ("quantiles", "quantilesTDigest"):
        whole, merged = whole_and_merged(name, str(levels), "x", table)
        assert whole == merged
        for level, estimate in zip(levels, whole, strict=True):
            rank = int(level * (count - 1))
            low, high = ordered[max(rank - 1, 0)], ordered[min(rank + 1, count - 1)]
            assert low - abs(low) * spans / 4096 <= estimate <= high + abs(high) * spans / 4096


def test_quantiles_of_few_distinct_values_are_exact():
    sql = """SELECT quantile(0.37)(x) = quantileExactInclusive(0.37)(x)
             FROM (SELECT pow(1.01, number % 8192) AS x FROM numbers(50000))"""
    assert rows(sql) == [(1,)]


@seeded(3)
def test_frequent_values(seed):
    draw = np.random.default_rng(seed)
    values = draw.zipf(1.1, 300_000)
    counts = collections.Counter(values.tolist())
    slack = len(values) / 1000
    for top in whole_and_merged("topK", "(20)", "x", write(values, draw)):
        assert len(set(top)) == 20
        for place, (_, true_count) in enumerate(counts.most_common(20)):
            assert counts[top[place]] >= true_count - slack
