"""The fault harness: breaks workers and brokers while speech flows, then compares with `segue segment`.

The long run is `python -m tests.stream.faults`.
"""

import asyncio
import json
import logging
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from functools import partial
from itertools import count, islice
from pathlib import Path

import click
import msgspec

from segue.schemas import Break, End, Start
from segue.stream.topics import COMPACTED, ROOMY, topics_of
from tests.stream import speech
from tests.stream.cluster import running_cluster
from tests.stream.proxy import STEPS
from tests.stream.rig import FAST, PATIENCE, Rig, until

SESSION_TIMEOUT = 1.5
MAX_WORKERS = 3
STREAMS = 9
FIRST_PARTITIONS = 3
KILLS = [f"kill {when} {step}" for step in STEPS for when in ("before", "after")]
CUTS = ["cut", "cut before produce", "cut after produce", "cut before end", "cut after end"]
FREEZES = ["freeze", "freeze before produce", "freeze before end", "freeze before fence"]
WRITER_FAULTS = ["writer", "writer after produce", "writer before end", "writer after end"]
OPERATORS = ["delete state", "delete claims", "delete dead-letters", "recreate"]
WORKER_FAULTS = [
    *KILLS,
    *CUTS,
    *FREEZES,
    *["kill"] * 3,
    "join",
    "join",
    "leave",
    "compact",
    *WRITER_FAULTS,
    *OPERATORS,
]
# name: (brokers, the engine's flags, events a second, faults on workers, faults on brokers)
RUNS = {
    "fast": (1, FAST, 60, 4 * len(WORKER_FAULTS), 4),
    "default": (1, FAST[2:], 60, len(WORKER_FAULTS), 1),
    "bilstm": (1, ("--method", "bilstm", *FAST[2:]), 60, len(WORKER_FAULTS), 1),
    "m3seg": (1, ("--method", "m3seg", *FAST[2:]), 25, len(WORKER_FAULTS), 1),
    "three-brokers": (3, FAST, 60, 8, 4),
}


def _stream(name, rng):
    """One stream id, used again and again. None is a moment of silence."""
    for use in count():
        if rng.random() < 0.5:
            yield Start(stream=name, metadata={"use": use})
        source = rng.choice([speech.words, speech.utterances, partial(speech.utterances, timed=False)])
        for event in islice(source(name, use), rng.randint(50, 600)):
            if rng.random() < 0.02:
                yield msgspec.structs.replace(event, text=event.text[:9], final=False)
            yield event
            luck = rng.random()
            if luck < 0.005:
                yield Break(stream=name)
            elif luck < 0.01:
                yield b"{not an event"
            elif luck < 0.015:
                yield from [None] * rng.choice([30, 120])
        yield End(stream=name)


