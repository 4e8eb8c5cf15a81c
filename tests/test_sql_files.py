"""Runs sql_files/**/*.sql. CONTRIBUTING.md has their format."""

import re
from pathlib import Path

import pytest

from harness import PLAIN, clickhouse, fails, text

FOLDER = Path(__file__).with_name("sql_files")


def files(pattern):
    return pytest.mark.parametrize("file", sorted(FOLDER.glob(pattern)), ids=lambda file: file.stem)


def cases(file):
    for block in file.read_text().strip("\n").split("\n\n"):
        sql, is_error, expected = re.split(r"^----( error)?$", block, flags=re.MULTILINE)
        yield sql, is_error, expected.split("\n")[1:]


@files("*/*.sql")
@pytest.mark.parametrize("settings", [{}, PLAIN], ids=["fast", "plain"])
def test_sql_file(file, settings):
    for sql, is_error, lines in cases(file):
        if is_error:
            assert lines, "an error must name some words"
            fails(sql, *lines, **settings)
        else:
            assert text(sql, **settings).split("\n")[:-1] == lines, sql


@files("as_in_clickhouse/*.sql")
def test_clickhouse_agrees(file):
    for sql, is_error, lines in cases(file):
        if is_error:
            with pytest.raises(RuntimeError, match=re.escape(lines[0])):
                clickhouse(sql)
        else:
            assert clickhouse(sql).split("\n")[:-1] == lines, sql
