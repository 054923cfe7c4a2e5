"""What tools write around a transcript: titles, dates, lists of attendees, log lines and small print."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from segue.schemas.read.parts import Part
from segue.schemas.read.sentences import ends_sentence

LONGEST_TITLE = 14
"""Words."""
_MAX_HEADER_LINES = 30
_MAX_FOOTER_LINES = 6

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_ABOUT_THE_FILE = re.compile(
    rf"(?i)\b{_MONTH} \d\d?(?:st|nd|rd|th)?(?:,? \d{{4}}|,? (?:at )?\d\d?:|$)|\b\d\d?\.? {_MONTH},? \d{{4}}"
    r"|\b\d{4}[-/.]\d\d?[-/.]\d\d?\b|\b\d\d?[/.]\d\d?[/.]\d{2,4}\b|^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*, "
    r"|trans[ck]ri[bp]|https?://|\bwww\.|©|\bcopyright\b|all rights reserved|\.(?:mp[34]|m4a|wav|mov|txt)\b"
    r"|\b(?:generated|exported|created|powered|recorded|downloaded|saved) (?:by|with|on|from|using|at)\b"
    r"|^(?:attendees|participants|speakers|invited|date|time|duration|length|title|subject|topic|location"
    r"|language|source|file|recorded|recording|meeting|(?:summary )?keywords)(?: \w+)?(?: ?:|\t|$)"
    r"|^(?:\d+ ?(?:h|m|s|min|mins|minutes|seconds)\b ?)+$|^\d+:[\d:]+$"
)
_PERSONAL = re.compile(r"(?i)\b(?:i|we|you|our|my|let's|everyone|welcome)\b(?![/.]\w)")
# These are the tool's own words wherever they stand.
_NOTICE = re.compile(
    r"(?i)transcri(?:bed|pt|ption)(?: (?:was )?(?:generated|created|provided))? (?:by|with)(?: \S+){1,6}"
    r"|(?:transcription|meeting|recording) ended after \d.{0,16}|(?:end|start) of (?:the )?transcript\.?"
    r"|this (?:editable )?transcript (?:was|is|has been) (?:\w+[ -])?(?:generated|exported|created)\b.*"
    r"|(?!(?:i|we|you|they|he|she|it|who)\b)[^:]{1,80}\s(?:started|stopped) transcription|page \d+ of \d+"
    r"|search in video|sync to video time|[\w ]{3,30} \(auto-generated\)"
    r"|ai-generated content may be incorrect\.?|detect(?:ed|ing) language\b.{0,120}"
    r"|(?:whisper|ggml|output|system)_\w+\s?:.*|main: .*|.{0,200}\.py:\d+: \w*Warning: .*|warnings\.warn\(.*"
)
_NOTICE_WORD = re.compile(r"(?i)transcri|ended after|page \d|generated|language| video|_|main:|warn")
_TRANSCRIPT_TITLE = re.compile(r"(?i)(?:.{0,100}[-–—:] ?|\W{0,3}|full |meeting )transcript:?")
_CHAPTER_TITLE = re.compile(r"Chapter \d+: .{1,100}")


def is_about_the_file(text: str) -> bool:
    if len(text) > 400 or _ABOUT_THE_FILE.search(text) is None:
        return False
    return not (_PERSONAL.search(text) and (ends_sentence(text) or text.islower()))


def is_notice(text: str) -> bool:
    return len(text) < 400 and _NOTICE_WORD.search(text) is not None and _NOTICE.fullmatch(text) is not None


def without_notices(parts: Sequence[Part]) -> list[Part]:
    """Drop a tool's notices and headings. The line that a stamp or a name introduces is always speech."""
    kept: list[Part] = []
    for part, following in zip_longest(parts, parts[1:]):
        if part.kind == "speech" and part.whole_line:
            introduced = bool(kept) and kept[-1].kind != "speech"
            before_stamp = following is not None and following.kind != "speech"
            if part.line.heading and not part.text.endswith(":"):
                continue
            if not introduced and (
                is_notice(part.text) or (before_stamp and _CHAPTER_TITLE.fullmatch(part.text))
            ):
                continue
            if (
                following is not None
                and following.kind == "name"
                and not (kept and kept[-1].kind == "stamp")
                and _are_initials(part.text, following.text)
            ):
                continue
        kept.append(part)
    return kept


def speech_in_header(header: Sequence[Part], framed: bool) -> list[Part]:
    """What is speech, of the lines above the first turn. `framed`: a notice or a heading stood there too.

    One plain line may as well be the first thing said, so it stays.
    """
    titled = [index for index, part in enumerate(header) if _TRANSCRIPT_TITLE.fullmatch(part.text)]
    if titled:
        header, framed = header[titled[-1] + 1 :], True
    if len(header) > _MAX_HEADER_LINES:
        return list(header)
    titles = sum(_is_title(part.text) for part in header)
    if framed or titles == len(header) > 1 or any(_describes(part.text) for part in header):
        lists = [False, *(_describes(part.text) and len(part.text.split()) < 3 for part in header)]
        return [
            part
            for part, in_list in zip(header, lists, strict=False)
            if not (
                _describes(part.text) or _is_title(part.text) or (in_list and not ends_sentence(part.text))
            )
        ]
    return list(header)


def without_footer(parts: list[Part]) -> list[Part]:
    """Drop the last lines, where they stand apart from the last turn and break the file's pattern."""
    last_turn = max((index for index, part in enumerate(parts) if part.kind != "speech"), default=len(parts))
    tail = range(max(last_turn + 2, len(parts) - _MAX_FOOTER_LINES), len(parts))
    runs_on = [
        after for before, after in pairwise(parts[:last_turn]) if before.kind == after.kind == "speech"
    ]
    paragraphs = any(part.line.after_gap for part in runs_on)
    punctuated = last_turn + 1 < len(parts) and ends_sentence(parts[last_turn + 1].text)
    for index in tail:
        text, apart = parts[index].text, parts[index].line.after_gap
        if not (apart or not runs_on):
            continue
        small_print = is_about_the_file(text) and (not paragraphs or not ends_sentence(text))
        if small_print or (apart and punctuated and not paragraphs and _is_title(text) and ":" not in text):
            return parts[:index]
    return parts


def _describes(text: str) -> bool:
    return is_about_the_file(text) and not (ends_sentence(text) and len(text.split()) > LONGEST_TITLE)


def _is_title(text: str) -> bool:
    return not text[0].islower() and not ends_sentence(text) and len(text.split()) <= LONGEST_TITLE


def _are_initials(text: str, name: str) -> bool:
    """Teams shows them in place of a photograph."""
    return (
        min(2, len(name.split())) <= len(text) <= 3
        and text == text.upper()
        and set(text) <= {word[0].upper() for word in name.split()}
    )
