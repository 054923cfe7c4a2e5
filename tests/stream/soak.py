"""Checks that a worker's memory and its state topic stay flat: `python -m tests.stream.soak`."""

import asyncio
import tempfile
from itertools import takewhile
from pathlib import Path

import click
from msgspec.structs import replace

from deploy.local_kafka import Broker
from segue.schemas import End
from tests.stream import speech
from tests.stream.rig import Rig, until

ROUNDS = 10
WEEK = 7 * 24 * 3600


def one_long_stream(seconds):
    events = speech.utterances("long")
    for turn in range(1, ROUNDS + 1):
        yield list(takewhile(lambda event, turn=turn: event.start < seconds * turn / ROUNDS, events))


def many_short_streams(streams):
    """Every tenth is left to the idle limit."""
    events = speech.utterances("")
    for turn in range(ROUNDS):
        names = [f"short-{turn}-{number}" for number in range(streams // ROUNDS)]
        yield [
            event
            for number, name in enumerate(names)
            for event in (replace(next(events), stream=name), *[End(stream=name)] * (number % 10 > 0))
        ]


async def soak(rig, rounds, open_streams):
    """After each round, the worker's resident bytes, and the bytes of state that compaction would keep."""
    idle = "off" if open_streams else 1
    worker, samples = rig.serve("--idle-after", idle, "--checkpoint-every", 1), []

    async def settled():
        state = {
            (record.partition, record.key): record.value for record in await rig.read(rig.topic("state"))
        }
        kept = [value for value in state.values() if value]
        return len(kept) <= rig.partitions + open_streams and sum(map(len, kept))

    for events in rounds:
        await rig.publish(events)
        await rig.drained()
        state_bytes = await until(settled)
        samples.append((await worker.metric("process_resident_memory_bytes"), state_bytes))
    await worker.stop()
    assert not await rig.read(rig.topic("dead-letters"))
    return samples


def assert_flat(samples):
    for series in zip(*samples, strict=True):
        assert max(series[ROUNDS // 2 :]) < 1.2 * max(series[: ROUNDS // 2]), series


@click.command()
def main():
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder) / "kafka") as broker:
        for name, rounds, open_streams in (
            ("a week of one stream", one_long_stream(WEEK), 1),
            ("100,000 short streams", many_short_streams(100_000), 0),
        ):
            rig = Rig(broker.address, Path(folder))
            try:
                samples = asyncio.run(soak(rig, rounds, open_streams))
            finally:
                rig.close()
            click.echo(f"{name}: memory, MB: {[round(memory / 1e6) for memory, _ in samples]}")
            click.echo(f"{name}: state, bytes: {[state for _, state in samples]}")
            assert_flat(samples)


if __name__ == "__main__":
    main()
