"""Runs PostgreSQL on loopback, for the tests."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from service import NOBODY, free_port, wait_until_ready

INSTALLED = Path(__file__).resolve().parents[1] / ".toolchain/stores"


def psql(url: str, sql: str) -> str:
    command = [str(INSTALLED / "bin/psql"), "-qAtX", "-v", "ON_ERROR_STOP=1", url, "-c", sql]
    return subprocess.check_output(command, text=True, stderr=subprocess.STDOUT).strip()


def reachable_copy(folder: Path) -> Path:
    """It refuses to run as root, and another user may not reach the checkout."""
    skipped = shutil.ignore_patterns("minio", "include", "man", "doc", "terminfo", "*.a")
    return Path(shutil.copytree(INSTALLED, folder / "program", symlinks=True, ignore=skipped))


@contextlib.contextmanager
def running() -> Iterator[str]:
    """Gives its URL, without a database."""
    with tempfile.TemporaryDirectory() as name, open(f"{name}/out.log", "w") as log:
        folder, port = Path(name), free_port()
        user = NOBODY if os.getuid() == 0 else None
        programs = (reachable_copy(folder) if user else INSTALLED) / "bin"
        if user:
            os.chown(folder, user, user)

        def start(program: str, flags: str) -> subprocess.Popen[bytes]:
            command = [str(programs / program), "-D", "data", *flags.split()]
            return subprocess.Popen(
                command, cwd=folder, user=user, group=user, stdout=log, stderr=log
            )

        start("initdb", "-U tally -A trust -E UTF8 --no-locale --no-sync").wait()
        url = f"postgresql://tally@127.0.0.1:{port}"
        with start("postgres", f"-h 127.0.0.1 -p {port} -c unix_socket_directories=") as process:
            try:
                wait_until_ready(process, log.name, lambda: psql(f"{url}/postgres", "SELECT 1"))
                yield url
            finally:
                process.send_signal(signal.SIGINT)
