"""The formats that are read to their end first. Each one's library loads only when it is needed."""

from importlib import import_module

from segue.schemas.errors import BadEvent
from segue.schemas.inputs import InputEvent, Speech
from segue.schemas.read.captions import Cue, cue_events
from segue.schemas.read.ctm import read_ctm
from segue.schemas.read.damage import Damage
from segue.schemas.read.plain_text import TextReader
from segue.schemas.read.source import Source
from segue.schemas.read.tables import read_table

_CUE_READERS = {
    "vtt": "subtitles:vtt_cues",
    "srt": "subtitles:srt_cues",
    "sbv": "subtitles:sbv_cues",
    "ass": "subtitles:ass_cues",
    "sami": "subtitles:sami_cues",
    "ttml": "broadcast:ttml_cues",
    "scc": "broadcast:scc_cues",
    "youtube": "youtube:srv_cues",
}


def read_whole(name: str, source: Source, stream: str, damage: Damage) -> list[InputEvent]:
    if name == "docx":
        from segue.schemas.read.documents import docx_text

        return TextReader(stream).read(source.text(docx_text(source.whole(), source.limit).encode()))
    text = source.text(source.whole())
    if name == "ctm":
        return read_ctm(text, stream, damage)
    if name == "csv":
        return read_table(text, stream, damage)
    if name == "html":
        return _read_page(text, source, stream)
    cues = _cues(name, text, damage)
    if not cues and name in ("vtt", "srt", "sbv") and len(text.split()) > 20:
        raise BadEvent(f"there are no {name} cues in it")
    return cue_events(cues, stream)


def _read_page(markup: str, source: Source, stream: str) -> list[InputEvent]:
    from segue.schemas.read.documents import html_text

    events = TextReader(stream).read(source.text(html_text(markup).encode()))
    speech = [event for event in events if isinstance(event, Speech)]
    if sum(line.start is not None or line.speaker is not None for line in speech) * 2 <= len(speech):
        raise BadEvent(
            "this seems to be a web page with no transcript, as it has no times or speakers: "
            "if it shows one, copy that into a plain text file"
        )
    return events


def _cues(name: str, text: str, damage: Damage) -> list[Cue]:
    module, _, function = _CUE_READERS[name].partition(":")
    cues: list[Cue] = getattr(import_module(f"segue.schemas.read.{module}"), function)(text, damage)
    return cues
