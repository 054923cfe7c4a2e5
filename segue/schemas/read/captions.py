"""WebVTT and SRT, as input events."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from segue.schemas.decode import parse_json
from segue.schemas.errors import BadEvent
from segue.schemas.inputs import InputEvent, Utterance, Word
from segue.schemas.read.labels import recurring_labels, split_speaker, without_sounds
from segue.schemas.read.sentences import Sentences
from segue.schemas.times import STAMP, parse_stamp

_TIMING_LIKE = re.compile(r"(?m)^[ \t]*-?\d[^\n>]{0,20}-->.*")
_TIMING = re.compile(rf"\s*-?{STAMP}[ \t]*-->[ \t]*-?{STAMP}(?!\S)")
_NO_SPEECH_BLOCK = re.compile(r"(?:NOTE|STYLE|REGION|WEBVTT)(?!\S)")
_WORD_TIME = re.compile(f"<({STAMP})>")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]{1,200})>")
_TAG = re.compile(r"<rt>[^<]*</rt>|</?[A-Za-z\d][^<>]*>")
# YouTube joins its rolling cues with others that last 10 ms.
_BLINK = 0.011


class Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]


def read_vtt(text: str, stream: str) -> list[InputEvent]:
    import webvtt

    expected = _count_timings(text)
    cues = [
        Cue(parse_stamp(caption.start), parse_stamp(caption.end), caption.lines)
        for caption in webvtt.from_string(_to_specification(text)).captions
    ]
    return _events(cues, expected, stream)


def read_srt(text: str, stream: str) -> list[InputEvent]:
    import pysubs2

    expected = _count_timings(text)
    # The parser takes a last line of digits for the next cue's number, so give it one.
    subtitles = pysubs2.SSAFile.from_string(f"{text}\n\n0\n", "srt", keep_html_tags=True)
    cues = [Cue(line.start / 1000, line.end / 1000, line.plaintext.splitlines()) for line in subtitles]
    return _events(cues, expected, stream)


def _count_timings(text: str) -> int:
    """Both parsers pass over a cue whose times are damaged, which would lose its speech."""
    timings = list(_TIMING_LIKE.finditer(text))
    for timing in timings:
        if not _TIMING.match(timing[0]):
            line = text.count("\n", 0, timing.start()) + 1
            raise BadEvent(f"line {line}: a cue's times must look like 00:01:02.500 --> 00:01:04.000")
    return len(timings)


def _to_specification(text: str) -> str:
    """Mend what YouTube and Teams write, and the parser would pass over."""
    lines = ["WEBVTT"]
    skipping, opens_block = True, False
    for line, following in pairwise([*text.split("\n"), ""]):
        if _TIMING.match(line):
            stamps = [match[0].replace(",", ".") for match in re.finditer(f"-?{STAMP}", line)][:2]
            lines += ["", " --> ".join("0:0.0" if stamp[0] == "-" else stamp for stamp in stamps)]
            skipping = False
        elif line.strip():
            # Any block that is no comment, style or cue id is the rest of the cue before it.
            if opens_block and len(lines) > 1:
                skipping = bool(_NO_SPEECH_BLOCK.match(line) or _TIMING.match(following))
            if not skipping:
                lines.append(line.replace("-->", "--&gt;"))
        opens_block = not line.strip() and not (line and "-->" in lines[-1])
    return "\n".join(lines)


def _events(cues: list[Cue], expected: int, stream: str) -> list[InputEvent]:
    if len(cues) < expected:
        raise BadEvent(f"only {len(cues)} of the file's {expected} cues can be read")
    cues.sort(key=lambda cue: cue.start)
    if _rolls(cues):
        cues = list(_new_lines(cues))
    names = recurring_labels([_plain(cue.lines[0]) for cue in cues if cue.lines])
    voiced = any(_VOICE.search(line) for cue in cues for line in cue.lines)
    sentences = Sentences()
    events: list[InputEvent] = []
    speaker = None
    for cue in cues:
        for piece in _pieces(cue):
            name, text = _speaker_and_text(piece.lines[0], None if voiced else names)
            # Some tools name the speaker only where it changes; a cue with no voice tag is nobody's.
            if name is not None or (voiced and piece.start == cue.start):
                speaker = name
            if text := without_sounds(text):
                kind = Utterance if sentences.is_whole(text, speaker) and piece[:2] == cue[:2] else Word
                end = max(piece.start, piece.end)
                events.append(kind(text, round(piece.start, 3), round(end, 3), speaker, stream=stream))
    return events


def _rolls(cues: list[Cue]) -> bool:
    """Whether cues show the previous cue's last line again, above their own."""
    timed = any(_WORD_TIME.search(line) for cue in cues for line in cue.lines)
    shown = [(cue.end - cue.start, lines) for cue in cues if (lines := _shown(cue))]
    repeats = sum(
        # Two plain cues of one equal line are someone saying it twice.
        _overlap(before, lines) > 0 and (timed or lines != before or duration <= _BLINK)
        for (_, before), (duration, lines) in pairwise(shown)
    )
    return repeats * 3 > len(shown)


