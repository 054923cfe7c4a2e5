"""One input partition in memory: records in, transactions out. It does no I/O."""

import math
from collections.abc import Mapping, Sequence

import msgspec
from aiokafka import ConsumerRecord

from segue.library import Engine
from segue.schemas import End, InputEvent, OutputEvent, Speech, Start, Tick
from segue.schemas.feeds import FeedDecoder
from segue.schemas.words import split_words
from segue.stream import metrics
from segue.stream.claims import Claims
from segue.stream.gate import Gate, Refusal, decode, stream_key
from segue.stream.journal import Commit, Journal, stored
from segue.stream.logs import describe, log, notice, seldom
from segue.stream.records import (
    FEED_PREFIX,
    RECORD_OVERHEAD,
    STREAM_PREFIX,
    Outgoing,
    dead_letter,
    output_record,
    session_name,
)
from segue.stream.settings import Settings
from segue.stream.silence import Hearing

# A recogniser that sends only whole utterances may stretch `quiet_after` by this many times itself.
MAX_PATIENCE = 3


class Partition:
    """`record_bytes` is the largest record that the worker's own topics take.

    Below the offset `careful_until`, each stream goes through the engine alone, to find one that breaks it.
    """

    def __init__(
        self,
        number: int,
        settings: Settings,
        engine: Engine,
        claims: Claims,
        state: Mapping[bytes, bytes],
        *,
        first: int = 0,
        record_bytes: int = 1 << 20,
        careful_until: int = 0,
    ) -> None:
        self.number = number
        self.journal = Journal(number, settings, state, first)
        self.gate = Gate(number, settings, engine.options, claims)
        self.hearing = Hearing()
        self._settings = settings
        self._engine = engine
        self._decoder = FeedDecoder(settings.source_format)
        self._record_bytes = record_bytes
        self._careful_until = careful_until
        self._keys: set[str] = set()
        """The names that the decoder has met since the last full commit, beside the changed streams."""
        self._feeds: dict[str, float] = {}
        """The names under which the decoder has saved state, and when each was last heard."""
        for snapshot in stored(state, STREAM_PREFIX).values():
            self.gate.open(engine.restore(snapshot), 0.0)
        for name, snapshot in stored(state, FEED_PREFIX).items():
            self._decoder.restore(name, snapshot)
            self._feeds[name] = 0.0

    def apply(self, records: Sequence[ConsumerRecord], position: int) -> None:
        """Process records. `position` is the offset of the next one."""
        gate, now, changed = self.gate, self.hearing.seconds, self.journal.changed
        checkpoint, max_bytes = self.journal.checkpoint, self._settings.max_event_bytes
        refused = set(checkpoint.refused)
        events: list[InputEvent] = []
        sources: list[ConsumerRecord] = []
        for record in records:
            key = stream_key(record.key)
            self._keys.add(key)
            # A record that is read again must pass the decoder again, and keeps its first verdict.
            again = record.offset < checkpoint.reached
            decoded: Sequence[InputEvent] = ()
            try:
                decoded = decode(self._decoder, record, key, max_bytes)
                if decoded and type(decoded[-1]) is End:
                    self._decoder.forget(decoded[-1].stream)
                if not again:
                    gate.check(decoded, record)
            except Refusal as refusal:
                if record.offset not in refused:
                    self._refuse(record, refusal)
                    refused.add(record.offset)
            if refused and record.offset in refused:
                self._keys.update(event.stream for event in decoded)
                if decoded and type(decoded[0]) is Start:
                    # So that the stream's next record brings the `start` of its headers again.
                    self._decoder.forget(decoded[0].stream)
                continue
            for event in decoded:
                if again and record.offset < checkpoint.ahead.get(event.stream, 0):
                    continue
                if gate.note(event, record, now):
                    changed.add(event.stream)
                    events.append(event)
                    sources.append(record)
                else:
                    self._keys.add(event.stream)
        if self.journal.position < self._careful_until:
            self._process_apart(events, sources)
        elif events:
            self._emit(self._engine.process(events, _Positions(sources)))
        self.journal.position = position
        metrics.RECORDS.inc(len(records))
        texts = [event.text for event in events if isinstance(event, Speech) and event.final]
        metrics.WORDS.inc(len(split_words(" ".join(texts))))

    def steps_for_silence(self) -> list[InputEvent]:
        """The ticks that force the pending decisions of quiet streams, and the ends of idle ones."""
        now = self.hearing.seconds
        quiet, idle = self._settings.quiet_after or math.inf, self._settings.idle_after or math.inf
        since = now - min(quiet, idle)
        steps: list[InputEvent] = []
        for stream, track in self.gate.tracks.items():
            if track.heard > since:
                continue
            if now - track.heard >= idle:
                steps.append(End(stream=stream))
            elif now - track.heard >= quiet + min(track.patience, MAX_PATIENCE * quiet):
                deadline = self._engine.deadline(stream)
                if deadline is not None and deadline < math.inf:
                    steps.append(Tick(max(0.0, round(deadline + 0.002, 3)), stream=stream))
        for name, heard in self._feeds.items():
            if now - heard >= idle and name not in self.gate.tracks and name not in self._keys:
                self._forget_feed(name)
        return steps

    def step(self, events: list[InputEvent]) -> None:
        """Apply the worker's own ticks and ends, and record each with its place in the input."""
        journal = self.journal
        place = [("segue.partition", b"%d" % self.number), ("segue.offset", b"%d" % journal.position)]
        for event in events:
            value = msgspec.json.encode(event)
            journal.outbox.append(Outgoing(self._settings.ticks, event.stream.encode(), value, place))
            journal.changed.add(event.stream)
            journal.emitting.add(event.stream)
            metrics.TICKS.labels(type(event).__name__.lower()).inc()
            if isinstance(event, End):
                del self.gate.tracks[event.stream]
                self._forget_feed(event.stream)
        if self._careful_until:
            for event in events:
                self._process_alone([event], [])
        else:
            self._emit(self._engine.process(events))

    def commit(self, full: bool) -> Commit:
        """Take all that must be written in the next transaction."""
        journal, engine = self.journal, self._engine
        streams = journal.changed if full or journal.needs_full or journal.crowded else journal.emitting
        snapshots: dict[str, bytes | None] = dict.fromkeys(streams)
        live = [stream for stream in streams if stream in engine.streams]
        for stream, snapshot in zip(live, engine.snapshots(live), strict=True):
            if len(snapshot) + RECORD_OVERHEAD <= self._record_bytes:
                snapshots[stream] = snapshot
            else:
                notice(
                    "state-too-large",
                    "a stream's state does not fit a record, so it is closed",
                    stream=stream,
                )
                self.step([End(stream=stream)])
                return self.commit(full=True)
        return journal.commit(snapshots, self._feed_snapshots() if streams is journal.changed else None)

    def _feed_snapshots(self) -> dict[str, bytes | None]:
        snapshots: dict[str, bytes | None] = {}
        for name in self._keys | self.journal.changed | self.journal.checkpoint.ahead.keys():
            snapshot = self._decoder.snapshot(name)
            has_room = (
                name in self._feeds
                or name in self.gate.tracks
                or len(self._feeds) < self._settings.max_streams
            )
            if snapshot and has_room and len(snapshot) + RECORD_OVERHEAD <= self._record_bytes:
                snapshots[name], self._feeds[name] = snapshot, self.hearing.seconds
                continue
            self._decoder.forget(name)
            if self._feeds.pop(name, None) is not None:
                snapshots[name] = None
        self._keys.clear()
        return snapshots

    def _forget_feed(self, name: str) -> None:
        # The decoder's state is saved only in full commits, and reading the input again would not redo this.
        self._decoder.forget(name)
        self._keys.add(name)
        self.journal.needs_full = True

    def _process_apart(self, events: list[InputEvent], sources: list[ConsumerRecord]) -> None:
        turns: dict[str, list[int]] = {}
        for turn, event in enumerate(events):
            turns.setdefault(event.stream, []).append(turn)
        for own in turns.values():
            self._process_alone([events[turn] for turn in own], [sources[turn] for turn in own])

    def _process_alone(self, events: list[InputEvent], sources: list[ConsumerRecord]) -> None:
        stream = events[0].stream
        try:
            outputs = self._engine.process(events, _Positions(sources))
            if stream in self._engine.streams:
                self._engine.snapshot(stream)
        except Exception as error:
            log.error(
                "the engine failed on a stream, which starts anew", stream=stream, error=describe(error)
            )
            self._engine.forget(stream)
            self.gate.tracks.pop(stream, None)
            self.journal.needs_full = True
            for record in {record.offset: record for record in sources}.values():
                self._refuse(record, Refusal("engine", f"the engine failed: {type(error).__name__}"))
        else:
            self._emit(outputs)

    def _emit(self, outputs: list[OutputEvent]) -> None:
        for output in outputs:
            if (record := output_record(output, self._settings)) is not None:
                self.journal.outbox.append(record)
                self.journal.emitting.add(output.stream)

    def _refuse(self, record: ConsumerRecord, refusal: Refusal) -> None:
        topic = self._settings.dead_letters
        self.journal.outbox.append(
            dead_letter(topic, record, refusal.code, refusal.reason, self._record_bytes)
        )
        self.journal.checkpoint.refused.append(record.offset)
        metrics.DEAD_LETTERS.labels(refusal.code).inc()
        if seldom(refusal.code):
            # A decoder's reason can quote the record, so it goes only to the dead-letter topic.
            reason = f"see its headers in {topic}" if refusal.code == "unreadable" else refusal.reason
            log.warning(
                "refused a record",
                code=refusal.code,
                reason=reason,
                partition=self.number,
                offset=record.offset,
            )


class _Positions(Sequence[str]):
    """Each event's place in the input, formatted only for the few events that open a stream."""

    def __init__(self, sources: list[ConsumerRecord]) -> None:
        self._sources = sources

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, turn: int) -> str:  # type: ignore[override]
        return session_name(self._sources[turn])
