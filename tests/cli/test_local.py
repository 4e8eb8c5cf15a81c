import os
import pty
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import PROGRAM, fails, run, text


def test_the_first_error_ends_a_script():
    done = run("", "-q", "SELECT 1; SELECT ';'; SELEC 2; SELECT 3")
    assert (done.returncode, done.stdout) == (1, "1\n;\n")
    assert done.stderr.startswith("Code: 62. ")


def test_statements_come_from_a_file():
    Path("a.sql").write_text("\ufeff-- first\nSELECT 1;\nSELECT 2\n")
    done = run("", "--queries-file", "a.sql", "--time", "--format", "CSVWithNames", "--path", "db")
    assert done.stdout == '"1"\n1\n"2"\n2\n'
    assert [float(line) >= 0 for line in done.stderr.splitlines()] == [True, True]


def test_settings_hold_for_a_statement_or_from_set_on():
    script = "SELECT 1, 2 SETTINGS format_csv_delimiter = '|'; SELECT 1, 2;"
    script += "SET format_csv_delimiter = ':'; SELECT 1, 2"
    assert text(script, format="CSV", format_csv_delimiter=";") == "1|2\n1;2\n1:2\n"
    assert text("SELECT 1", max_block_size=10) == "1\n"
    fails("SELECT 1", "max_threads", max_thread=1)
    fails("SELECT 1", "max_threads", "many", max_threads="many")
    fails("SELECT 1", "Mars/Olympus", session_timezone="Mars/Olympus")


def test_a_parameter_stays_a_value():
    assert (
        text("SELECT {s:String}, {n:UInt8} + 1", param_s="x' OR 1", param_n=2) == "x\\' OR 1\t3\n"
    )
    fails("SELECT {n:UInt8}", "300", param_n=300)
    fails("SELECT {n:UInt8}", "--param_n")


def test_text_cannot_steer_the_terminal():
    assert "\x1b" not in text("SELECT '\\x1b[2J' AS `\\x1b[1m` FORMAT PrettyCompact")
    assert "\x1b" not in run("SELECT toInt8('\\x1b[2J')").stderr


def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [PROGRAM, "local", "-q", "SELECT 1"], stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 1
    assert b"No space left" in done.stderr


class Terminal:
    def __init__(self, *arguments):
        self.side, inner = pty.openpty()
        command = [PROGRAM, "local", *arguments]
        # libedit never frees the names of the functions that it is given.
        environment = os.environ | {"HOME": os.getcwd(), "LSAN_OPTIONS": "detect_leaks=0"}
        self.process = subprocess.Popen(
            command, stdin=inner, stdout=inner, stderr=inner, env=environment
        )
        os.close(inner)
        self.seen = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.side)

    def expect(self, words):
        while words.encode() not in self.seen:
            assert select.select([self.side], [], [], 60)[0], self.seen
            self.seen += os.read(self.side, 4096)
        self.seen = self.seen.split(words.encode(), 1)[1]

    def type(self, keys):
        os.write(self.side, keys.encode())


def test_a_terminal_gets_a_table_and_a_closing_line():
    with Terminal("-q", "SELECT count() FROM numbers(2000)") as terminal:
        for words in ("┌─count()─┐", "2000", "Read 2.00 thousand rows", "rows/s", "Peak memory"):
            terminal.expect(words)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(number) FROM numbers(1e15)",
        "INSERT INTO FUNCTION file('a.parquet') SELECT number FROM numbers(1e15)",
    ],
)
def test_an_interrupt_cancels(sql):
    with Terminal("-q", sql) as terminal:
        terminal.expect("%")
        terminal.process.send_signal(signal.SIGINT)
        terminal.expect("Code: 394.")
        assert terminal.process.wait(60) == 1
    assert os.listdir() == []


def test_an_interrupt_cancels_while_nobody_reads_the_output():
    command = [PROGRAM, "local", "-q", "SELECT number FROM numbers(1e15)"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.read(1)
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 1
        finally:
            process.kill()


def test_the_prompt_goes_on_after_an_error_and_a_cancel():
    with Terminal() as terminal:
        terminal.expect("tallystick> ")
        terminal.type("SELECT nope;\n")
        terminal.expect("Code: 47.")
        terminal.expect("tallystick> ")
        terminal.type("SELECT sum(number) FROM numbers(1e15);\n")
        terminal.expect("%")
        terminal.process.send_signal(signal.SIGINT)
        terminal.expect("tallystick> ")
        terminal.type("SELECT 6 *\n")
        terminal.expect("...> ")
        terminal.type("7;\n")
        terminal.expect(" 42 │")
        terminal.expect("tallystick> ")
        terminal.type("exit\n")
        assert terminal.process.wait(60) == 0


def test_standard_input_has_the_rows_of_an_insert():
    script = (
        "CREATE TABLE t (s String, n UInt8 DEFAULT 7); INSERT INTO t FORMAT CSV; SELECT * FROM t"
    )
    assert run("s;n\na;1\nb;\n", "-q", script).stdout == "a\t1\nb\t7\n"
    done = run("a,1\nb,300\n", "-q", script)
    assert "The input, line 2, column n: '300' does not fit" in done.stderr


def test_the_history_keeps_no_password():
    with Terminal() as terminal:
        terminal.expect("tallystick> ")
        terminal.type("CREATE USER reader IDENTIFIED BY 'sesame'; SELECT 6 * 7;\n")
        terminal.expect("tallystick> ")
    history = Path(".tallystick_history").read_text()
    assert "reader" in history and "sesame" not in history


def test_the_prompt_completes_and_remembers():
    Path("measures.csv").write_text("height\n41\n")
    with Terminal() as terminal:
        terminal.expect("tallystick> ")
        terminal.type("sele\t sumWithOv\t(height + 1) FROM 'mea\t';\n")
        terminal.expect(" 42 │")
        terminal.expect("tallystick> ")
        terminal.type("SELECT heig\t + 2 FROM 'measures.csv';\n")
        terminal.expect(" 43 │")
    with Terminal() as terminal:
        terminal.expect("tallystick> ")
        terminal.type("\x10\n")
        terminal.expect(" 43 │")
