#!/usr/bin/env python3
"""Run Apache Kafka on loopback, from the official jars. Needs Java 17 or later, and Maven the first time."""

import argparse
import base64
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Mapping
from pathlib import Path

HOST = "127.0.0.1"
VERSION = os.environ.get("SEGUE_KAFKA_VERSION", "4.4.0")
START_SECONDS = 120
# Starts sooner and takes less CPU over a short life, at the price of peak speed.
LIGHT_JVM = ("-XX:TieredStopAtLevel=1", "-XX:-UsePerfData")


def jars(version: str = VERSION) -> Path:
    """The folder of a version's jars, which Maven fills on first use."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "segue" / f"kafka-{version}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as staging:
            _run(
                "mvn", "--quiet", "--batch-mode", "--file", str(Path(__file__).with_name("pom.xml")),
                f"-Dkafka.version={version}", f"-DoutputDirectory={staging}/jars",
                "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies",
            )  # fmt: skip
            if not folder.exists():
                Path(staging, "jars").rename(folder)
    return folder


def _run(*command: str) -> None:
    if shutil.which(command[0]) is None:
        raise RuntimeError(f"`{command[0]}` is not on the PATH: install Java 17 or later, and Maven")
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode:
        raise RuntimeError(f"`{command[0]}` failed:\n{result.stdout[-3000:]}")


def free_port() -> int:
    with socket.create_server((HOST, 0)) as server:
        port: int = server.getsockname()[1]
        return port


class Broker:
    """One KRaft node, both broker and controller. `settings` override its properties."""

    def __init__(
        self,
        folder: Path,
        port: int | None = None,
        settings: Mapping[str, object] | None = None,
        light: bool = True,
        controller_port: int | None = None,
    ) -> None:
        self.folder = folder
        self.port = port or free_port()
        self.address = f"{HOST}:{self.port}"
        self.controller = f"{HOST}:{controller_port or free_port()}"
        self.process: subprocess.Popen[bytes] | None = None
        self.classpath: list[Path] = []
        """More classes for the broker, such as a topic policy."""
        self._jvm = LIGHT_JVM if light else ()
        self.settings: dict[str, object] = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self.controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{self.controller}",
            "advertised.listeners": f"PLAINTEXT://{self.address}",
            "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "log.dirs": (folder / "data").as_posix(),
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 1000,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "log.cleaner.dedupe.buffer.size": 16 << 20,
            "num.network.threads": 2,
            "num.io.threads": 4,
            **(settings or {}),
        }

    def launch(self, *format_arguments: str, cluster_id: str | None = None) -> None:
        """Start the process, and first format its storage if that is new."""
        self.folder.mkdir(parents=True, exist_ok=True)
        properties = self.folder / "server.properties"
        properties.write_text("".join(f"{name}={value}\n" for name, value in self.settings.items()))
        if not (self.folder / "data" / "meta.properties").exists():
            cluster = f"--cluster-id={cluster_id or new_cluster_id()}"
            formatter = self._java("kafka.tools.StorageTool", *LIGHT_JVM)
            _run(*formatter, "format", cluster, "--config", str(properties), *format_arguments)
        with (self.folder / "server.log").open("wb") as log:
            command = [*self._java("kafka.Kafka", *self._jvm), str(properties)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, stdin=subprocess.DEVNULL)

    def wait_until_ready(self) -> None:
        assert self.process is not None
        log, deadline = self.folder / "server.log", time.monotonic() + START_SECONDS
        while b"Kafka Server started" not in log.read_bytes():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.stop()
                raise RuntimeError(f"Kafka did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.1)

    def stop(self, clean: bool = False) -> None:
        if self.process is not None:
            (self.process.terminate if clean else self.process.kill)()
            self.process.wait()

    def __enter__(self) -> "Broker":
        self.launch()
        self.wait_until_ready()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _java(self, main: str, *flags: str) -> list[str]:
        return [
            "java", "-Xmx512m", "-XX:+UseSerialGC", *flags,
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
            "-cp", os.pathsep.join(map(str, [jars() / "*", *self.classpath])), main,
        ]  # fmt: skip


def new_cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=9092, help="default: 9092")
    parser.add_argument("--controller-port", type=int, help="default: a free one")
    parser.add_argument("--data", type=Path, help="keep the topics in this folder; default: discard them")
    parser.add_argument("--light", action="store_true", help="use less CPU, at the price of peak speed")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="segue-kafka-") as temporary:
        broker = Broker(
            (arguments.data or Path(temporary)).resolve(),
            arguments.port,
            light=arguments.light,
            controller_port=arguments.controller_port,
        )
        try:
            broker.launch()
            broker.wait_until_ready()
            print(f"Kafka {VERSION} is listening on {broker.address}. Ctrl-C stops it.", flush=True)
            assert broker.process is not None
            sys.exit(broker.process.wait())
        except RuntimeError as error:
            sys.exit(str(error))
        except KeyboardInterrupt:
            pass
        finally:
            broker.stop(clean=arguments.data is not None)


if __name__ == "__main__":
    main()
