import random

import pyarrow as pa
import pyarrow.parquet as pq

from harness import rows, seeded


@seeded(5)
def test_order_is_that_of_python(seed):
    choose = random.Random(seed)
    data = [
        ("x" * choose.randrange(25) + "".join(choose.choices("\0aé", k=choose.randrange(4))), i)
        for i in range(30000)
    ]
    choose.shuffle(data)
    pq.write_table(
        pa.table(list(zip(*data, strict=True)), names=["s", "n"]), "a.parquet", row_group_size=7000
    )
    expected = sorted(data, key=lambda row: (row[0].encode(), -row[1]))
    assert rows("SELECT * FROM 'a.parquet' ORDER BY s, n DESC") == expected
    for limit in (1, 100, 5000):
        top = rows(f"SELECT * FROM 'a.parquet' ORDER BY s DESC, n LIMIT {limit}")
        assert top == expected[::-1][:limit]


def test_millions_of_rows():
    sql = "SELECT number * 7919 % 5000011 AS x FROM numbers(5000011) ORDER BY x DESC"
    assert rows(f"SELECT * FROM ({sql}) LIMIT 2 OFFSET 3000000", use_top_n=0) == [
        (2000010,),
        (2000009,),
    ]


def test_top_rows_need_little_memory():
    sql = "SELECT number FROM numbers(5000000) ORDER BY number DESC LIMIT 1"
    assert rows(sql, max_memory_usage="5M", max_threads=2) == [(4999999,)]
