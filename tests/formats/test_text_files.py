import csv
import random
from pathlib import Path

import pytest

from harness import PLAIN, fails, rows, run, seeded, text, types

CLEAN = "shop,day,amount\nNord,2024-03-25,1200.5\nSüd,2024-04-01,\nNord,2024-04-02,7\n"
ANSWER = [("Nord", "2024-03-25", 1200.5), ("Süd", "2024-04-01", None), ("Nord", "2024-04-02", 7)]


def write(content, name="a.csv"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def with_days(*days):
    return (
        CLEAN.replace("2024-03-25", "{}")
        .replace("2024-04-01", "{}")
        .replace("2024-04-02", "{}")
        .format(*days)
    )


SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace("1200.5", "1.200,5"),
    "thousands": CLEAN.replace("1200.5", '"1,200.50"'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big end": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "title": "Sales\nPrinted 2024-05-01\n\n" + CLEAN,
    "padded title": "Sales,,\n,,\n" + CLEAN,
    "title with commas": "Sales, north, south\n\n" + CLEAN,
    "title as wide as the table": "# Sales, north, south\n" + CLEAN,
    "row of types": CLEAN.replace("\n", "\nString,Date,Nullable(Float64)\n", 1),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n") + ",,\n \n",
    "spaces": CLEAN.replace(",", " , "),
    "quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "upper case names": CLEAN.replace("shop,day,amount", "SHOP,Day,Amount"),
    "words for gaps": CLEAN.replace(",\n", ",N/A\n"),
    "day first": with_days("25.03.2024", "1.4.2024", "02.04.2024"),
    "month first": with_days("3/25/2024", "4/1/2024", "4/2/2024"),
    "month names": with_days("25 Mar 2024", '"April 1, 2024"', "02-Apr-2024"),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(name):
    write(SAVED_AS[name])
    for settings in ({}, PLAIN):
        assert rows("SELECT shop, day, amount FROM 'a.csv'", **settings) == ANSWER
    assert rows("SELECT count() FROM 'a.csv'") == [(3,)]
    structure = "shop String, day Date, amount Nullable(Float64)"
    for format_name in ("CSV", "CSVWithNames"):
        assert rows(f"SELECT * FROM file('a.csv', {format_name}, '{structure}')") == ANSWER


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("1 -2", "Int64"),
        ("1 18446744073709551615", "UInt64"),
        ("1 2.5 nan 1e3", "Float64"),
        ("0.5 9007199254740993", "String"),
        ("1 007", "String"),
        ("true FALSE", "Bool"),
        ("NA NA", "String"),
        ("2024-01-02", "Date"),
        ("1950-01-02", "Date32"),
        ("2024-01-02 2024-01-02T03:04:05Z", "DateTime"),
        ("2024-01-02T03:04:05.25", "DateTime64(9)"),
        ("1950-01-02T03:04:05", "DateTime64(0)"),
        ("03/04/2024 04/03/2024", "String"),
        ("13/04/2024 04/13/2024", "String"),
        ("192.168.100.200 172.217.160.110", "String"),
        ("192.168.100.200 1.500.000", "Int64"),
    ],
)
def test_inferred_types(values, expected):
    write("n,x\n" + "".join(f"1,{value}\n" for value in values.split()))
    assert types("file('a.csv')")["x"] == f"Nullable({expected})"


def test_what_can_be_read_two_ways_is_an_error():
    write("id;amount;day\n1;1.250;03/04/2024\n2;7;04/03/2024\n")
    fails(
        "SELECT sum(amount) FROM 'a.csv'", "amount", "ambiguous", "input_format_decimal_separator"
    )
    fails("SELECT * FROM file('a.csv', CSV, 'id Int8, amount Float64')", "ambiguous")
    fails("SELECT toMonth(day) FROM 'a.csv'", "day", "ambiguous", "input_format_date_order")
    sql = "SELECT sum(amount), toMonth(min(day)), toDayOfMonth(min(day)) FROM 'a.csv'"
    settings = {"input_format_decimal_separator": ",", "input_format_date_order": "DMY"}
    assert rows(sql, **settings) == [(1257, 3, 4)]


