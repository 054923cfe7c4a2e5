"""Puts a vendor's phrases on their stream's clock, each once."""

from segue.schemas.feed_state import Connection, FeedState
from segue.schemas.inputs import InputEvent, Tick, Utterance, Word
from segue.schemas.vendors.phrases import Label, Phrase, known_speaker, letters, timed_words

# Overlapping speakers step back by less than this; a reconnect steps back by more, or to the very start.
RESET_STEP = 20.0
NEAR_ZERO = 5.0
MAX_CHANNELS = 64


def place(phrases: list[Phrase], stream: str, state: FeedState) -> list[InputEvent]:
    """The input events of one message's phrases."""
    events: list[InputEvent] = []
    first = True
    for phrase in phrases:
        if not phrase.final:
            if not _is_stale(phrase, state.connection) and (phrase.text or state.partial_pending):
                start, end = _span(phrase.start, phrase.end, state.connection.shift)
                events.append(Utterance(phrase.text, start, end, final=False, stream=stream))
                state.partial_pending = bool(phrase.text)
            continue
        if letters(phrase.text) and _is_new(phrase, state):
            if first and _steps_back(phrase, state.connection):
                state.restart_clock()
            first = False
            events += _speech(phrase, stream, state.connection)
            _note_span(phrase, state.connection)
        else:
            if state.partial_pending:
                events.append(Utterance("", final=False, stream=stream))
            if letters(phrase.text):
                state.partial_pending = False
                continue
            if phrase.end is not None:
                events.append(Tick(_moved(phrase.end, state.connection.shift), stream=stream))
        state.partial_pending = False
        if phrase.end is not None:
            state.reached = max(state.reached, phrase.end + state.connection.shift)
    return events


def _speech(phrase: Phrase, stream: str, connection: Connection) -> list[InputEvent]:
    shift, speaker = connection.shift, phrase.speaker
    if words := timed_words(phrase):
        return [
            Word(
                word.text,
                *_span(word.start, word.end, shift),
                _label(speaker if word.speaker is None else word.speaker, phrase.channel, connection),
                stream=stream,
            )
            for word in words
        ]
    if speaker is None and phrase.tokens:
        speaker = phrase.tokens[0].speaker
    kind = Utterance if phrase.whole else Word
    label = _label(speaker, phrase.channel, connection)
    return [kind(phrase.text, *_span(phrase.start, phrase.end, shift), label, stream=stream)]


def _label(speaker: Label, channel: str, connection: Connection) -> Label:
    speaker = known_speaker(speaker)
    if speaker is None:
        return f"channel {channel:.40}" if channel else None
    if channel:
        speaker = f"{speaker!s:.180}, channel {channel:.40}"
    return speaker if connection.number == 1 else f"{speaker!s:.240} ({connection.number})"


def _is_new(phrase: Phrase, state: FeedState) -> bool:
    # Equal text alone proves nothing: people repeat themselves.
    if phrase.identity is None and phrase.end is None:
        return True
    identity = (
        phrase.identity or f"{phrase.channel} {phrase.start} {phrase.end} {phrase.speaker} {phrase.text}"
    )
    if state.has_seen(identity):
        return False
    state.remember(identity)
    return True


def _is_stale(partial: Phrase, connection: Connection) -> bool:
    """Whether a final has already covered a partial."""
    latest = connection.latest.get(partial.channel)
    return latest is not None and partial.end is not None and latest[0] <= partial.end <= latest[1]


def _steps_back(phrase: Phrase, connection: Connection) -> bool:
    latest = connection.latest.get(phrase.channel)
    if latest is None or phrase.end is None:
        return False
    if phrase.start is None:
        return phrase.end < latest[1]
    return phrase.end < latest[0] - RESET_STEP or phrase.start < min(NEAR_ZERO, latest[0] - NEAR_ZERO / 2)


def _note_span(phrase: Phrase, connection: Connection) -> None:
    if phrase.end is not None and (
        phrase.channel in connection.latest or len(connection.latest) < MAX_CHANNELS
    ):
        connection.latest[phrase.channel] = (phrase.end if phrase.start is None else phrase.start, phrase.end)


def _span(start: float | None, end: float | None, shift: float) -> tuple[float | None, float | None]:
    start = None if start is None else _moved(start, shift)
    return start, None if end is None else max(_moved(end, shift), start or 0.0)


def _moved(time: float, shift: float) -> float:
    return round(min(max(time, 0.0) + shift, 1e10), 3)
