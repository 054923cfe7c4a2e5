"""WebVTT, SubRip, SBV, SubStation and SAMI, as cues."""

import re
from itertools import pairwise

import pysubs2
import webvtt

from segue.schemas.errors import BadEvent
from segue.schemas.read.captions import Cue, escaped, voice
from segue.schemas.read.damage import Damage
from segue.schemas.read.stamps import CLOCK
from segue.schemas.times import parse_stamp

_PLAIN = "00:00:00.000 --> 00:00:01.000"
_ARROW_LIKE = re.compile(r"[ \t]*-?\d[^>]{0,24}-->")
_ARROW = re.compile(rf"\s*(-?)({CLOCK})[ \t]*-{{1,2}}>[ \t]*(-?)({CLOCK})(?!\S)")
_COMMA_LIKE = re.compile(r"\s*\d+:\d+:[\d.]+,[\d:.]*\s*$")
_COMMA = re.compile(r"\s*()(\d{1,5}:\d\d?:\d\d?(?:\.\d{1,9})?),()(\d{1,5}:\d\d?:\d\d?(?:\.\d{1,9})?)\s*$")
_CUT_TIMING = re.compile(r"\n[ \t]*\n(?:\S+\n)?\d+(?::[\d:.,]*[ -]*)?\Z")
_NO_SPEECH_BLOCK = re.compile(r"(?:NOTE|STYLE|REGION|WEBVTT)(?!\S)")
_SAMI_CLASS = re.compile(r"(?i)<p\s[^<>]{0,200}?class\s?=\s?[\"']?([\w-]+)")
_SAMI_SYNC = re.compile(r"(?i)<sync\s[^<>]{0,100}?start\s?=\s?[\"']?(\d{1,12})[^<>]{0,100}>")
_DIALOGUE = re.compile(r"(?i)\s*dialogue:")
_WHOLE_DIALOGUE = re.compile(r"(?i)\s*dialogue:[^,]*(?:,\s*\d{1,2}:\d\d:\d\d\.\d{1,3}){2}(?:,[^,]*){6},")


def vtt_cues(text: str, damage: Damage | None = None) -> list[Cue]:
    """With no `damage` to note it in, a damaged cue raises `BadEvent`."""
    faults = damage or Damage()
    cues = _blocks(*_with_plain_timings(text, _ARROW_LIKE, _ARROW, faults))
    if damage is None:
        faults.report()
    return cues


def srt_cues(text: str, damage: Damage) -> list[Cue]:
    lines, spans = _with_plain_timings(text, _ARROW_LIKE, _ARROW, damage)
    # The parser takes any line with two times for a timing, and last digits for the next cue's number.
    kept = (
        f"{line}\n" if line == _PLAIN else line.strip().replace(":", "\0") for line in lines if line.strip()
    )
    parsed = pysubs2.SSAFile.from_string("\n".join([*kept, "0"]), "srt", keep_html_tags=True)
    texts = [line.text.replace("\0", ":").replace(r"\h", " ") for line in parsed]
    return _timed(spans, [text.split(r"\N") for text in texts])


def sbv_cues(text: str, damage: Damage) -> list[Cue]:
    # Once the timings are plain, its blocks are WebVTT's.
    lines, spans = _with_plain_timings(text, _COMMA_LIKE, _COMMA, damage)
    return _blocks([line if line == _PLAIN else line.replace("[br]", " ") for line in lines], spans)


def ass_cues(text: str, damage: Damage) -> list[Cue]:
    lines = ["[Events]"]
    for number, line in enumerate(text.split("\n"), 1):
        if _WHOLE_DIALOGUE.match(line):
            _, start, end, _, name, *_, words = line.split(",", 9)
            # The parser looks for the end of each brace, however far off.
            tagged, brace, rest = words.rpartition("}")
            words = tagged + brace + rest.replace("{", "")
            lines.append(f"Dialogue: 0,{start.strip()},{end.strip()},Default,{name},0,0,0,,{words}")
        elif _DIALOGUE.match(line):
            damage.note("a `Dialogue` line must have two times and ten fields", number)
    try:
        parsed = pysubs2.SSAFile.from_string("\n".join(lines), "ass")
    except (ValueError, pysubs2.exceptions.Pysubs2Error) as error:
        raise BadEvent("a `Dialogue` line has a field that cannot be read") from error
    # Effects repeat a line on several layers.
    shown = {
        (line.start, line.end, line.name, line.plaintext): None for line in parsed if not line.is_drawing
    }
    return [
        Cue(start / 1000, end / 1000, (voice(name.strip()) + escaped(words)).split("\n"))
        for start, end, name, words in shown
    ]


