"""Pages of integers are read by the bytes in which their values differ."""

import random

import duckdb
import pyarrow.parquet as pq

from harness import DIGEST, rows, seeded, text


@seeded(2)
def test_any_range_comes_back_as_it_was(tmp_path, seed):
    draw = random.Random(seed)
    columns = []
    for bits in 16, 32, 64:
        for spread in range(8, bits, 8):
            for kind, low in (f"Int{bits}", -(2 ** (bits - 1))), (f"UInt{bits}", 0):
                start = draw.randrange(low, low + 2**bits - 2**spread)
                value = f"to{kind}(toInt128({start}) + cityHash64(number) % {2**spread})"
                value = draw.choice([value, f"if(number % 9 = 0, NULL, {value})"])
                columns.append(f"{value} AS c{len(columns)}")
    source = f"SELECT {', '.join(columns)} FROM numbers({draw.randrange(17_000, 40_000)})"
    text(f"CREATE TABLE t ENGINE = MergeTree ORDER BY tuple() AS {source}", path=tmp_path)
    expected = rows(f"SELECT {DIGEST} FROM ({source})")
    for simd in 0, 1:
        assert rows(f"SELECT {DIGEST} FROM t", path=tmp_path, use_simd_decoding=simd) == expected


def test_a_large_dictionary_of_numbers_is_plain_parquet(tmp_path):
    source = "SELECT intDiv(number, 12) AS time, cityHash64(number) AS noise FROM numbers(200000)"
    text(f"CREATE TABLE t ENGINE = MergeTree ORDER BY time AS {source}", path=tmp_path)
    text("OPTIMIZE TABLE t FINAL", path=tmp_path)
    [part] = tmp_path.glob("parts/*.parquet")
    group = pq.read_metadata(part).row_group(0)
    assert [group.column(i).compression == "UNCOMPRESSED" for i in (0, 1)] == [True, False]
    total = sum(number // 12 for number in range(200000))
    assert sum(pq.read_table(part, page_checksum_verification=True)["time"].to_pylist()) == total
    assert duckdb.execute(f"SELECT sum(time) FROM '{part}'").fetchall() == [(total,)]
