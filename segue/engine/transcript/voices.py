"""Who is speaking, as far as it matters to topics: a chair or a host changes the subject most."""

from msgspec import Struct, field

REMEMBERED_SPEAKERS = 24
# Older turns count for half each time that there are this many, so the shares follow a long stream.
TURNS_REMEMBERED = 256


class Voice(Struct, array_like=True, frozen=True, gc=False):
    """A speaker, as of the start of a turn."""

    opened_stream: bool
    share_of_turns: float
    words_since: int
    """Words since the speaker was last heard, or -1 for a new speaker."""


class _Speaker(Struct, array_like=True, gc=False):
    opened_stream: bool
    turns: int = 0
    last_heard: int = -1


class Voices(Struct, array_like=True, gc=False):
    """The latest speakers of a stream, the least recent first."""

    speakers: dict[str, _Speaker] = field(default_factory=dict)
    latest: str = ""
    turns: int = 0

    def take_turn(self, name: str, offset: int) -> Voice:
        speakers = self.speakers
        if speakers:
            speakers[self.latest].last_heard = offset
        self.latest = name
        speaker = speakers[name] = speakers.pop(name) if name in speakers else _Speaker(not self.turns)
        if len(speakers) > REMEMBERED_SPEAKERS:
            del speakers[next(iter(speakers))]
        speaker.turns += 1
        self.turns += 1
        if self.turns == TURNS_REMEMBERED:
            self.turns //= 2
            for other in speakers.values():
                other.turns //= 2
        words_since = -1 if speaker.last_heard < 0 else offset - speaker.last_heard
        return self.voice(name, words_since)

    def voice(self, name: str, words_since: int) -> Voice:
        speaker = self.speakers.get(name) or _Speaker(False)
        return Voice(speaker.opened_stream, speaker.turns / (self.turns + 2), words_since)
