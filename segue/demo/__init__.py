"""Made-up speech for `segue demo`. No model was trained or tuned on it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from segue.schemas import End, InputEvent, Start, Utterance
from segue.schemas.inputs import Profile
from segue.schemas.read.plain_text import TextReader
from segue.schemas.words import WORDS_PER_SECOND

PAUSE = 0.4


class Script(NamedTuple):
    stream: str
    profile: Profile


NEWSCAST = Script("evening-news", "news")
MEETING = Script("library-meeting", "meeting")


def events(script: Script) -> list[InputEvent]:
    """A script read at an even pace. Every pause is the same, so none gives a change of topic away."""
    text = (Path(__file__).parent / f"{script.stream}.txt").read_text(encoding="utf-8")
    spoken: list[InputEvent] = []
    start = 0.0
    for line in TextReader(script.stream).read(text):
        assert isinstance(line, Utterance)
        line.start, line.end = start, round(start + len(line.text.split()) / WORDS_PER_SECOND, 2)
        start = round(line.end + PAUSE, 2)
        spoken.append(line)
    return [Start(stream=script.stream, profile=script.profile), *spoken, End(stream=script.stream)]


def paced(script: Script, speed: float) -> Iterator[tuple[float, InputEvent]]:
    """Each event, with the seconds to wait before it."""
    clock = 0.0
    for event in events(script):
        due = event.end or clock if isinstance(event, Utterance) else clock
        yield (due - clock) / speed if speed else 0.0, event
        clock = due
