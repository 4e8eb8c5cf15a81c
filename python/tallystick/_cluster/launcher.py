"""The machines of a cluster on AWS, as Ray's launcher wants them described."""

import collections
import itertools
import platform
import shlex
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from .provider import Wish

NODE_CORES = 16
# Dollars an hour on demand in us-east-1. Several kinds, since spot capacity runs out by kind.
WORKERS = {
    "amd64": {
        "c7i.4xlarge": 0.714,
        "c7a.4xlarge": 0.821,
        "c6i.4xlarge": 0.68,
        "c6a.4xlarge": 0.612,
    },
    "arm64": {
        "c8g.4xlarge": 0.638,
        "c7g.4xlarge": 0.58,
        "m7g.4xlarge": 0.653,
        "c6g.4xlarge": 0.544,
    },
}
HEADS = {"amd64": ("m7i.2xlarge", 0.403), "arm64": ("m7g.2xlarge", 0.326)}
# An assumption. The real price changes by the hour.
SPOT_SHARE = 0.4
USER, PROGRAMS = "ubuntu", "/home/ubuntu/venv/bin"


@dataclass
class Account:
    """What `up` makes or finds there."""

    image: str = "(Ubuntu 24.04)"
    group: str = "(a new group: all ports among the nodes, and SSH from --ssh-from)"
    zones: str = "(those of the region that have all these instance types)"
    key_file: str = "(a new key)"


def architecture_of(wish: Wish) -> str:
    return "arm64" if "aarch64" in (Path(wish.wheel).name or platform.machine()) else "amd64"


def worker_counts(wish: Wish) -> collections.Counter[str]:
    kinds = itertools.cycle(WORKERS[architecture_of(wish)])
    return collections.Counter(itertools.islice(kinds, -(-wish.cores // NODE_CORES)))


def dollars_an_hour(wish: Wish) -> float:
    prices = WORKERS[architecture_of(wish)]
    workers = sum(prices[kind] * count for kind, count in worker_counts(wish).items())
    return HEADS[architecture_of(wish)][1] + workers * (SPOT_SHARE if wish.spot else 1)


def tag_of(wish: Wish) -> str:
    return f"tallystick-{wish.name}"


def configuration(wish: Wish, account: Account) -> dict[str, Any]:
    def machine(kind: str, is_spot: bool) -> dict[str, Any]:
        disk = {"VolumeSize": 100, "VolumeType": "gp3", "DeleteOnTermination": True}
        return {
            "InstanceType": kind,
            "ImageId": account.image,
            "KeyName": tag_of(wish),
            "SecurityGroupIds": [account.group],
            "BlockDeviceMappings": [{"DeviceName": "/dev/sda1", "Ebs": disk}],
            **({"InstanceMarketOptions": {"MarketType": "spot"}} if is_spot else {}),
        }

    # The head is never a spot machine, since its loss ends the query.
    head = machine(HEADS[architecture_of(wish)][0], False)
    types = {"head": {"resources": {"CPU": 0}, "max_workers": 0, "node_config": head}}
    for kind, count in worker_counts(wish).items():
        types[kind] = {
            "resources": {"CPU": NODE_CORES},
            "min_workers": count,
            "max_workers": count,
            "node_config": machine(kind, wish.spot),
        }
    wheel = wish.wheel or "(the wheel of --wheel)"
    copy = f"/home/{USER}/{Path(wheel).name}"
    ray = (
        f"ulimit -n 65536; export PATH={PROGRAMS}:$PATH; ray stop; ray start --disable-usage-stats"
    )
    return {
        "cluster_name": tag_of(wish),
        "max_workers": worker_counts(wish).total(),
        "upscaling_speed": 1000,
        "provider": {
            "type": "aws",
            "region": wish.region,
            "availability_zone": account.zones,
            "cache_stopped_nodes": False,
        },
        "auth": {"ssh_user": USER, "ssh_private_key": account.key_file},
        "available_node_types": types,
        "head_node_type": "head",
        "file_mounts": {copy: wheel},
        "setup_commands": [
            "cloud-init status --wait; sudo apt-get update -q",
            "sudo apt-get -o DPkg::Lock::Timeout=300 install -qy python3-venv",
            f"python3 -m venv {Path(PROGRAMS).parent}",
            f"{PROGRAMS}/pip install -q {shlex.quote(copy)} boto3 ray=={metadata.version('ray')}",
        ],
        "head_setup_commands": [],
        "head_start_ray_commands": [
            f"{ray} --head --port=6379 --include-dashboard=false"
            " --autoscaling-config=~/ray_bootstrap_config.yaml"
        ],
        "worker_start_ray_commands": [f"{ray} --address=$RAY_HEAD_IP:6379"],
    }
