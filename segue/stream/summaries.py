"""The job of `segue write`: the workers' excerpts in, summaries out."""

from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack

import msgspec
from aiokafka import ConsumerRecord

from segue.schemas import Excerpt, Summary
from segue.schemas.decode import UNREADABLE
from segue.stream import metrics
from segue.stream.connection import Connection
from segue.stream.journal import Commit, Journal
from segue.stream.layout import Layout, Needed, Plan
from segue.stream.limits import Refusal
from segue.stream.logs import describe
from segue.stream.processor import Processor
from segue.stream.records import dead_letter
from segue.stream.settings import Settings
from segue.stream.wire import Wire
from segue.writer import Writer, current

EXCERPTS_PER_TURN = 4
# How far it looks ahead in a backlog, for the open excerpts that later ones have overtaken.
MAX_PENDING = 1000

_excerpt = msgspec.json.Decoder(Excerpt).decode


class Summaries:
    """A `Job`, in a consumer group of its own, so that it is scaled apart and never delays a boundary."""

    turn_bytes = 1 << 20

    def __init__(self, connection: Connection, settings: Settings, writer: Writer) -> None:
        settings = settings.checked()
        topics = [Needed(settings.summaries, settings.partitions)]
        group = f"{settings.group}.writer"
        self.plan = Plan(group, settings.excerpts_topic, settings.partitions, settings.dead_letters, topics)
        self.labels = (settings.group, "writer")
        self._writer = writer
        self._wire = Wire(settings, connection)
        self._wire.register(Summary)

    async def start(self, layout: Layout, stack: AsyncExitStack) -> None:
        self._layout = layout

    def open(self, journal: Journal, state: Mapping[bytes, bytes], careful_until: int) -> Processor:
        return _Excerpts(journal, self._writer, self._wire, self.plan.dead_letters, self._layout.record_bytes)

    async def between_turns(self, processors: Mapping[int, Processor], tend: bool) -> None:
        """It reads nothing but its input."""


class _Excerpts:
    """A `Processor`. Its only state is its place, so every commit is a full one."""

    def __init__(
        self, journal: Journal, writer: Writer, wire: Wire, dead_letters: str, max_bytes: int
    ) -> None:
        self.journal = journal
        self._writer = writer
        self._wire = wire
        self._dead_letters = dead_letters
        self._max_bytes = max_bytes
        self._pending: deque[tuple[ConsumerRecord, Excerpt | None]] = deque()

    @property
    def busy(self) -> bool:
        return bool(self._pending)

    @property
    def swamped(self) -> bool:
        return len(self._pending) >= MAX_PENDING

    def apply(self, records: Sequence[ConsumerRecord], position: int, now: float) -> None:
        pending = self._pending
        pending += [(record, _read(record)) for record in records]
        metrics.RECORDS.inc(len(records))
        wanted = {id(excerpt) for excerpt in current([excerpt for _, excerpt in pending if excerpt])}
        turn: list[tuple[ConsumerRecord, Excerpt]] = []
        while pending and len(turn) < EXCERPTS_PER_TURN:
            record, excerpt = pending.popleft()
            if excerpt is None:
                self._refuse(record, Refusal("unreadable", "this is no excerpt"))
            elif id(excerpt) in wanted:
                turn.append((record, excerpt))
        self._write(turn)
        self.journal.advance(pending[0][0].offset if pending else position)

    def tend(self, now: float) -> None:
        """Silence means nothing here."""

    def rewind(self) -> None:
        self._pending.clear()

    def commit(self, full: bool) -> Commit:
        return self.journal.commit({}, (), full=True)

    def rewrite(self) -> None:
        """The checkpoint is all that there is."""

    def _write(self, turn: list[tuple[ConsumerRecord, Excerpt]]) -> None:
        try:
            summaries = self._writer.write([excerpt for _, excerpt in turn]) if turn else []
        except Exception as error:
            if len(turn) == 1:
                self._refuse(turn[0][0], Refusal("writer", f"the writer failed: {describe(error)}"))
            else:
                for entry in turn:
                    self._write([entry])
            return
        for summary in summaries:
            if (record := self._wire.write(summary)) is not None:
                self.journal.send(record)

    def _refuse(self, record: ConsumerRecord, refusal: Refusal) -> None:
        self.journal.send(dead_letter(self._dead_letters, record, refusal, self._max_bytes))


def _read(record: ConsumerRecord) -> Excerpt | None:
    try:
        return _excerpt(record.value or b"")
    except UNREADABLE:
        return None
