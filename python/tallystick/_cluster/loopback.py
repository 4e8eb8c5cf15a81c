"""A Ray cluster on this machine that reaches no other address."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Or it would report that reports are off.
    "RAY_USAGE_STATS_REPORT_URL": "off",
    # Or it would find its own address by aiming a socket at a public one.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
# Ray then notices a dead node within seconds. Failures must be in a row, so a busy one is spared.
HEALTH = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 500,
    "health_check_timeout_ms": 5000,
    "health_check_failure_threshold": 4,
}
STORE_BYTES = 1 << 30


class LoopbackRay:
    """`ray start` refuses further nodes on loopback, so it uses the class of Ray's own tests."""

    def __init__(self, folder: str, ends_with_process: bool) -> None:
        # With this file, Ray does not ask the clouds' metadata services where it runs.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        self._environment = QUIET | {"HOME": folder, "RAY_TMPDIR": folder}
        with mock.patch.dict(os.environ, self._environment):
            from ray.cluster_utils import Cluster

            self.cluster: Any = Cluster(shutdown_at_exit=ends_with_process)

    def add_head(self) -> str:
        """Returns the cluster's address."""
        self.add_node(0, include_dashboard=False, no_monitor=True, _system_config=HEALTH)
        return str(self.cluster.address)

    def add_node(self, cores: int, **options: Any) -> Any:
        with mock.patch.dict(os.environ, self._environment):
            return self.cluster.add_node(
                num_cpus=cores,
                node_ip_address="127.0.0.1",
                object_store_memory=STORE_BYTES,
                # Or it might ask a metadata service about them.
                resources={"TPU": 0},
                **options,
            )


@contextlib.contextmanager
def running(workers: int, ends_with_process: bool = False) -> Iterator[tuple[str, LoopbackRay]]:
    """Gives the address too. Each worker has one core.

    With `ends_with_process`, Ray takes over SIGTERM, and its nodes do not outlive a kill.
    """
    # Its sockets lie in the folder, so the path must be short.
    with tempfile.TemporaryDirectory(
        prefix="ray", dir="/tmp", ignore_cleanup_errors=True
    ) as folder:
        ray = LoopbackRay(folder, ends_with_process)
        try:
            address = ray.add_head()
            for _ in range(workers):
                ray.add_node(1)
            yield address, ray
        finally:
            ray.cluster.shutdown()
