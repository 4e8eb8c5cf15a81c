"""Runs Ray on loopback with the package of the build, for the tests and the benchmark."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

PACKAGE = Path(__file__).resolve().parents[1] / "build/release/python"
ENVIRONMENT = {"TALLYSTICK_PYTHON": sys.executable, "PYTHONPATH": str(PACKAGE)}


def processes_of(node: Any) -> list[int]:
    """Its raylet first, and then all that has started."""
    found = [node.all_processes["raylet"][0].process.pid]
    for process in found:
        for children in Path(f"/proc/{process}/task").glob("*/children"):
            with contextlib.suppress(OSError):
                found += map(int, children.read_text().split())
    return found


def send(node: Any, what: signal.Signals) -> None:
    """As if it happened to a whole machine."""
    for process in processes_of(node):
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, what)


@contextlib.contextmanager
def running(workers: int) -> Iterator[tuple[str, Any]]:
    """Gives its address and its LoopbackRay. Programs that are started meanwhile can use it."""
    with mock.patch.object(sys, "path", [str(PACKAGE), *sys.path]):
        from tallystick._cluster import loopback

    with mock.patch.dict(os.environ, ENVIRONMENT), loopback.running(workers) as both:
        yield both
