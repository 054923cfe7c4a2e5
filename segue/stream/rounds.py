"""Finds out when every partition has forwarded all that it held at some moment.

A round notes the input's ends, waits until the group's offsets have passed them, and then until this worker
has read what was forwarded to it. A record held since before a round has no earlier one still on its way.
"""

import asyncio
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from segue.stream.layout import Layout, Plan

# A partition that stays behind for longer than a takeover lasts is not waited for.
LONGEST_SECONDS = 30
POLL_SECONDS = 0.1


class Rounds:
    """Rounds are numbered from 1, and run one at a time."""

    def __init__(self) -> None:
        self.started = 0
        self.finished = 0
        self._task: asyncio.Task[None] | None = None

    def start(self, plan: Plan, layout: Layout, reader: AIOKafkaConsumer) -> None:
        """Unless one is under way. `reader` reads this worker's forwarded records."""
        if self._task is None or self._task.done():
            self.started += 1
            self._task = asyncio.create_task(self._run(plan, layout, reader))

    def close(self) -> None:
        if self._task is not None:
            self._task.cancel()

    async def _run(self, plan: Plan, layout: Layout, reader: AIOKafkaConsumer) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(LONGEST_SECONDS):
                while True:
                    # A rebalance or an operator can change the partitions in the middle of a round.
                    with suppress(errors.KafkaError, errors.IllegalStateError, AssertionError):
                        await _wait(plan, layout, reader)
                        break
                    await asyncio.sleep(POLL_SECONDS)
        self.finished = self.started


async def _wait(plan: Plan, layout: Layout, reader: AIOKafkaConsumer) -> None:
    sources = [TopicPartition(plan.input, number) for number in range(layout.servable)]
    ends, starts = await reader.end_offsets(sources), await reader.beginning_offsets(sources)
    behind = [source for source in sources if ends[source] > starts[source]]
    while behind:
        offsets = await layout.topics.group_offsets(plan.group, behind)
        behind = [source for source in behind if offsets.get(source, (0, ""))[0] < ends[source]]
        # After the last look too: a transaction's markers reach its partitions one by one.
        await asyncio.sleep(POLL_SECONDS)
    for source, end in (await reader.end_offsets(list(reader.assignment()))).items():
        while await reader.position(source) < end:
            await asyncio.sleep(POLL_SECONDS)