@pytest.mark.parametrize(
    ("content", "sql", "words"),
    [
        ("a|1,10\nb|2,20\n", "count()", ["separator", "format_csv_delimiter"]),
        ("Sales,north\n\nshop,sum\nA,1\nB,2\n", "count()", ["line 3", "title"]),
        ("shop,2023,2024\nA,5,7\nB,6,2\n", "count()", ["CSVWithNames"]),
        ("A,-\nB,2\n", "count()", ["CSVWithNames"]),
        ("A,,\nB,ill,ill\nC,1,2\n", "count()", ["CSVWithNames"]),
        ('a,b\n"1,5",1.250\n', "sum(b)", ["1.250", "input_format_decimal_separator"]),
        ("n,d\n1,03/04/2024\n2,04/03/2024\n", "max(d)", ["input_format_date_order"]),
        ("n,d\n1,03/04/2024\n2,04/03/2024\n", "GREATEST(d, d)", ["input_format_date_order"]),
        ("n,d\n1,3/25/24\n2,12/1/23\n", "countIf(d > '2024-01-01')", ["two digits"]),
        ("n,x\n1,9\n2,-\n3,10\n", "argMax(n, x)", ["'-'", "nullIf"]),
    ],
)
def test_no_guess_gives_a_wrong_number(content, sql, words):
    write(content)
    fails(f"SELECT {sql} FROM 'a.csv'", "ambiguous", *words)


def test_unclear_values_can_be_mended_or_declared():
    write("n,x\n1,9\n2,-\n3,10\n")
    fails("SELECT x FROM (SELECT x FROM 'a.csv') ORDER BY x", "declare it as String")
    assert rows("SELECT max(toInt64(nullIf(x, '-'))) FROM 'a.csv'") == [(10,)]
    assert rows("SELECT max(x) FROM file('a.csv', CSV, 'n Int8, x String')") == [("9",)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a;b\n1;2\n", "format_csv_delimiter"),
        ("b,a\n1,2\n", "'a' would land under 'b'"),
        ("a,b,c\n1,2,3\n", "3 columns"),
        ("a,b\r1,2\r", "CR"),
        ("a,b\n1,2\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_rows_are_not_added_to_a_file_that_they_do_not_fit(content, cause):
    write(content)
    before = Path("a.csv").read_bytes()
    fails("INSERT INTO FUNCTION file('a.csv') SELECT 3 AS a, 4 AS b", "a.csv", cause)
    assert Path("a.csv").read_bytes() == before


def test_a_first_row_of_text_over_text():
    write("name,city\nAda,Leeds\n")
    fails("SELECT count() FROM 'a.csv'", "a.csv", "ambiguous", "CSVWithNames")
    assert rows("SELECT city FROM 'a.csv'") == [("Leeds",)]
    assert rows("SELECT c2 FROM 'a.csv'") == [("city",), ("Leeds",)]
    assert rows("SELECT count() FROM file('a.csv', CSVWithNames)") == [(1,)]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Nord;12,5\nSüd;3,25\n", [("Nord", 12.5), ("Süd", 3.25)]),
        ("Washington, D.C.;12.3\n", [("Washington, D.C.", 12.3)]),
        ("1,a;b\n2,c;d\n", [(1, "a;b"), (2, "c;d")]),
        ("amount\n12,5\n3,25\n", [(12.5,), (3.25,)]),
        ("7,\n8,3\n", [(7, None), (8, 3)]),
        ("A,1\n\nB,pending\nC,3\n", [("A", "1"), ("B", "pending"), ("C", "3")]),
        ('n,n,,s\n1,2,3,5" nail\n4,5,6,""\n', [(1, 2, 3, '5" nail'), (4, 5, 6, "")]),
    ],
)
def test_layouts(content, expected):
    write(content)
    assert rows("SELECT * FROM 'a.csv'") == expected


def test_tab_separated_has_escapes_or_quotes():
    write('1\ta\\tb\\\\\n2\t\\N\n3\t\n4\t"quoted"\n', "a.tsv")
    assert rows("SELECT c2 FROM 'a.tsv'") == [("a\tb\\",), (None,), ("",), ('"quoted"',)]
    write('1\t"a\tb"\n2\tC:\\new\n', "a.tsv")
    assert rows("SELECT c2 FROM 'a.tsv'") == [("a\tb",), ("C:\\new",)]


