"""JSON lines, however they are laid out, give the same rows."""

import json
import random
from pathlib import Path

import pytest

from harness import fails, rows, run, seeded, text, types

RECORDS = [
    {"id": 1, "at": "2024-03-05 10:00:00", "who": {"name": "Zoë", "tags": ["a", "}"]}, "x": 1.5},
    {"id": 2, "at": "2024-03-06 11:00:00", "who": {"name": None, "tags": []}, "x": 2},
    {"x": None, "id": 3},
]
LINES = [json.dumps(record) for record in RECORDS]
LAYOUTS = {
    "lines": "\n".join(LINES) + "\n",
    "no last line end": "\n".join(LINES),
    "windows": "\ufeff" + "\r\n".join(LINES) + "\r\n",
    "empty lines and commas": "\n \n" + ",\n\n  ".join(LINES),
    "one line": " ".join(LINES),
    "array": json.dumps(RECORDS),
    "indented array": json.dumps(RECORDS, indent=2, ensure_ascii=False),
    "indented objects": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "letter case": "\n".join([LINES[0], LINES[1].replace('"id"', '"ID"'), LINES[2]]),
}


def write_after_many(last):
    lines = [json.dumps({"a": i, "o": {"p": 1}, "gap": None}) for i in range(100_000)]
    Path("t.jsonl").write_text("\n".join([*lines, last]))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    Path("t.json").write_text(LAYOUTS[layout])
    assert types("file('t.json')") == {
        "id": "Nullable(Int64)",
        "at": "Nullable(DateTime)",
        "who": "Tuple(name Nullable(String), tags Array(Nullable(String)))",
        "x": "Nullable(Float64)",
    }
    assert rows("SELECT id, toDayOfMonth(at), who.name, who.tags, x FROM 't.json'") == [
        (1, 5, "Zoë", ["a", "}"], 1.5),
        (2, 6, None, [], 2),
        (3, None, None, [], None),
    ]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("last", "query", "expected"),
    [
        ('{"a": 0.5}', "sum(a), count()", (4999950000.5, 100_001)),
        ('{"a": "x"}', "max(a)", ("x",)),
        ('{"a": NaN}', "countIf(isNaN(a))", (1,)),
        ('{"a": 18446744073709551615}', "max(a)", (2**64 - 1,)),
        ('{"late": 7}', "sum(late)", (7,)),
        ('{"o": {"q": 7}}', "sum(o.q), sum(o.p)", (7, 100_000)),
        ('{"gap": 7}', "sum(gap)", (7,)),
        ('{"a": 1, "A": 7}', "max(a)", (99_999,)),
    ],
)
def test_what_comes_late(last, query, expected, threads):
    write_after_many(last)
    assert rows(f"SELECT {query} FROM 't.jsonl'", max_threads=threads) == [expected]


def test_a_late_key_is_among_all_columns():
    write_after_many('{"a": -1, "late": 7}')
    assert rows("SELECT * EXCEPT o FROM 't.jsonl' WHERE a < 0") == [(-1, None, 7)]


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ('{"a": 1', "not valid JSON"),
        ('{"a": 1} {"a": 2}', "not valid JSON"),
        ('{"a": 1x}', "not valid JSON"),
        ("[1]", "must be a JSON object"),
        ('{"a": 1, "a": 2}', "A second value for 'a'"),
    ],
)
def test_bad_rows(last, words):
    write_after_many(last)
    fails("SELECT sum(a) FROM 't.jsonl'", "t.jsonl, line 100001", words)


def test_an_array_that_is_cut_short():
    Path("t.json").write_text(json.dumps(RECORDS)[:-1])
    fails("SELECT count() FROM 't.json'", "t.json", "cut short")