def _new_lines(cues: list[Cue]) -> Iterator[Cue]:
    before: list[str] = []
    for cue in cues:
        lines = [line for line in cue.lines if _plain(line)]
        shown = _shown(cue)
        # A line with word times is being spoken now, even if the same was said just before.
        timed = next((index for index, line in enumerate(lines) if _WORD_TIME.search(line)), len(lines))
        if new := lines[min(timed, _overlap(before, shown)) :]:
            yield cue._replace(lines=new)
        before = shown


def _overlap(before: list[str], lines: list[str]) -> int:
    longest = min(len(before), len(lines), 4)
    return next((count for count in range(longest, 0, -1) if before[-count:] == lines[:count]), 0)


def _shown(cue: Cue) -> list[str]:
    return [plain for line in cue.lines if (plain := _plain(line))]


def _pieces(cue: Cue) -> Iterator[Cue]:
    """Cut a cue at its word times, or else where a line names another speaker. Each piece has one line."""
    parts = _WORD_TIME.split(" ".join(cue.lines))
    if len(parts) > 1:
        texts, starts = parts[:1], [cue.start]
        for stamp, text in zip(parts[1::2], parts[2::2], strict=True):
            if _within_word(texts[-1], text):
                texts[-1] += text
            else:
                texts.append(text)
                starts.append(parse_stamp(stamp))
    else:
        turns: list[list[str]] = []
        for line in cue.lines:
            if (
                not turns
                or _VOICE.match(line)
                or (line.startswith(("-", ">>", "[")) and split_speaker(line)[0])
            ):
                turns.append([])
            turns[-1].append(line)
        texts = [" ".join(turn) for turn in turns]
        starts = [cue.start + (cue.end - cue.start) * index / len(texts) for index in range(len(texts))]
    for text, start, end in zip(texts, starts, [*starts[1:], cue.end], strict=False):
        yield Cue(start, end, [text])


def _within_word(before: str, after: str) -> bool:
    """Karaoke captions time each syllable."""
    edge = _TAG.sub("", before[-200:])[-1:] + _TAG.sub("", after)[:1]
    return len(edge) == 2 and edge.isascii() and edge.isalpha()


def _speaker_and_text(line: str, names: set[str] | None) -> tuple[str | None, str]:
    if line.startswith("{") and '"spokenText"' in line:
        # Microsoft Graph's `metadataContent` form.
        content = parse_json(line)
        return str(content.get("speakerName") or "")[:200] or None, str(content.get("spokenText") or "")
    text = _plain(line).removeprefix("- ")
    if names is not None:
        return split_speaker(text, names)
    voice = _VOICE.search(line)
    return _plain(voice[1]) if voice else None, text


def _plain(line: str) -> str:
    return " ".join(html.unescape(_TAG.sub("", line)).split())
