"""Each scalar function gives ClickHouse's type and values."""

import random
import re

import pytest
import scalar_calls as calls

from harness import PLAIN, ROOT, clickhouse, seeded, text

# They have no one right value, or ClickHouse lacks them.
NOT_COMPARED = (
    "rand rand64 randCanonical randNormal randConstant generateUUIDv4 now now64 today yesterday "
    "timezone currentDatabase mapEntries textTerms timeBucket "
    "currentUser displayName revision tallystickVersion"
).split()
FLAT = {
    "numbers": calls.NUMBERS + [f"round({call}, 3)" for call in calls.ROUNDED],
    "conversions": calls.CONVERSIONS,
    "dates": calls.DATES,
    "texts": calls.TEXTS,
}
URLS = [
    "https://www.example.com:8080/a/b.html?a=1&b=x%20y+z&c#top",
    "//user@example.org/?b=",
    "example.net/path#b=3",
    "/only/a/path?ab=2",
    "ftp://localhost",
    "",
]
DOCUMENTS = [
    '{"a": 12, "b": [1, -2, 300]}',
    '{"b": [null, 2.5], "a": "text é"}',
    '{"a": true, "b": {"c": [], "d": false}}',
    '{"a": "-7"}',
    '{"a": null, "b": []}',
    "[1, [2, 3]]",
    '{"a": 5, "b": 1, "c": 100000000000000000000000}',
    "{broken",
]


def columns(chance):
    """By name: the type, and what gives a literal."""

    def word(most):
        return repr("".join(chance.choices("aabAé ,", k=chance.randint(0, most))))

    def time():
        # Around the turn of a year, where weeks are odd, or in summer time.
        day = chance.choice(["01-01", "01-03", "01-07", "02-28", "07-31", "12-28", "12-31"])
        return f"{chance.randint(1990, 2035)}-{day} {chance.randint(0, 23):02}:59:07"

    def numbers():
        return str(chance.choices(range(-2, 5), k=chance.randint(0, 5)))

    return {
        "i": ("Int32", lambda: str(chance.randint(-99999, 99999))),
        "u": ("UInt8", lambda: str(chance.randint(0, 6))),
        "w": ("UInt64", lambda: str(chance.getrandbits(chance.choice([8, 33, 62])))),
        "f": ("Float64", lambda: str(chance.randint(-9999, 9999) / 8)),
        "s": ("String", lambda: word(12)),
        "p": ("String", lambda: word(2)),
        "n": ("String", lambda: repr(chance.choice(["12", "0", "x", "1x", "99"]))),
        "d": ("Date", lambda: repr(time()[:10])),
        "t": ("DateTime('Europe/Berlin')", lambda: repr(time())),
        "m": ("DateTime64(3, 'America/New_York')", lambda: repr(time() + ".250")),
        "url": ("String", lambda: repr(chance.choice(URLS))),
        "j": ("String", lambda: repr(chance.choice(DOCUMENTS))),
        "a": ("Array(Int32)", numbers),
        "b": ("Array(Int32)", numbers),
        "words": ("Array(String)", lambda: f"[{', '.join(word(2) for _ in range(3))}]"),
        "pairs": ("Map(String, Int32)", lambda: f"map('a', {chance.randint(0, 3)}, 'b', 2)"),
    }


def table(seed, form):
    chance = random.Random(seed)
    made = columns(chance)
    if form == "constant":
        casts = [f"CAST({value()} AS {kind}) AS {name}" for name, (kind, value) in made.items()]
        return f"WITH {', '.join(casts)} SELECT {{}}"
    fields, cells = [], []
    for name, (kind, value) in made.items():
        is_null = form == "nullable" and not kind.startswith(("Array", "Map"))
        kind = f"Nullable({kind})" if is_null else kind
        fields.append(f"{name} {kind}")
        cells.append(["NULL" if is_null and chance.random() < 0.2 else value() for _ in range(30)])
    rows = [f"({', '.join(row)})" for row in zip(*cells, strict=True)]
    structure = ", ".join(fields).replace("'", "''")
    return f"SELECT {{}} FROM values('{structure}', {', '.join(rows)})"


def results(run, query, expressions):
    listed = ", ".join(f"toTypeName({value}), {value}" for value in expressions)
    lines = [line.split("\t") for line in run(query.replace("{}", listed)).split("\n")[:-1]]
    return {value: [row[2 * i : 2 * i + 2] for row in lines] for i, value in enumerate(expressions)}


def assert_agrees(query, expressions):
    expected = results(clickhouse, query, expressions)
    for settings in ({}, PLAIN):
        actual = results(lambda sql, given=settings: text(sql, **given), query, expressions)
        pairs = ((value, zip(actual[value], expected[value], strict=True)) for value in expressions)
        wrong = {value: [pair for pair in both if pair[0] != pair[1]] for value, both in pairs}
        assert not any(wrong.values()), "\n".join(f"{k}: {v[:2]}" for k, v in wrong.items() if v)


@seeded(1)
@pytest.mark.parametrize("form", ["column", "nullable", "constant"])
@pytest.mark.parametrize("family", FLAT)
def test_flat_functions(family, form, seed):
    assert_agrees(table(seed, form), FLAT[family])


@seeded(1)
@pytest.mark.parametrize("form", ["column", "constant"])
def test_nested_functions(form, seed):
    assert_agrees(table(seed, form), calls.NESTED)


def test_dictionary_vectors_give_the_same():
    query = table(0, "nullable")
    text(f"INSERT INTO FUNCTION file('t.parquet') {query.replace('{}', '*')}")
    expressions = [call for family in FLAT.values() for call in family]
    query = "SELECT {} FROM 't.parquet'"
    plain = results(lambda sql: text(sql, **PLAIN), query, expressions)
    assert results(text, query, expressions) == plain


def test_none_is_left_out():
    reference = (ROOT / "docs/reference.md").read_text()
    scalars = reference[reference.index("## Arithmetic") : reference.index("## Formats")]
    compared = " ".join([*(call for family in FLAT.values() for call in family), *calls.NESTED])
    names = set(re.findall(r"^\| `(\w+)`", scalars, re.MULTILINE))
    assert names - set(re.findall(r"(\w+)\(", compared)) == set(NOT_COMPARED)
