"""`segue serve`, `replay` and `tail`, as processes on a real broker."""

import asyncio
import gzip
import json
import subprocess
import sys
from itertools import islice

import msgspec
import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from msgspec.structs import replace

from segue.schemas import End, Start, Utterance
from segue.stream import follow
from segue.stream.topics import topics_of
from tests.stream import speech
from tests.stream.rig import FAST, SEGUE, by_stream, notes, segment, until

pytestmark = pytest.mark.anyio
encode = msgspec.json.encode


def talk(stream, count=120):
    return list(islice(speech.utterances(stream), count))


def run(rig, *arguments):
    command = [*SEGUE, *map(str, arguments), "--bootstrap", rig.connection.bootstrap]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def assert_tiles(outputs, words):
    """One session whose closed segments cover every word once, with a boundary between each two."""
    closed = [event for event in outputs if event.get("status") == "closed"]
    edges = [0, *(event["offset"] for event in outputs if event["type"] == "boundary"), words]
    assert [event["offset"] for event in closed] == edges[:-1] == sorted(set(edges[:-1]))
    assert [event["end_offset"] for event in closed] == edges[1:]
    assert len({event["session"] for event in outputs}) == 1


async def test_files_replayed_together_come_out_as_segment_gives_them_despite_a_kill(rig):
    recordings = {
        "news.jsonl": [Start(profile="news", metadata={"desk": 5}), *talk("")],
        "words.jsonl.gz": islice(speech.words(""), 1500),
        "untimed.jsonl": islice(speech.utterances("", timed=False), 120),
    }
    paths = [rig.folder / name for name in recordings]
    for path, events in zip(paths, recordings.values(), strict=True):
        data = b"\n".join(map(encode, events))
        path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    worker = rig.serve(engine=())
    await until(worker.ready)
    replay = asyncio.create_task(
        asyncio.to_thread(run, rig, "replay", *paths, "--input", rig.input, "--speed", 150)
    )
    await until(rig.outputs)
    worker.kill()
    rig.serve(engine=())
    await replay
    await rig.drained()
    lines = run(
        rig, "tail", "--exit", "--boundaries", rig.boundaries, "--segments", rig.segments
    ).splitlines()
    found = by_stream(map(json.loads, lines))
    assert found == by_stream(segment(*paths))
    assert ("news", "boundary") in found
    sent = [record.timestamp for record in await rig.read(rig.input) if record.key == b"news"]
    assert sent[-1] - sent[0] >= 0.9 * 1000 * talk("")[-1].end / 150


async def test_a_quiet_stream_is_decided_and_an_idle_one_is_closed_and_can_start_anew(rig):
    worker = rig.serve("--quiet-after", 0.5, "--idle-after", 2)
    await rig.publish(talk("a"))
    await until(lambda: worker.metric('segue_ticks_total{type="end"}'))
    await until(lambda: _has_last(rig))
    worker.kill()
    rig.serve("--quiet-after", "off")
    await rig.publish([*talk("a"), End(stream="a")])
    outputs = await rig.assert_output_is_that_of_segment()
    assert [json.loads(record.value)["type"] for record in await rig.read(rig.topic("ticks"))] == [
        "tick",
        "end",
    ]
    assert len({event["session"] for event in outputs}) == 2
    state = {record.key: record.value for record in await rig.read(rig.topic("state"))}
    assert [key for key, value in state.items() if value] == [b"checkpoint"]


async def _has_last(rig):
    return any(event.get("last") for event in await rig.outputs())


async def test_an_outage_and_a_backlog_are_not_silence(rig):
    events = talk("a")
    worker = rig.serve("--partitions", 1, "--quiet-after", "off")
    await until(worker.ready)
    await rig.publish(events[:60])
    await rig.drained()
    await worker.stop()
    await rig.publish([*islice(speech.words("b"), 20_000), End(stream="b"), *events[60:], End(stream="a")])
    rig.serve("--quiet-after", 0.01, "--idle-after", 0.01)
    await rig.assert_output_is_that_of_segment()
    assert not await rig.read(rig.topic("ticks"))


