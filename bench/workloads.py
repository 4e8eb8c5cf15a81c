"""What is measured, and the targets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    """Some aggregates by some keys: all groups in order, or the top ones by the first aggregate."""

    name: str
    data: str
    target: float  # The fastest peer's time over ours.
    keys: tuple[str, ...] = ("station",)
    calls: tuple[str, ...] = ("min(measure)", "max(measure)", "avg(measure)")
    where: str | None = None
    top: int | None = None

    @property
    def is_csv(self) -> bool:
        return self.data == "csv"

    def sql(self, table: str) -> str:
        keys = ", ".join(self.keys)
        calls = ", ".join(f"{call} AS a{i}" for i, call in enumerate(self.calls))
        where = f" WHERE {self.where}" if self.where else ""
        order = f"a0 DESC, {keys} LIMIT {self.top}" if self.top else keys
        return f"SELECT {keys}, {calls} FROM {table}{where} GROUP BY {keys} ORDER BY {order}"


def download(
    name: str, keys: str, *calls: str, where: str | None = None, top: int | None = None
) -> Workload:
    return Workload(name, "downloads", 1, tuple(keys.split()), calls, where, top)


PARQUET = Workload("stations-parquet", "plain", 5)
CSV = Workload("stations-csv", "csv", 3)
VARIATIONS = [
    Workload("integer-measures", "integer", 1.5),
    Workload("float32-measures", "float32", 1.5),
    Workload("nulls", "nulls", 1.5),
    Workload("filter-half", "plain", 1.5, where="measure > 12.5"),
    Workload("two-keys", "two-keys", 1.5, keys=("station", "month")),
    Workload("10000-stations", "many-stations", 1.5),
    Workload("no-dictionary", "no-dictionary", 1.5),
    Workload("written-by-duckdb", "duckdb", 1.5),
]
DOWNLOADS = [
    download("by-country", "country_code", "count(*)", "sum(bytes)"),
    download("top-projects", "project", "count(*)", top=3),
    download("one-country", "project", "count(*)", where="country_code = 'AD'", top=3),
    download("top-pairs", "country_code project", "count(*)", top=10),
    download("top-urls", "url", "count(*)", top=10),
    download("top-users", "user_id", "sum(bytes)", top=10),
    download("distinct-users", "country_code", "count(DISTINCT user_id)"),
]
WORKLOADS = {workload.name: workload for workload in [PARQUET, CSV, *VARIATIONS, *DOWNLOADS]}

# Lists that are judged by their geometric mean, and their targets.
LISTS = {"variations": (VARIATIONS, 3), "downloads-files": (DOWNLOADS, 2)}

TWO_THREADS_TARGET = 1.7
TEN_TIMES_THE_ROWS_LIMIT = 11
PEAK_MEGABYTES_LIMIT = 200

# Thirty million groups with text keys. All of them pass through the outer query.
MANY_GROUPS = """SELECT count(), sum(n), sum(total) FROM (
    SELECT concat(project, '/', user_id, '/', bytes) AS key, count() AS n, sum(bytes) AS total
    FROM file('*.parquet') GROUP BY key)"""
MANY_GROUPS_BUDGET = 200_000_000
MANY_GROUPS_PEAK_MEGABYTES_LIMIT = 300
MANY_GROUPS_SLOWDOWN_LIMIT = 3
