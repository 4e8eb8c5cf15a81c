"""Runs MinIO on loopback, for the tests and the benchmark."""

import contextlib
import subprocess
from collections.abc import Iterator
from pathlib import Path

from service import fetch, free_port, wait_until_ready

PROGRAM = Path(__file__).resolve().parents[1] / ".toolchain/stores/bin/minio"
KEY, SECRET = "tally", "hush-hush-1"
BUCKET = "bucket"


@contextlib.contextmanager
def running(folder: Path) -> Iterator[int]:
    """Gives its port. It has one bucket, which can also be named as BUCKET.s3.localhost."""
    port = free_port()
    (folder / "data" / BUCKET).mkdir(parents=True, exist_ok=True)
    environment = {
        "HOME": str(folder),
        "MINIO_UPDATE": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_DOMAIN": "s3.localhost",
        "MINIO_ROOT_USER": KEY,
        "MINIO_ROOT_PASSWORD": SECRET,
    }
    command = [str(PROGRAM), "server", "--quiet", f"--address=127.0.0.1:{port}", "data"]
    health = f"http://127.0.0.1:{port}/minio/health/cluster"
    with (
        open(folder / "out.log", "w") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as process,
    ):
        try:
            wait_until_ready(process, log.name, lambda: fetch(health))
            yield port
        finally:
            process.kill()