def test_types_widen_past_the_sample():
    write("a,b,c,d,e,f\n" + "1,1,1,1,,03/04/2024\n" * 100_000 + "0.5,0.25,007,x,2,25/04/2024\n")
    sql = "SELECT sum(a), sum(b), min(c), max(d), sum(e), max(toMonth(f)) FROM 'a.csv'"
    assert rows(sql) == [(100000.5, 100000.25, "007", "x", 2, 4)]
    fails("SELECT sum(d) FROM 'a.csv'", "column d", "'x'", "a.csv, line 100002")


def test_a_type_cannot_widen_once_rows_are_out():
    write("n\n" + "12345678\n" * 400_000 + "0.5\n")
    done = run("SELECT n FROM 'a.csv'")
    assert done.returncode == 1
    assert "a.csv, line 400002, column n" in done.stderr
    assert "Nullable(Float64)" in done.stderr


@pytest.mark.parametrize("rows_before", [1, 100_000])
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("300,2024-01-01,x\n", ["column n", "300", "UInt8"]),
        ("1.5,2024-01-01,x\n", ["column n", "1.5"]),
        (",2024-01-01,x\n", ["column n", "Nullable(UInt8)"]),
        ("1,2024-02-30,x\n", ["column d", "2024-02-30"]),
        ('1,2024-01-01,"x"y\n', ["column s", "closing quote"]),
        ("1,2024-01-01,x,y\n", ["4 fields"]),
        ("1,2024-0", ["2 fields"]),
        ('1,2024-01-01,"cut', ["cut short"]),
    ],
)
def test_a_bad_row_is_named(rows_before, line, words):
    write("n,d,s\n" + "1,2024-01-01,x\n" * rows_before + line)
    table = "file('a.csv', CSVWithNames, 'n UInt8, d Date, s String')"
    for settings in ({}, PLAIN):
        place = f"a.csv, line {rows_before + 2}"
        fails(f"SELECT max(n), max(d), max(s) FROM {table}", place, *words, **settings)


def test_lenient_values():
    write("300,1\n,2\n")
    assert rows("SELECT * FROM file('a.csv', CSV, 'n UInt8, m Int8')", strict_values=0) == [
        (44, 1),
        (0, 2),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n\n", "empty"),
        (CLEAN.encode("utf-16-le"), "bytes of the value 0"),
        (b"\xff\xfea", "UTF-16"),
    ],
)
def test_files_that_are_no_table(content, cause):
    write(content)
    fails("SELECT count() FROM 'a.csv'", "a.csv", cause)


def test_the_longest_row():
    write('n,s\n1,"' + "x\n" * (31 << 20) + '"\n2,y\n')
    assert rows("SELECT n, length(s) FROM 'a.csv'") == [(1, 62 << 20), (2, 1)]
    write('n,s\n1,"' + "x\n" * (33 << 20) + '"\n2,y\n')
    fails("SELECT count() FROM 'a.csv'", "a.csv, line 2", "64.00 MiB")


@seeded(6)
def test_threads_cut_quoted_text_at_the_right_rows(seed):
    choose = random.Random(seed)
    pieces = ["a", "é", '"', ",", "\n", "\r\n", " ", "\n1,2.5,fake\n", ";", "\t", "\\"]

    def note():
        count = 200_000 if choose.random() < 0.0001 else choose.choice([0, 1, 3, 20])
        return "<" + "".join(choose.choices(pieces, k=count)) + ">"

    data = [
        (i, round(choose.uniform(-1e4, 1e4), choose.randrange(12)), note()) for i in range(40_000)
    ]
    with open("a.csv", "w", newline="") as file:
        quoting = choose.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        writer = csv.writer(file, delimiter=choose.choice(",;\t"), quoting=quoting)
        writer.writerows([("n", "x", "note"), *data])
    for settings in ({"max_threads": 5}, {"max_threads": 1, **PLAIN}):
        assert rows("SELECT * FROM 'a.csv'", **settings) == data
    for name in ("b.csv", "b.tsv"):
        text(f"INSERT INTO FUNCTION file('{name}') SELECT * FROM 'a.csv'")
        assert rows(f"SELECT * FROM '{name}'") == data
