"""Worker processes on topics of their own, for the Kafka benchmarks."""

import asyncio
import os
import socket
import subprocess
import sys
import urllib.request
import uuid
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec
from aiokafka import AIOKafkaProducer

from segue.schemas import InputEvent, SegueError
from segue.stream import Connection
from segue.stream.client import BATCH_BYTES, key_hash
from segue.stream.settings import Settings
from segue.stream.topics import topics_of


class Workers:
    """One consumer group. Its settings are the defaults, but for `flags`."""

    def __init__(self, bootstrap: str, flags: Mapping[str, str]) -> None:
        name = f"segue-bench-{uuid.uuid4().hex[:8]}"
        topics = {role: f"{name}.{role}" for role in ("input", "boundaries", "segments")}
        self.connection = Connection(bootstrap=bootstrap)
        self.settings = msgspec.convert({"group": name, **topics}, Settings)
        self._flags = {"bootstrap": bootstrap, "group": name, "log-level": "error", **topics, **flags}
        self._processes: dict[int, subprocess.Popen[bytes]] = {}

    def start(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
        flags = [f"--{name}={value}" for name, value in {**self._flags, "metrics-port": port}.items()]
        self._processes[port] = subprocess.Popen([sys.executable, "-m", "segue", "serve", *flags])

    def kill(self) -> None:
        while self._processes:
            _, process = self._processes.popitem()
            process.kill()
            process.wait()

    def kill_and_restart(self) -> None:
        self.kill()
        self.start()

    def cpu_seconds(self) -> float:
        stats = [Path(f"/proc/{process.pid}/stat").read_text() for process in self._processes.values()]
        ticks = [int(field) for stat in stats for field in stat.rpartition(")")[2].split()[11:13]]
        return sum(ticks) / os.sysconf("SC_CLK_TCK")

    async def metric(self, name: str) -> float:
        return sum([await asyncio.to_thread(self._metric, port, name) for port in self._processes])

    async def until_metric(self, name: str, least: float) -> None:
        """Wait until a metric has reached `least` in every worker."""
        while min([await asyncio.to_thread(self._metric, port, name) for port in self._processes]) < least:
            await asyncio.sleep(0.2)

    async def deliver_at_once(self, events: Iterable[InputEvent]) -> None:
        """Send events in one transaction, so that the workers see none until all are there."""
        settings = self.settings
        async with (
            AIOKafkaProducer(
                **self.connection.arguments,
                transactional_id=settings.group,
                transaction_timeout_ms=600_000,
                max_batch_size=BATCH_BYTES,
            ) as producer,
            producer.transaction(),
        ):
            for event in events:
                key = event.stream.encode()
                await producer.send(
                    settings.input, msgspec.json.encode(event), key, key_hash(key) % settings.partitions
                )

    def _metric(self, port: int, name: str) -> float:
        if self._processes[port].poll() is not None:
            raise SegueError("a worker of the benchmark has stopped")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://127.0.0.1:{port}/metrics", timeout=10) as response:
                lines = response.read().decode().splitlines()
        except OSError:
            return 0
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"{name} "))


@asynccontextmanager
async def running_workers(bootstrap: str, count: int, flags: Mapping[str, str]) -> AsyncIterator[Workers]:
    """Workers that have shared out and restored their partitions. Their topics are deleted afterwards."""
    workers = Workers(bootstrap, flags)
    with workers.connection.explained():
        async with topics_of(workers.connection) as topics:
            try:
                for _ in range(count):
                    workers.start()
                await workers.until_metric(
                    'segue_partitions{state="live"}', workers.settings.partitions // count
                )
                yield workers
            finally:
                workers.kill()
                await topics.delete_all(f"{workers.settings.group}.")
