"""Folders named key=value are columns."""

from pathlib import Path

import pytest

from harness import fails, rows, types


@pytest.fixture(autouse=True)
def files():
    for folder, content in [
        ("year=2023/month=01/city=S%C3%A3o Paulo", "n\n1\n2\n"),
        ("year=2024/month=11/city=__HIVE_DEFAULT_PARTITION__", "n\n3\nx\n"),
    ]:
        Path(folder).mkdir(parents=True)
        Path(folder, "t.csv").write_text(content)


def test_types_and_values():
    assert types("file('**/t.csv')") == {
        "n": "Nullable(String)",
        "year": "Int64",
        "month": "LowCardinality(String)",
        "city": "LowCardinality(Nullable(String))",
    }
    assert rows("SELECT DISTINCT year, month, city FROM '**/t.csv' ORDER BY year") == [
        (2023, "01", "São Paulo"),
        (2024, "11", None),
    ]


def test_a_condition_skips_files():
    table = "file('**/t.csv', CSVWithNames, 'n UInt8, month UInt8')"
    assert rows(f"SELECT * FROM {table} WHERE year + month < 2030") == [(1, 1), (2, 1)]
    fails(f"SELECT * FROM {table}", "year=2024", "'x'")


def test_a_value_that_does_not_fit():
    fails("SELECT year FROM file('**/t.csv', CSVWithNames, 'year UInt8')", "folder year", "2023")
