"""Runs real workers on topics of their own, and compares their output with `segue segment`'s."""

import asyncio
import json
import os
import subprocess
import sys
import time
import uuid
from collections import Counter, defaultdict
from contextlib import asynccontextmanager
from itertools import zip_longest

import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError
from click.testing import CliRunner

from deploy.local_kafka import HOST, free_port
from segue.cli import main
from segue.stream import Connection, Publisher, follow
from segue.stream.inbox import Inbox
from segue.stream.topics import topics_of

SEGUE = [sys.executable, "-m", "segue"]
# A longest chapter makes boundaries certain, whatever a model thinks of made-up speech.
FAST = ("--model", "fast", "--profile", "news", "--longest", "90")
PATIENCE = 90
# `segue` with a writer that loads no model, for the tests of delivery.
QUICK_WRITER = [
    sys.executable,
    "-c",
    """
import segue.writer
from segue.cli import main
from segue.schemas import Summary

class Quoting:
    def write(self, excerpts):
        own = [(e.id, e.stream, e.session, e.index, e.status, e.title) for e in excerpts]
        return [Summary(*fields, "", [], None, "") for fields in own]

segue.writer.open_writer = lambda options: Quoting()
main()
""",
]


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

    def codes(self):
        return {line.get("code") for line in self.logs()} - {None}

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
    def __init__(self, bootstrap, folder, partitions=2, name="test"):
        self.connection = Connection(bootstrap=bootstrap)
        self.folder = folder
        self.partitions = partitions
        self.group = f"{name}-{uuid.uuid4().hex[:12]}"
        self.input, self.boundaries, self.segments = map(self.topic, ("input", "boundaries", "segments"))
        self.workers = []
        self.earlier, self.deleted_refusals = ([], 0, 0), []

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

    def write(self, *flags, program=QUICK_WRITER):
        """Start `segue write`."""
        return self.launch(
            *program, "write", "--bootstrap", self.connection.bootstrap, "--group", self.group,
            "--summaries", self.topic("summaries"), "--partitions", self.partitions, "--writer", "embedded",
            "--checkpoint-every", 0.3, "--session-timeout", 2, *flags,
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

    async def drained(self, group=None, topic=None):
        """Wait until the group has committed all the input that there is now, and readers can see that."""
        group, topic = group or self.group, topic or self.input
        async with topics_of(self.connection) as topics:
            await topics.ensure(topic, self.partitions)
        async with self.connection.consumer() as consumer, self.admin() as admin:
            consumer.subscribe([topic])
            ends = await consumer.end_offsets(list(await until(consumer.assignment)))

            async def committed():
                assert any(worker.poll() is None for worker in self.workers), self.workers[-1].log.read_text()
                try:
                    offsets = await admin.list_consumer_group_offsets(group)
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

    async def state(self):
        """The latest value of each key of the state topic, by partition and key."""
        latest = {
            (record.partition, record.key): record.value for record in await self.read(self.topic("state"))
        }
        return {key: value for key, value in latest.items() if value}

    async def settled(self):
        """As `drained`, and until every forwarded record has reached its stream."""
        await self.drained()
        ends = {record.partition: record.offset + 1 for record in await self.read(self.topic("forwarded"))}

        async def delivered():
            state = await self.state()
            return all(
                json.loads(state.get((partition, b"checkpoint"), b"{}")).get("forwarded", 0) >= end
                for partition, end in ends.items()
            ) and not any(
                Inbox.restored(value).entries
                for (_, key), value in state.items()
                if key.startswith(b"inbox/")
            )

        if ends:
            await until(delivered)
            await asyncio.sleep(0.2)

    async def delete(self, *topics):
        async with self.admin() as admin:
            await admin.delete_topics(list(topics))

    async def recreate_input(self):
        """As an operator would, once the workers have read it all. The rig remembers what it held."""
        self.earlier = await self.timeline()
        await self.delete(self.input)
        async with topics_of(self.connection) as topics:

            async def gone():
                return not await topics.find([self.input])

            await until(gone)
            await topics.ensure(self.input, self.partitions)
            return (await topics.find([self.input]))[self.input].id

    async def refusals(self):
        """The dead letters' notes, those of a deleted topic included."""
        return self.deleted_refusals + [
            notes(record) for record in await self.read(self.topic("dead-letters"))
        ]

    async def timeline(self):
        """The admitted input and the recorded ticks, in each stream's order, and how much has been read."""
        events, tick_count, refusal_count = self.earlier
        refused, ticks = (
            (await self.refusals())[refusal_count:],
            (await self.read(self.topic("ticks")))[tick_count:],
        )
        skipped = {(int(note["partition"]), int(note["offset"])) for note in refused}
        assert len(skipped) == len(refused), "a record was refused twice"
        streams = defaultdict(list)
        for record in sorted(
            await self.read(self.input), key=lambda record: (record.timestamp, record.offset)
        ):
            if (record.partition, record.offset) not in skipped:
                event = json.loads(record.value)
                event["stream"] = event.get("stream") or record.key.decode()
                streams[event["stream"]].append((record, [event]))
        events = list(events)
        for tick in ticks:
            partition, offset = int(notes(tick)["partition"]), int(notes(tick)["offset"])
            before = (
                own
                for record, own in reversed(streams[tick.key.decode()])
                if record.partition == partition and record.offset < offset
            )
            next(before, events).append(json.loads(tick.value) | {"idle": True})
        events += [event for entries in streams.values() for _, own in entries for event in own]
        return events, tick_count + len(ticks), refusal_count + len(refused)

    async def assert_output_is_that_of_segment(self, engine=FAST):
        """Compare with `segue segment` on the admitted input and the recorded ticks. Returns the outputs."""
        await self.settled()
        events, *_ = await self.timeline()
        outputs = await self.outputs()
        assert len({event["id"] for event in outputs}) == len(outputs), "an event id came twice"
        expected, found = await asyncio.to_thread(self.expected, _resumed(events), engine), by_stream(outputs)
        assert any(kind == "boundary" for _, kind in expected)
        for key in expected.keys() | found.keys():
            for got, wanted in zip_longest(found.get(key, ()), expected.get(key, ())):
                assert got == wanted, f"{key} differs:\n{got}\n{wanted}"
        return outputs

    async def assert_each_segment_has_one_summary(self):
        await self.drained(self.topic("writer"), self.topic("excerpts"))
        summaries = [json.loads(record.value) for record in await self.read(self.topic("summaries"))]
        assert len({summary["id"] for summary in summaries}) == len(summaries), "a summary came twice"
        written, closed = (
            Counter(
                (event["stream"], event["session"], event["index"])
                for event in events
                if event.get("status") == "closed"
            )
            for events in (summaries, await self.outputs())
        )
        # A segment that a break has closed comes again if it turns out to be the last.
        assert closed and written == dict.fromkeys(closed, 1), (written - closed, closed - written)
        return summaries


def _resumed(events):
    """The events, with the old `start` again before speech that follows an idle close."""
    starts, idle = {}, set()
    for event in events:
        stream, kind = event["stream"], event.get("type", "utterance")
        if kind == "start":
            starts[stream] = event
        elif kind == "end" and not event.get("idle"):
            starts.pop(stream, None)
        elif kind in ("word", "utterance") and stream in idle and stream in starts:
            yield starts[stream]
        if kind not in ("tick", "break"):
            (idle.add if kind == "end" else idle.discard)(stream)
        yield event
