"""Compressed files are read and written by their extension."""

import bz2
import gzip
import lzma
from pathlib import Path

import pyarrow as pa
import pytest

from harness import fails, rows, text


def by_arrow(codec):
    return (
        lambda data: pa.compress(data, codec, asbytes=True),
        lambda data: pa.CompressedInputStream(pa.BufferReader(data), codec).read(),
    )


METHODS = {
    "gz": (gzip.compress, gzip.decompress),
    "bz2": (bz2.compress, bz2.decompress),
    "xz": (lzma.compress, lzma.decompress),
    "zst": by_arrow("zstd"),
    "lz4": by_arrow("lz4"),
    "br": by_arrow("brotli"),
}
NUMBERS = "".join(f"{i}\n" for i in range(150_000)).encode()
methods = pytest.mark.parametrize("extension", METHODS)


@methods
def test_streams_in_a_row_and_files_side_by_side(extension):
    compress = METHODS[extension][0]
    for name in "abc":
        Path(f"{name}.csv.{extension}").write_bytes(compress(b"n\n1\n") + compress(NUMBERS))
    total = sum(range(150_000)) + 1
    assert rows("SELECT count(), sum(n) FROM '*.csv.*'") == [(450_003, 3 * total)]


@methods
def test_a_cut_or_foreign_file_is_an_error(extension):
    name = f"t.csv.{extension}"
    for content in (METHODS[extension][0](NUMBERS)[:-3], NUMBERS, b""):
        Path(name).write_bytes(content)
        fails(f"SELECT count() FROM '{name}'", name)


def test_a_wrong_checksum_is_an_error():
    content = bytearray(gzip.compress(NUMBERS))
    content[-6] ^= 1
    Path("t.csv.gz").write_bytes(content)
    fails("SELECT count() FROM 't.csv.gz'", "t.csv.gz", "damaged")


@methods
def test_writing(extension):
    text(f"INSERT INTO FUNCTION file('a.csv.{extension}') SELECT * FROM numbers(150000)")
    text(f"SELECT * FROM numbers(150000) INTO OUTFILE 'b.tsv.{extension}'")
    for name in ("a.csv", "b.tsv"):
        assert METHODS[extension][1](Path(f"{name}.{extension}").read_bytes()) == NUMBERS
    fails(f"INSERT INTO FUNCTION file('a.csv.{extension}') SELECT 1", "cannot be added to")


def test_no_folder_to_expand_in_is_not_blamed_on_memory():
    Path("a.csv.gz").write_bytes(gzip.compress(b"1\n"))
    fails("SELECT * FROM 'a.csv.gz'", "Cannot create a temporary file in none", tmp_path="none")
