"""Float sums are the exact total rounded once, however the work is cut."""

import math
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness import PLAIN, rows, seeded


@seeded(8)
def test_sums_equal_fsum(seed):
    draw = np.random.default_rng(seed)
    spread = [0, 3, 30, 290][seed % 4]
    distinct = draw.choice([50, 400000])
    pool = draw.normal(size=distinct) * 10.0 ** draw.integers(-spread, spread + 1, distinct)
    values = draw.choice(pool, 400000)
    # The halves cancel, but for a few values.
    values = np.concatenate([values, -values[9:]])
    keys = draw.integers(2, size=len(values)) * (seed % 3 == 0)
    pq.write_table(pa.table({"k": keys, "x": values}), "a.parquet", row_group_size=600000)

    groups = [values[keys == key] for key in np.unique(keys)]
    sql = "SELECT sum(x), min(x), max(x), avg(x) FROM 'a.parquet' GROUP BY k ORDER BY k"
    answer = [tuple(map(float, row)) for row in rows(sql, max_threads=2)]
    assert [row[:3] for row in answer] == [(math.fsum(g), g.min(), g.max()) for g in groups]
    for row, group in zip(answer, groups, strict=True):
        assert math.isclose(row[3], Fraction(row[0]) / len(group), rel_tol=1e-15)
    assert [tuple(map(float, row)) for row in rows(sql, max_threads=1, **PLAIN)] == answer
