"""Functions give ClickHouse's types and values, for each type of argument."""

import itertools

import pytest

from harness import clickhouse, text

NUMBERS = {
    "UInt8": (0, 3, 255),
    "UInt32": (7, 70000, 4294967295),
    "UInt64": (1, 12345678901, 9007199254740991),
    "Int8": (-127, 5, 127),
    "Int32": (-2147483647, -15, 25),
    "Int64": (-9007199254740991, 2, 1250),
    "Float32": (-2.5, 0.125, 100.75),
    "Nullable(Float64)": (-0.1, "NULL", 125.45),
}
TIMES = {
    "Date": ("'1971-01-01'", "'2024-02-29'", "'2100-12-31'"),
    "Date32": ("'1972-01-01'", "'2000-02-29'", "'2023-10-01'"),
    "DateTime('Asia/Kolkata')": ("'1999-12-31 23:59:59'", "'2024-02-29 00:15:00'"),
    "DateTime64(3, 'America/New_York')": ("'2024-03-10 03:00:00.5'", "'2024-11-03 00:59:59.999'"),
}


def assert_agrees(expressions, table):
    lists = [f"'{i}', toTypeName({value}), {value}" for i, value in enumerate(expressions)]
    sql = f"SELECT {', '.join(lists)} FROM {table}"

    def by_expression(output):
        cells = [line.split("\t") for line in output.splitlines()]
        return {e: [row[3 * i + 1 : 3 * i + 3] for row in cells] for i, e in enumerate(expressions)}

    assert by_expression(text(sql)) == by_expression(clickhouse(sql))


def table_of(kind, values):
    quoted = kind.replace("'", "\\'")
    return f"values('x {quoted}', {', '.join(map(str, values))})"


@pytest.mark.parametrize(("left", "right"), list(itertools.product(NUMBERS, repeat=2)))
def test_two_numbers(left, right):
    pairs = [f"({a}, {b})" for a in NUMBERS[left] for b in NUMBERS[right] if b != 0]
    operators = ["+", "-", "*", "/", "=", "<", ">=", "!=", "AND", "OR"]
    if "Float" not in left + right and left.startswith("U") == right.startswith("U"):
        operators += ["%", "DIV"]
    table = f"values('a {left}, b {right}', {', '.join(pairs)})"
    assert_agrees([f"a {operator} b" for operator in operators], table)


@pytest.mark.parametrize("kind", NUMBERS)
def test_one_number(kind):
    names = ["abs", "negate", "round", "floor", "ceil", "trunc", "toString", "toFloat64", "toInt64"]
    names += ["not", "isNull", "isNaN", "toInt16", "toFloat32"]
    others = ["round(x, 1)", "x IN (3, 25, -2.5)", "coalesce(x, 1)", "nullIf(x, 3)", "x > 2.5"]
    assert_agrees([f"{name}(x)" for name in names] + others, table_of(kind, NUMBERS[kind]))


@pytest.mark.parametrize("kind", TIMES)
def test_dates(kind):
    names = ["toYear", "toQuarter", "toMonth", "toDayOfMonth", "toDayOfWeek", "toDayOfYear"]
    names += ["toYYYYMM", "toYYYYMMDD", "toStartOfYear", "toStartOfMonth", "toMonday", "toDate"]
    names += ["toStartOfWeek", "toStartOfQuarter", "toString", "toStartOfDay"]
    if "Time" in kind:
        names += ["toHour", "toMinute", "toSecond", "toStartOfHour", "toStartOfFiveMinutes"]
    others = ["x + 1", "x >= '2024-02-29'", "dateDiff('month', toDate('2000-01-31'), x)"]
    assert_agrees([f"{name}(x)" for name in names] + others, table_of(kind, TIMES[kind]))


@pytest.mark.parametrize("kind", ["String", "LowCardinality(String)", "Nullable(String)"])
def test_strings(kind):
    names = ["length", "empty", "lower", "upper", "toInt32OrNull", "toFloat64OrZero"]
    others = ["x LIKE '%a_c%'", "x ILIKE 'a%'", "x || '!'", "substring(x, 2, 2)", "x < 'b'"]
    others += ["x IN ('', '12')", "startsWith(x, 'A')", "match(x, '^[0-9]+$')", "substring(x, -2)"]
    table = table_of(kind, ["''", "'Abc'", "'xa\\ncé'", "'12'", "'-1.5'"])
    assert_agrees([f"{name}(x)" for name in names] + others, table)
