import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT


@pytest.mark.parametrize(
    ("layer", "include", "status"),
    [
        ("high", '"low/a.h"', 0),
        ("low", '"high/a.h"', 1),
        ("low", '"../high/a.h"', 1),
        ("high", "<arrow/api.h>", 1),
    ],
)
def test_an_include_may_only_reach_down(layer, include, status):
    Path("CMakeLists.txt").write_text("layer(low)\nlayer(high)\n")
    Path(layer).mkdir()
    Path(layer, "b.cpp").write_text(f"#include {include}\n")
    assert subprocess.call([sys.executable, ROOT / "tools/check_layers.py", "."]) == status
