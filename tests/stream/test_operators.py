"""What operators and producers do to a running system, on a real broker."""

import asyncio
import json
import sys
from itertools import islice

import confluent_kafka
import msgspec
import pytest

from segue import Engine, Options
from segue.schemas import End, Start, Utterance
from segue.stream.client import key_hash
from segue.stream.topics import topics_of
from tests.stream import speech
from tests.stream.rig import SEGUE, by_stream, until

pytestmark = pytest.mark.anyio
encode = msgspec.json.encode


def talk(stream, count=60, seed=0):
    return list(islice(speech.utterances(stream, seed), count))


async def assert_outputs(rig, events):
    expected = await asyncio.to_thread(rig.expected, events)
    await rig.settled()
    assert by_stream(await rig.outputs()) == expected
    assert not await rig.refusals()


async def test_speech_in_any_partition_reaches_its_stream(rig):
    workers = [rig.serve("--quiet-after", "off") for _ in range(2)]

    async def live(count):
        counts = [await worker.metric('segue_partitions{state="live"}') for worker in workers]
        return all(counts) and sum(counts) == count

    await until(lambda: live(2))
    channels = {f"channel-{number}": talk(f"channel-{number}") for number in range(8)}
    first = [event for events in channels.values() for event in events[:30]]
    await rig.publish(first)
    await rig.drained()
    async with topics_of(rig.connection) as topics:
        await topics.grow(rig.input, 5)
    # Each channel goes on, ends, and has its next programme, before the workers know of the new partitions.
    rest = [
        event
        for name, events in channels.items()
        for event in (*events[30:], End(stream=name), *talk(name, 20, seed=1), End(stream=name))
    ]
    await until(lambda: _has_partitions(rig, 5))
    await rig.publish(rest)
    await until(lambda: live(5))
    keyless = [Start(stream="keyless", metadata={"desk": 5}), *talk("keyless"), End(stream="keyless")]
    hashed = [*talk("hashed"), End(stream="hashed")]
    async with rig.producer() as producer:
        for turn, event in enumerate(keyless):
            await producer.send(rig.input, encode(event), None, turn % 5)
        for event in hashed[:10]:
            await producer.send_and_wait(rig.input, encode(event), b"hashed", 0)
        await rig.drained()
        for turn, event in enumerate(hashed[10:]):
            await producer.send(rig.input, encode(event), b"hashed", 1 + turn % 2)
    await assert_outputs(rig, [*first, *rest, *keyless, *hashed])
    assert any(key_hash(name.encode()) % 2 != key_hash(name.encode()) % 5 for name in channels)


async def _has_partitions(rig, count):
    async with topics_of(rig.connection) as topics:
        return await topics.ensure(rig.input) == count


async def test_a_recreated_input_is_read_from_its_start_whether_or_not_the_worker_ran(rig):
    events, again = [*talk("a", 120), End(stream="a")], [*talk("b", 10), End(stream="b")]
    worker = rig.serve("--quiet-after", "off")
    await rig.publish([*again, *events[:10]])
    await rig.drained()
    await rig.recreate_input()
    await rig.publish([*again, *events[10:50]])
    await until(lambda: "input-recreated" in worker.codes())
    await rig.drained()
    await worker.stop()
    await rig.recreate_input()
    await rig.publish([*again, *events[50:]])
    worker = rig.serve("--quiet-after", "off")
    await assert_outputs(rig, [*again * 3, *events])
    outputs = await rig.outputs()
    assert len({event["id"] for event in outputs}) == len(outputs)
    assert worker.codes() == {"input-recreated"}


async def test_a_running_worker_outlives_its_own_topics_and_a_stopped_one_reports_the_loss(rig):
    events = [*talk("a", 120), End(stream="a")]
    worker = rig.serve("--quiet-after", "off")
    await rig.publish(events[:40])
    await rig.drained()
    await rig.delete(*map(rig.topic, ("state", "dead-letters", "claims", "ticks", "forwarded")))
    await rig.publish(events[40:80])
    async with rig.producer() as producer:
        await producer.send(rig.input, b"{", b"a")
    await rig.drained()
    worker.kill()
    assert worker.codes() == {"topic-deleted", "unreadable"}
    worker = rig.serve("--quiet-after", "off")
    await rig.publish(events[80:])
    await rig.assert_output_is_that_of_segment()
    await worker.stop()
    await rig.delete(rig.topic("state"))
    worker = rig.serve()
    await until(worker.ready)
    assert worker.codes() == {"state-lost"}


