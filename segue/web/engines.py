"""The one thread on which the server's engines take short turns."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, TypeVar

from segue.engine import Options
from segue.library import Engine
from segue.methods import load_scorer
from segue.schemas import InputEvent, OutputEvent, Start
from segue.web.threads import in_background

TURN_CHARACTERS = 4000
"""About as much speech as an engine reads in one turn."""
_EVENT_CHARACTERS = 8
_MODEL_POLL_SECONDS = 0.1
Result = TypeVar("Result")


class Turn(NamedTuple):
    events: list[InputEvent]
    outputs: list[OutputEvent]


class Engines:
    def __init__(self, options: Options, excerpts: bool) -> None:
        self.options = options
        self._excerpts = excerpts
        self._thread = ThreadPoolExecutor(1, "engine")
        self._loading = asyncio.Lock()
        self._languages = {None, options.language}

    def new(self, options: Options | None = None, hints: bool = False) -> Engine:
        return Engine(
            options or self.options, scores=True, lines=True, hints=hints, excerpts=self._excerpts, wait=False
        )

    async def take_turn(self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    async def load_models(self, events: Iterable[InputEvent]) -> None:
        """Fetch the models that `start` events ask for, so that a failure reaches whoever asked."""
        for event in events:
            if isinstance(event, Start) and event.language not in self._languages:
                async with self._loading:
                    await in_background(partial(load_scorer, self.options.for_stream(event)))
                self._languages.add(event.language)

    async def feed(self, engine: Engine, events: list[InputEvent]) -> AsyncIterator[Turn]:
        """Give events to an engine that has no other caller."""
        await self.load_models(events)
        for part in parts(events):
            yield Turn(part, await self.take_turn(partial(engine.process, part)))
            while engine.waiting:
                await asyncio.sleep(0 if engine.busy else _MODEL_POLL_SECONDS)
                yield Turn([], await self.take_turn(partial(engine.process, [])))


def work_of(events: Iterable[InputEvent]) -> int:
    return sum(len(getattr(event, "text", "")) + _EVENT_CHARACTERS for event in events)


def parts(events: list[InputEvent]) -> Iterator[list[InputEvent]]:
    """Events in turns. A `start` is the first of its turn, so no turn has the options of two sessions."""
    part: list[InputEvent] = []
    work = 0
    for event in events:
        if part and (work >= TURN_CHARACTERS or isinstance(event, Start)):
            yield part
            part, work = [], 0
        part.append(event)
        work += work_of([event])
    if part:
        yield part