class Chaos:
    def __init__(self, cluster, folder, engine, rate, seed):
        self.cluster, self.proxy, self.engine, self.rate = cluster, cluster.proxy, engine, rate
        self.rig = Rig(cluster.direct, folder, partitions=FIRST_PARTITIONS)
        self.rng = random.Random(seed)
        self.streams = {
            f"s{index}": _stream(f"s{index}", random.Random(f"{seed} {index}")) for index in range(STREAMS)
        }
        self.workers = []
        self.writer = None
        self.records = self.unreadable = 0
        self.speaking = asyncio.Lock()

    async def run(self, faults):
        """Apply the faults, check the output, and return some counts."""
        rig = self.rig
        try:
            async with AsyncExitStack() as self.stack:
                await self._connect()
                feeding = asyncio.create_task(self._feed())
                self._spawn()
                self._spawn_writer()
                await self._recovered()
                for fault in faults:
                    await asyncio.sleep(self.rng.uniform(0, 0.5))
                    click.echo(f"{time.strftime('%X')} {fault}", err=True)
                    await self._apply(fault)
                    assert not feeding.done(), feeding.exception()
                    # Sometimes the next fault strikes during the recovery from this one.
                    if self.rng.random() < 0.7:
                        await self._recovered()
                feeding.cancel()
            await rig.publish(End(stream=stream) for stream in self.streams)
            await self._recovered()
            outputs = await rig.assert_output_is_that_of_segment(self.engine)
            summaries = await rig.assert_each_segment_has_one_summary()
            assert len(await rig.refusals()) == self.unreadable
            return {
                "faults": len(faults),
                "records": self.records,
                "forwarded": len(await rig.read(rig.topic("forwarded"))),
                "summaries": len(summaries),
                "boundaries": sum(event["type"] == "boundary" for event in outputs),
                "segments": sum(event["type"] == "segment" for event in outputs),
                "ticks": len(await rig.read(rig.topic("ticks"))),
                "dead letters": self.unreadable,
            }
        finally:
            rig.close()

    async def _connect(self):
        self.producer = await self.stack.enter_async_context(self.rig.producer(linger_ms=10))

    async def _feed(self):
        while True:
            async with self.speaking:
                for name, stream in self.streams.items():
                    if (event := next(stream)) is not None:
                        value = event if isinstance(event, bytes) else msgspec.json.encode(event)
                        await self.producer.send(self.rig.input, value, name.encode())
                        self.records += 1
                        self.unreadable += isinstance(event, bytes)
            await asyncio.sleep(STREAMS / self.rate)

    def _spawn(self):
        flags = f"--bootstrap {self.cluster.proxied} --session-timeout {SESSION_TIMEOUT} --checkpoint-every 1"
        self.workers.append(
            self.rig.serve(*flags.split(), "--quiet-after", 0.5, "--idle-after", 4, engine=self.engine)
        )

    def _spawn_writer(self):
        self.writer = self.rig.write(
            "--bootstrap", self.cluster.proxied, "--session-timeout", SESSION_TIMEOUT
        )

    @asynccontextmanager
    async def _pause(self):
        """Nobody speaks, and all that was said has been read."""
        async with self.speaking:
            await self.producer.flush()
            await self._recovered()
            await self.rig.settled()
            yield

    async def _recovered(self):
        for worker in self.workers:
            await until(worker.ready)
        await self.rig.drained()

    async def _apply(self, fault):
        kind, _, moment = fault.partition(" ")
        if kind in ("freeze", "leave") and len(self.workers) == 1:
            self._spawn()
            await self._recovered()
        await getattr(self, f"_{kind}")(moment)

    async def _strike(self, moment, action):
        """Call `action` on a worker, now or at a step of a commit. If it returns true, that step goes on."""
        if not moment:
            worker = self.rng.choice(self.workers)
            action(worker)
            return worker
        when, _, step = moment.partition(" ")
        if step == "fence":
            await self._recovered()

        def worker_of(pid):
            return next(worker for worker in self.rig.workers if worker.pid == pid)

        while True:
            sprung = self.proxy.trap(
                step,
                when == "after",
                lambda pid: action(worker_of(pid)),
                lambda pid: "serve" in worker_of(pid).args,
            )
            if step == "fence":
                # Only a restore fences, so cause one.
                await self._kill("")
            if (worker := worker_of(await asyncio.wait_for(sprung, PATIENCE))) in self.workers:
                return worker

    async def _kill(self, moment):
        worker = await self._strike(moment, lambda worker: worker.kill())
        worker.wait()
        self.workers.remove(worker)
        if not self.workers or self.rng.random() < 0.4:
            self._spawn()

    async def _freeze(self, moment):
        worker = await self._strike(moment, lambda worker: worker.send_signal(signal.SIGSTOP) or True)
        self.workers.remove(worker)
        if not self.workers:
            self._spawn()
        await asyncio.sleep(SESSION_TIMEOUT)
        await self._recovered()
        worker.send_signal(signal.SIGCONT)
        self.workers.append(worker)

    async def _cut(self, moment):
        worker = await self._strike(moment, lambda worker: self.proxy.cut(worker.pid))
        self.proxy.blocked.add(worker.pid)
        await asyncio.sleep(self.rng.choice([0, 0.3, 2 * SESSION_TIMEOUT]))
        self.proxy.blocked.clear()

    async def _writer(self, moment):
        if moment:
            when, _, step = moment.partition(" ")
            sprung = self.proxy.trap(
                step, when == "after", lambda _: self.writer.kill(), self.writer.pid.__eq__
            )
            await asyncio.wait_for(sprung, PATIENCE)
        self.writer.kill()
        self.writer.wait()
        self._spawn_writer()

    async def _delete(self, name):
        """One of the workers' own topics. They must make it again, with all that it held for them."""
        rig, topic = self.rig, self.rig.topic(name)
        await self._recovered()
        # What a deleted topic held can be known only in a pause. The workers need none.
        async with (
            self._pause() if name == "dead-letters" else nullcontext(),
            topics_of(rig.connection) as topics,
        ):
            if name == "dead-letters":
                rig.deleted_refusals = await rig.refusals()
            before = await topics.find([topic])
            await rig.delete(topic)

            async def replaced():
                return await topics.find([topic]) not in ({}, before)

            await until(replaced)
            if name == "state":
                await until(
                    partial(self._checkpoints_have, "state_id", (await topics.find([topic]))[topic].id)
                )

        # What is only in memory would not outlast a crash at this moment.
        await asyncio.sleep(1)
        await self._recovered()

    async def _checkpoints_have(self, field, topic_id):
        state = await self.rig.state()
        found = [json.loads(value)[field] for (_, key), value in state.items() if key == b"checkpoint"]
        return found == [topic_id] * self.rig.partitions

    async def _recreate(self, _):
        rig = self.rig
        async with self._pause():
            topic_id = await rig.recreate_input()
            await until(partial(self._checkpoints_have, "topic_id", topic_id))
            rig.earlier = await rig.timeline()
            await self._connect()

    async def _grow(self, _):
        await self._recovered()
        self.rig.partitions += 1
        async with self.speaking, topics_of(self.rig.connection) as topics:
            await self.producer.flush()
            await topics.grow(self.rig.input, self.rig.partitions)

            async def grown():
                return await topics.ensure(self.rig.input) == self.rig.partitions

            await until(grown)
            await self._connect()
        await self._recovered()

    async def _join(self, _):
        if len(self.workers) == MAX_WORKERS:
            await self._leave("")
        self._spawn()

    async def _leave(self, _):
        worker = self.workers.pop(self.rng.randrange(len(self.workers)))
        await until(worker.ready)
        await worker.stop()

    async def _compact(self, _):
        async def checkpoints():
            records = await self.rig.read(self.rig.topic("state"))
            return {(record.partition, record.offset) for record in records if record.key == b"checkpoint"}

        async def compacted():
            return len({partition for partition, _ in before - await checkpoints()}) >= FIRST_PARTITIONS

        eager = {"segment.ms": "1000", "min.cleanable.dirty.ratio": "0.01"}
        async with topics_of(self.rig.connection) as topics:
            await topics.configure(self.rig.topic("state"), COMPACTED | ROOMY | eager)
        await self._recovered()
        before = await checkpoints()
        await until(compacted)
        while self.workers:
            self.workers.pop().kill()
        self._spawn()

    async def _broker(self, how):
        await self._recovered()
        # A process that finds no broker at its start exits.
        await until(self.writer.ready)
        brokers = self.cluster.brokers
        brokers.append(broker := brokers.pop(0))
        await asyncio.to_thread(broker.stop, clean=how == "stop")
        if len(brokers) > 1:
            # The other two must carry on alone, and restore a partition too.
            await self._recovered_in_flux()
            await self._kill("")
            await self._recovered_in_flux()
        await self.cluster.start(broker)
        await self._recovered_in_flux()

    async def _recovered_in_flux(self):
        """While leaders move, the harness's own clients may fail."""
        for attempts_left in reversed(range(10)):
            try:
                return await self._recovered()
            except Exception as error:
                if isinstance(error, AssertionError) or not attempts_left:
                    raise
                click.echo(f"the harness tries again after {error!r}", err=True)
                await asyncio.sleep(1)
        return None


