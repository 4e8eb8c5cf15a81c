"""clickhouse-connect, and Ibis on top of it."""

import datetime as dt
import uuid
from decimal import Decimal
from ipaddress import IPv4Address

import clickhouse_connect
import ibis
import pandas as pd
import pyarrow as pa
import pytest
from clickhouse_connect.driver.exceptions import DatabaseError, StreamFailureError
from ibis import _

COLUMNS = {
    "UInt64": [2**64 - 1, 0],
    "Int128": [-(2**100), 1],
    "Float64": [0.1, float("inf")],
    "Bool": [True, False],
    "Nullable(String)": ["é\t", None],
    "LowCardinality(String)": ["a", "a"],
    "LowCardinality(Nullable(String))": [None, "b"],
    "FixedString(2)": [b"ab", b"c\0"],
    "Decimal(20, 3)": [Decimal("1.250"), Decimal("-0.001")],
    "Date": [dt.date(2024, 2, 29), dt.date(1970, 1, 1)],
    "DateTime": [dt.datetime(2024, 1, 2, 3, 4, 5), dt.datetime(2000, 1, 1)],
    "DateTime64(6)": [dt.datetime(1960, 1, 2, 3, 4, 5, 6), dt.datetime(2200, 1, 1)],
    "UUID": [uuid.UUID(int=2**100 + 5), uuid.UUID(int=0)],
    "IPv4": [IPv4Address("192.0.2.1"), IPv4Address("0.0.0.0")],
    "Enum8('a' = 1, 'b' = 2)": ["b", "a"],
    "Array(LowCardinality(String))": [["x", "y"], []],
    "Map(String, Array(Nullable(UInt8)))": [{"k": [1, None]}, {}],
    "Tuple(UInt8, String)": [(1, "a"), (2, "")],
}
SALES = pd.DataFrame(
    {
        "id": range(1000),
        "town": [["Leeds", "York", "Hull"][n % 3] for n in range(1000)],
        "price": [n * 37 % 101 / 4 for n in range(1000)],
        "time": pd.date_range("2024-01-01", periods=1000, freq="7h", unit="us"),
    }
)


def connect(server, **options):
    return clickhouse_connect.get_client(host="127.0.0.1", port=server.port, **options)


@pytest.mark.parametrize("compress", [True, False, "gzip", "zstd"])
def test_rows_of_each_type(server, compress):
    client = connect(server, compress=compress)
    client.command(
        f"CREATE TABLE t ({', '.join(f'c{i} {type}' for i, type in enumerate(COLUMNS))})"
    )
    rows = list(zip(*COLUMNS.values(), strict=True))
    assert client.insert("t", rows).written_rows == 2
    result = client.query("SELECT * FROM t ORDER BY c0 DESC")
    assert (result.result_rows, [type.name for type in result.column_types]) == (
        rows,
        list(COLUMNS),
    )
    assert len(client.query("SELECT * FROM t LIMIT 0").column_names) == len(COLUMNS)
    assert client.query("SELECT * FROM t WHERE 0").result_rows == []


def test_frames_and_streams(server):
    client = connect(server)
    client.command("CREATE TABLE t (id Int64, town String, price Float64, time DateTime64(6))")
    client.insert_df("t", SALES)
    pd.testing.assert_frame_equal(
        client.query_df("SELECT * FROM t ORDER BY id"), SALES, check_dtype=False
    )
    table = client.query_arrow("SELECT * FROM t ORDER BY id")
    assert (table.schema.field("town").type, table["price"].to_pylist()) == (
        pa.string(),
        list(SALES.price),
    )
    client.insert_arrow("t", table)
    assert client.command("SELECT count() FROM t") == 2000
    assert client.query_np("SELECT id FROM t").sum() == 2 * sum(SALES.id)

    many = "SELECT number, toString(number) FROM numbers(500000)"
    for stream in (
        client.query_row_block_stream,
        client.query_df_stream,
        client.query_arrow_stream,
    ):
        with stream(many) as blocks:
            assert sum(map(len, blocks)) == 500_000
    client.command("CREATE TABLE many (n UInt64, s String)")
    client.insert("many", client.query(many).result_rows)
    client.raw_insert("many", insert_block=iter([b"1\ta\n", b"2\tb\n"]), fmt="TSV")
    assert client.command("SELECT count() FROM many") == 500_002


