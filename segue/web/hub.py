"""Runs the server's own engine off the event loop, on one batch for all its clients."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import TypeVar

from segue.engine import Options
from segue.library import Engine
from segue.schemas import BadEvent, End, InputEvent, OutputEvent, Score, Start, Tick
from segue.web.board import Board

MAX_OPEN_STREAMS = 10_000
Result = TypeVar("Result")
_Waiting = tuple[list[InputEvent], "asyncio.Future[list[OutputEvent]]"]


class Hub:
    """A stream has one owner at a time, and an owner waits for each answer before it sends more."""

    def __init__(self, options: Options) -> None:
        self.board = Board()
        self._engine = Engine(options, scores=True)
        self._thread = ThreadPoolExecutor(1, "engine")
        self._waiting: asyncio.Queue[_Waiting] = asyncio.Queue()
        self._owners: dict[str, object] = {}
        self._orphans: dict[str, asyncio.Task[None]] = {}

    def claim(self, stream: str, owner: object) -> None:
        """Make a stream an owner's, or raise `BadEvent`."""
        if self._owners.get(stream) is owner:
            return
        if orphan := self._orphans.pop(stream, None):
            orphan.cancel()
        elif stream in self._owners or (stream in self.board.views and self.board.views[stream].open):
            raise BadEvent("another client is sending this stream")
        elif len(self._owners) >= MAX_OPEN_STREAMS:
            raise BadEvent(f"the server has its limit of {MAX_OPEN_STREAMS} open streams")
        self._owners[stream] = owner

    def release(self, stream: str, grace: float) -> None:
        """End a stream after `grace` seconds, unless a client takes it up again."""

        async def end() -> None:
            await asyncio.sleep(grace)
            del self._orphans[stream]
            await self.process([End(stream=stream)])

        self._owners[stream] = self
        self._orphans[stream] = asyncio.create_task(end())

    def is_taken(self, stream: str) -> bool:
        return stream in self._owners

    def free_name(self, name: str) -> str:
        numbered = (f"{name[:240]}-{number}" if number > 1 else name for number in count(1))
        return next(free for free in numbered if free not in self.board.views and free not in self._owners)

    async def process(self, events: list[InputEvent]) -> list[OutputEvent]:
        """The outputs that some events force, less the scores."""
        answer: asyncio.Future[list[OutputEvent]] = asyncio.get_running_loop().create_future()
        self._waiting.put_nowait((events, answer))
        return await answer

    async def settle(self, streams: list[str]) -> list[OutputEvent]:
        """Make the pending decisions of streams that have gone quiet."""

        def ticks() -> list[InputEvent]:
            deadlines = {
                stream: self._engine.deadline(stream) for stream in streams if stream in self._engine.streams
            }
            return [
                Tick(time + 0.001, stream=stream)
                for stream, time in deadlines.items()
                if time is not None and time < 1e10
            ]

        return await self.process(await self._on_thread(ticks))

    async def run(self) -> None:
        while True:
            waiting = [await self._waiting.get()]
            waiting += [self._waiting.get_nowait() for _ in range(self._waiting.qsize())]
            # A `start` may need a model that fails to load, which must not fail the other clients.
            groups: list[list[_Waiting]] = [[]]
            for entry in waiting:
                if any(isinstance(event, Start) for event in entry[0]):
                    groups.append([entry])
                else:
                    groups[0].append(entry)
            for group in groups:
                await self._answer(group)

    async def _answer(self, group: list[_Waiting]) -> None:
        batch = [event for events, _ in group for event in events]
        try:
            outputs = await self._on_thread(lambda: self._engine.process(batch))
        except Exception as error:  # It is raised again in each client's handler.
            for _, answer in group:
                if not answer.done():
                    answer.set_exception(error)
            return
        self._post(batch, outputs)
        by_stream: defaultdict[str, list[OutputEvent]] = defaultdict(list)
        for output in outputs:
            if not isinstance(output, Score):
                by_stream[output.stream].append(output)
        for events, answer in group:
            if not answer.done():
                answer.set_result([output for event in events for output in by_stream.pop(event.stream, ())])

    def _post(self, events: list[InputEvent], outputs: list[OutputEvent]) -> None:
        for event in events:
            self.board.hear(event)
            if isinstance(event, End):
                self._owners.pop(event.stream, None)
        self.board.show(outputs)

    async def _on_thread(self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)
