"""What the programs that start a service on loopback have in common."""

import contextlib
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

NOBODY = 65534
START_SECONDS = 300


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def fetch(url: str) -> None:
    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).close()


def wait_until_ready(process: subprocess.Popen[bytes], log: str, ask: Callable[[], object]) -> None:
    """Calls `ask` until it raises nothing. Fails with the end of the log if that never happens."""
    deadline = time.monotonic() + START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            ask()
            return
        time.sleep(0.1)
    raise RuntimeError(f"The service did not start:\n{Path(log).read_text()[-3000:]}")
