"""`tallystick cluster`: really on this machine, and for AWS against a mock of its API."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
import yaml

import ray_cluster
from harness import PROGRAM
from serving import wait_for

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("cluster command")]

LOCAL = ["--provider=local", "--cores=2"]
SUM = "SELECT sum(number) FROM numbers(20000000)"


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    for name, value in (ray_cluster.ENVIRONMENT | {"XDG_STATE_HOME": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("AWS_REGION", "us-east-1")
    yield tmp_path / "tallystick/default"
    if (tmp_path / "tallystick/default/keeper").exists():
        cluster("down")


def cluster(*words):
    command = [PROGRAM, "cluster", *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def session_of(keeper):
    found = subprocess.run(
        ["ps", "-o", "stat=,comm=", "-s", keeper], capture_output=True, text=True
    )
    return [line.split()[1] for line in found.stdout.splitlines() if not line.startswith("Z")]


def test_up_query_and_down(state):
    assert "is not up" in cluster("query", "-q", "SELECT 1").stderr
    assert cluster("up", *LOCAL).returncode == 0
    keeper = (state / "keeper").read_text()
    assert "up already" in cluster("up", *LOCAL).stderr
    done = cluster("query", "-q", f"EXPLAIN {SUM}", "-q", SUM, "--format", "CSV", "--max_threads=2")
    assert "from the workers" in done.stdout and done.stdout.endswith("\n199999990000000\n")
    failed = cluster("query", "-q", "SELECT nothing")
    assert failed.returncode == 1 and "Code: 47" in failed.stderr
    assert len(session_of(keeper)) > 3
    assert "estimated cost is $0.00" in cluster("down").stderr
    wait_for(lambda: not session_of(keeper))
    assert not state.exists()


def test_ray_ends_with_its_keeper(state):
    assert cluster("up", "--provider=local", "--cores=1").returncode == 0
    keeper = (state / "keeper").read_text()
    assert {"raylet", "gcs_server"} <= set(session_of(keeper))
    os.kill(int(keeper), signal.SIGKILL)
    # Its agents follow within a minute or two.
    wait_for(lambda: {"raylet", "gcs_server"}.isdisjoint(session_of(keeper)))


def test_run_goes_down_after_ctrl_c(state):
    command = [PROGRAM, "cluster", "run", *LOCAL, "-q", "SELECT 1", "-q", SUM.replace("2", "9" * 7)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, **pipes, text=True, start_new_session=True) as process:
        assert process.stdout.readline() == "1\n"
        keeper = (state / "keeper").read_text()
        os.killpg(process.pid, signal.SIGINT)
        assert "The cluster is down" in process.stderr.read() and process.wait() == 1
    wait_for(lambda: not session_of(keeper))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--cores=0"], "from 1 to"),
        (["--cores=1", "--name=../x"], "small letters"),
        (["--cores=1", "--ssh-from=0.0.0.0/0"], "to the world"),
        (["--cores=1"], "--wheel"),
        ([*LOCAL, "--max_thread=1"], "max_threads"),
    ],
)
def test_bad_flags_start_nothing(state, flags, words):
    done = cluster("run", "-q", "SELECT 1", *flags)
    assert done.returncode == 1 and words in done.stderr and not state.exists(), done.stderr


def checked(configuration):
    from ray.autoscaler._private.util import prepare_config, validate_config

    validate_config(prepare_config(configuration))
    return configuration


@pytest.mark.parametrize(("machine", "kind"), [("x86_64", "c7i"), ("aarch64", "c7g")])
def test_a_dry_run_prints_what_the_launcher_accepts(state, machine, kind):
    wheel = f"tallystick-0.1.0-cp312-abi3-linux_{machine}.whl"
    done = cluster("run", "--cores=384", "--spot", "--dry-run", f"--wheel={wheel}", "-q", SUM)
    assert "an hour" in done.stderr and not state.exists()
    configuration = checked(yaml.safe_load(done.stdout))
    types = configuration["available_node_types"]
    assert "InstanceMarketOptions" not in types.pop("head")["node_config"]
    assert sum(one["min_workers"] * one["resources"]["CPU"] for one in types.values()) == 384
    assert len(types) == 4 and f"{kind}.4xlarge" in types
    assert all(one["node_config"]["InstanceMarketOptions"] for one in types.values())
    assert list(configuration["file_mounts"].values()) == [os.path.abspath(wheel)]


def test_a_failed_launch_leaves_nothing_in_the_account(state, monkeypatch):
    import boto3
    import moto
    from ray.autoscaler._private.aws.config import bootstrap_aws

    from tallystick._cluster import aws, command

    def launch(words, **_):
        """Ray's launcher, as far as its first machines."""
        given = checked(yaml.safe_load(Path(words[-1]).read_text()))
        for one in bootstrap_aws(given | {"head_node": {}})["available_node_types"].values():
            machine = one["node_config"]
            tags = [{"Key": "ray-cluster-name", "Value": given["cluster_name"]}]
            ec2.run_instances(
                SubnetId=machine.pop("SubnetIds")[0],
                TagSpecifications=[{"ResourceType": "instance", "Tags": tags}],
                **machine | {"MinCount": 1, "MaxCount": 1},
            )
        assert "," in given["provider"]["availability_zone"]
        groups = ec2.describe_security_groups()["SecurityGroups"]
        rules = [rule for group in groups for rule in group["IpPermissions"]]
        assert [one["CidrIp"] for rule in rules for one in rule["IpRanges"]] == ["192.0.2.7/32"]
        return 1

    monkeypatch.setattr(subprocess, "call", launch)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(time, "sleep", lambda _: None)
    monkeypatch.setattr(aws, "IMAGE", "/image/{}")
    Path("t.whl").touch()
    with moto.mock_aws(config={"iam": {"load_aws_managed_policies": True}}):
        ec2 = boto3.client("ec2", "us-east-1")
        image = ec2.describe_images()["Images"][0]["ImageId"]
        boto3.client("ssm", "us-east-1").put_parameter(
            Name="/image/amd64", Value=image, Type="String"
        )
        flags = ["up", "--cores=32", "--spot", "--wheel=t.whl", "--ssh-from=192.0.2.7"]
        with pytest.raises(aws.ClusterError, match="launcher has failed"):
            command.act(PROGRAM, *command.parse(flags))
        states = [
            one["Instances"][0]["State"]["Name"] for one in ec2.describe_instances()["Reservations"]
        ]
        assert states == ["terminated"] * 3 and ec2.describe_key_pairs()["KeyPairs"] == []
        assert [one["GroupName"] for one in ec2.describe_security_groups()["SecurityGroups"]] == [
            "default"
        ]
    assert not state.exists()
