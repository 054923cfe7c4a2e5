"""The engine: many streams' events in, their output events out."""

from collections import ChainMap
from collections.abc import Callable, Collection, Iterable, KeysView, Mapping, Sequence
from operator import itemgetter
from typing import Any

from msgspec.structs import replace

from segue.engine import snapshot
from segue.engine.annotate.roster import roster
from segue.engine.annotate.titles.model import TitleModel
from segue.engine.announce import FIRST, Keyed
from segue.engine.language import misfit
from segue.engine.memory import Memory
from segue.engine.opening import opens_session, repeats_start, session_name
from segue.engine.options import Options
from segue.engine.parking import Parked
from segue.engine.pieces import LONGEST_EVENT, pieces
from segue.engine.scorer import Scorer, peek
from segue.engine.session import Host, Session
from segue.engine.transcript.spans import SAID
from segue.engine.transcript.state import Transcript
from segue.schemas import (
    BadModel,
    End,
    InputEvent,
    ModelPending,
    Notice,
    OutputEvent,
    Speech,
    Start,
)

# A longer call is scored in parts, which bounds the memory that the models take.
EVENTS_PER_PART = 16384


class Core:
    """The engine, given its models. `segue.Engine` describes it."""

    def __init__(
        self,
        options: Options,
        scorer: Scorer[Any],
        load: Callable[[Options], Scorer[Any]],
        titles: TitleModel,
        wanted: Collection[str],
        wait: bool,
    ) -> None:
        """`load` gives the scorer for another language. Its `ModelPending` parks the stream."""
        self.options = options
        self._scorer = scorer
        self._load = load
        self._wait = wait
        self._annotators = roster(wanted)
        self._outputs: list[Keyed] = []
        self._host = Host(titles, wanted, self._outputs, self._settle)
        self._sessions: dict[str, Session] = {}
        self._parked: dict[str, Parked] = {}
        self._events_read = 0

    def process(
        self, events: Iterable[InputEvent], positions: Sequence[object] | None = None
    ) -> list[OutputEvent]:
        """Apply events, and return the outputs that they force, in the order that they forced them.

        A stream whose `start` names no session takes the position of its first event: from `positions`,
        or else the number of events that this engine had read.
        """
        read = self._events_read
        self._events_read += self._apply(events, range(read, 1 << 62) if positions is None else positions)
        outputs = self._take_outputs()
        return outputs + self._resume() if self._parked else outputs

    def finish(self) -> list[OutputEvent]:
        """End every open stream."""
        return self.process([End(stream=stream) for stream in self.streams])

    @property
    def streams(self) -> KeysView[str]:
        """The ids of the open streams."""
        streams: ChainMap[str, Any] = ChainMap(self._sessions, self._parked)
        return streams.keys()

    @property
    def waiting(self) -> Mapping[str, int]:
        """The streams that are parked, and how many events of each are held."""
        return {stream: len(parked.events) for stream, parked in self._parked.items()}

    @property
    def busy(self) -> set[str]:
        """The parked streams that another call would take further."""
        return {stream for stream, parked in self._parked.items() if self._can_go_on(parked)}

    def start(self, stream: str) -> Start | None:
        """The latest `start` of an open stream."""
        if (parked := self._parked.get(stream)) is None:
            return self._sessions[stream].memory.start
        stored = snapshot.unpack(parked.saved) if parked.saved else None
        earlier = stored.memory.start if isinstance(stored, snapshot.Unpacked) else None
        return next((event for event in reversed(parked.events) if isinstance(event, Start)), earlier)

    def clock(self, stream: str) -> float:
        """The latest time read of an open stream, on the clock that a `Tick` for it uses."""
        if stream in self._parked:
            return 0.0
        clock = self._sessions[stream].transcript.clock
        return clock.sent_time(clock.now)

    def deadline(self, stream: str) -> float | None:
        """A `Tick` past this time forces all of a stream's pending decisions. None if there are none."""
        return None if stream in self._parked else self._sessions[stream].schedule.deadline()

    def partial(self, stream: str) -> str:
        """The speech of a stream that does not count yet."""
        return self._sessions[stream].transcript.uncounted if stream in self._sessions else ""

    def snapshot(self, stream: str) -> bytes:
        """All that is remembered of an open stream."""
        if stream in self._parked:
            return snapshot.pack_parked(self._parked[stream])
        session = self._sessions[stream]
        scorer = session.scorer
        slots = snapshot.slots_of(session.announcer.annotators)
        return snapshot.pack(
            snapshot.Unpacked(session.memory, slots, scorer.fingerprint, scorer.dump(session.state))
        )

    def snapshots(self, streams: Iterable[str]) -> list[bytes]:
        """The snapshots of many open streams."""
        return [self.snapshot(stream) for stream in streams]

    def restore(self, data: bytes) -> str:
        """Take up a stream from its snapshot, and return its id. The model and options may have changed."""
        stored = snapshot.unpack(data)
        if isinstance(stored, Parked):
            self.forget(stored.stream)
            self._parked[stored.stream] = stored
            return stored.stream
        memory = stored.memory
        stream, options = memory.transcript.stream, self.options.for_stream(memory.start)
        needs = replace(options, language=options.language or memory.model_language)
        try:
            scorer = self._scorer_for(needs)
        except ModelPending:
            self.forget(stream)
            self._parked[stream] = Parked(stream, data, needs.language)
            return stream
        with snapshot.reading():
            annotators = {
                kind.slot: kind.stored(slot[0], bytes(slot[1]))
                if (slot := stored.slots.get(kind.slot))
                else kind()
                for kind in self._annotators
            }
        session = Session(memory, options, scorer, annotators, self._host)
        if stored.fingerprint == scorer.fingerprint:
            session.state = scorer.load(stored.state)
        else:
            session.use(scorer)
        self.forget(stream)
        self._sessions[stream] = session
        return stream

    def forget(self, stream: str) -> None:
        """Drop a stream, if it is open, with no outputs."""
        self._sessions.pop(stream, None)
        self._parked.pop(stream, None)

    def _apply(self, events: Iterable[InputEvent], positions: Sequence[object]) -> int:
        """Returns the number of events."""
        touched: dict[Session, None] = {}
        sessions, turn = self._sessions, -1
        try:
            for turn, event in enumerate(events):
                if not isinstance(event, SAID):
                    self._step(event, turn, positions, touched)
                elif len(event.text) > LONGEST_EVENT:
                    if not self._wait and event.final and event.stream not in self._parked:
                        self._park(event.stream, self.options.language)
                    for piece in pieces(event):
                        self._step(piece, turn, positions, touched)
                elif (session := sessions.get(event.stream)) is None or session.samples_language:
                    self._step(event, turn, positions, touched)
                else:
                    session.apply(event, turn)
                    touched[session] = None
                if turn % EVENTS_PER_PART == EVENTS_PER_PART - 1:
                    self._settle(list(touched))
                    touched.clear()
        finally:
            # If an event fails, the outputs of those before it go out with the next call's.
            self._settle(list(touched))
        return turn + 1

    def _step(
        self, event: InputEvent, turn: int, positions: Sequence[object], touched: dict[Session, None]
    ) -> None:
        session = self._sessions.get(event.stream)
        if session is not None and isinstance(event, Start | End):
            if isinstance(event, Start) and repeats_start(
                event, session.memory.start, session.transcript.session
            ):
                return
            session.end(turn)
            touched[self._sessions.pop(event.stream)] = None
            session = None
        if session is None and event.stream not in self._parked and opens_session(event):
            session = self._open(event, positions[turn])
        if session is not None and session.samples_language:
            self._check_language(session, event, turn)
        if self._parked and event.stream in self._parked:
            self._parked[event.stream].hold(event, positions[turn])
        elif session is not None:
            session.apply(event, turn)
            touched[session] = None

    def _take_outputs(self) -> list[OutputEvent]:
        self._outputs.sort(key=itemgetter(0, 1))
        outputs = [output for _, _, output in self._outputs]
        self._outputs.clear()
        return outputs

    def _scorer_for(self, options: Options) -> Scorer[Any]:
        return self._scorer if options.language == self.options.language else self._load(options)

    def _open(self, event: InputEvent, position: object) -> Session | None:
        start = event if isinstance(event, Start) else None
        options = self.options.for_stream(start)
        try:
            scorer = self._scorer_for(options)
        except ModelPending:
            self._park(event.stream, options.language)
            return None
        memory = Memory(Transcript(event.stream, session_name(start, position)), start)
        annotators = {kind.slot: kind() for kind in self._annotators}
        session = self._sessions[event.stream] = Session(memory, options, scorer, annotators, self._host)
        return session

    def _check_language(self, session: Session, event: InputEvent, turn: int) -> None:
        """Sample the speech, and change to the model that fits it, or park the stream until that is there."""
        if not isinstance(event, Speech):
            return
        memory, options = session.memory, session.options
        english = self._host.titles.lexicon("en")
        language = memory.language.after(event.text, session.transcript.assembler.offset, english)
        heard, failure = language.heard, ""
        if options.language is None and heard not in (None, memory.language.heard):
            needs = replace(options, language=None if heard == "en" else heard)
            try:
                scorer = self._scorer_for(needs)
            except (ModelPending, BadModel) as error:
                if isinstance(error, ModelPending) and not error.failed:
                    self._park(event.stream, needs.language, optional=True)
                    return
                failure = f" ({error})"
            else:
                if scorer is not session.scorer:
                    session.settle()
                    session.use(scorer)
                    memory.model_language = needs.language
        memory.language = language
        if not memory.warned and (finding := misfit(options.base_language, heard, session.scorer.languages)):
            memory.warned = True
            message = f"{finding}, so its chapters will be poor{failure}"
            session.outputs.append(
                (turn, Notice(event.stream, session.transcript.session, "language", message))
            )

    def _park(self, stream: str, language: str | None, optional: bool = False) -> Parked:
        saved = None
        if stream in self._sessions:
            self._sessions[stream].settle()
            saved = self.snapshot(stream)
            del self._sessions[stream]
        parked = self._parked[stream] = Parked(stream, saved, language, optional)
        return parked

    def _can_go_on(self, parked: Parked) -> bool:
        try:
            self._scorer_for(replace(self.options, language=parked.language))
        except ModelPending as pending:
            return pending.failed and parked.optional
        return True

    def _resume(self) -> list[OutputEvent]:
        """Give one parked stream a share of this call. They take turns."""
        outputs: list[OutputEvent] = []
        ready = [parked for parked in self._parked.values() if self._can_go_on(parked)]
        for parked in ready if self._wait else ready[:1]:
            stream, count = parked.stream, len(parked.events) if self._wait else parked.share()
            del self._parked[stream]
            if parked.saved is not None:
                self.restore(parked.saved)
            self._apply(parked.events[:count], parked.positions)
            if count < len(parked.events):
                again = self._parked.get(stream) or self._park(stream, self.options.language)
                again.events += parked.events[count:]
                again.positions += parked.positions[count:]
            outputs += self._take_outputs()
        return outputs

    def _settle(self, sessions: Sequence[Session]) -> None:
        by_scorer: dict[Scorer[Any], list[Session]] = {}
        for session in sessions:
            if session.outputs:
                self._outputs += [(turn, FIRST, output) for turn, output in session.outputs]
                session.outputs.clear()
            if session.schedule.due or session.schedule.peeks:
                by_scorer.setdefault(session.scorer, []).append(session)
        for scorer, group in by_scorer.items():
            if early := [session for session in group if session.schedule.peeks]:
                jobs = [
                    session.job(session.schedule.peeks, session.transcript.next_peek) for session in early
                ]
                for session, ratings in zip(early, peek(scorer, jobs).split(jobs), strict=True):
                    session.announcer.hint(session.schedule.peeks, ratings)
            if ready := [session for session in group if session.schedule.due]:
                jobs = [session.job(session.schedule.due, session.transcript.next_gap) for session in ready]
                for session, ratings in zip(ready, scorer.rate(jobs).split(jobs), strict=True):
                    session.announcer.announce(session.schedule.due, ratings)
            for session in group:
                session.trim()
        for session in sessions:
            if session.ended:
                session.announcer.close_at_end(session.schedule.turn)
