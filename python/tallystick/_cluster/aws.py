"""--provider aws. Ray's launcher would open SSH to the world, so the group is made here."""

import contextlib
import functools
import ipaddress
import itertools
import shlex
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import boto3
import botocore.exceptions
import yaml

from . import launcher
from .provider import ClusterError, Provider

IMAGE = "/aws/service/canonical/ubuntu/server/24.04/stable/current/{}/hvm/ebs-gp3/ami-id"
OWN_ADDRESS = "https://checkip.amazonaws.com"
# A kind of machine may be sold out, so it waits only while more come. Later ones join the query.
WAIT_FOR_CORES = """
import ray, sys, time
ray.init("auto", logging_level="ERROR")
cores, end = lambda: ray.cluster_resources().get("CPU", 0), time.monotonic() + 600
while (before := cores()) < 0.9 * int(sys.argv[1]) and time.monotonic() < end:
    time.sleep(2)
    if cores() > before:
        end = time.monotonic() + 60
print(f"{cores():.0f} cores are there.", file=sys.stderr)
sys.exit(0 if cores() else 1)
"""
# It has to read the footer of every file.
HEAD_DOWNLOADS = 512
MOST_IDS, DOWN_SECONDS = 1000, 900


@contextlib.contextmanager
def reporting() -> Iterator[None]:
    try:
        yield
    except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError) as error:
        raise ClusterError(f"AWS: {error}") from None


class Aws(Provider):
    @functools.cached_property
    def _ec2(self) -> Any:
        return boto3.client("ec2", self.wish.region)

    def check(self) -> None:
        if not Path(self.wish.wheel).is_file():
            raise ClusterError("Give --wheel the file that `make package` has put in dist/.")
        with reporting():
            if self._groups():
                raise ClusterError(
                    f"The account has a security group {launcher.tag_of(self.wish)}, so someone "
                    "has a cluster of that name. Give another --name."
                )

    def description(self) -> str:
        return str(yaml.safe_dump(launcher.configuration(self.wish, launcher.Account())))

    def dollars_an_hour(self) -> float:
        return launcher.dollars_an_hour(self.wish)

    def up(self) -> None:
        with reporting():
            image = IMAGE.format(launcher.architecture_of(self.wish))
            found = boto3.client("ssm", self.wish.region).get_parameter(Name=image)
            account = launcher.Account(
                found["Parameter"]["Value"], self._make_group(), self._zones(), self._make_key()
            )
        file = self.folder / "launcher.yaml"
        file.write_text(yaml.safe_dump(launcher.configuration(self.wish, account)))
        ray = [sys.executable, "-P", "-m", "ray.scripts.scripts"]
        flags = ["--yes", "--no-config-cache", "--disable-usage-stats"]
        self._run([*ray, "up", *flags, str(file)], "Ray's launcher has failed.")
        waiting = [f"{launcher.PROGRAMS}/python", "-c", WAIT_FOR_CORES, str(self.wish.cores)]
        self._run(self._on_head(waiting), "No worker has come in ten minutes.")

    def command(self, program: str, flags: list[str]) -> list[str]:
        own = ["local", "--ray=auto", f"--max_download_threads={HEAD_DOWNLOADS}"]
        # With no terminal, nothing else would tell it that the connection has ended.
        tied = ["exec", "setpriv", "--pdeathsig", "INT"]
        return self._on_head([*tied, f"{launcher.PROGRAMS}/tallystick", *own, *flags])

    def down(self) -> None:
        with reporting():
            end = time.monotonic() + DOWN_SECONDS
            # The head replaces workers until it is gone itself.
            while machines := [one["InstanceId"] for one in self._machines()]:
                if time.monotonic() > end:
                    raise ClusterError(f"{len(machines)} machines have not ended.")
                for some in itertools.batched(machines, MOST_IDS):
                    self._ec2.terminate_instances(InstanceIds=list(some))
                time.sleep(5)
            for group in self._groups():
                self._ec2.delete_security_group(GroupId=group["GroupId"])
            self._ec2.delete_key_pair(KeyName=launcher.tag_of(self.wish))

    def _run(self, command: list[str], failure: str) -> None:
        if subprocess.call(command, stdin=subprocess.DEVNULL, stdout=sys.stderr) != 0:
            raise ClusterError(failure)

    def _groups(self) -> Any:
        named = {"Name": "group-name", "Values": [launcher.tag_of(self.wish)]}
        return self._ec2.describe_security_groups(Filters=[named])["SecurityGroups"]

    def _machines(self, *more: dict[str, Any]) -> list[Any]:
        alive = ["pending", "running", "stopping", "stopped", "shutting-down"]
        filters = [
            {"Name": "tag:ray-cluster-name", "Values": [launcher.tag_of(self.wish)]},
            {"Name": "instance-state-name", "Values": alive},
        ]
        pages = self._ec2.get_paginator("describe_instances").paginate(Filters=[*filters, *more])
        return list(pages.search("Reservations[].Instances[]"))

    def _zones(self) -> str:
        kinds = [*launcher.worker_counts(self.wish)]
        kinds.append(launcher.HEADS[launcher.architecture_of(self.wish)][0])
        pages = self._ec2.get_paginator("describe_instance_type_offerings").paginate(
            LocationType="availability-zone", Filters=[{"Name": "instance-type", "Values": kinds}]
        )
        offers = list(pages.search("InstanceTypeOfferings[].Location"))
        zones = sorted(zone for zone in set(offers) if offers.count(zone) == len(kinds))
        if not zones:
            raise ClusterError(f"No zone of {self.wish.region} has all of {', '.join(kinds)}.")
        return ",".join(zones)

    def _own_address(self) -> str:
        try:
            with urllib.request.urlopen(OWN_ADDRESS, timeout=10) as answer:
                return str(ipaddress.IPv4Network(answer.read().decode().strip()))
        except (OSError, ValueError) as error:
            raise ClusterError(f"Give --ssh-from, since {OWN_ADDRESS} says: {error}") from None

    def _make_group(self) -> str:
        caller = {"CidrIp": self.wish.ssh_from or self._own_address()}
        group = self._ec2.create_security_group(
            GroupName=launcher.tag_of(self.wish), Description="A Tallystick cluster"
        )["GroupId"]
        self._ec2.get_waiter("security_group_exists").wait(GroupIds=[group])
        rules = [
            {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": group}]},
            {"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "IpRanges": [caller]},
        ]
        self._ec2.authorize_security_group_ingress(GroupId=group, IpPermissions=rules)
        return str(group)

    def _make_key(self) -> str:
        file = self.folder / "key.pem"
        file.touch(0o600)
        file.write_text(
            self._ec2.create_key_pair(KeyName=launcher.tag_of(self.wish))["KeyMaterial"]
        )
        return str(file)

    def _on_head(self, command: list[str]) -> list[str]:
        with reporting():
            heads = self._machines({"Name": "tag:ray-node-type", "Values": ["head"]})
        if not heads or "PublicIpAddress" not in heads[0]:
            raise ClusterError("The cluster's head is gone. Take the rest down.")
        options = [
            f'UserKnownHostsFile="{self.folder}/known_hosts"',
            "StrictHostKeyChecking=accept-new",
            "IdentitiesOnly=yes",
            "ServerAliveInterval=15",
            "LogLevel=ERROR",
        ]
        host = f"{launcher.USER}@{heads[0]['PublicIpAddress']}"
        key = ["-i", str(self.folder / "key.pem")]
        return ["ssh", *key, *(f"-o{option}" for option in options), host, shlex.join(command)]