async def test_bad_records_go_to_the_dead_letters_as_they_came_and_harm_no_stream(rig):
    deep = b"[" * 100_000 + b"]" * 100_000
    bad = [
        (b"a", b"{SECRET", "unreadable"),
        (b"a", b'{"type": "SECRET"}', "unreadable"),
        (b"a", b'{"text": "SECRET", "start": NaN}', "unreadable"),
        (b"a", b'{"text": "SECRET", "start": -1}', "unreadable"),
        (b"a", b'{"text": "SECRET \xff"}', "unreadable"),
        (b"a", b'{"text": "SECRET", "x": %s}' % deep, "unreadable"),
        (b"a", None, "unreadable"),
        (None, b'{"text": "SECRET"}', "no-stream"),
        (b"\xff", b'{"text": "SECRET"}', "no-stream"),
        (b"k" * 300, b'{"text": "SECRET"}', "no-stream"),
        (b"a", b'{"type": "start", "metadata": {"x": %s}}' % (b"[" * 40 + b"]" * 40), "too-deep"),
        (b"a", b'{"type": "start", "metadata": {"x": "%s"}}' % (b"x" * 20_000), "too-large"),
        (b"a", b'{"text": "%s"}' % (b"SECRET " * 300_000), "too-large"),
    ]
    events = [*talk("a"), End(stream="a")]
    worker = rig.serve()
    for turn, codec in enumerate(["gzip", "snappy", "lz4", "zstd", None]):
        async with rig.producer(compression_type=codec, max_request_size=4 << 20) as producer:
            for event in events[turn * 25 : turn * 25 + 25]:
                await producer.send(rig.input, encode(event), b"the stream field wins", 0)
            for key, value, _ in bad if codec == "gzip" else ():
                await producer.send_and_wait(rig.input, value, key, 0, headers=[("origin", b"desk")])
    await rig.assert_output_is_that_of_segment()
    letters = await rig.read(rig.topic("dead-letters"))
    assert [(record.key, record.value, notes(record)["code"]) for record in letters] == bad
    assert all(("origin", b"desk") in record.headers for record in letters)
    assert "$.start" in notes(letters[3])["reason"] and notes(letters[3])["offset"] == "28"
    assert await worker.metric("segue_dead_letters_total") == len(bad)
    assert await worker.metric("segue_words_total") == sum(len(event.text.split()) for event in events[:-1])
    await worker.stop()
    assert "SECRET" not in worker.log.read_text()
    assert worker.logs()[-1]["event"] == "stopped"
    shown = run(rig, "tail", "--exit", "--topic", rig.topic("dead-letters")).splitlines()
    assert json.loads(shown[0]).items() >= {"code": "unreadable", "key": "a", "value": "{SECRET"}.items()


async def test_restarts_with_other_models_and_options_lose_no_text_and_repeat_no_boundary(rig):
    events = talk("a", 180)
    engines = [FAST, ("--profile", "meeting", "--longest", 60), (*FAST, "--delay", 5)]
    for turn, engine in enumerate(engines):
        # With no full commit, each restart also reads input again that the last model had decided.
        worker = rig.serve("--checkpoint-every", 0.3 if turn == 2 else 1000, engine=engine)
        await rig.publish(events[turn * 60 : turn * 60 + 60])
        if turn < 2:

            async def decided(time=events[turn * 60 + 30].start):
                return any(event.get("time", 0) > time for event in await rig.outputs())

            await until(decided)
            worker.kill()
    await rig.publish([End(stream="a")])
    await rig.drained()
    assert_tiles(await rig.outputs(), sum(len(event.text.split()) for event in events))


async def test_a_ragged_feed_loses_no_text_across_a_restart(rig):
    first = [replace(event, id=number) for number, event in enumerate(talk("a", 60))]
    first[20], first[21] = first[21], first[20]
    after_reconnect = list(islice(speech.utterances("a", seed=1), 60))
    partial = Utterance("and that is all from", stream="a", final=False)
    worker = rig.serve()
    await rig.publish(first)
    await rig.drained()
    await worker.stop()
    await rig.publish([*first[-5:], *after_reconnect, partial, End(stream="a")])
    rig.serve()
    outputs = await rig.assert_output_is_that_of_segment()
    assert_tiles(outputs, sum(len(event.text.split()) for event in [*first, *after_reconnect, partial]))


