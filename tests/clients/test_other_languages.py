"""Each of these programs checks what it gets, and fails if that is wrong."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT

pytestmark = pytest.mark.services
SERVICES = ROOT / ".toolchain/services"


def assert_passes(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout) == (0, "passed\n"), done.stderr


def test_node(server):
    os.symlink(SERVICES / "node/node_modules", "node_modules")
    script = shutil.copy(Path(__file__).with_name("node_client.mjs"), ".")
    assert_passes(ROOT / ".toolchain/build/bin/node", script, server.url)


def test_jdbc(server):
    source = Path(__file__).with_name("JdbcClient.java")
    assert_passes(SERVICES / "bin/java", "-cp", f"{SERVICES}/jars/*", source, server.url)
