import re
import subprocess
from pathlib import Path

from chart import chart
from harness import FAST_PATHS, PROGRAM, ROOT


def test_the_reference_is_current():
    printed = subprocess.check_output([Path(PROGRAM).with_name("print_reference")], text=True)
    assert (ROOT / "docs/reference.md").read_text() == printed, "run `make docs`"
    assert re.findall(r"`(\w+)` \|.*Fast path", printed) == FAST_PATHS


def test_the_chart_is_current():
    assert (ROOT / "docs/benchmarks.svg").read_text() == chart(), "run `make docs`"
