"""Makes the benchmarks' files from a seed. pyarrow writes them, with its defaults."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

SEED = 20260101
FILES = 10
ROWS_PER_FILE = 10_000_000
CSV_ROWS = 30_000_000
STATIONS = 413

# How many of the billion row challenge's 413 station names have 0, 1, 2, ... bytes.
NAME_LENGTHS = [0, 0, 0, 2, 18, 42, 87, 66, 57, 47, 26, 26, 17, 9, 4, 2, 6, 1, 1]
NAME_LENGTHS += [0, 0, 0, 0, 0, 1, 0, 1]


def station_names(count: int) -> list[str]:
    """Made-up names, as long as the real ones."""
    random = np.random.default_rng(SEED)
    lengths = np.repeat(np.arange(len(NAME_LENGTHS)), NAME_LENGTHS)
    names: dict[str, None] = {}
    while len(names) < count:
        length = lengths[len(names) % len(lengths)]
        letters = ("aeiou" if i % 2 else "bcdfghklmnprstvz" for i in range(length))
        names["".join(options[random.integers(len(options))] for options in letters).title()] = None
    return list(names)


def stations(part: int, count: int = STATIONS, decimals: int | None = 1) -> pa.Table:
    """One file's rows: an even draw of stations, each with a normal spread around its mean."""
    means = np.random.default_rng(SEED).uniform(-5, 30, count)
    random = np.random.default_rng([SEED, part])
    chosen = random.integers(count, size=ROWS_PER_FILE)
    measures = random.normal(means[chosen], 10)
    return pa.table(
        {
            "station": pa.array(station_names(count)).take(chosen),
            "measure": measures if decimals is None else measures.round(decimals) + 0.0,
        }
    )


def with_measures(part: int, change: Callable[[np.ndarray], pa.Array]) -> pa.Table:
    table = stations(part)
    return table.set_column(1, "measure", change(table["measure"].to_numpy()))


def draws(part: int, below: int) -> np.ndarray:
    return np.random.default_rng([SEED, part, below]).integers(below, size=ROWS_PER_FILE)


TABLES: dict[str, Callable[[int], pa.Table]] = {
    "plain": stations,
    "integer": lambda part: with_measures(part, lambda m: pa.array((m * 10).round().astype("i8"))),
    "float32": lambda part: with_measures(part, lambda m: pa.array(m.astype("f4"))),
    "nulls": lambda part: with_measures(part, lambda m: pa.array(m, mask=draws(part, 20) == 0)),
    "two-keys": lambda part: stations(part).append_column("month", pa.array(draws(part, 12) + 1)),
    "many-stations": lambda part: stations(part, count=10_000),
    "no-dictionary": lambda part: stations(part, decimals=None),
}


def write(name: str, root: Path, folder: Path) -> None:
    if name == "csv":
        options = pyarrow.csv.WriteOptions(
            include_header=False, delimiter=";", quoting_style="none"
        )
        table = pa.concat_tables(stations(part) for part in range(CSV_ROWS // ROWS_PER_FILE))
        # As in the billion row challenge, 12 is written 12.0.
        tenths = np.rint(table["measure"].to_numpy() * 10).astype("i8")
        texts = pa.array([f"{tenth / 10:.1f}" for tenth in range(-2000, 2000)]).take(tenths + 2000)
        pyarrow.csv.write_csv(table.set_column(1, "measure", texts), folder / "all.csv", options)
    elif name == "ten-times":
        for copy in range(10):
            for file in prepare("plain", root).iterdir():
                os.link(file, folder / f"{copy}-{file.name}")
    elif name == "duckdb":
        for file in prepare("plain", root).iterdir():
            duckdb.read_parquet(str(file)).write_parquet(str(folder / file.name))
    else:
        for part in range(FILES):
            pq.write_table(TABLES[name](part), folder / f"measurements-{part}.parquet")


def prepare(name: str, root: Path) -> Path:
    """The folder of a data set, which is made if it is not there."""
    folder = root / name
    if not folder.exists():
        print(f"Making the data set {name}", flush=True)
        unfinished = root / f"{name}.part"
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        write(name, root, unfinished)
        unfinished.rename(folder)
    return folder
