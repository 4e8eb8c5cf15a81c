"""What is measured, and the targets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    """min, max and avg of `measure` by some keys, in order."""

    name: str
    data: str
    target: float  # The fastest peer's time over ours.
    keys: tuple[str, ...] = ("station",)
    above: float | None = None  # Keeps the measures above this.

    @property
    def is_csv(self) -> bool:
        return self.data == "csv"

    def sql(self, table: str) -> str:
        keys = ", ".join(self.keys)
        where = "" if self.above is None else f" WHERE measure > {self.above}"
        return (
            f"SELECT {keys}, min(measure), max(measure), avg(measure) FROM {table}{where}"
            f" GROUP BY {keys} ORDER BY {keys}"
        )


PARQUET = Workload("stations-parquet", "plain", 5)
CSV = Workload("stations-csv", "csv", 3)
VARIATIONS = [
    Workload("integer-measures", "integer", 1.5),
    Workload("float32-measures", "float32", 1.5),
    Workload("nulls", "nulls", 1.5),
    Workload("filter-half", "plain", 1.5, above=12.5),
    Workload("two-keys", "two-keys", 1.5, keys=("station", "month")),
    Workload("10000-stations", "many-stations", 1.5),
    Workload("no-dictionary", "no-dictionary", 1.5),
    Workload("written-by-duckdb", "duckdb", 1.5),
]
WORKLOADS = {workload.name: workload for workload in [PARQUET, CSV, *VARIATIONS]}

VARIATIONS_TARGET = 3  # By geometric mean.
TWO_THREADS_TARGET = 1.7
TEN_TIMES_THE_ROWS_LIMIT = 11
PEAK_MEGABYTES_LIMIT = 200