def test_declared_types_are_strict():
    Path("t.jsonl").write_text('{"a": "12", "m": {"k": [1]}, "d": 1.10}\n{"a": 300}')
    table = "file('t.jsonl', JSONEachRow, '{}')".format
    structure = "a Int16, m Map(String, Array(UInt8)), d Nullable(String)"
    assert text(f"SELECT * FROM {table(structure)}") == "12\t{'k':[1]}\t1.10\n300\t{}\t\\N\n"
    fails(f"SELECT a FROM {table('a UInt8')}", "line 2", "'a'", "300")
    fails(f"SELECT d FROM {table('d Float64')}", "line 2", "'d'", "Nullable(Float64)")
    fails(f"SELECT m FROM {table('m Array(UInt8)')}", "line 1", "Array(UInt8)")


def test_lines_as_strings():
    lines = ["", *("x" * (i % 90) for i in range(60_000)), "y" * 3_000_000, "a,\tb"]
    Path("t.log").write_text("\r\n".join(lines))
    assert rows("SELECT line FROM file('t.log', LineAsString)") == [(line,) for line in lines]


ODD_VALUES = [
    *"0 -0 -7 007 1.5 1. -.5 1e3 - 9223372036854775807 9223372036854775808 1.50x".split(),
    *'null nul nullx true [] {} "" "12" "é" "2024-01-02" "a\\n" "a\\"" "a'.split(),
    '"a\tb"',
    '"eight to nine bytes"',
]


@seeded(2)
def test_plain_rows_are_read_as_by_the_whole_parser(seed):
    chance = random.Random(seed)
    for value in ODD_VALUES:
        kind = chance.choice(["Int64", "Nullable(UInt8)", "Float64", "String", "Date", "Bool", ""])
        structure = f", JSONEachRow, 'k String, long_key {kind}'" if kind else ""
        blank, end = chance.choice(["", " "]), chance.choice(["}"] * 4 + [" }", ',"z":1}'])
        Path("a.jsonl").write_text(f'{{"k":{blank}"x",{blank}"long_key":{blank}{value}{end}\n')
        sql = f"SELECT * FROM file('a.jsonl'{structure})"
        fast, plain = run(sql), run(sql, use_simd_decoding=0)
        assert (fast.stdout, fast.stderr) == (plain.stdout, plain.stderr), (value, kind)


@seeded(2)
def test_whole_numbers_of_any_length_and_times_that_repeat(seed):
    chance = random.Random(seed)
    times = ["2024-01-02 03:04:05", "2024-01-02 03:04:06", "2024-01-02", "", None]
    wanted = [
        (chance.choice([1, -1]) * chance.randrange(10**digits), chance.choice(times), "x" * length)
        for digits in range(1, 19)
        for length in range(70)
    ]
    keys = ["n", "key_of_13_bytes", "a_key_of_more_than_sixteen_bytes"]
    lines = (json.dumps(dict(zip(keys, row, strict=True))) for row in wanted)
    Path("a.jsonl").write_text("\n".join(lines))
    structure = "{} Int64, {} Nullable(DateTime), {} String".format(*keys)
    full = {"2024-01-02": "2024-01-02 00:00:00", "": None}
    for simd in (0, 1):
        found = rows(
            f"SELECT * FROM file('a.jsonl', JSONEachRow, '{structure}')", use_simd_decoding=simd
        )
        assert found == [(n, full.get(time, time), text) for n, time, text in wanted]


def test_times_with_fractions():
    Path("a.jsonl").write_text('{"t": 1553372469123}\n{"t": "2019-03-23T20:21:09.123"}')
    read = "SELECT * FROM file('a.jsonl', JSONEachRow, 't {}')"
    assert rows(read.format("DateTime64(3)")) == [("2019-03-23 20:21:09.123",)] * 2
    fails(read.format("DateTime"), "would fit DateTime64(3)")
    Path("a.jsonl").write_text('{"t": "2019-03-23T20:21:09.123456"}')
    fails(read.format("DateTime"), "such as DateTime64(6)")


def test_a_long_file_in_utf16():
    for name, start in ("a", 0), ("b", 100_000):
        lines = "".join(f'{{"n": {start + n}, "s": "é"}}\n' for n in range(100_000))
        Path(f"{name}.jsonl").write_text(lines, encoding="utf-16")
    assert rows("SELECT count(), uniqExact(n), max(s) FROM '*.jsonl'") == [(200_000, 200_000, "é")]