async def test_aborted_input_is_skipped_and_scores_and_cloudevents_headers_are_sent(rig):
    rig.serve("--scores", rig.topic("scores"))
    events = [*talk("a"), End(stream="a")]
    async with rig.producer(transactional_id=rig.group) as producer:
        for finish in (producer.abort_transaction, producer.commit_transaction):
            await producer.begin_transaction()
            for event in events:
                await producer.send(rig.input, encode(event), b"a")
            await finish()
    await asyncio.sleep(0.3)
    await rig.assert_output_is_that_of_segment()
    assert len(await rig.read(rig.topic("scores"))) >= len(events) - 2
    boundary, *_ = await rig.read(rig.boundaries)
    assert (
        boundary.key == b"a" and dict(boundary.headers)["ce_id"].decode() == json.loads(boundary.value)["id"]
    )


async def test_lost_input_is_reported_and_new_partitions_are_served(rig):
    worker = rig.serve("--partitions", 1)
    await until(worker.ready)
    await rig.publish(talk("a", 10))
    await rig.drained()
    await worker.stop()
    await rig.publish(talk("a", 20)[10:])
    async with rig.admin() as admin, topics_of(rig.connection) as topics:
        await admin.delete_records({TopicPartition(rig.input, 0): RecordsToDelete(15)})
        await topics.grow(rig.input, 2)
    worker = rig.serve()
    await until(worker.ready)
    async with follow(rig.connection, rig.segments) as records, rig.producer() as producer:
        for event in (*talk("b", 2), End()):
            await producer.send(rig.input, encode(event), b"b", 1)
        async with asyncio.timeout(60):
            while (await anext(records)).key != b"b":
                pass
    await rig.drained()
    [lost] = [line for line in worker.logs() if line.get("code") == "input-lost"]
    assert (lost["wanted"], lost["first"]) == (10, 15)


async def test_probes_and_metrics(rig):
    worker = rig.serve()
    await until(worker.ready)
    await rig.publish(talk("a"))
    await rig.drained()
    assert [(await worker.get(path))[0] for path in ("/livez", "/state")] == [200, 404]
    await until(lambda: worker.metric("segue_open_streams"))
    for name in ("segue_decision_delay_seconds_count", "segue_commit_seconds_count", "segue_outputs_total"):
        assert await worker.metric(name) > 0
    assert (
        f'segue_lag_records{{group="{rig.group}",partition="0",role="worker"}}'
        in (await worker.get("/metrics"))[1]
    )


async def test_state_that_is_not_this_worker_s_is_refused_and_left_alone(rig):
    worker = rig.serve()
    await rig.publish(talk("a"))
    await rig.drained()
    await worker.stop()
    other = rig.serve("--input", rig.topic("other"))
    assert await asyncio.to_thread(other.wait, 60) == 1
    assert f"holds the state of the topic {rig.input}" in other.log.read_text().splitlines()[-1]


async def test_a_stream_that_breaks_the_engine_does_not_stop_its_partition(rig):
    hook = (
        "from segue.library import Engine; from segue.cli import main; process = Engine.process\n"
        "def brittle(self, events, positions=None):\n"
        "    outputs = process(self, events, positions)\n"
        "    assert all(event.stream != 'poison' for event in events), 'SECRET'\n"
        "    return outputs\n"
        "Engine.process = brittle; main()"
    )
    events = [*talk("a"), End(stream="a")]
    worker = rig.serve("--partitions", 1, program=[sys.executable, "-c", hook])
    await until(worker.ready)
    await rig.publish([*events[:60], Utterance("boom", stream="poison"), *events[60:]])
    await rig.assert_output_is_that_of_segment()
    [letter] = await rig.read(rig.topic("dead-letters"))
    assert (letter.key, notes(letter)["code"]) == (b"poison", "engine")
    assert "SECRET" not in worker.log.read_text()