def sami_cues(text: str, damage: Damage) -> list[Cue]:
    """The first language's captions. Each lasts until the next `SYNC`."""
    first = _sami_class(text)
    syncs: list[str] = []
    _, *rest = _SAMI_SYNC.split(text)
    for start, content in zip(rest[::2], rest[1::2], strict=True):
        paragraphs = re.split(r"(?i)(?=<p[\s>])", content)
        own = [_sami_class(paragraph) in ("", first) for paragraph in paragraphs]
        if any(own[1:]) or len(own) == 1:
            kept = (paragraph for paragraph, keep in zip(paragraphs, own, strict=True) if keep)
            syncs.append(f"<SYNC Start={start}>{'<br>'.join(kept)}")
    if syncs and text.rfind("<") > text.rfind(">"):
        damage.note("the file is cut short", text.rstrip().count("\n") + 1)
        syncs[-1] = syncs[-1].rpartition("<")[0] if syncs[-1].rfind("<") > syncs[-1].rfind(">") else syncs[-1]
    try:
        parsed = list(pysubs2.SSAFile.from_string("".join(syncs) + "</SAMI>", "sami"))
    except (ValueError, KeyError, AssertionError) as error:
        raise BadEvent("a `SYNC` tag cannot be read") from error
    ends = [line.start for line in parsed[1:]] + [line.end for line in parsed[-1:]]
    return [
        Cue(line.start / 1000, end / 1000, escaped(line.text).split(r"\N"))
        for line, end in zip(parsed, ends, strict=True)
    ]


def _sami_class(markup: str) -> str:
    found = _SAMI_CLASS.search(markup)
    return found[1].lower() if found else ""


def _with_plain_timings(
    text: str, like: re.Pattern[str], timing: re.Pattern[str], damage: Damage
) -> tuple[list[str], list[tuple[float, float]]]:
    """The lines with one plain timing in place of each, and the spans that the timings gave.

    The parsers pass over a cue whose times they dislike, and its speech with it. Tools write times with no
    decimals or six, round up to `:60.000`, and start below zero.
    """
    text = text.rstrip()
    lines = text.split("\n")
    cut = len(lines) - 1 if _CUT_TIMING.search(text[-200:]) else None
    spans: list[tuple[float, float]] = []
    for index, line in enumerate(lines):
        if times := timing.match(line):
            start, end = (0.0 if times[sign] else parse_stamp(times[sign + 1]) for sign in (1, 3))
            spans.append((start, end))
        elif like.match(line) or index == cut:
            damage.note("a cue needs a start and an end, each written like 00:01:02.500", index + 1)
            spans.append((spans[-1][1], spans[-1][1]) if spans else (0.0, 0.0))
        else:
            continue
        lines[index] = _PLAIN
    return lines, spans


def _blocks(lines: list[str], spans: list[tuple[float, float]]) -> list[Cue]:
    return _timed(spans, [caption.lines for caption in webvtt.from_string(_to_specification(lines)).captions])


def _timed(spans: list[tuple[float, float]], texts: list[list[str]]) -> list[Cue]:
    if len(texts) != len(spans):
        raise BadEvent(f"only {len(texts)} of the file's {len(spans)} cues can be read")
    return [Cue(*span, lines) for span, lines in zip(spans, texts, strict=True)]


def _to_specification(source: list[str]) -> str:
    """Mend what YouTube and Teams write, and the parser would pass over."""
    lines = ["WEBVTT"]
    skipping, opens_block = True, False
    for line, following in pairwise([*source, ""]):
        if line == _PLAIN:
            # The parser skips a cue with no text, so it starts with an empty tag.
            lines += ["", line, "<c>"]
            skipping = False
        elif line.strip():
            # Any block that is no comment, style or cue id is the rest of the cue before it.
            if opens_block and len(lines) > 1:
                skipping = bool(_NO_SPEECH_BLOCK.match(line) or following == _PLAIN)
            if not skipping:
                if lines[-1] == "<c>":
                    lines.pop()
                lines.append(line.replace("-->", "--&gt;"))
        opens_block = not line.strip() and not (line and lines[-1] == "<c>")
    return "\n".join(lines)
