"""Runs real workers on topics of their own, and compares their output with `segue segment`'s."""

import asyncio
import json
import os
import subprocess
import sys
import time
import uuid
from collections import defaultdict
from contextlib import asynccontextmanager

import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError
from click.testing import CliRunner

from deploy.local_kafka import HOST, free_port
from segue.cli import main
from segue.stream import Connection, Publisher, follow
from segue.stream.topics import topics_of

SEGUE = [sys.executable, "-m", "segue"]
# A longest chapter makes boundaries certain, whatever a model thinks of made-up speech.
FAST = ("--model", "fast", "--profile", "news", "--longest", "90")
PATIENCE = 90


async def until(condition, seconds=PATIENCE):
    """Wait until a function, plain or async, gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while True:
        result = condition()
        if result := await result if asyncio.iscoroutine(result) else result:
            return result
        assert time.monotonic() < deadline, f"{condition.__qualname__} did not hold within {seconds} s"
        await asyncio.sleep(0.1)


def by_stream(events):
    """Each stream's boundaries, and its segments, in order and less what depends on their positions."""
    streams = defaultdict(list)
    for event in events:
        comparable = {name: value for name, value in event.items() if name not in ("id", "session")}
        streams[event["stream"], event["type"]].append(comparable)
    return dict(streams)


def segment(*arguments):
    """The events of `segue segment`."""
    result = CliRunner().invoke(
        main, ["segment", "--to", "events", *map(str, arguments)], catch_exceptions=False
    )
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def notes(record):
    return {
        name.removeprefix("segue."): value.decode()
        for name, value in record.headers
        if name.startswith("segue.")
    }


class WorkerProcess(subprocess.Popen):
    def __init__(self, command, log, env):
        self.log = log
        self.port = free_port()
        env = {**os.environ, "OMP_NUM_THREADS": "1", "SEGUE_METRICS_PORT": str(self.port), **env}
        with log.open("wb") as output:
            super().__init__(command, stdout=output, stderr=output, env=env)

    def logs(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    async def get(self, path):
        """The status and body of an HTTP request; status 0 if nothing listens."""
        assert self.poll() is None, self.log.read_text()[-3000:]
        try:
            reader, writer = await asyncio.open_connection(HOST, self.port)
        except ConnectionError:
            return 0, ""
        writer.write(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        head, _, body = (await reader.read()).decode().partition("\r\n\r\n")
        writer.close()
        return int(head.split()[1]), body

    async def ready(self):
        return (await self.get("/readyz"))[0] == 200

    async def metric(self, name):
        lines = (await self.get("/metrics"))[1].splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith((f"{name} ", f"{name}{{")))

    async def stop(self):
        self.terminate()
        assert await asyncio.to_thread(self.wait, PATIENCE) == 0, self.log.read_text()[-3000:]


class Rig:
    def __init__(self, bootstrap, folder, partitions=2):
        self.connection = Connection(bootstrap=bootstrap)
        self.folder = folder
        self.partitions = partitions
        self.group = f"test-{uuid.uuid4().hex[:12]}"
        self.input, self.boundaries, self.segments = map(self.topic, ("input", "boundaries", "segments"))
        self.workers = []

    def topic(self, name):
        return f"{self.group}.{name}"

    def serve(self, *flags, engine=FAST, program=SEGUE, **env):
        """Start a worker. `flags` override the settings that make tests quick."""
        return self.launch(
            *program, "serve", "--bootstrap", self.connection.bootstrap, "--group", self.group,
            "--input", self.input, "--boundaries", self.boundaries, "--segments", self.segments,
            "--partitions", self.partitions, "--checkpoint-every", 0.3, *engine, *flags,
            **{"SEGUE_SESSION_TIMEOUT": "2", **env},
        )  # fmt: skip

    def launch(self, *command, **env):
        log = self.folder / f"{self.group}-{len(self.workers)}.log"
        self.workers.append(WorkerProcess(list(map(str, command)), log, env))
        return self.workers[-1]

    def close(self):
        for worker in self.workers:
            worker.kill()
            worker.wait()

    async def publish(self, events):
        async with Publisher(self.connection, self.input, self.partitions) as publisher:
            await publisher.publish(events)

    @asynccontextmanager
    async def producer(self, **settings):
        async with topics_of(self.connection) as topics:
            await topics.ensure(self.input, self.partitions)
        # A batch that expires while its partition has no leader spoils all the later ones.
        settings = {
            **self.connection.arguments,
            "enable_idempotence": True,
            "request_timeout_ms": 300_000,
            **settings,
        }
        async with AIOKafkaProducer(**settings) as producer:
            yield producer

    @asynccontextmanager
    async def admin(self):
        admin = AIOKafkaAdminClient(**self.connection.arguments)
        try:
            await admin.start()
            yield admin
        finally:
            await admin.close()

    async def read(self, *topics):
        async with follow(self.connection, *topics, from_start=True, to_end=True) as records:
            return [record async for record in records]

    async def outputs(self):
        return [json.loads(record.value) for record in await self.read(self.boundaries, self.segments)]

    async def drained(self):
        """Wait until the group has committed all the input that there is now, and readers can see that."""
        async with topics_of(self.connection) as topics:
            await topics.ensure(self.input, self.partitions)
        async with self.connection.consumer() as consumer, self.admin() as admin:
            consumer.subscribe([self.input])
            ends = await consumer.end_offsets(list(await until(consumer.assignment)))

            async def committed():
                assert any(worker.poll() is None for worker in self.workers), self.workers[-1].log.read_text()
                try:
                    offsets = await admin.list_consumer_group_offsets(self.group)
                except KafkaError:  # The group has no coordinator yet.
                    return False
                return all(
                    not end or (part in offsets and offsets[part].offset >= end) for part, end in ends.items()
                )

            await until(committed)
        # A transaction's markers reach its partitions one by one.
        await asyncio.sleep(0.2)

    def expected(self, events, engine=FAST):
        path = self.folder / "events.jsonl"
        path.write_bytes(b"".join(msgspec.json.encode(event) + b"\n" for event in events))
        return by_stream(segment(path, *engine))

    async def assert_output_is_that_of_segment(self, engine=FAST):
        """Compare with `segue segment` on the admitted input and the recorded ticks. Returns the outputs."""
        await self.drained()
        refused = [notes(record) for record in await self.read(self.topic("dead-letters"))]
        skipped = {(int(note["partition"]), int(note["offset"])) for note in refused}
        assert len(skipped) == len(refused), "a record was refused twice"
        timeline = [
            ((int(notes(record)["partition"]), int(notes(record)["offset"]), 0), record)
            for record in await self.read(self.topic("ticks"))
        ]
        timeline += [
            ((record.partition, record.offset, 1), record)
            for record in await self.read(self.input)
            if (record.partition, record.offset) not in skipped
        ]
        timeline.sort(key=lambda entry: entry[0])
        events = [json.loads(record.value) for _, record in timeline]
        for event, (_, record) in zip(events, timeline, strict=True):
            event["stream"] = event.get("stream") or record.key.decode()
        outputs = await self.outputs()
        assert len({event["id"] for event in outputs}) == len(outputs), "an event id came twice"
        expected, found = await asyncio.to_thread(self.expected, events, engine), by_stream(outputs)
        assert any(kind == "boundary" for _, kind in expected)
        for key in expected.keys() | found.keys():
            assert found.get(key) == expected.get(key), f"{key} differs"
        return outputs