async def test_a_header_name_that_is_not_utf_8_holds_nothing_up(rig):
    events = [*talk("a"), End(stream="a")]
    await until(rig.serve("--quiet-after", "off").ready)
    for first, codec in ((0, "none"), (30, "lz4")):
        producer = confluent_kafka.Producer(
            {"bootstrap.servers": rig.connection.bootstrap, "compression.type": codec}
        )
        for turn, event in enumerate(events[first:][: 30 + first]):
            producer.produce(
                rig.input, encode(event), b"a", headers=[(b"\xff\xfe", b"x")] if turn % 7 == 3 else None
            )
            if turn % 10 == 0:
                producer.flush()
        producer.flush()
    await assert_outputs(rig, events)


MODELS = """
import os, segue.library
from msgspec.structs import replace
from segue.cli import main
from segue.methods import load_scorer
from segue import Engine, Options
from segue.schemas import BadModel

def load(options):
    if options.language == "fr" and os.environ["FRENCH"] == "missing":
        raise BadModel("no network")
    return load_scorer(options)

segue.library.Engine.__init__.__kwdefaults__["load"] = load
main()
"""


async def test_a_saved_stream_whose_model_is_missing_waits_alone(rig):
    french, english = (
        [Start(stream="fr", language="fr"), *talk("fr"), End(stream="fr")],
        [*talk("en"), End(stream="en")],
    )
    for model, events in (("there", french[:20]), ("missing", [*french[20:], *english]), ("there", [])):
        worker = rig.serve(
            "--partitions", 1, "--quiet-after", "off", program=[sys.executable, "-c", MODELS], FRENCH=model
        )
        await until(worker.ready)
        await rig.publish(events)
        await rig.drained()
        if model == "missing":
            await until(lambda worker=worker: worker.metric("segue_waiting_streams"))
            assert [event["stream"] for event in await rig.outputs() if event.get("last")] == ["en"]
        else:
            await until(lambda: _has_ended(rig, "fr") if not events else rig.outputs())  # noqa: B023
        await worker.stop()
    assert by_stream(await rig.outputs()) == rig.expected([*french, *english])


async def _has_ended(rig, stream):
    return any(event.get("last") and event["stream"] == stream for event in await rig.outputs())


async def test_a_huge_record_lets_the_streams_behind_it_through(rig):
    text = " ".join(event.text for event in islice(speech.utterances(""), 1200))
    events = [Utterance(text, stream="huge"), End(stream="huge"), *talk("a", 20), End(stream="a")]
    await until(rig.serve("--partitions", 1).ready)
    async with rig.producer(linger_ms=500, max_batch_size=1 << 20) as producer:
        for event in events:
            await producer.send(rig.input, encode(event), event.stream.encode())
    await until(lambda: _has_ended(rig, "huge"))
    segments = [json.loads(record.value) for record in await rig.read(rig.segments)]
    assert [event["stream"] for event in segments if event["last"]] == ["a", "huge"]
    await rig.drained()
    whole = Engine(Options(model="fast", profile="news", longest=90)).process(events)
    assert by_stream(await rig.outputs()) == by_stream(json.loads(encode(output)) for output in whole)


async def test_hints_and_the_embedded_writer_s_summaries_come_once(rig):
    events = talk("a", 24)
    rig.serve("--hints", rig.topic("hints"))
    rig.write(program=SEGUE)
    await rig.publish([*events, End(stream="a")])
    await rig.drained()
    summaries = await rig.assert_each_segment_has_one_summary()
    spoken = " ".join(event.text for event in events)
    assert all(summary["title"] and summary["summary"][:20] in spoken for summary in summaries)
    hints = await rig.read(rig.topic("hints"))
    assert hints and {dict(record.headers)["ce_type"] for record in hints} == {b"segue.hint"}
