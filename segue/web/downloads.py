"""A stream's chapters as a file, with its edits."""

import asyncio
import re
from io import BytesIO
from typing import get_args
from urllib.parse import quote
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from aiohttp import web

from segue.schemas.api import TRAINING
from segue.schemas.chapters import FORMATS, Transcript, warning
from segue.schemas.outputs import Kind
from segue.web.desk.board import Board, closed_now
from segue.web.desk.record import Record
from segue.web.desk.transcripts import labelled, realigned
from segue.web.requests import listed
from segue.web.services import Services

SUMMARY_SECONDS = 30.0
"""How long the download of an ended stream waits for its last summaries."""


def formats_of(record: Record) -> list[str]:
    """The formats that a record can be downloaded in."""
    if record.current is None:
        return []
    timed = record.time is not None and record.current.start is not None
    names = [name for name, form in FORMATS.items() if timed or not form.needs_times]
    return [*names, TRAINING] if record.aligned and record.words else names


async def download(services: Services, record: Record, request: web.Request) -> web.Response:
    board, name = services.board, request.query["format"]
    if name != TRAINING and name not in FORMATS:
        raise web.HTTPBadRequest(text=f"`format` must be one of {', '.join([*FORMATS, TRAINING])}")
    if record.current is None:
        raise web.HTTPNotFound(text="the stream has no chapters yet")
    if not record.open:
        await services.summariser.settled(record.id, SUMMARY_SECONDS)
    if name == TRAINING:
        return _attachment(await _training_file(board, record), f"{record.name}.jsonl", "application/jsonl")
    form, skip = FORMATS[name], listed(request, "skip", get_args(Kind))
    lines = await board.lines(record) if name == "markdown" else []
    outline = board.outline(record)
    segments = [*outline.segments[:-1], closed_now(outline.segments[-1], record)]
    transcript = Transcript(
        segments if record.aligned or not lines else realigned(segments, lines),
        lines,
        record.speakers,
        {summary.index: summary for summary in outline.summaries},
        outline.choices.agenda or (),
        skip,
    )
    text = await asyncio.to_thread(form.write, transcript)
    response = _attachment(text.encode(), record.name + form.suffix, form.media_type)
    if caution := warning(name, text):
        response.headers["Segue-Warning"] = caution
    elif lines and (lines[0].offset or not record.aligned):
        response.headers["Segue-Warning"] = (
            "The server missed some of this stream's speech, so the file lacks it."
        )
    return response


async def corpus(board: Board) -> web.Response:
    """Every edited stream, as a folder that `segue train` reads."""
    board.commit()
    if not (records := [record for record in board.store.edited() if TRAINING in formats_of(record)]):
        raise web.HTTPNotFound(text="no stream has been edited yet")
    with ZipFile(packed := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for record in records:
            # A stream's name is a client's text, so it must not lead out of the folder.
            name = f"corrections/{re.sub(r'[^A-Za-z0-9_-]+', '_', record.stream)[:60]}-{record.id}.jsonl"
            await asyncio.to_thread(archive.writestr, name, await _training_file(board, record))
    return _attachment(packed.getvalue(), "corrections.zip", "application/zip")


async def _training_file(board: Board, record: Record) -> bytes:
    if TRAINING not in formats_of(record):
        raise web.HTTPBadRequest(text="the server missed this stream's start, so it cannot label its speech")
    lines, chapters = await board.lines(record), board.outline(record).chapters
    return msgspec.json.Encoder().encode_lines(
        await asyncio.to_thread(labelled, lines, chapters, record.speakers)
    )


def _attachment(body: bytes, name: str, media_type: str) -> web.Response:
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    charset = None if media_type == "application/zip" else "utf-8"
    return web.Response(body=body, content_type=media_type, charset=charset, headers=headers)
