"""Writes summaries beside the engine, so that no boundary waits for one."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import partial

from segue.schemas import Excerpt, SegueError, Summary
from segue.web.threads import in_background
from segue.writer import Writer, WriterOptions, open_writer

BATCH = 4
MAX_BACKLOG = 10_000
RETRY_SECONDS = 60.0
Answer = Callable[[Summary | SegueError], None]


class Summariser:
    """Streams take turns. An excerpt that is still waiting gives way to a later one of its segment."""

    def __init__(self, options: WriterOptions) -> None:
        self.enabled = options.enabled
        self._options = options
        self._writer: Writer | None = None
        self._failure: tuple[SegueError, float] | None = None
        self._backlog: dict[Hashable, dict[int, tuple[Excerpt, Answer]]] = {}
        self._unwritten: Counter[Hashable] = Counter()
        self._size = 0
        self._wanted = asyncio.Event()
        self._written = asyncio.Condition()

    def ask(self, key: Hashable, excerpt: Excerpt, answer: Answer) -> None:
        """`key` tells the excerpt's session from all others."""
        if excerpt.index not in self._backlog.get(key, ()):
            if self._size >= MAX_BACKLOG:
                return answer(SegueError("the writer is too far behind, so some chapters have no summary"))
            self._size += 1
            self._unwritten[key] += 1
        self._backlog.setdefault(key, {})[excerpt.index] = (excerpt, answer)
        return self._wanted.set()

    def unwritten(self, key: Hashable) -> int:
        return self._unwritten[key]

    async def settled(self, key: Hashable, seconds: float) -> None:
        """Wait for a session's summaries, but no longer than `seconds`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds), self._written:
                await self._written.wait_for(lambda: not self._unwritten[key])

    async def write(self, excerpts: list[Excerpt], seconds: float) -> list[Summary]:
        """The summaries that can be had within `seconds`."""
        key = object()
        answers: list[Summary | SegueError] = []
        for excerpt in excerpts:
            self.ask(key, excerpt, answers.append)
        await self.settled(key, seconds)
        self._size -= len(self._backlog.pop(key, ()))
        del self._unwritten[key]
        return [answer for answer in answers if isinstance(answer, Summary)]

    async def run(self) -> None:
        while await self._wanted.wait():
            self._wanted.clear()
            while jobs := self._next_jobs():
                answers = await self._answers([excerpt for _, excerpt, _ in jobs])
                for (key, _, answer), summary in zip(jobs, answers, strict=True):
                    self._unwritten -= Counter([key])
                    answer(summary)
                async with self._written:
                    self._written.notify_all()

    def _next_jobs(self) -> list[tuple[Hashable, Excerpt, Answer]]:
        jobs: list[tuple[Hashable, Excerpt, Answer]] = []
        while self._backlog and len(jobs) < BATCH:
            waiting = self._backlog.pop(key := next(iter(self._backlog)))
            jobs.append((key, *waiting.pop(next(iter(waiting)))))
            if waiting:
                self._backlog[key] = waiting
        self._size -= len(jobs)
        return jobs

    async def _answers(self, excerpts: list[Excerpt]) -> Sequence[Summary | SegueError]:
        now = asyncio.get_running_loop().time
        if self._failure is None or now() > self._failure[1]:
            try:
                self._writer = self._writer or await in_background(partial(open_writer, self._options))
                assert self._writer is not None
                return await in_background(partial(self._writer.write, excerpts))
            except SegueError as error:
                self._failure = SegueError(f"there are no summaries: {error}"), now() + RETRY_SECONDS
            except Exception:
                logging.getLogger(__name__).exception("the writer failed")
                return [SegueError("the writer failed, so some chapters have no summary")] * len(excerpts)
        return [self._failure[0]] * len(excerpts)
