"""The server's long-lived parts, which its handlers share."""

import asyncio
from collections.abc import Coroutine
from itertools import count
from typing import Any

from segue.engine import Options
from segue.web.desk.board import Board
from segue.web.desk.store import Store
from segue.web.engines import Engines
from segue.web.hub import Hub
from segue.web.settings import Settings
from segue.web.summariser import Summariser


class Services:
    def __init__(self, options: Options, settings: Settings, store: Store) -> None:
        self.settings = settings
        self.board = Board(store, int(settings.keep_gigabytes * 1e9))
        self.summariser = Summariser(settings.writer)
        self.engines = Engines(options, self.summariser.enabled)
        self.hub = Hub(self.board, self.engines, self.summariser)
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Run something until it is done, or until the server stops."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.hub.end_all()
        self.board.commit()

    def free_name(self, name: str) -> str:
        numbered = (f"{name[:240]}-{number}" if number > 1 else name for number in count(1))
        return next(free for free in numbered if not (self.board.named(free) or self.hub.is_taken(free)))
