"""Runs libFuzzer's targets on seeds from the tests: run.py SECONDS [TARGET ...]

What it learns, its logs and any failing input stay in build/fuzz/.
"""

import io
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

sys.path[:0] = [str(Path(__file__).resolve().parents[1] / name) for name in ("", "functions")]

from formats.test_exchange import ALL
from functions import scalar_calls
from functions.test_each_function import FLAT, table
from harness import PROGRAM, ROOT
from test_sql_files import FOLDER, cases

WORK = ROOT / "build/fuzz"


def written(name):
    """All columns together, and a few at a time."""
    rows = f"FROM generateRandom('{ALL}', 1, 3, 2) LIMIT 3 FORMAT {name}"
    lists = ["*", *(f"COLUMNS('^[{letters}]')" for letters in "a-d e-i l m p-t u-w".split())]
    for listed in lists:
        yield subprocess.check_output([PROGRAM, "local", "-q", f"SELECT {listed} {rows}"])


def sql_seeds():
    yield from (sql.encode() for file in FOLDER.glob("*/*.sql") for sql, _, _ in cases(file))
    calls = [call for family in FLAT.values() for call in family] + scalar_calls.NESTED
    query = table(0, "constant")
    yield from (query.replace("{}", ", ".join(calls[i::150])).encode() for i in range(150))


def csv_seeds():
    yield from written("CSVWithNamesAndTypes")
    yield b'Sold\r\n\r\nday;shop;amount\r\n25.03.2024;"A ""b""";1.234,5\r\n01.04.2024 10:00;;NA\r\n'
    yield "a\tb\n1\tMarch 5, 2024\n".encode("utf-16")


def parquet_seeds():
    """Without checksums, in each encoding."""
    chance = random.Random(0)
    numbers = [chance.choice([None, *range(5)]) for _ in range(40)]
    texts = [None if n is None else "ab" * n for n in numbers]
    columns = [
        (numbers, ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT", None]),
        (texts, ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY", None]),
        ([n == 1 for n in numbers], ["PLAIN", "RLE"]),
        (pa.array(numbers, pa.decimal128(30, 2)), ["PLAIN", None]),
        (pa.array(numbers, pa.timestamp("ms")), [None]),
        ([[n] for n in numbers], [None]),
    ]
    for values, encodings in columns:
        for encoding in encodings:
            for version, codec in (("1.0", "snappy"), ("2.0", "none")):
                file = io.BytesIO()
                pq.write_table(
                    pa.table({"n": range(40), "x": values}),
                    file,
                    compression=codec,
                    data_page_version=version,
                    use_dictionary=encoding is None,
                    column_encoding={"x": encoding} if encoding else None,
                    max_rows_per_page=20,
                    write_page_index=True,
                    store_schema=False,
                )
                yield file.getvalue()


def state_seeds():
    for line in (ROOT / "tests/aggregates/states_1.txt").read_text().splitlines():
        _, kind, state = line.split("\t")
        yield kind.replace("\\'", "'").encode() + b"\n" + bytes.fromhex(state)[1:-4]


TARGETS = {
    "sql": sql_seeds,
    "CSV": csv_seeds,
    "Parquet": parquet_seeds,
    "Native": lambda: written("Native"),
    "RowBinaryWithNamesAndTypes": lambda: written("RowBinaryWithNamesAndTypes"),
    "states": state_seeds,
}


def passes(target):
    corpus = WORK / target
    corpus.mkdir(parents=True, exist_ok=True)
    for i, seed in enumerate(TARGETS[target]()):
        (corpus / f"seed-{i}").write_bytes(seed)
    flags = [f"-max_total_time={sys.argv[1]}", f"-artifact_prefix={corpus}-", "-timeout=20"]
    log = WORK / f"{target}.log"
    with log.open("w") as errors:
        status = subprocess.call(
            [ROOT / "build/sanitize/bin/fuzz", *flags, "-max_len=4096", corpus],
            env=os.environ | {"TALLYSTICK_FUZZ": target},
            stderr=errors,
        )
    print(f"{target}: {log.read_text(errors='replace').splitlines()[-1]}", flush=True)
    return status == 0


if __name__ == "__main__":
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(passes, sys.argv[2:] or TARGETS))
    sys.exit(0 if all(results) else f"A target failed. Its log and input are in {WORK}.")
