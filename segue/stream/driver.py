"""Runs an engine on live feeds: decodes their messages, applies the limits, and acts on silence.

It has no Kafka and no clock: the caller passes the time, in seconds. It serves one thread at a time.
"""

import math
from collections.abc import Callable, Container, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from segue.engine.opening import opens_session
from segue.library import Engine
from segue.schemas import End, InputEvent, OutputEvent, Speech, Start, Tick
from segue.schemas.feed_headers import LABELS
from segue.schemas.feeds import FeedDecoder
from segue.stream.limits import Limits, Refusal, decode, take_back
from segue.stream.track import Memo, Track

# A feed's rhythm may stretch `quiet_after` by this many times itself.
MAX_PATIENCE = 6
# Of one stream's events, held while its model loads: some hours of speech.
MAX_HELD_BYTES = 4 << 20
_EVENT_BYTES = 100
# The streams closed for silence whose `start` is kept. The oldest is forgotten first.
MAX_IDLE_STREAMS = 10_000

_memo = msgspec.json.Decoder(Memo)


class Driver:
    """Give each message to `decode` and `admit`, and their events to `process`, in batches of any size.

    Call `silence` a few times a second and `process` its events, even if there are none: that also lets
    streams go on that were waiting for a model. `open_streams` counts the streams that share `max_streams`.
    """

    def __init__(
        self, engine: Engine, limits: Limits | None = None, open_streams: Callable[[], int] | None = None
    ) -> None:
        self.engine = engine
        self.limits = limits or Limits()
        self.decoder = FeedDecoder(self.limits.source_format)
        self.tracks: dict[str, Track] = {}
        """The open streams."""
        self.idle: dict[str, Memo] = {}
        """The streams that were closed for silence, and may go on."""
        self.forgotten: set[str] | None = None
        """A caller that saves memos sets this, to learn of those that are dropped to make room."""
        self._open_streams = open_streams or self.tracks.__len__
        self._held: dict[str, int] = {}

    def decode(
        self,
        payload: bytes | None,
        key: str = "",
        headers: Mapping[str, bytes] | None = None,
        decoder: FeedDecoder | None = None,
    ) -> list[InputEvent]:
        """A message's events. A connection in another format brings its `decoder`. Raises `Refusal`."""
        decoder = decoder or self.decoder
        events = decode(decoder, payload, key, headers, self.limits.max_event_bytes)
        if events and type(events[-1]) is End:
            decoder.forget(events[-1].stream)
        return events

    def admit(
        self,
        events: list[InputEvent],
        now: float,
        sent: float | None = None,
        headers: Mapping[str, bytes] | None = None,
        checked: bool = False,
    ) -> list[InputEvent]:
        """What the engine should get for one message's events. Raises `Refusal`, unless they are `checked`.

        `sent` is when the message was sent, on any steady clock, if that is not `now`.
        """
        sent = now if sent is None else sent
        if not checked:
            try:
                for event in events:
                    self._check(event, sent)
            except Refusal:
                take_back(self.decoder, events)
                raise
        admitted: list[InputEvent] = []
        for event in events:
            track = self.tracks.get(event.stream)
            if track is None:
                if not opens_session(event):
                    if type(event) is End:
                        self.idle.pop(event.stream, None)
                    continue
                track, start = self._open(event, now, from_headers=len(events) > 1)
                if start is not None:
                    admitted.append(start)
                if type(event) is Start:
                    continue
            if track.credited_sent is None:
                track.credited_sent = sent
            track.credit -= 1
            track.heard = now
            if isinstance(event, Speech):
                track.hear(event, sent)
                track.memo.labelled = headers is not None and "metadata" in headers
            elif type(event) is End:
                del self.tracks[event.stream]
            elif type(event) is Start:
                event = _named(event, track.memo)
            admitted.append(event)
        return admitted

    def process(
        self, events: Sequence[InputEvent], positions: Sequence[object] | None = None
    ) -> list[OutputEvent]:
        """The outputs of admitted events, and of streams that have stopped waiting."""
        outputs = self.engine.process(events, positions)
        waiting = self.engine.waiting
        if waiting or self._held:
            self._held = held = {stream: self._held.get(stream, 0) for stream in waiting}
            for event in events:
                if event.stream in held:
                    held[event.stream] += _size(event)
        return outputs

    @property
    def busy(self) -> bool:
        """Whether the engine has put work off, to let other streams through. `process([])` does more."""
        return bool(self.engine.busy)

    @property
    def swamped(self) -> bool:
        """Whether so much work is put off that a caller who can should stop reading for now."""
        return any(self._held.get(stream, 0) > MAX_HELD_BYTES // 2 for stream in self.engine.busy)

    def silence(self, now: float, spared: Container[str] = ()) -> list[InputEvent]:
        """The ticks that force the pending decisions of quiet streams, and the ends of idle ones."""
        quiet, idle = self.limits.quiet_after or math.inf, self.limits.idle_after or math.inf
        since, engine = now - min(quiet, idle), self.engine
        waiting, streams = engine.waiting, engine.streams
        steps: list[InputEvent] = []
        for stream, track in [entry for entry in self.tracks.items() if entry[1].heard <= since]:
            if stream in spared or stream in waiting:
                continue
            if stream not in streams:
                # It was restored with its `end` among its held events.
                del self.tracks[stream]
            elif now - track.heard >= idle:
                self._close_idle(stream)
                steps.append(End(stream=stream))
            elif now - track.heard >= quiet + min(track.patience, MAX_PATIENCE * quiet):
                deadline = engine.deadline(stream)
                if deadline is not None and deadline < 1e10:
                    steps.append(Tick(max(0.0, round(deadline + 0.002, 3)), stream=stream))
        return steps

    def forget(self, stream: str) -> None:
        """Drop all that is known of a stream, with no outputs."""
        self.engine.forget(stream)
        self.decoder.forget(stream)
        self.tracks.pop(stream, None)
        self.idle.pop(stream, None)

    def memo(self, stream: str) -> bytes:
        """What is remembered of a stream beside the engine's and the decoder's state; empty if nothing."""
        track = self.tracks.get(stream)
        if track is None:
            return msgspec.json.encode(self.idle[stream]) if stream in self.idle else b""
        # A short rhythm changes with every utterance, and is soon learnt again.
        rhythm = (
            round(patience) if (patience := track.patience) > (self.limits.quiet_after or math.inf) else 0
        )
        memo = replace(track.memo, rhythm=rhythm)
        return b"" if memo == Memo() else msgspec.json.encode(memo)

    def restore(
        self, stream: str, snapshot: bytes, feed: bytes = b"", memo: bytes = b"", now: float = 0.0
    ) -> None:
        """Take up a stream from the engine's snapshot, the decoder's, and its memo. Any may be empty."""
        self.decoder.restore(stream, feed)
        kept = _memo.decode(memo) if memo else Memo()
        if snapshot:
            self.engine.restore(snapshot)
            if not memo and (start := self.engine.start(stream)) is not None:
                kept.session = start.session
            self.tracks[stream] = Track(kept, now, self.limits.max_burst)
            if stream in self.engine.waiting:
                self._held[stream] = len(snapshot)
        elif memo:
            self.idle[stream] = kept

    def _open(self, event: InputEvent, now: float, from_headers: bool) -> tuple[Track, Start | None]:
        """Track a new stream. After an idle close, it carries on from its old `start`, or has a new one."""
        memo = self.idle.pop(event.stream, None) or Memo()
        start, earlier, memo.start = event if isinstance(event, Start) else None, memo.start, None
        if start is None:
            start = earlier
        elif earlier is not None and from_headers and _agree(start, earlier):
            given = msgspec.structs.asdict(start)
            start = replace(earlier, **{name: value for name, value in given.items() if value is not None})
        track = self.tracks[event.stream] = Track(memo, now, self.limits.max_burst)
        return track, None if start is None else _named(start, memo)

    def _close_idle(self, stream: str) -> None:
        memo, start = self.tracks.pop(stream).memo, self.engine.start(stream)
        self.decoder.forget(stream)
        if start is None:
            return
        # A feed that labels each message says itself whose the next one is.
        memo.start = None if memo.labelled else replace(start, session=memo.session, id=None)
        memo.idle_closes += 1
        self.idle[stream] = memo
        if len(self.idle) > MAX_IDLE_STREAMS:
            del self.idle[oldest := next(iter(self.idle))]
            if self.forgotten is not None:
                self.forgotten.add(oldest)

    def _check(self, event: InputEvent, sent: float) -> None:
        if self._held and self._held.get(event.stream, 0) > MAX_HELD_BYTES and type(event) is not End:
            if event.stream in self.engine.busy:
                raise Refusal("too-fast", f"the stream has {MAX_HELD_BYTES} bytes still to be read")
            raise Refusal("model", f"the stream waits for its model, and {MAX_HELD_BYTES} bytes are held")
        track, limit = self.tracks.get(event.stream), self.limits.max_streams
        if track is None:
            if opens_session(event) and self._open_streams() >= limit:
                raise Refusal("too-many-streams", f"{limit} streams are open, which is the limit")
        elif track.credit < 1 and type(event) is not End:
            self._check_rate(track, event, sent)

    def _check_rate(self, track: Track, event: InputEvent, sent: float) -> None:
        # Time on the stream's own clock counts too, so that a recording may be replayed at any speed.
        limits = self.limits
        speech = event.end if isinstance(event, Speech) and event.end is not None else track.speech
        sending = 0.0 if track.credited_sent is None else sent - track.credited_sent
        earned = max(abs(sending), abs(speech - track.credited_speech)) * limits.max_rate
        if earned < 1:
            raise Refusal("too-fast", f"the stream sends more than {limits.max_rate} events a second")
        track.credit = min(earned, limits.max_burst)
        track.credited_sent, track.credited_speech = sent, speech


def _named(start: Start, memo: Memo) -> Start:
    """Note a `start`'s session, and give it the name that the session goes by now."""
    if start.session != memo.session:
        memo.session, memo.idle_closes = start.session, 0
    return replace(start, session=memo.session_now) if memo.idle_closes else start


def _agree(start: Start, earlier: Start) -> bool:
    return all(getattr(start, name) in (None, getattr(earlier, name)) for name in ("session", *LABELS))


def _size(event: InputEvent) -> int:
    return _EVENT_BYTES + len(event.text if isinstance(event, Speech) else msgspec.json.encode(event))
