"""Puts a vendor's phrases on their stream's clock, by the connection that each belongs to.

A new connection shows by its id, or else by a second transcript of the clock's first seconds. Any other
step back is left as it is: the engine tells a restart from late speech.
"""

from segue.schemas.feed_state import Connection, FeedState
from segue.schemas.inputs import InputEvent, Tick, Utterance, Word
from segue.schemas.vendors.phrases import Label, Phrase, known_speaker, letters, timed_words

MAX_CHANNELS = 64
OPENING_SECONDS = 15.0
OPENING_FINALS = 16
# Speakers who overlap step back by less than this.
_OVERLAP = 2.5


def place(phrases: list[Phrase], stream: str, state: FeedState) -> list[InputEvent]:
    """The input events of one message's phrases."""
    events: list[InputEvent] = []
    for phrase in phrases:
        if not phrase.final:
            if not _is_stale(phrase, state.connection) and (phrase.text or state.partial_pending):
                start, end = _span(phrase.start, phrase.end, state.connection.shift)
                events.append(Utterance(phrase.text, start, end, final=False, stream=stream))
                state.partial_pending = bool(phrase.text)
            continue
        if letters(phrase.text) and _is_new(phrase, state):
            if not events and _opens_again(phrase, state.connection):
                reached = max(end for _, end in state.connection.latest.values()) + state.connection.shift
                state.reconnect(min(reached, state.reached))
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
            state.reach(phrase.end + state.connection.shift)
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
    # Equal text alone proves nothing: people repeat themselves, and a coarse clock may not move between.
    if phrase.identity is None and (phrase.end is None or (phrase.start == phrase.end and not phrase.whole)):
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


def _opens_again(phrase: Phrase, connection: Connection) -> bool:
    """A recogniser gives each stretch of its sound once, and a late final falls where it had given none."""
    start, end, latest = phrase.start, phrase.end, connection.latest.get(phrase.channel)
    if connection.id or start is None or end is None or latest is None or start > latest[0] - _OVERLAP:
        return False
    return any(
        channel == phrase.channel
        and min(end, until) - max(start, since) > min(end - start, until - since) / 3
        for channel, since, until in connection.opening
    )


def _note_span(phrase: Phrase, connection: Connection) -> None:
    early = phrase.start is not None and phrase.start < OPENING_SECONDS
    if early and phrase.end is not None and len(connection.opening) < OPENING_FINALS:
        connection.opening.append((phrase.channel, phrase.start or 0.0, phrase.end))
    if phrase.end is not None and (
        phrase.channel in connection.latest or len(connection.latest) < MAX_CHANNELS
    ):
        connection.latest[phrase.channel] = (phrase.end if phrase.start is None else phrase.start, phrase.end)


def _span(start: float | None, end: float | None, shift: float) -> tuple[float | None, float | None]:
    start = None if start is None else _moved(start, shift)
    return start, None if end is None else max(_moved(end, shift), start or 0.0)


def _moved(time: float, shift: float) -> float:
    return round(min(max(time, 0.0) + shift, 1e10), 3)
