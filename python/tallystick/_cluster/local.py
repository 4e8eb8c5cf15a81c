"""--provider local. A process of its own keeps the cluster, and a lock for as long as it lives."""

import fcntl
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

from . import loopback
from .provider import ClusterError, Provider

# Each node takes about 400 MB.
MOST_CORES = 64


class Local(Provider):
    def check(self) -> None:
        if self.wish.cores > MOST_CORES:
            raise ClusterError(f"--provider local takes at most {MOST_CORES} cores.")

    def description(self) -> str:
        return f"A head and {self.wish.cores} workers of one core each, on 127.0.0.1.\n"

    def dollars_an_hour(self) -> float:
        return 0

    def up(self) -> None:
        command = [sys.executable, "-P", "-c", f"from {__name__} import keep; keep()"]
        with open(self.folder / "keeper", "w") as lock, open(self.folder / "log", "w") as log:
            fcntl.flock(lock, fcntl.LOCK_EX)
            keeper = subprocess.Popen(
                [*command, str(self.wish.cores), str(self.folder)],
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
            lock.write(str(keeper.pid))
        assert keeper.stdout
        with keeper.stdout:
            keeper.stdout.read()
        if not (self.folder / "address").exists():
            raise ClusterError(f"Ray did not start:\n{Path(log.name).read_text()[-2000:]}")

    def command(self, program: str, flags: list[str]) -> list[str]:
        return [program, "local", "--ray", (self.folder / "address").read_text(), *flags]

    def down(self) -> None:
        with open(self.folder / "keeper", "a+") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                lock.seek(0)
                os.kill(int(lock.read()), signal.SIGTERM)
                fcntl.flock(lock, fcntl.LOCK_EX)


def keep() -> None:
    """Closes standard output once the cluster is up."""
    cores, folder = int(sys.argv[1]), Path(sys.argv[2])
    ready = os.dup(1)
    os.dup2(2, 1)
    with loopback.running(cores, ends_with_process=True) as (address, _):
        (folder / "address").write_text(address)
        os.close(ready)
        threading.Event().wait()
