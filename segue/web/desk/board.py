"""The records of all streams: what goes into them, what is read from them, and who waits for them."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

import msgspec
from msgspec.structs import replace

from segue.schemas import Break, Line, Notice, OutputEvent, Segment, SegueError, Speaker, Summary
from segue.schemas.api import Choices, Source
from segue.schemas.lines import splice
from segue.web.desk.edits import Outline, outline
from segue.web.desk.record import Record, Run, Step
from segue.web.desk.store import Entry, Store

COMMIT_SECONDS = 0.1
DISK_RESERVE = 256 << 20
OVERDRAFT = 0.1
"""The share of the limit by which streams that are already open may pass it."""
MAX_NOTICES = 8
MAX_SPEAKERS = 500
MAX_PARTIAL_CHARACTERS = 2000
KEPT_OUTLINES = 32
REMEMBERED_SESSIONS = 100
# A late line may be placed this many words back.
SPLICE_REACH = 5000
_line = msgspec.json.Decoder(Line).decode
_found = msgspec.json.Decoder(Segment | Summary).decode


class DeskFull(SegueError):
    """The store has no room for more."""


class Board:
    """Changes reach the disk, and then the viewers, within `COMMIT_SECONDS`."""

    def __init__(self, store: Store, limit_bytes: int) -> None:
        self.store = store
        self.revision = 0
        self._limit = limit_bytes
        self._loaded: WeakValueDictionary[int, Record] = WeakValueDictionary()
        self._changed: dict[int, Record] = {}
        self._stale_names: set[str] = set()
        self._commit: asyncio.TimerHandle | None = None
        self._watchers: defaultdict[str, set[asyncio.Event]] = defaultdict(set)
        self._outlines: dict[int, tuple[object, Outline]] = {}
        self._latest_id = 0
        self._room = self._measure_room()
        for record in map(self.own, store.opened()):
            if record.source != "kafka":
                self.interrupt(record, "The server stopped before this stream ended.")

    def own(self, record: Record) -> Record:
        """The one object in memory for a record that the store gave."""
        return self._loaded.setdefault(record.id, record)

    def named(self, name: str) -> Record | None:
        record = self.store.named(name)
        return record and self.own(record)

    def sessions(self, stream: str) -> list[Record]:
        """A stream's latest records, the newest first."""
        return [self.own(record) for record in self.store.sessions(stream, REMEMBERED_SESSIONS)]

    def search(self, text: str, limit: int) -> tuple[list[Record], int]:
        self.commit()
        return self.store.search(text, limit)

    def create(self, stream: str, source: Source, session: str | None = None) -> Record:
        """A new record, which takes the stream's name from any earlier one."""
        if earlier := self.named(stream):
            earlier.name = f"{stream}~{earlier.id}"
            self.store.save(earlier)
            self.touch(earlier)
        self._latest_id = max(self._latest_id + 1, time.time_ns() // 1000, earlier.id + 1 if earlier else 0)
        record = Record(
            id=self._latest_id,
            name=stream,
            stream=stream,
            source=source,
            session=session,
            heard_at=time.time(),
        )
        self.store.save(record)
        self.touch(self.own(record))
        return record

    def add(self, record: Record, event: OutputEvent | Speaker | Break) -> None:
        """Put an event in a record's log."""
        if record.deleted:
            return
        self.store.append(record, str(event.__struct_config__.tag), msgspec.json.encode(event))
        if isinstance(event, Line):
            record.words = max(record.words + event.words - event.replaces, event.offset + event.words)
            _reach(record, event.start, event.end)
        elif isinstance(event, Segment):
            latest = record.current
            record.chapters += event.index - latest.index if latest else event.index + 1
            if latest is None or event.index > latest.index:
                record.title = event.title
            record.current, record.open = event, not event.last
            record.revision += 1
            _reach(record, event.start, event.end)
        elif isinstance(event, Summary):
            if record.current is not None and event.index == record.current.index:
                record.title = event.title
            record.revision += 1
        elif isinstance(event, Notice):
            self.note(record, event.message)
        elif isinstance(event, Speaker):
            _name_speaker(record, str(event.speaker), event.name)
        if record.edits and isinstance(event, Segment | Summary):
            self._describe(record)
        self.touch(record)

    def hear(self, record: Record, partial: str, at: float) -> None:
        record.partial, record.heard_at = partial[-MAX_PARTIAL_CHARACTERS:], at
        self.touch(record)

    def note(self, record: Record, message: str) -> None:
        if message not in record.notices:
            record.notices = [*record.notices, message][-MAX_NOTICES:]
            self.touch(record)

    def interrupt(self, record: Record, reason: str) -> None:
        """Close a record that will get no last segment."""
        self.note(record, reason)
        if record.current is not None:
            self.add(record, closed_now(record.current, record))
        record.open, record.partial, record.progress, record.sender_lost = False, "", None, False
        self.touch(record)

    def push(self, record: Record, step: Step) -> None:
        self.store.push_step(record, step)
        self._edited(record, 1)

    def undo(self, record: Record) -> None:
        self.store.pop_step(record)
        self._edited(record, -1)

    def discard(self, record: Record) -> None:
        """Remove a short record at once."""
        record.deleted = True
        self.store.remove(record)
        self._changed.pop(record.id, None)
        self._outlines.pop(record.id, None)
        self._stale_names.add(record.name)
        self._schedule()

    async def delete(self, record: Record) -> None:
        record.deleted = True
        while self.store.drop_speech(record):
            await asyncio.sleep(0)
        self.discard(record)
        self.commit()

    def touch(self, record: Record) -> None:
        if not record.deleted:
            self._changed[record.id] = record
            self._schedule()

    def commit(self) -> None:
        if self._commit is None:
            return
        self._commit.cancel()
        self._commit = None
        for record in self._changed.values():
            self.store.save(record)
            self._stale_names.update((record.name, record.stream))
        self._changed.clear()
        self.store.commit()
        self._room = self._measure_room()
        self.revision += 1
        for name in self._stale_names & self._watchers.keys():
            for watcher in self._watchers[name]:
                watcher.set()
        self._stale_names.clear()

    @contextmanager
    def watching(self, name: str) -> Iterator[asyncio.Event]:
        """An event that is set after each change to a stream, which need not exist yet."""
        self._watchers[name].add(changed := asyncio.Event())
        try:
            yield changed
        finally:
            self._watchers[name].discard(changed)
            if not self._watchers[name]:
                del self._watchers[name]

    def has_room(self, size: int = 0, overdraft: bool = False) -> bool:
        return size <= self._room + overdraft * OVERDRAFT * self._limit

    async def need_room(self, size: int = 0, overdraft: bool = False) -> None:
        """Raise `DeskFull` unless `size` more bytes fit. Unedited copies of Kafka's streams make way."""
        while not self.has_room(size, overdraft):
            self.commit()
            self._room = self._measure_room()
            if self.has_room(size, overdraft):
                return
            if size > self._limit or (spare := self.store.oldest_spare()) is None:
                raise DeskFull(
                    f"there is no room: the server keeps {self._limit / 1e9:g} GB at most, and leaves"
                    f" {DISK_RESERVE >> 20} MiB of the disk free. Delete some streams, or raise --keep"
                )
            await self.delete(self.own(spare))

    def outline(self, record: Record, *pending: Step) -> Outline:
        """A record's chapters, with any steps that are not stored yet."""
        basis, kept = self._outlines.get(record.id, (None, None))
        if kept is not None and basis == (record.revision, record.start) and not pending:
            return kept
        result = outline(self._run(record), [*self.store.steps(record), *pending])
        if not pending:
            self._outlines.pop(record.id, None)
            self._outlines[record.id] = ((record.revision, record.start), result)
            if len(self._outlines) > KEPT_OUTLINES:
                del self._outlines[next(iter(self._outlines))]
        return result

    async def pages(
        self, of: Record | str, types: Collection[str], after: int = 0
    ) -> AsyncIterator[list[Entry]]:
        """A record's or a stream's log, as far as it is on disk. Other work goes on between pages."""
        self.commit()
        while page := self.store.entries(of, types, after):
            yield page
            after = page[-1].number
            await asyncio.sleep(0)
            self.commit()

    async def lines(self, record: Record, first_word: int = 0) -> list[Line]:
        """A record's transcript, from `first_word` or earlier."""
        lines: list[Line] = []
        after = self.store.number_before(record, first_word - SPLICE_REACH)
        async for page in self.pages(record, ["line"], after):
            for entry in page:
                splice(lines, _line(entry.body))
        return lines

    def _run(self, record: Record) -> Run:
        segments: dict[int, Segment] = {}
        summaries: dict[int, Summary] = {}
        after = 0
        while page := self.store.entries(record, ["segment", "summary"], after):
            after = page[-1].number
            for event in (_found(entry.body) for entry in page):
                if isinstance(event, Segment):
                    segments[event.index] = event
                elif (
                    event.status == "closed" or getattr(summaries.get(event.index), "status", "") != "closed"
                ):
                    summaries[event.index] = event
        choices = Choices(**{name: getattr(record.start, name, None) for name in Choices.__struct_fields__})
        return Run(choices, [segments[index] for index in sorted(segments)], list(summaries.values()))

    def _edited(self, record: Record, change: int) -> None:
        record.edits += change
        record.revision += 1
        self._describe(record)
        self.touch(record)
        self.commit()

    def _describe(self, record: Record) -> None:
        latest = self.outline(record).chapters[-1]
        record.chapters, record.title = latest.index + 1, latest.title

    def _schedule(self) -> None:
        self._commit = self._commit or asyncio.get_running_loop().call_later(COMMIT_SECONDS, self.commit)

    def _measure_room(self) -> float:
        on_disk = self.store.free_disk_bytes() - DISK_RESERVE
        room = self._limit - self.store.used_bytes()
        return min(room, on_disk) if on_disk > 0 else -self._limit


def closed_now(segment: Segment, record: Record) -> Segment:
    """A record's latest segment, as if the stream had ended at its latest speech."""
    if segment.status == "closed":
        return replace(segment, last=True)
    end = None if segment.start is None else record.time
    return replace(
        segment,
        status="closed",
        last=True,
        end=end,
        speech_end=end,
        end_offset=max(record.words, segment.offset),
    )


def _name_speaker(record: Record, label: str, name: str) -> None:
    if label in record.speakers or len(record.speakers) < MAX_SPEAKERS:
        record.speakers[label] = name


def _reach(record: Record, start: float | None, end: float | None) -> None:
    if start is not None:
        record.first_time = start if record.first_time is None else min(start, record.first_time)
        record.time = max(record.time or 0.0, start, end or 0.0)
