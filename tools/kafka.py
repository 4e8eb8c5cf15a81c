"""Runs a Kafka broker on loopback, for the tests and the benchmark."""

import contextlib
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from service import free_port, wait_until_ready

INSTALLED = Path(__file__).resolve().parents[1] / ".toolchain/kafka"
USER, PASSWORD = "tally", "hush-hush-2"
SECURITY = "org.apache.kafka.common.security"


class Broker:
    """It has a plain port, one with SASL over TLS, and one that wants a client's certificate.

    `certificate` is its own, and the only one that it trusts. `key` goes with it.
    """

    def __init__(self, folder: Path, is_measured: bool) -> None:
        self.folder, self.is_measured = folder, is_measured
        self.plain, self.sasl, self.mutual, self.controller = (
            f"127.0.0.1:{free_port()}" for _ in range(4)
        )
        self.certificate, self.key = folder / "certificate.pem", folder / "key.pem"
        make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=broker"
        make += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
        subprocess.run(make.split(), cwd=folder, check=True, capture_output=True)
        (folder / "both.pem").write_text(self.key.read_text() + self.certificate.read_text())
        lines = (f"{name}={value}\n" for name, value in self.properties().items())
        (folder / "kafka.properties").write_text("".join(lines))
        scram = f"SCRAM-SHA-256=[name={USER},password={PASSWORD}]"
        flags = f"-t {'A' * 21}Q -c kafka.properties --add-scram {scram}"
        if self.java(f"kafka.tools.StorageTool format {flags}").wait() != 0:
            raise RuntimeError((folder / "out.log").read_text()[-3000:])

    def properties(self) -> dict[str, object]:
        public = f"PLAINTEXT://{self.plain},SASL_SSL://{self.sasl},SSL://{self.mutual}"
        protocols = "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL"
        login = "listener.name.sasl_ssl.{}.sasl.jaas.config".format
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": "data",
            "listeners": f"{public},CONTROLLER://{self.controller}",
            "advertised.listeners": public,
            "controller.listener.names": "CONTROLLER",
            "listener.security.protocol.map": f"{protocols},CONTROLLER:PLAINTEXT",
            "controller.quorum.voters": f"1@{self.controller}",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "log.retention.ms": -1,
            # After a kill, it waits for its own earlier session to end.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 6000,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": "both.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.certificate.name,
            "listener.name.ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256",
            login("plain"): f'{SECURITY}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";',
            login("scram-sha-256"): f"{SECURITY}.scram.ScramLoginModule required;",
        }

    def java(self, arguments: str) -> subprocess.Popen[bytes]:
        options = ["-Xmx512m", "-XX:+UseSerialGC"]
        # It starts sooner so, and runs slower.
        options += [] if self.is_measured else ["-XX:TieredStopAtLevel=1"]
        options += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{INSTALLED}/jars/*"]
        command = [str(INSTALLED / "bin/java"), *options, *arguments.split()]
        with open(self.folder / "out.log", "a") as log:
            return subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log)

    def start(self) -> None:
        self.process = self.java("kafka.Kafka kafka.properties")
        wait_until_ready(self.process, str(self.folder / "out.log"), self.connect)

    def connect(self) -> None:
        host, port = self.plain.split(":")
        socket.create_connection((host, int(port))).close()
        self.admin = AdminClient({"bootstrap.servers": self.plain, "log_level": 0})
        try:
            self.admin.list_topics(timeout=5)
        except KafkaException as error:
            raise OSError from error

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def create_topic(self, name: str, partitions: int) -> None:
        self.admin.create_topics([NewTopic(name, partitions)])[name].result()


@contextlib.contextmanager
def running(is_measured: bool = False) -> Iterator[Broker]:
    # On one disk, a sync of what is measured would wait for all that the broker has written.
    is_in_memory = is_measured and shutil.disk_usage("/dev/shm").free > 6 << 30
    with tempfile.TemporaryDirectory(dir="/dev/shm" if is_in_memory else None) as folder:
        broker = Broker(Path(folder), is_measured)
        try:
            broker.start()
            yield broker
        finally:
            broker.kill()
