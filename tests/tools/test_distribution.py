"""The tarball and the wheel of `make package`, outside the checkout and with no toolchain."""

import os
import re
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest

from harness import ROOT

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("package")]

STATIONS = (ROOT / "examples/stations.sql").read_text()
MEASUREMENTS = """INSERT INTO FUNCTION file('measurements-1.parquet')
    SELECT toString(number % 2) AS station, number / 2 AS measure FROM numbers(9)"""
ANSWER = "0\t0\t4\t2\n1\t0.5\t3.5\t2\n"
IN_ONE_PROCESS = """
import {}
frame = pandas.DataFrame({{"k": ["a", "b", "a"], "x": [1.5, 2, 4]}})
for rows in (frame, pyarrow.table(frame)):
    sql = "SELECT k, sum(x) AS s FROM t GROUP BY k ORDER BY k"
    assert tallystick.query(sql, tables={{"t": rows}}).to_pandas()["s"].tolist() == [5.5, 2]
pyarrow.parquet.write_table(pyarrow.table(frame), "t.parquet")
assert tallystick.query("SELECT * FROM 't.parquet'").to_arrow().num_rows == 3
try:
    tallystick.query("SELECT * FROM file('t.parquet', ORC)")
except tallystick.Error:
    print(tallystick.__file__)
"""


def output(*command, **options):
    return subprocess.check_output(command, text=True, timeout=300, **options)


def assert_stands_alone(binary):
    assert str(ROOT) not in output("ldd", binary) and "not found" not in output("ldd", binary)


def test_the_tarball():
    (file,) = (ROOT / "dist").glob("*.tar.gz")
    with tarfile.open(file) as tar:
        tar.extractall("any where", filter="data")
    (folder,) = Path("any where").iterdir()
    assert_stands_alone(folder / "bin/tallystick")
    command = [folder / "bin/tallystick", "local", "-q", MEASUREMENTS, "-q", STATIONS]
    assert output(*command, env={}) == ANSWER
    listed = (folder / "licences/README").read_text()
    assert "libarrow" in listed and "@codemirror/view" in listed
    assert not re.search(r"(?<!L)GPL-\S+$", listed, re.MULTILINE)


def test_the_wheel(tmp_path):
    (wheel,) = (ROOT / "dist").glob("*.whl")
    output(sys.executable, "-m", "venv", "new")
    output("new/bin/pip", "install", "--no-index", wheel)
    (packages,) = tmp_path.glob("new/lib/*/site-packages")
    (packages / "others.pth").write_text(sysconfig.get_path("purelib"))
    assert_stands_alone(packages / "tallystick/_engine.abi3.so")
    assert output("new/bin/tallystick", "local", "-q", MEASUREMENTS, "-q", STATIONS) == ANSWER

    others = "ray, pandas, pyarrow.parquet"
    for order in (f"tallystick, {others}", f"{others}, tallystick"):
        assert str(packages) in output("new/bin/python", "-c", IN_ONE_PROCESS.format(order))
    flags = ["--provider=local", "--cores=1", "--min_rows_for_workers=0", "--max_threads=2"]
    environment = os.environ | {"XDG_STATE_HOME": str(tmp_path)}
    command = ["new/bin/tallystick", "cluster", "run", *flags, "-q", STATIONS]
    assert output(*command, env=environment) == ANSWER
