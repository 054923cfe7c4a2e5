"""The worker's processor: takes one partition's records to its driver, and saves the streams. It does no I/O.

The state topic holds, for each stream, the engine's snapshot, the decoder's, the driver's memo and its inbox.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from contextlib import suppress
from operator import attrgetter

import msgspec
from aiokafka import ConsumerRecord

from segue.library import Engine
from segue.schemas import End, InputEvent, OutputEvent, Speech
from segue.schemas.routes import ROUTES
from segue.schemas.words import split_words
from segue.stream import metrics
from segue.stream.claims import Claims, claim
from segue.stream.driver import Driver
from segue.stream.inbox import Inbox
from segue.stream.journal import Commit, Journal
from segue.stream.limits import MAX_STREAM_CHARACTERS, Refusal, stream_key, take_back
from segue.stream.logs import describe, log, notice
from segue.stream.records import (
    RECORD_OVERHEAD,
    Incoming,
    Message,
    Outgoing,
    dead_letter,
    headers_of,
    record_bytes,
    session_name,
    stream_of,
)
from segue.stream.settings import Settings
from segue.stream.wire import Wire

SNAPSHOT, FEED, MEMO, INBOX = b"stream/", b"feed/", b"memo/", b"inbox/"


class Partition:
    """`max_bytes` is the largest record that the worker's own topics take.

    Below the offset `careful_until`, each stream goes through the engine alone, to find one that breaks it.
    """

    def __init__(
        self,
        journal: Journal,
        state: Mapping[bytes, bytes],
        settings: Settings,
        engine: Engine,
        claims: Claims,
        wire: Wire,
        *,
        max_bytes: int = 1 << 20,
        careful_until: int = 0,
    ) -> None:
        self.journal = journal
        self.number = journal.partition
        self.driver = Driver(engine, settings, claims.open_streams)
        self.arrivals: list[ConsumerRecord] = []
        """What other partitions have forwarded, for `tend` to take in."""
        self._now = 0.0
        self._settings = settings
        self._claims = claims
        self._wire = wire
        self._max_bytes = max_bytes
        self._careful_until = careful_until
        self._batch = _Batch()
        self._changed: set[str] = set()
        """The streams that the next full commit saves."""
        self._pinned: set[str] = set()
        """Those that the next commit of any kind saves, since reading the input again would not redo them."""
        self._known: set[str] = set()
        """The names that have anything in the state topic."""
        self._strays: dict[str, float] = {}
        """The names with no open stream of which the decoder remembers something, and when each was saved."""
        self._inboxes: dict[str, Inbox] = {}
        self._claimed = claims.held_by(self.number)
        self.driver.forgotten = self._changed
        self._restore(state)

    @property
    def busy(self) -> bool:
        return self.driver.busy

    @property
    def swamped(self) -> bool:
        return self.driver.swamped

    @property
    def needs_round(self) -> bool:
        return any(inbox.needs_round for inbox in self._inboxes.values())

    def apply(self, records: Sequence[ConsumerRecord], position: int, now: float) -> None:
        contents = [self._wire.read(record) for record in records]
        again = bisect_left(records, self.journal.checkpoint.reached, key=attrgetter("offset"))
        if again:
            for record, content in zip(records[:again], contents, strict=False):
                self._read_again(record, *content, now)
            self._flush(again=True)
        for record, content in zip(records[again:], contents[again:], strict=True):
            self._read(record, *content, now)
        self._flush(resume=True)
        self.journal.advance(position)
        metrics.RECORDS.inc(len(records))

    def tend(self, now: float) -> None:
        """Take in forwarded records, let held ones through, and act on silence."""
        self._now = now
        if self.journal.position < self.journal.checkpoint.reached:
            return
        for record in self.arrivals:
            with suppress(msgspec.DecodeError, UnicodeError):
                message = msgspec.msgpack.decode(record.value or b"", type=Message)
                self._hold((record.key or b"").decode(), message, now)
            self.journal.advance_forwarded(record.offset + 1)
        self.arrivals.clear()
        for stream in list(self._inboxes):
            self._release(stream, now)
        self._flush()
        driver = self.driver
        steps = driver.silence(now, {stream for stream, inbox in self._inboxes.items() if inbox.entries})
        for stream in self._claims.contested & driver.tracks.keys():
            if (home := self._claims.holder(stream)) != self.number:
                warning = "two partitions opened a stream at once, so the second closes its session"
                notice("second-partition", warning, stream=stream, partitions=[home, self.number])
                steps += driver.admit([End(stream=stream)], now)
        self._step(steps)
        idle = self._settings.idle_after
        for name in [name for name, heard in self._strays.items() if idle and now - heard >= idle]:
            if name not in self._changed:
                driver.decoder.forget(name)
                self._pin(name)

    def rewind(self) -> None:
        """Every record is worked on as it comes."""

    def commit(self, full: bool) -> Commit:
        journal, engine = self.journal, self.driver.engine
        full = full or journal.needs_full
        names = self._changed if full else self._pinned
        live = list(filter(engine.streams.__contains__, names))
        snapshots = dict(zip(live, engine.snapshots(live), strict=True))
        for stream, snapshot in snapshots.items():
            if len(snapshot) + RECORD_OVERHEAD > self._max_bytes:
                self._close_oversized(stream)
                return self.commit(full=True)
        entries = {
            prefix + name.encode(): value
            for name in names
            for prefix, value in self._entries(name, snapshots.get(name, b"")).items()
        }
        if full and journal.position >= journal.checkpoint.reached:
            for stream in self._claimed - self._at_home():
                self._claimed.remove(stream)
                journal.send(claim(self._settings.claims, stream, self.number, held=False))
        commit = journal.commit(entries, names, full)
        self._changed -= set(names)
        self._pinned.clear()
        return commit

    def rewrite(self) -> None:
        self._changed |= self._known

    def claim_again(self) -> None:
        """The claims topic has been deleted."""
        self._claimed.clear()
        for stream in self._at_home():
            self._claim(stream)

    def _at_home(self) -> set[str]:
        return self.driver.tracks.keys() | self.driver.idle.keys() | self._inboxes.keys()

    def _restore(self, state: Mapping[bytes, bytes]) -> None:
        for key in dict.fromkeys(key.partition(b"/")[2] for key in state if b"/" in key):
            name = key.decode()
            snapshot, feed, memo = (state.get(prefix + key, b"") for prefix in (SNAPSHOT, FEED, MEMO))
            self.driver.restore(name, snapshot, feed, memo)
            self._known.add(name)
            if feed and not snapshot:
                self._strays[name] = 0.0
            if inbox := state.get(INBOX + key):
                self._inboxes[name] = Inbox.restored(inbox, self._claims.rounds.started)
        for stream in self._at_home():
            self._claim(stream)

    def _read(self, record: ConsumerRecord, key: str, payload: bytes | Refusal | None, now: float) -> None:
        if isinstance(payload, Refusal):
            self._refuse(record, payload)
            return
        headers, claims = headers_of(record), self._claims
        name = stream_of(payload, key, headers)
        keyed = bool(record.key) or claims.partitions == 1
        is_here = name in self.driver.tracks or name in self._inboxes
        home = self.number if is_here or not name else claims.home(name, self.number, keyed)
        is_split = home != self.number or not keyed or name in self._inboxes or name in claims.forwarding
        if not is_split or not self._can_wait(name, record):
            self._take(name, record, key, payload, headers, now)
            return
        key_bytes = key.encode() if key else record.key
        message = Message(
            record.topic,
            record.partition,
            record.offset,
            key_bytes,
            payload,
            list(record.headers),
            record.timestamp,
        )
        if home == self.number:
            self._hold(name, message, now)
        else:
            self._forward(name, message, home)

    def _can_wait(self, name: str, record: ConsumerRecord) -> bool:
        """Any other record is refused where it is."""
        room = min(self._settings.max_event_bytes + RECORD_OVERHEAD, self._max_bytes * 2 // 3)
        return 0 < len(name) <= MAX_STREAM_CHARACTERS and record_bytes(record) <= room

    def _read_again(
        self, record: ConsumerRecord, key: str, payload: bytes | Refusal | None, now: float
    ) -> None:
        """After a restore. A record keeps its first verdict, and is skipped if a snapshot holds it."""
        checkpoint = self.journal.checkpoint
        if isinstance(payload, Refusal):
            if record.offset not in checkpoint.refused:
                self._refuse(record, payload)
            return
        headers = headers_of(record)
        name = stream_of(payload, key, headers)
        is_saved = record.offset < checkpoint.ahead.get(name, 0)
        if is_saved and name not in checkpoint.decoder_behind:
            return
        if is_saved or record.offset in checkpoint.refused:
            self._changed.add(name)
            with suppress(Refusal):
                events = self.driver.decode(payload, key, headers)
                if record.offset in checkpoint.refused:
                    take_back(self.driver.decoder, events)
        else:
            self._take(name, record, key, payload, headers, now, checked=True)

    def _take(
        self,
        name: str,
        record: Incoming,
        key: str,
        payload: bytes | None,
        headers: dict[str, bytes] | None,
        now: float,
        checked: bool = False,
    ) -> None:
        """Give a record to the driver."""
        driver = self.driver
        self._changed.add(name)
        try:
            events = driver.decode(payload, key, headers)
            if events and events[0].stream != name:
                # Reading the input again goes by the name, so this record must never be read again.
                self._changed.add(name := events[0].stream)
                self.journal.require_full(at_once=False)
            events = driver.admit(events, now, (record.timestamp or 0) / 1000, headers, checked)
        except Refusal as refusal:
            self._refuse(record, refusal)
            return
        if events:
            self._batch.add(events, record)
            if type(events[-1]) is End:
                self._claims.note_ended(name, self.number)
            elif name not in self._claimed:
                self._claim(name)

    def _claim(self, stream: str) -> None:
        if stream not in self._claimed:
            self._claimed.add(stream)
            self.journal.send(claim(self._settings.claims, stream, self.number, held=True))

    def _forward(self, stream: str, message: Message, home: int) -> None:
        value = msgspec.msgpack.encode(message)
        self.journal.send(Outgoing(self._settings.forwarded, stream.encode(), value, partition=home))
        self._claims.note_forwarded(stream, home)
        self._pin(stream)
        self.journal.awaited = True
        metrics.FORWARDED.inc()

    def _hold(self, stream: str, message: Message, now: float) -> None:
        if (inbox := self._inboxes.get(stream)) is None:
            inbox = self._inboxes[stream] = Inbox()
            if self._claims.holder(stream) is None:
                self._claim(stream)
        inbox.add(message, now, self._claims.rounds)
        self.journal.awaited |= inbox.after is None or inbox.after[0] != message.partition or not message.key
        self._pin(stream)
        if inbox.overfull:
            self._release(stream, now)

    def _release(self, stream: str, now: float) -> None:
        inbox, tracks = self._inboxes[stream], self.driver.tracks
        for message in inbox.take(now, self._claims.rounds):
            self._pin(stream)
            home = None if stream in tracks else self._claims.holder(stream)
            if home is None or home == self.number:
                self._take(stream, message, stream_key(message.key), message.value, headers_of(message), now)
            else:
                self._forward(stream, message, home)
        if not inbox.entries and stream not in tracks:
            del self._inboxes[stream]
            self._pin(stream)

    def _pin(self, stream: str) -> None:
        self._changed.add(stream)
        self._pinned.add(stream)
        self.journal.touch()

    def _step(self, events: list[InputEvent]) -> None:
        """Apply the worker's own ticks and ends, and record each with its place in the input."""
        for event in events:
            inbox = self._inboxes.get(event.stream)
            partition, offset = (inbox and inbox.after) or (self.number, self.journal.position)
            place = [("segue.partition", b"%d" % partition), ("segue.offset", b"%d" % offset)]
            self.journal.send(
                Outgoing(self._settings.ticks, event.stream.encode(), msgspec.json.encode(event), place)
            )
            self._pin(event.stream)
            self._batch.add([event], None)
            metrics.TICKS.labels(type(event).__name__.lower()).inc()
        self._flush()

    def _close_oversized(self, stream: str) -> None:
        notice("state-too-large", "a stream's state does not fit a record, so it is closed", stream=stream)
        self._step(self.driver.admit([End(stream=stream)], self._now))
        self.driver.forget(stream)

    def _flush(self, again: bool = False, resume: bool = False) -> None:
        """Run the engine on the events taken so far. With `resume`, even on none, for waiting streams."""
        batch, self._batch = self._batch, _Batch()
        waiting = set(self.driver.engine.waiting)
        if not batch.events and not (resume and waiting):
            return
        if self.journal.position <= self._careful_until > 0:
            outputs = [output for part in batch.by_stream() for output in self._process_alone(part)]
            outputs += self._resume_carefully()
        else:
            outputs = self.driver.process(batch.events, batch)
        # A stream that had to wait gives its outputs at another point of the input each time.
        waiting.update(self.driver.engine.waiting)
        for stream in waiting - self.driver.engine.waiting.keys():
            self._pin(stream)
        for output in outputs:
            durable = ROUTES[type(output)].durable(output) or output.stream in waiting
            if (durable or not again) and (record := self._wire.write(output)) is not None:
                self.journal.send(record)
                if durable:
                    self._pin(output.stream)
        texts = [event.text for event in batch.events if isinstance(event, Speech) and event.final]
        metrics.WORDS.inc(len(split_words(" ".join(texts))))

    def _process_alone(self, batch: "_Batch") -> list[OutputEvent]:
        stream, engine = batch.events[0].stream, self.driver.engine
        try:
            outputs = self.driver.process(batch.events, batch)
            if stream in engine.streams:
                engine.snapshot(stream)
        except Exception as error:
            log.error(
                "the engine failed on a stream, which starts anew", stream=stream, error=describe(error)
            )
            self.driver.forget(stream)
            self.journal.require_full()
            for record in {id(record): record for record in batch.sources if record is not None}.values():
                self._refuse(record, Refusal("engine", f"the engine failed: {type(error).__name__}"))
            return []
        return outputs

    def _resume_carefully(self) -> list[OutputEvent]:
        resumed = self.driver.engine.busy
        try:
            return self.driver.process([])
        except Exception as error:
            for stream in resumed - self.driver.engine.waiting.keys():
                log.error(
                    "the engine failed on a stream, which starts anew", stream=stream, error=describe(error)
                )
                self.driver.forget(stream)
            self.journal.require_full()
            return []

    def _refuse(self, record: Incoming, refusal: Refusal) -> None:
        self.journal.send(dead_letter(self._settings.dead_letters, record, refusal, self._max_bytes))
        if not isinstance(record, Message):
            self.journal.refuse(record.offset)

    def _entries(self, name: str, snapshot: bytes) -> dict[bytes, bytes]:
        """A stream's state, by the prefixes of its keys."""
        decoder, inbox = self.driver.decoder, self._inboxes.get(name)
        feed, was_stray = decoder.snapshot(name), self._strays.pop(name, None) is not None
        has_room = snapshot or was_stray or len(self._strays) < self._settings.max_streams
        if not has_room or len(feed) + RECORD_OVERHEAD > self._max_bytes:
            decoder.forget(name)
            feed = b""
        elif feed and not snapshot:
            self._strays[name] = self._now
        entries = {
            SNAPSHOT: snapshot,
            FEED: feed,
            MEMO: self.driver.memo(name),
            INBOX: b"" if inbox is None else msgspec.msgpack.encode(inbox),
        }
        (self._known.add if any(entries.values()) else self._known.discard)(name)
        return entries


class _Batch(Sequence[str]):
    """Events for the engine, and as a sequence their sessions' names, made only for those that open one."""

    def __init__(self) -> None:
        self.events: list[InputEvent] = []
        self.sources: list[Incoming | None] = []

    def add(self, events: list[InputEvent], source: Incoming | None) -> None:
        self.events += events
        self.sources += [source] * len(events)

    def by_stream(self) -> list["_Batch"]:
        parts: dict[str, _Batch] = {}
        for event, source in zip(self.events, self.sources, strict=True):
            parts.setdefault(event.stream, _Batch()).add([event], source)
        return list(parts.values())

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, turn: int) -> str:  # type: ignore[override]
        source = self.sources[turn]
        return "" if source is None else session_name(source)
