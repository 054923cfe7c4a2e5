"""Tells an input's format from its first bytes, or says what else the input seems to be."""

import re

from segue.schemas.errors import BadEvent
from segue.schemas.read.ctm import ALTERNATIVE, CTM_LINE
from segue.schemas.read.tables import find_table

HEAD_BYTES = 16384

_COMMENT = r"(?:\s*(?://|#)[^\n]*\n)*"
_JSON = re.compile(_COMMENT + r'\s*(?:\[\s*){0,3}(?:\{\s*["}]|(?<=\[)\]\s*$)')
_OTHER_JSON = re.compile(
    r'\s*(?:\[\s*)+(?:"[^"\n]*"|-?[\d.]+|true|false|null)\s*(?:,[^\]]*)?(?:\]\s*(?:[,\]]|\Z)|\Z)'
)
_JSON_ON_ANY_LINE = re.compile(r'(?m)^(?:data: ?)?(?:\[\s{0,9}){0,2}\{\s{0,40}"\w+"\s*:')
_PYTHON = re.compile(r"\s*(?:(?:\[\s*){0,3}\{\s*'\w+'\s*:|FetchedTranscript\(|\[FetchedTranscriptSnippet\()")
_CUE_TIMES = re.compile(r"(?m)^[ \t]*-?\d+:[\d:.,]+[ \t]*-->[ \t]*-?[\d:.,]*(?:[ \t]+\w+:\S+)*[ \t]*$")
_NUMBERED_CUE = re.compile(r"(?m)^[ \t]*\d+[ \t]*\n[ \t]*-?\d+:[\d:.,]+[ \t]*-{1,2}>")
_SBV_TIMES = re.compile(r"(?m)^[ \t]*\d+:\d\d?:\d\d?\.\d+,\d+:\d\d?:\d\d?\.\d+[ \t]*$")
_SCC = re.compile(r"(?im)^Scenarist_SCC|^\d\d:\d\d:\d\d[:;]\d\d[ \t]+(?:[\da-f]{4} ){2}")
_ASS = re.compile(r"(?im)^\[Script Info\]|^Dialogue: *[^,\n]*,\d+:\d\d:")
_PROLOGUE = re.compile(r"(?is)(?:\s+|<\?[^<>]*>|<!--.*?-->|<!doctype[^<>\[]*(?:\[.*?\]\s*)?>)*+")
_ROOT = re.compile(r"<(?:[\w.-]+:)?([A-Za-z][\w.-]{0,40})(?:\s[^<>]*=[^<>]*|\s*/?)>")
_ROOTS = {"tt": "ttml", "sami": "sami", "timedtext": "youtube", "transcript": "youtube"}
_HTML = re.compile("html|head|body|meta|title|cite|time|p|div|section|article|main|table|h[1-6]|[uo]l|pre")
_OTHER_TEXT = (
    (re.compile(r"\s*\{\\rtf"), "rich text (RTF): save it as .docx or plain text"),
    (re.compile(r"\s*%(?:PDF|!PS)"), "a PDF: copy its text into a plain text file"),
    (re.compile(r"\s*#EXTM3U"), "a playlist: `segue listen` follows its sound"),
    (re.compile(r"#!/"), "a script: give a transcript instead"),
    (re.compile(r"\s*BEGIN:V[A-Z]+\n"), "a calendar or an address card: give a transcript instead"),
    (re.compile(r"version https://git-lfs"), "a Git LFS pointer: run `git lfs pull` to fetch the file"),
)
_XML_KINDS = {"svg": "an SVG picture", "rss": "a podcast or news feed", "feed": "a news feed"}
_BINARY = re.compile(rb"[\0-\x06]")


class NotText(BadEvent):
    """The input is binary. `sound` is True if it is a recording, False if it is not, and None if unsure."""

    sound: bool | None = None


def refuse_binary(head: bytes) -> None:
    # A writer that crashed leaves NUL bytes after its last line.
    text = head.rstrip(b"\0") if b"\n\0" in head or b"}\0" in head else head
    if text.count(b"\0", 0, 4096) <= 2 and len(_BINARY.findall(text)) * 100 <= len(text):
        return
    import puremagic

    try:
        kinds = [found for found in puremagic.magic_string(head) if found.mime_type and found.offset >= 0]
    except puremagic.PureError:
        kinds = []
    mime = kinds[0].mime_type if kinds else ""
    if mime.startswith(("audio/", "video/", "application/ogg")):
        error = NotText(
            "this seems to be sound or video: `segue segment` transcribes it, with the `audio` extra"
        )
        error.sound = True
    elif mime.startswith("image/"):
        error = NotText("this seems to be a picture, not text: give a transcript or a recording instead")
        error.sound = False
    elif head.startswith((b"%PDF", b"\xd0\xcf\x11\xe0")):
        kind = "a PDF" if head.startswith(b"%") else "an old Office file"
        error = NotText(f"this seems to be {kind}, not text: save it as .docx, CSV or plain text")
        error.sound = False
    else:
        seems = f" (it may be a {kinds[0].extension} file)" if kinds and kinds[0].extension else ""
        error = NotText(f"this is not text{seems}: give a transcript or a recording instead")
    raise error


def recognise(head: str) -> str:
    """A format's name; `json` for all JSON, whose messages are recognised one by one."""
    if _JSON.match(head) or _OTHER_JSON.match(head) or _PYTHON.match(head):
        return "json"
    if re.search(r"(?im)^[ \t]*WEBVTT\b", head):
        return "vtt"
    if markup := _markup(head):
        return markup
    for pattern, kind in _OTHER_TEXT:
        if pattern.match(head):
            raise BadEvent(f"this seems to be {kind}")
    for name, pattern in (("scc", _SCC), ("ass", _ASS), ("srt", _NUMBERED_CUE), ("sbv", _SBV_TIMES)):
        if pattern.search(head):
            return name
    # Cues with no numbers and no header are timed text, unless they have tags or settings.
    if _CUE_TIMES.search(head) and re.search(r"</?(?:[ibuvc]|font)\b|\d[ \t]+(?:align|line|position):", head):
        return "vtt"
    if _JSON_ON_ANY_LINE.search(head):
        return "json"
    lines = [line.strip() for line in head.split("\n") if line.strip() and not line.startswith(";;")][:8]
    rows = sum(
        bool(ALTERNATIVE.match(line) or ("." in line.replace(",", ".") and CTM_LINE.fullmatch(line)))
        for line in lines
    )
    if rows * 2 > len(lines):
        return "ctm"
    return "text" if find_table(head) is None else "csv"


def _markup(head: str) -> str | None:
    prologue = _PROLOGUE.match(head)
    start = prologue.end() if prologue else 0
    root = _ROOT.match(head, start)
    declared = bool(head[:start].strip())
    name = root[1].lower() if root else ""
    if name in _ROOTS and (name != "transcript" or re.search(r"<text\s[^<>]*start=", head)):
        return _ROOTS[name]
    if _HTML.fullmatch(name) or "<!doctype html" in head[:start].lower():
        return "html"
    # `<unk>` and `<i>` open speech too, but have no attributes, and no tags after them.
    inline = name in ("i", "b", "u", "font", "span", "v")
    if declared or (
        root
        and not inline
        and (
            "=" in root[0]
            or f"</{root[1]}>" in head
            or re.match(r"\s*<\w+[^<>]*>[^<>]*</", head[root.end() :])
        )
    ):
        kind = _XML_KINDS.get(name, f"XML whose root is `{name}`" if name else "XML")
        raise BadEvent(
            f"this seems to be {kind}, not a transcript: save the speech as TTML, WebVTT or plain text"
        )
    return None
