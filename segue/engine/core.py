"""The engine: many streams' events in, their output events out."""

from collections.abc import Callable, Iterable, KeysView, Sequence
from operator import itemgetter
from typing import Any

from segue.engine import snapshot
from segue.engine.annotate.titles.model import TitleModel
from segue.engine.announce import announce
from segue.engine.options import Options
from segue.engine.scorer import Job, Scorer
from segue.engine.session import Memory, Session
from segue.schemas import End, InputEvent, OutputEvent, Speech, Start

# A longer call is scored in parts, which bounds the memory that the models take.
EVENTS_PER_PART = 16384


class Core:
    """The engine, given its models. `segue.Engine` describes it."""

    def __init__(
        self, options: Options, load: Callable[[Options], Scorer[Any]], titles: TitleModel, scores: bool
    ) -> None:
        self.options = options.checked()
        self._titles = titles
        self._scores = scores
        self._load = load
        self._scorer = load(self.options)
        self._sessions: dict[str, Session] = {}
        self._events_read = 0

    def process(
        self, events: Iterable[InputEvent], positions: Sequence[object] | None = None
    ) -> list[OutputEvent]:
        """Apply events, and return the outputs that they force, in the order that they forced them.

        A stream whose `start` names no session takes the position of its first event: from `positions`,
        or else the number of events that this engine had read.
        """
        outputs: list[OutputEvent] = []
        touched: dict[Session, None] = {}
        sessions = self._sessions
        turn = -1
        for turn, event in enumerate(events):
            session = sessions.get(event.stream)
            if isinstance(event, Start):
                if session is not None and _repeats_start(event, session.memory):
                    continue
                if session is not None:
                    session.end(turn)
                    touched[session] = None
                self._open(event, self._events_read + turn if positions is None else positions[turn])
                continue
            if session is None:
                if not isinstance(event, Speech):
                    continue
                session = self._open(
                    event, self._events_read + turn if positions is None else positions[turn]
                )
            if isinstance(event, End):
                session.end(turn)
                del sessions[event.stream]
            else:
                session.apply(event, turn)
            touched[session] = None
            if turn % EVENTS_PER_PART == EVENTS_PER_PART - 1:
                outputs += self._settle(touched)
                touched = {}
        self._events_read += turn + 1
        return outputs + self._settle(touched)

    def finish(self) -> list[OutputEvent]:
        """End every open stream."""
        return self.process([End(stream=stream) for stream in self._sessions])

    @property
    def streams(self) -> KeysView[str]:
        """The ids of the open streams."""
        return self._sessions.keys()

    def clock(self, stream: str) -> float:
        """The latest time read of an open stream, on the clock that a `Tick` for it uses."""
        clock = self._sessions[stream].memory.assembler.clock
        return clock.now - clock.shift

    def deadline(self, stream: str) -> float | None:
        """A `Tick` past this time forces all of a stream's pending decisions. None if there are none."""
        session = self._sessions[stream]
        deadline = session.deadline()
        return None if deadline is None else deadline - session.memory.assembler.clock.shift

    def snapshot(self, stream: str) -> bytes:
        """All that is remembered of an open stream."""
        return self.snapshots([stream])[0]

    def snapshots(self, streams: Iterable[str]) -> list[bytes]:
        """The snapshots of many open streams, for one pass through the models."""
        sessions = [self._sessions[stream] for stream in streams]
        behind = (session for session in sessions if session.absorbed < len(session.memory.assembler.units))
        self._settle(dict.fromkeys(behind), everything=True)
        return [
            snapshot.pack(session.memory, session.scorer.fingerprint, session.scorer.dump(session.state))
            for session in sessions
        ]

    def restore(self, data: bytes) -> str:
        """Take up a stream from its snapshot, and return its id. The model and options may have changed."""
        memory, fingerprint, state = snapshot.unpack(data)
        options, scorer = self._configure(memory.start)
        if fingerprint == scorer.fingerprint:
            session = Session(memory, options, scorer, scorer.load(state), len(memory.assembler.units))
        else:
            # Another model starts afresh from the text in the buffer.
            memory.dropped = 0
            session = Session(memory, options, scorer, scorer.new_state(), 0)
        self._sessions[memory.stream] = session
        return memory.stream

    def forget(self, stream: str) -> None:
        """Drop a stream, if it is open, with no outputs."""
        self._sessions.pop(stream, None)

    def _configure(self, start: Start | None) -> tuple[Options, Scorer[Any]]:
        options = self.options if start is None else self.options.for_stream(start)
        return options, self._scorer if options.language == self.options.language else self._load(options)

    def _open(self, event: InputEvent, position: object) -> Session:
        start = event if isinstance(event, Start) else None
        name = str(position) if start is None or start.session is None else start.session
        options, scorer = self._configure(start)
        session = Session(Memory(event.stream, name, start), options, scorer, scorer.new_state(), 0)
        self._sessions[event.stream] = session
        return session

    def _settle(self, sessions: Iterable[Session], everything: bool = False) -> list[OutputEvent]:
        by_scorer: dict[Scorer[Any], list[Session]] = {}
        outputs: list[tuple[int, OutputEvent]] = []
        for session in sessions:
            # New units wait until a gap needs them, and then share that gap's pass through the models.
            if session.due or session.ended_turn is not None or everything:
                by_scorer.setdefault(session.scorer, []).append(session)
        for scorer, group in by_scorer.items():
            ratings = scorer.rate([_job(session) for session in group])
            row = 0
            for session in group:
                outputs += announce(session, ratings, row, self._titles, self._scores)
                row += len(session.due)
                session.trim()
        outputs.sort(key=itemgetter(0))
        return [output for _, output in outputs]


def _job(session: Session) -> Job[Any]:
    memory = session.memory
    return Job(
        session.state,
        session.options,
        memory.assembler.units[session.absorbed :],
        memory.dropped + memory.next_gap - len(session.due),
        [memory.dropped + due.horizon for due in session.due],
        memory.assembler.units,
        memory.dropped,
    )


def _repeats_start(start: Start, memory: Memory) -> bool:
    if start.session is not None:
        return start.session == memory.session
    return start.id is not None and start == memory.start
