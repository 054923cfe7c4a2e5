"""Records, as the API describes them."""

import time
from datetime import UTC, datetime

from msgspec.structs import asdict

from segue.schemas.api import StreamDetail, StreamState, StreamSummary
from segue.schemas.chapters import origin
from segue.web.desk.record import Record
from segue.web.services import Services


def summary_of(record: Record) -> StreamSummary:
    current = record.current
    return StreamSummary(
        stream=record.name,
        open=record.open,
        time=record.time,
        words=max(record.words, current.end_offset or current.offset) if current else record.words,
        chapters=record.chapters,
        current=current,
        title=record.title,
        source=record.source,
        created=datetime.fromtimestamp(record.id // 1_000_000, UTC),
        progress=record.progress if record.open else None,
    )


def state_of(record: Record, services: Services) -> StreamState:
    outline = services.board.outline(record)
    summary = summary_of(record)
    summary.current = outline.segments[-1] if outline.segments else None
    return StreamState(
        **asdict(summary),
        epoch=record.id,
        aligned=record.aligned,
        origin=origin(record.first_time),
        silent_for=max(0, int(time.time() - record.heard_at)) if record.open else None,
        sender_lost=record.sender_lost,
        choices=outline.choices,
        notices=record.notices,
        speakers=record.speakers,
        media=f"media/{record.media}"
        if record.media and not (record.open and record.source == "microphone")
        else None,
        unwritten=services.summariser.unwritten(record.id),
        undo=outline.latest_edit,
    )


def detail_of(record: Record, services: Services) -> StreamDetail:
    outline = services.board.outline(record)
    return StreamDetail(
        **asdict(state_of(record, services)), segments=outline.segments, recap=outline.chapters
    )
