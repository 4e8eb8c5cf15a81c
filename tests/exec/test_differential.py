"""Random groupings over random files give the answers of DuckDB and ClickHouse."""

import json
import random

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from harness import FAST_PATHS, PLAIN, assert_close, clickhouse, rows, seeded

NUMBERS = ["small", "wide", "tenths", "real", "single"]
KEYS = ["word", "small", "wide", "day", "flag", "tenths", "small % 3", "length(word)", "real > 0"]
CONDITIONS = [
    "small > 3",
    "wide BETWEEN -100000 AND 900000",
    "word LIKE '%1%'",
    "word >= 'w2'",
    "tenths <= 0.5",
    "real IS NULL",
    "small IN (1, 2, 50)",
    "day < '1971-06-01'",
    "NOT flag",
]


def make_table(draw, count):
    """Columns differ in how many values they have, in their runs and in their gaps."""

    def codes():
        values = draw.integers(draw.choice([1, 5, 200, 3000, 10**6]), size=count)
        shape = draw.integers(4)
        if shape == 0:
            values.sort()
        elif shape == 1:
            values = np.repeat(values[: count // 300 + 1], 300)[:count]
        return values

    def column(values, kind=None):
        return pa.array(values, kind, mask=draw.random(count) < draw.choice([0, 0, 0.001, 0.3]))

    words = [
        f"w{code}" + 'é, "x"\n' * (code % 7 == 3) * (code % 4) + "." for code in codes().tolist()
    ]
    return pa.table(
        {
            "word": column(words, pa.string()),
            "small": column((codes() % 100 - 20).astype("i1")),
            "wide": column(codes() * 100003 - 500000),
            "tenths": column((codes() - 100) / 10),
            "real": column(draw.normal(0, 10.0 ** draw.integers(-3, 4), count)),
            "single": column((codes() / 8).astype("f4")),
            "day": column((codes() % 1000).astype("i4"), pa.date32()),
            "flag": column(codes() % 2 == 0),
        }
    )


def make_query(choose):
    keys = choose.sample(KEYS, choose.choice([0, 1, 1, 2, 2, 3]))
    calls = ["count(*)"] * choose.randint(0, 1)
    for _ in range(choose.randint(1, 4)):
        number, anything = choose.choice(NUMBERS), choose.choice([*NUMBERS, "word", "day"])
        calls += choose.sample(
            [
                *(f"{name}({number})" for name in ("sum", "avg", "min", "max", "count")),
                *(f"{name}({anything})" for name in ("min", "max", "count")),
                f"count(DISTINCT {anything})",
                f"sum(CASE WHEN flag THEN {number} ELSE small END)",
            ],
            2,
        )
    columns = ", ".join(f"{value} AS o{i}" for i, value in enumerate(keys + calls))
    sql = f"SELECT {columns} FROM t"
    if conditions := choose.sample(CONDITIONS, choose.randint(0, 2)):
        sql += " WHERE " + choose.choice([" AND ", " OR "]).join(conditions)
    if keys:
        sql += " GROUP BY " + ", ".join(keys) + choose.choice(["", " HAVING count(*) > 2"])
        order = [f"o{i} {choose.choice(['ASC', 'DESC'])} NULLS LAST" for i in range(len(keys))]
        sql += " ORDER BY " + ", ".join(order) + choose.choice(["", " LIMIT 20 OFFSET 3"])
    return sql


def comparable(result):
    """Dates as text."""
    return [tuple(str(v) if hasattr(v, "year") else v for v in row) for row in result]


@seeded(12)
def test_random_groupings(seed):
    draw, choose = np.random.default_rng(seed), random.Random(seed)
    tables = [make_table(draw, choose.choice([1, 5000, 30000])) for _ in range(3)]
    for i, table in enumerate(tables):
        pq.write_table(
            table,
            f"{i}.parquet",
            row_group_size=choose.choice([1000, 12345, 100000]),
            data_page_size=choose.choice([500, 1 << 20]),
            data_page_version=choose.choice(["1.0", "2.0"]),
            dictionary_pagesize_limit=choose.choice([300, 1 << 20, 1 << 20]),
        )
    pyarrow.csv.write_csv(pa.concat_tables(tables), "all.csv")
    structure = (
        "word String, small Int8, wide Int64, tenths Float64, real Float64, single Float32, "
        "day Date32, flag Bool"
    )
    nullable = ", ".join("{} Nullable({})".format(*part.split()) for part in structure.split(", "))

    for _ in range(5):
        sql = make_query(choose)
        in_parquet = sql.replace("FROM t", "FROM file('*.parquet')")
        in_csv = sql.replace("FROM t", f"FROM file('all.csv', 'CSVWithNames', '{nullable}')")
        print(sql)
        answer = rows(in_parquet, max_threads=3)
        for path in FAST_PATHS:
            assert rows(in_parquet, **{path: 0}, max_threads=choose.randint(1, 4)) == answer, path
        assert rows(in_parquet, **PLAIN) == answer
        for settings in ({}, PLAIN, {choose.choice(FAST_PATHS): 0}):
            assert rows(in_csv, **settings, max_threads=choose.randint(1, 4)) == answer, settings

        # Both peers round as they add, and Float32 is printed to fewer digits than it is fetched.
        in_duckdb = sql.replace("FROM t", "FROM '*.parquet'").replace("length(", "strlen(")
        assert_close(answer, comparable(duckdb.sql(in_duckdb).fetchall()), 1e-6)
        output = clickhouse(f"{in_parquet} FORMAT JSONCompactEachRow")
        assert_close(answer, [json.loads(line) for line in output.split("\n")[:-1]], 1e-6)