async def long_run(names, seed, scale):
    for name in names:
        size, engine, rate, on_workers, on_brokers = RUNS[name]
        on_workers, on_brokers = round(on_workers * scale), round(on_brokers * scale)
        rng, started = random.Random(f"{seed} {name}"), time.monotonic()
        faults = (rng.sample(WORKER_FAULTS, len(WORKER_FAULTS)) * on_workers)[:on_workers]
        faults += (["broker kill", "broker stop"] * on_brokers)[:on_brokers]
        rng.shuffle(faults)
        # A tick names a record by its offset, which the check cannot follow across both of these.
        late = [fault for fault in faults[len(faults) // 2 :] if fault != "recreate"]
        early = faults[: len(faults) // 2] + ["recreate"] * (len(faults) - len(faults) // 2 - len(late))
        faults = [*early, "grow", *late]
        with tempfile.TemporaryDirectory(prefix="segue-faults-") as folder:
            async with running_cluster(Path(folder), size) as cluster:
                chaos = Chaos(cluster, Path(folder), engine, rate, seed)
                try:
                    counts = await chaos.run(faults)
                except BaseException:
                    for worker in chaos.rig.workers[-MAX_WORKERS - 1 :]:
                        click.echo(f"{worker.log.name}:\n{worker.log.read_text()[-3000:]}", err=True)
                    raise
        kinds = dict(Counter(fault.split()[0] for fault in faults))
        click.echo(f"{name}: the same as segue segment. {counts} {kinds} {time.monotonic() - started:.0f} s")


@click.command()
@click.argument("runs", nargs=-1, type=click.Choice(list(RUNS)))
@click.option("--seed", default=0)
@click.option("--scale", default=1.0, help="Times the usual number of faults.")
def main(runs, seed, scale):
    """Prove exactly-once output under faults, in all the RUNS or some of them."""
    # The harness's own clients would report every retry while a broker is down.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    asyncio.run(long_run(runs or RUNS, seed, scale))


if __name__ == "__main__":
    main()