def test_parameters_settings_and_sessions(server):
    server.run("CREATE USER ada IDENTIFIED BY 'x'; CREATE DATABASE d; GRANT READ ON d.* TO ada")
    client = connect(server, username="ada", password="x", database="d")
    values = {"s": "it's\t\\", "a": list(range(5000)), "d": dt.date(2024, 1, 2), "n": None}
    query = "SELECT {s:String}, {a:Array(UInt16)}, {d:Date}, {n:Nullable(UInt8)}"
    assert client.query(query, values).first_row == tuple(values.values())
    assert client.query("SELECT %(s)s, %(d)s::Date", values).first_row == (values["s"], values["d"])
    assert (
        client.query(
            "SELECT * FROM numbers(9)", settings={"limit": 2, "max_block_size": 5}
        ).row_count
        == 2
    )
    client.command("CREATE TEMPORARY TABLE own AS SELECT database() AS name")
    assert client.command("SELECT * FROM own") == "d"
    assert client.ping()


@pytest.mark.parametrize("compress", [True, False])
def test_errors(server, compress):
    client = connect(server, compress=compress)
    with pytest.raises(DatabaseError, match="UNKNOWN_TABLE"):
        client.query("SELECT * FROM nope")
    late = "SELECT number, throwIf(number = 900000, 'far too late') FROM numbers(1000000)"
    with pytest.raises(DatabaseError, match="far too late"):
        client.query(late)
    with (
        pytest.raises(StreamFailureError, match="far too late"),
        client.query_row_block_stream(late) as blocks,
    ):
        list(blocks)
    client.command("CREATE TABLE t (n UInt8)")
    with pytest.raises(Exception, match=r"(?i)column"):
        client.insert("t", [[1]] * 500_000 + [["text"]])
    assert client.command("SELECT count() FROM t") == 0


def ibis_queries(t):
    by_town = t.group_by("town").agg(n=_.count(), mean=_.price.mean(), ids=_.id.nunique())
    return [
        by_town.order_by("town"),
        t.filter(_.price > 20, _.town.isin(["York", "Hull"]))
        .order_by(_.price.desc(), "id")
        .limit(5),
        t.group_by(month=_.time.truncate("M"), day=_.time.day_of_week.index())
        .agg(most=_.price.max(), dear=_.price.sum(where=_.price > 10), spread=_.price.std())
        .order_by("month", "day"),
        t.join(by_town, "town").select("id", over=_.price - _.mean).order_by("id"),
        t.select(
            "id",
            rank=ibis.row_number().over(group_by="town", order_by="id"),
            before=_.price.lag().over(order_by="id"),
            total=_.price.sum().over(ibis.window(order_by="id", rows=(-2, 0))),
        ).order_by("id"),
        t.select(
            "id",
            a=_.town.upper().substr(1, 2) + "!",
            b=_.town.re_search("^[LH]"),
            c=ibis.cases((_.price < 5, "low"), else_="high"),
            d=_.price.floor(),
            e=_.time.year(),
            f=(_.id % 7).nullif(0).fill_null(-1),
            g=_.town.contains("or"),
            h=_.time.date(),
        ).order_by("id"),
        t.select("town")
        .distinct()
        .union(t.select(town=_.town.lower()), distinct=True)
        .order_by("town"),
        t.filter(_.price > t.price.mean(), _.id.isin(t.filter(_.town == "York").id + 1)).order_by(
            "id"
        ),
        t.town.value_counts().order_by("town"),
    ]


def test_ibis(server):
    ours = ibis.clickhouse.connect(host="127.0.0.1", port=server.port)
    theirs = ibis.duckdb.connect()
    tables = [backend.create_table("sales", SALES) for backend in (ours, theirs)]
    assert (ours.list_tables(), ours.table("sales").columns) == (["sales"], tuple(SALES))
    for own, other in zip(*map(ibis_queries, tables), strict=True):
        pd.testing.assert_frame_equal(own.execute(), other.execute(), check_dtype=False)
    ours.insert("sales", tables[0].limit(5))
    assert ours.sql("SELECT count() AS n FROM sales").to_pyarrow()["n"].to_pylist() == [1005]
    ours.drop_table("sales")
    assert ours.list_tables() == []
