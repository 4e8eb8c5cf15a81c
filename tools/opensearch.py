"""Runs OpenSearch on loopback, for the tests and the benchmark."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from service import NOBODY, fetch, free_port, wait_until_ready

INSTALLED = Path(__file__).resolve().parents[1] / ".toolchain/opensearch"
MODULES = ["transport-netty4", "analysis-common", "lang-painless", "mapper-extras", "reindex"]


def make_home(home: Path, port: int) -> None:
    """It refuses to run as root, and another user may not reach the checkout, so all is copied."""
    original = INSTALLED / "libexec/opensearch"
    for name in ["bin", "lib", "agent", "config", *(f"modules/{one}" for one in MODULES)]:
        shutil.copytree(original / name, home / name)
    shutil.copytree(INSTALLED / "lib/jvm", home / "jvm", ignore=shutil.ignore_patterns("jmods"))
    for name in ["plugins", "extensions", "logs", "tmp"]:
        (home / name).mkdir()
    (home / "config/opensearch.yml").write_text(
        f"network.host: 127.0.0.1\nhttp.port: {port}\ntransport.port: {free_port()}\n"
        "discovery.type: single-node\ncluster.routing.allocation.disk.threshold_enabled: false\n"
    )
    for path in [home, *home.rglob("*")] if os.getuid() == 0 else []:
        os.chown(path, NOBODY, NOBODY)


@contextlib.contextmanager
def running(heap: str = "512m") -> Iterator[str]:
    """Gives its URL."""
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/out.log", "w") as log:
        port = free_port()
        make_home(Path(folder), port)
        environment = {
            "PATH": os.defpath,
            "LD_LIBRARY_PATH": str(INSTALLED / "lib"),
            "OPENSEARCH_HOME": folder,
            "OPENSEARCH_JAVA_HOME": f"{folder}/jvm",
            "OPENSEARCH_TMPDIR": f"{folder}/tmp",
            "OPENSEARCH_JAVA_OPTS": f"-Xms{heap} -Xmx{heap}",
        }
        user = NOBODY if os.getuid() == 0 else None
        process = subprocess.Popen(
            [f"{folder}/bin/opensearch"],
            cwd=folder,
            env=environment,
            user=user,
            group=user,
            stdout=log,
            stderr=log,
        )
        url = f"http://127.0.0.1:{port}"
        health = f"{url}/_cluster/health?wait_for_status=yellow"
        try:
            wait_until_ready(process, log.name, lambda: fetch(health))
            yield url
        finally:
            process.kill()
            process.wait()
