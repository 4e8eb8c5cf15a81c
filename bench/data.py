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
DOWNLOAD_ROWS = 30_000_000
COUNTRIES = 230
PROJECTS = 400_000
URLS = 1_500_000
USERS = 5_000_000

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


def skewed(random: np.random.Generator, count: int, largest: float, size: int) -> np.ndarray:
    """Draws below `count` by a power law under which 0 has the share `largest`."""
    ranks = np.arange(1, count + 1)
    low, high = 0.0, 4.0
    for _ in range(40):
        power = (low + high) / 2
        shares = ranks**-power / (ranks**-power).sum()
        low, high = (power, high) if shares[0] < largest else (low, power)
    return np.minimum(np.searchsorted(shares.cumsum(), random.random(size)), count - 1)


def downloads(part: int) -> pa.Table:
    """One file's rows, in time order. A project has up to four versions, each with its url."""
    fixed = np.random.default_rng(SEED)
    letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    countries = [letters[i // 26] + letters[i % 26] for i in range(COUNTRIES)]
    stems = station_names(PROJECTS // 100)
    projects = [f"{stems[i // 100].lower()}-{i % 100}" for i in fixed.permutation(PROJECTS)]
    urls = [
        f"/packages/{digest:016x}/{projects[i % PROJECTS]}-{i // PROJECTS}.0-py3.whl".ljust(
            45, "_"
        )[-45:]
        for i, digest in enumerate(fixed.integers(2**63, size=URLS).tolist())
    ]
    users = fixed.integers(2**40, size=USERS)

    random = np.random.default_rng([SEED, part, 1])
    project = skewed(random, PROJECTS, 0.03, ROWS_PER_FILE)
    versions = (URLS - 1 - project) // PROJECTS + 1
    seconds = 1_767_225_600 + (part * ROWS_PER_FILE + np.arange(ROWS_PER_FILE)) // 12
    return pa.table(
        {
            "timestamp": pa.array(seconds, pa.timestamp("s")),
            "country_code": pa.array(countries).take(skewed(random, COUNTRIES, 0.5, ROWS_PER_FILE)),
            "project": pa.array(projects).take(project),
            "url": pa.array(urls).take(project + PROJECTS * random.integers(versions)),
            "user_id": users[random.integers(USERS, size=ROWS_PER_FILE)],
            "bytes": random.lognormal(11, 2, ROWS_PER_FILE).astype("i8"),
        }
    )


def write_mix(source: Path, folder: Path) -> None:
    """The downloads, a table of their projects, and their first tenth as JSON lines."""
    for file in source.iterdir():
        os.link(file, folder / file.name)
    names = pq.read_table(source, columns=["project"])["project"].unique()
    licences = pa.array(station_names(20)).take(np.arange(len(names)) % 20)
    pq.write_table(pa.table({"name": names, "licence": licences}), folder / "projects.parquet")
    first = f"SELECT * FROM '{source}/downloads-0.parquet' LIMIT {DOWNLOAD_ROWS // 10}"
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(f"COPY ({first}) TO '{folder}/downloads.jsonl' (FORMAT json)")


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
    elif name == "downloads":
        for part in range(DOWNLOAD_ROWS // ROWS_PER_FILE):
            pq.write_table(downloads(part), folder / f"downloads-{part}.parquet")
    elif name == "mix":
        write_mix(prepare("downloads", root), folder)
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
