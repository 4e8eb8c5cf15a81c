"""Public data and acceptance cases in a folder `shared` beside the checkout, if there is one."""

import math
import re
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import PLAIN, PROGRAM, ROOT, assert_close, rows, text, types

SHARED = ROOT.parent / "shared"
WAITING = Path(__file__).with_name("waiting_cases.txt")

pytestmark = pytest.mark.skipif(not SHARED.exists(), reason="there is no folder ../shared")


def each(pattern):
    return pytest.mark.parametrize("file", sorted(SHARED.glob(pattern)), ids=lambda file: file.name)


@each("cases/*.toml")
def test_just_the_waiting_cases_fail(file):
    # The runner works in a copy of `files` with the same permissions, which may be read-only.
    subprocess.run(["cp", "-r", "--no-preserve=mode", file.parent, "cases"], check=True)
    command = [sys.executable, "cases/run", PROGRAM, f"cases/{file.name}"]
    output = subprocess.run(command, capture_output=True, text=True).stdout
    assert re.search(r"^\d+ passed", output, re.MULTILINE), output
    waiting = {line for line in WAITING.read_text().splitlines() if line.startswith(file.name)}
    assert set(re.findall(r"^FAILED (.*)", output, re.MULTILINE)) == waiting


@each("data/1brc/*.txt")
def test_billion_row_challenge_samples(file):
    def tenths(number):
        return f"{math.floor(number * 10 + Fraction(1, 2)) / 10:.1f}"

    sql = f"SELECT c1, min(c2), sum(c2), count(), max(c2) FROM '{file}' GROUP BY c1"
    stations = [
        f"{name}={least:.1f}/{tenths(Fraction(round(total * 10), 10 * count))}/{greatest:.1f}"
        for name, least, total, count, greatest in sorted(
            rows(sql), key=lambda row: row[0].encode("utf-16-be")
        )
    ]
    assert "{" + ", ".join(stations) + "}" == file.with_suffix(".out").read_text().strip()


@pytest.mark.parametrize(
    ("pattern", "columns"),
    [
        (
            "*.parquet",
            "PULocationID, count(*), sum(total_amount), avg(trip_distance), max(tip_amount)",
        ),
        ("*.parquet", "payment_type, store_and_fwd_flag, count(ehail_fee), sum(passenger_count)"),
        (
            "*.parquet",
            "year(lpep_pickup_datetime), month(lpep_pickup_datetime), count(DISTINCT DOLocationID)",
        ),
        ("taxis.csv", "pickup_borough, payment, count(*), sum(fare), avg(tip), min(dropoff_zone)"),
        ("taxis.csv", "day(pickup), color, sum(passengers), count(DISTINCT pickup_zone)"),
    ],
)
def test_taxi_trips(pattern, columns):
    path = SHARED / "data/taxi" / pattern
    reader = "read_csv" if pattern.endswith("csv") else "read_parquet"
    sql = f"SELECT {columns} FROM {{}} GROUP BY ALL ORDER BY ALL"
    expected = duckdb.sql(sql.format(f"{reader}('{path}', union_by_name = true)")).fetchall()
    for settings in ({}, PLAIN):
        assert_close(rows(sql.format(f"file('{path}')"), **settings), expected)


def test_taxi_months_in_a_table_with_views():
    months = sorted((SHARED / "data/taxi").glob("*.parquet"))
    columns = "lpep_pickup_datetime, PULocationID, passenger_count, total_amount, trip_distance"
    text(
        """CREATE TABLE trips (time DateTime('UTC'), zone UInt16, riders Nullable(UInt8),
            total Float64, miles Float64) PARTITION BY toYYYYMM(time) ORDER BY (zone, time);
        CREATE MATERIALIZED VIEW hours ENGINE = AggregatingMergeTree ORDER BY (zone, hour) AS
        SELECT zone, toStartOfHour(time) AS hour, countState() AS n, sumState(total) AS paid,
            avgState(miles) AS far, sumState(riders) AS carried FROM trips GROUP BY zone, hour;
        CREATE MATERIALIZED VIEW months ENGINE = SummingMergeTree ORDER BY month AS
        SELECT toYYYYMM(hour) AS month, countMerge(n) AS trips FROM hours GROUP BY month;"""
        + "".join(f"INSERT INTO trips SELECT {columns} FROM '{month}';" for month in months),
        path="data",
    )
    theirs = duckdb.read_parquet(list(map(str, months)), union_by_name=True).select(columns)
    calls = "count(*), sum(total_amount), avg(trip_distance), sum(passenger_count)::INT"
    by_zone = theirs.aggregate(f"PULocationID, {calls}").order("1").fetchall()
    merged = "countMerge(n), sumMerge(paid), avgMerge(far), sumMerge(carried) FROM hours"
    for rest in (merged, "count(), sum(total), avg(miles), sum(riders) FROM trips"):
        assert_close(rows(f"SELECT zone, {rest} GROUP BY zone ORDER BY zone", path="data"), by_zone)
    by_month = theirs.aggregate("strftime(lpep_pickup_datetime, '%Y%m')::INT, count(*)").order("1")
    assert (
        rows("CHECK VIEW hours; SELECT * FROM months ORDER BY 1", path="data")
        == by_month.fetchall()
    )


def without_gaps(value, kind):
    """As our JSON has it: a missing list or map is empty, and a missing struct has NULLs."""
    if pa.types.is_struct(kind):
        return [(f.name, without_gaps((value or {}).get(f.name), f.type)) for f in kind]
    if pa.types.is_map(kind):
        return [(str(key), without_gaps(item, kind.item_type)) for key, item in value or []]
    if pa.types.is_list(kind):
        return [without_gaps(item, kind.value_type) for item in value or []]
    return value


@each("data/parquet/*.parquet")
def test_files_of_many_writers(file):
    expected = pq.ParquetFile(file).read()
    assert rows(f"SELECT count() FROM '{file}'") == [(expected.num_rows,)]
    for number, (name, kind) in enumerate(types(f"file('{file}')").items()):
        column = expected[name].combine_chunks()
        if pa.types.is_nested(column.type):
            values = [value for (value,) in rows(f"SELECT `{name}` FROM '{file}'")]
            assert values == [without_gaps(value, column.type) for value in column.to_pylist()]
            continue
        text(f"INSERT INTO FUNCTION file('{number}.parquet') SELECT `{name}` FROM '{file}'")
        ours = pq.read_table(f"{number}.parquet")[0].combine_chunks()
        if "String" in kind:
            ours, column = (
                ours.view(pa.binary()),
                getattr(column, "storage", column).cast(pa.binary()),
            )
        assert repr(ours.cast(column.type).to_pylist()) == repr(column.to_pylist()), name
