import asyncio
import json
import os
import sys
from itertools import islice
from pathlib import Path

import msgspec
import pytest

from deploy.local_kafka import HOST, free_port
from segue.schemas import End
from tests.stream import speech
from tests.stream.rig import FAST, by_stream, notes, until

pytest.importorskip("faust")
pytestmark = pytest.mark.anyio

# The agent never sees the first pass over the records from offset 20 on, and Faust then resumes as it does
# after a rebalance.
DROPPING_APP = """
import asyncio
from segue.cli.faust_app import app
from segue.stream import faust

is_new, resumed = faust._Streams.is_new, []

def dropping(self, name, record):
    if not resumed and record.offset == 150:
        resumed.append(asyncio.ensure_future(app.tables.recovery._resume_streams(app.consumer_generation_id)))
        return False
    return bool(resumed or record.offset < 20) and is_new(self, name, record)

faust._Streams.is_new = dropping
"""


# Faust's producer fails one send, as it does while a topic has no leader.
FAILING_APP = """
from itertools import count
from faust.exceptions import ProducerSendError
from faust.transport.drivers.aiokafka import Producer
from segue.cli.faust_app import app

send, turns = Producer.send, count()

async def failing(self, topic, *arguments, **settings):
    if topic.endswith("segments") and next(turns) == 2:
        raise ProducerSendError("no leader")
    return await send(self, topic, *arguments, **settings)

Producer.send = failing
"""


def settings_of(rig):
    settings = dict(zip(FAST[::2], FAST[1::2], strict=True)) | {
        "--bootstrap": rig.connection.bootstrap,
        "--group": rig.group,
        "--input": rig.input,
        "--boundaries": rig.boundaries,
        "--segments": rig.segments,
        "--session_timeout": "2",
        # No offset is ever committed, so each restart reads all the input again.
        "--checkpoint_every": "1000",
    }
    return {f"SEGUE_{flag[2:].upper()}": value for flag, value in settings.items()}


async def test_the_ready_app_loses_and_changes_nothing_when_killed(rig):
    port = free_port()
    env = settings_of(rig)
    command = [sys.executable, "-m", "faust", "-A", "segue.cli.faust_app", "--datadir", rig.folder / "data"]
    events = []
    for use in range(3):
        for name in ("a", "b", "d"):
            events += [*islice(speech.utterances(name, use), 150), End(stream=name)]
    await rig.publish(events[:1])
    async with rig.producer() as producer:
        await producer.send(rig.input, b"{not an event", b"a")
    expected = rig.expected(events)
    total = sum(map(len, expected.values()))
    found = {}

    async def emitted(count):
        assert worker.poll() is None, worker.log.read_text()
        for record in await rig.read(rig.boundaries, rig.segments):
            event = json.loads(record.value)
            assert found.setdefault(event["id"], event) == event
        return len(found) >= count

    # Each kill leaves a stream open, and most often finds the worker busy.
    for first, end, count in ((1, 500, total // 5), (500, 1000, total // 2), (1000, None, total)):
        await rig.publish(events[first:end])
        worker = rig.launch(*command, "worker", "--web-port", port, **env)
        await until(lambda count=count: emitted(count))
        with pytest.raises(ConnectionError):
            await asyncio.open_connection(HOST, port)
        worker.kill()
    assert by_stream(found.values()) == expected
    assert {record.value for record in await rig.read(f"{rig.group}-faust.dead-letters")} == {
        b"{not an event"
    }


async def test_records_that_a_rebalance_drops_before_the_first_commit_are_read_again(rig):
    hook = rig.folder / "dropping.py"
    hook.write_text(DROPPING_APP)
    events = [*islice(speech.utterances("a"), 150), End(stream="a")]
    await rig.publish(events)
    expected = rig.expected(events)
    command = [sys.executable, "-m", "faust", "-A", "dropping", "--datadir", rig.folder / "data", "worker"]
    worker = rig.launch(*command, PYTHONPATH=f"{rig.folder}{os.pathsep}{Path.cwd()}", **settings_of(rig))

    async def ended():
        assert worker.poll() is None, worker.log.read_text()
        return any(output.get("last") for output in await rig.outputs())

    await until(ended)
    assert by_stream(await rig.outputs()) == expected


async def test_a_failed_send_a_huge_record_and_aborted_input_change_nothing(rig):
    (rig.folder / "failing.py").write_text(FAILING_APP)
    events = [*islice(speech.utterances("a"), 60), End(stream="a")]
    async with rig.producer(transactional_id=rig.group, max_request_size=2 << 20) as producer:
        await producer.begin_transaction()
        await producer.send_and_wait(rig.input, b'{"text": "This was never said."}', b"a")
        await producer.abort_transaction()
        async with producer.transaction():
            # Kafka takes this, and Faust's producer would not.
            await producer.send(rig.input, b"x" * 1_020_000, b"a")
            for event in events:
                await producer.send(rig.input, msgspec.json.encode(event), b"a")
    command = [sys.executable, "-m", "faust", "-A", "failing", "--datadir", rig.folder / "data", "worker"]
    worker = rig.launch(*command, PYTHONPATH=f"{rig.folder}{os.pathsep}{Path.cwd()}", **settings_of(rig))

    async def ended():
        assert worker.poll() is None, worker.log.read_text()
        return any(output.get("last") for output in await rig.outputs())

    await until(ended)
    assert by_stream(await rig.outputs()) == rig.expected(events)
    [letter] = await rig.read(f"{rig.group}-faust.dead-letters")
    assert notes(letter)["code"] == "too-large" and "cannot send yet" in worker.log.read_text()
