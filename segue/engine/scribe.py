"""The engine's transcript with no model, for following streams that an engine elsewhere segments."""

from collections.abc import Iterable, KeysView, Sequence

from segue.engine.opening import opens_session, repeats_start, session_name
from segue.engine.options import Options
from segue.engine.transcript.listener import Listener
from segue.engine.transcript.state import Transcript
from segue.engine.transcript.units import Unit
from segue.schemas import End, InputEvent, Line, Start

USUAL_LOOKAHEAD = 32


class Scribe:
    """Its lines are the engine's, given the same events and options."""

    def __init__(self, options: Options | None = None) -> None:
        self._options = options or Options()
        self._listeners: dict[str, tuple[Start | None, Listener]] = {}
        self._events_read = 0

    @property
    def streams(self) -> KeysView[str]:
        return self._listeners.keys()

    def process(self, events: Iterable[InputEvent], positions: Sequence[object] | None = None) -> list[Line]:
        """The lines that some events add or change. `positions` name sessions, as they do for the engine."""
        lines: list[Line] = []
        for turn, event in enumerate(events):
            position = self._events_read if positions is None else positions[turn]
            self._events_read += 1
            start, listener = self._listeners.get(event.stream, (None, None))
            if listener is not None and isinstance(event, Start | End):
                if isinstance(event, Start) and repeats_start(event, start, listener.transcript.session):
                    continue
                listener.end(turn)
                lines += _taken(listener)
                del self._listeners[event.stream]
                listener = None
            if listener is None and opens_session(event):
                listener = self._open(event, position)
            if listener is not None:
                listener.apply(event, turn)
                lines += _taken(listener)
        return lines

    def partial(self, stream: str) -> str:
        """The speech of an open stream that does not count yet."""
        return self._listeners[stream][1].transcript.uncounted if stream in self._listeners else ""

    def forget(self, stream: str) -> None:
        self._listeners.pop(stream, None)

    def _open(self, event: InputEvent, position: object) -> Listener:
        start = event if isinstance(event, Start) else None
        transcript = Transcript(event.stream, session_name(start, position))
        listener = Listener(
            transcript, self._options.for_stream(start), USUAL_LOOKAHEAD, lines=True, hints=False
        )
        self._listeners[event.stream] = start, listener
        return listener


def _taken(listener: Listener) -> list[Line]:
    lines = [output for _, output in listener.outputs if isinstance(output, Line)]
    listener.outputs.clear()
    listener.settle()
    return lines


class _Keeper(Listener):
    def __init__(self, options: Options) -> None:
        super().__init__(Transcript("", ""), options, USUAL_LOOKAHEAD, lines=False, hints=False)

    def settle(self) -> None:
        self.schedule.due.clear()


def units_of(events: Iterable[InputEvent], options: Options | None = None) -> list[Unit]:
    """The units that the engine makes of one stream's events."""
    keeper = _Keeper(options or Options())
    for event in events:
        keeper.apply(event, 0)
    keeper.end(0)
    return keeper.transcript.assembler.units
