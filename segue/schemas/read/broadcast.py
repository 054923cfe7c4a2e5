"""TTML and SCC, as cues."""

import logging
import re
from collections.abc import Iterator
from typing import Any

from ttconv import model
from ttconv.imsc import reader as imsc
from ttconv.scc import reader as scc

from segue.schemas.errors import BadEvent
from segue.schemas.read.captions import Cue, escaped, voice, word_time
from segue.schemas.read.damage import Damage
from segue.schemas.read.markup import local_name, parse_xml
from segue.schemas.read.source import unescaped
from segue.schemas.read.stamps import programme_start
from segue.schemas.times import parse_stamp
from segue.schemas.words import WORDS_PER_SECOND

_TTML = "http://www.w3.org/ns/ttml"
_XML = "{http://www.w3.org/XML/1998/namespace}"
_DRAFT_NAMESPACE = re.compile(r"http://www\.w3\.org/2006/\d\d/ttaf1")
_LOOSE_CLOCK = re.compile(r"\d{1,5}:\d\d?(?::\d\d?)?(?:[.,]\d{1,9})?|\d{1,9}(?:\.\d{1,9})?")
_TIME = re.compile(r"\d{1,18}(?:\.\d{1,9})?(?:h|m|s|ms|f|t)|\d{2,5}:\d\d:\d\d:\d{2,3}(?:\.\d+)?")
_SCC_LINE = re.compile(r"\s*(\d\d:\d\d:\d\d[:;.,]\d\d)((?:\s+[\da-fA-F]{4}\b)*)(.*)")
# ttconv drops agents, so a name travels in the text, between two of this character of private use.
_NAME = "\ue000"
# ttconv fails in these ways on what it cannot read.
_UNREADABLE = (ValueError, TypeError, AttributeError, RuntimeError, LookupError, ArithmeticError)

# It logs each flaw of style and position, none of which matters to the speech.
logging.getLogger("ttconv").setLevel(logging.CRITICAL + 1)


def ttml_cues(text: str, damage: Damage) -> list[Cue]:
    root = parse_xml(_DRAFT_NAMESPACE.sub(_TTML, text), damage)
    if local_name(root) != "tt":
        raise BadEvent("this XML is no TTML: its root is not `tt`")
    agents = {
        agent.get(f"{_XML}id"): " ".join("".join(agent.itertext()).split())
        for agent in root.iter(f"{{{_TTML}#metadata}}agent")
    }
    for element in root.iter("*"):
        _mend(element, agents, damage)
    timecode = root.get(f"{{{_TTML}#parameter}}timeBase") == "smpte"
    try:
        return list(_cues(imsc.to_model(root.getroottree()), timecode))
    except _UNREADABLE as error:
        raise BadEvent("the TTML cannot be read") from error


def scc_cues(text: str, damage: Damage) -> list[Cue]:
    lines = []
    for number, line in enumerate(text.split("\n"), 1):
        found = _SCC_LINE.match(line)
        if found and found[2]:
            lines.append((found[1], " ".join(found[2].split())))
        if found[3].strip() if found else (lines and line.strip()):
            damage.note("expected a timecode and groups of four hexadecimal digits", number)
    # The first caption may be sent a little before the programme starts.
    hours = int(programme_start(parse_stamp(lines[0][0][:8]) + 30) // 3600) if lines else 0
    codes = (
        f"{int(time[:2]) - hours:02}{time[2:]}\t{words}"
        if int(time[:2]) >= hours
        else f"00:00:00:00\t{words}"
        for time, words in lines
    )
    try:
        return list(_cues(scc.to_model("\n".join(codes)), timecode=False))
    except _UNREADABLE as error:
        raise BadEvent("the SCC codes cannot be read") from error


def _mend(element: Any, agents: dict[str, str], damage: Damage) -> None:
    """Put an element in the strict form that ttconv reads."""
    if "}" not in element.tag and ":" not in element.tag:
        element.tag = f"{{{_TTML}}}{element.tag}"
    for name in ("begin", "end", "dur"):
        time = element.get(name, "0s").strip()
        if _LOOSE_CLOCK.fullmatch(time):
            element.set(name, f"{parse_stamp(time):.3f}s")
        elif not _TIME.fullmatch(time):
            damage.note(f"`{name}` is no time", element.sourceline)
    agent = element.get(f"{{{_TTML}#metadata}}agent")
    name = agent and (agents.get(agent) or agent)
    element.text = (_NAME + name + _NAME if name else "") + (element.text or "") or None


def _cues(document: Any, timecode: bool) -> Iterator[Cue]:
    body = document.get_body()
    paragraphs = [] if body is None else list(_paragraphs(body, 0.0))
    if timecode and paragraphs:
        paragraphs = list(_paragraphs(body, -programme_start(min(start for start, _, _ in paragraphs))))
    for index, (start, end, paragraph) in enumerate(paragraphs):
        text = "".join(_markup(paragraph, start))
        if end is None:
            end = start + len(text.split()) / WORDS_PER_SECOND
            end = min([end, *(later[0] for later in paragraphs[index + 1 : index + 2])])
        yield Cue(start, max(start, end), text.split("\n"))


def _paragraphs(element: Any, origin: float) -> Iterator[tuple[float, float | None, Any]]:
    start, end = origin + float(element.get_begin() or 0), element.get_end()
    if isinstance(element, model.P):
        yield start, None if end is None else origin + float(end), element
    else:
        for child in element:
            yield from _paragraphs(child, start)


def _markup(element: Any, origin: float) -> Iterator[str]:
    for child in element:
        if isinstance(child, model.Text):
            *named, text = re.sub(r"\s+", " ", unescaped(child.get_text())).split(_NAME)
            yield voice("".join(named)) + escaped(text)
        elif isinstance(child, model.Br):
            yield "\n"
        elif not isinstance(child, model.Rt | model.Rtc | model.Rp):
            offset = float(child.get_begin() or 0)
            if offset:
                yield word_time(origin + offset)
            yield from _markup(child, origin + offset)
