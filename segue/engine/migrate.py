"""Brings the memory in an earlier snapshot up to today's layout."""

from typing import Any

import msgspec

from segue.schemas.words import WORDS_PER_SECOND

_ASSEMBLER = [
    "units",
    "clock",
    "offset",
    "speaker",
    "voice",
    "voices",
    "growing",
    "mid_sentence",
    "last_stop",
    "break_pending",
    "repeats",
]


class _Version1(msgspec.Struct):
    stream: str
    session: str
    start: Any
    assembler: tuple[list[list[Any]], list[Any], Any, Any, Any, Any, list[Any] | None, Any, Any, Any, Any]
    dropped: int
    next_gap: int
    partials: Any
    recent_events: Any
    segment: tuple[int, float, bool, int] | None
    notes: Any
    language: tuple[int, int, int, bool]


def from_version_1(text: bytes) -> bytes:
    old = msgspec.json.decode(text, type=_Version1)
    assembler: dict[str, Any] = dict(zip(_ASSEMBLER, old.assembler, strict=True))
    spoken, ticked, latest_start, shift, _, timed = assembler.pop("clock")
    # A unit had no end or speaker. The latest turn is the latest speaker's.
    speaker = assembler["speaker"]
    for unit in reversed([*assembler["units"], *filter(None, [assembler["growing"]])]):
        time, until, turn = unit[3], unit[4], unit[7]
        unit += [time, min(spoken, until + 1 / WORDS_PER_SECOND), speaker]
        speaker = None if turn else speaker
    clock = {"spoken": spoken, "ticked": ticked, "latest_start": latest_start, "shift": shift, "timed": timed}
    memory: dict[str, Any] = {
        "transcript": {
            "stream": old.stream,
            "session": old.session,
            "partials": {"latest": old.partials},
            "resends": {"digests": old.recent_events, "latest_start": latest_start - shift},
            "clock": clock,
            "assembler": assembler,
            "next_gap": old.next_gap,
        },
        "start": old.start,
        "warned": old.language[-1],
        "dropped": old.dropped,
        "absorbed": len(assembler["units"]),
    }
    if old.segment is not None:
        index, time, timed, offset = old.segment
        decided = assembler["units"][: old.next_gap]
        spoken = max((unit[-2] for unit in decided), default=time)
        memory["segment"] = {"index": index, "time": time, "timed": timed, "offset": offset, "spoken": spoken}
        memory["course"] = memory["sub_course"] = memory["hint_course"] = {"index": index, "time": time}
    return msgspec.json.encode((memory, {"titles": (1, {"notes": old.notes})}))
