"""Puts the events of the server's own engines on the board."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from segue.engine.opening import opens_session
from segue.schemas import Break, Excerpt, InputEvent, Line, OutputEvent, SegueError, Speaker, Start, Summary
from segue.schemas.api import Source
from segue.web.desk.board import Board
from segue.web.desk.record import Record
from segue.web.summariser import Summariser

NO_SPEECH = "No speech was heard in it."
Event = TypeVar("Event", bound=InputEvent | OutputEvent)


def by_stream(events: Iterable[Event]) -> defaultdict[str, list[Event]]:
    grouped: defaultdict[str, list[Event]] = defaultdict(list)
    for event in events:
        grouped[event.stream].append(event)
    return grouped


class Recorder:
    """Keeps one sender's sessions of one stream. `deliver` gets the outputs too, and later the summaries."""

    def __init__(
        self,
        board: Board,
        summariser: Summariser,
        stream: str,
        source: Source,
        agenda: Sequence[str] | None,
        deliver: Callable[[OutputEvent], None] = lambda _: None,
    ) -> None:
        self.stream = stream
        self.record: Record | None = None
        self.deliver = deliver
        self._board = board
        self._summariser = summariser
        self._source: Source = source
        self._agenda = list(agenda) if agenda else None
        self._start = Start(stream=stream, agenda=self._agenda)

    def take(
        self, events: Sequence[InputEvent], outputs: Sequence[OutputEvent], partials: Mapping[str, str]
    ) -> None:
        """Take in a turn of the engine. `partials` has each stream that is still open after it."""
        for event in events:
            if isinstance(event, Start):
                self._start = replace(event, agenda=event.agenda or self._agenda)
        for output in outputs:
            self._keep(output)
        is_open = self.stream in partials
        if is_open and any(map(opens_session, events)) and (self.record is None or not self.record.open):
            self.open()
        if (record := self.record) is None:
            return
        if record.session is None:
            record.start = self._start
        for event in events:
            if isinstance(event, Speaker) or (isinstance(event, Break) and event.title):
                self._board.add(record, event)
        self._board.hear(record, partials.get(self.stream, ""), time.time() if events else record.heard_at)

    def open(self) -> Record:
        self.close()
        self.record = self._board.create(self.stream, self._source)
        self.record.start = self._start
        return self.record

    def close(self, reason: str = NO_SPEECH) -> None:
        """Call once the engine has no more to say. A record with no speech is not kept."""
        if (record := self.record) is not None and record.open:
            if record.words or record.media:
                self._board.interrupt(record, reason)
            else:
                self._board.discard(record)

    def _keep(self, output: OutputEvent) -> None:
        record = self.record
        # Two sessions in a row may have one name.
        reused = record is not None and not record.open and isinstance(output, Line)
        if record is None or reused or record.session not in (None, output.session):
            record = self.open()
        if record.session is None:
            record.session, record.start = output.session, self._start
        if isinstance(output, Excerpt):
            self._summariser.ask(record.id, output, partial(self._summarised, record))
        else:
            self._board.add(record, output)
            self.deliver(output)

    def _summarised(self, record: Record, summary: Summary | SegueError) -> None:
        if isinstance(summary, SegueError):
            self._board.note(record, str(summary))
            self._board.touch(record)
        else:
            self._board.add(record, summary)
            self.deliver(summary)
