"""Pushes changes to the page. These messages are the page's own, and may change with it."""

import asyncio
from itertools import count

import msgspec
from aiohttp import WSMsgType, web

from segue.schemas.api import Chapter
from segue.web.desk.record import Record
from segue.web.downloads import formats_of
from segue.web.reports import state_of, summary_of
from segue.web.requests import accept_socket, changed_within, push, query_number
from segue.web.services import Services
from segue.web.uploads import MAX_RECORDING_BYTES

BEAT_SECONDS = 2.0
"""The longest time between two messages. The page takes a much longer one for a frozen server."""
LIST_SECONDS = 0.5
SHOWN_WORDS = 250_000
_SHOWN = ("line", "score", "hint")
_LISTED = ("stream", "open", "progress", "title", "chapters", "created")


async def push_streams(services: Services, request: web.Request) -> web.WebSocketResponse:
    board, search, limit = services.board, request.query.get("search", ""), query_number(request, "limit")
    socket = await accept_socket(request)

    async def send() -> None:
        revision, sent = None, None
        for turn in count():
            listing = sent
            if revision != board.revision:
                records, matching = board.search(search, limit)
                summaries = map(summary_of, records)
                listing = {
                    "streams": [{name: getattr(summary, name) for name in _LISTED} for summary in summaries],
                    "matching": matching,
                    "total": board.search("", 0)[1],
                    "search": search,
                    "largest_upload": MAX_RECORDING_BYTES,
                }
                revision = board.revision
            if listing != sent or turn % (BEAT_SECONDS / LIST_SECONDS) == 0:
                await _send(socket, listing if listing != sent else {})
            sent = listing
            await asyncio.sleep(LIST_SECONDS)

    return await push(socket, send())


async def push_stream(services: Services, request: web.Request) -> web.WebSocketResponse:
    board, name = services.board, request.query.get("stream", "")
    epoch, resumed = query_number(request, "epoch"), query_number(request, "after")
    socket = await accept_socket(request)

    async def send() -> None:
        shown: Record | None = None
        sent: list[Chapter] = []
        after = 0
        with board.watching(name) as changed:
            while True:
                board.commit()
                if (record := board.named(name)) is None:
                    await _send(socket, {"info": None, "events": [], "cursor": None})
                    await changed_within(changed, BEAT_SECONDS)
                    continue
                if record is not shown:
                    shown, sent = record, []
                    earliest = board.store.number_before(record, record.words - SHOWN_WORDS)
                    after = max(earliest, resumed if record.id == epoch else 0)
                page = board.store.entries(record, _SHOWN, after)
                after = page[-1].number if page else after
                chapters = board.outline(record).chapters
                update = {
                    "info": state_of(record, services),
                    "formats": formats_of(record),
                    "partial": record.partial,
                    "events": [msgspec.Raw(entry.body) for entry in page],
                    "cursor": str(after),
                }
                if chapters is not sent:
                    update |= {"chapters": _changes(sent, chapters), "chapter_count": len(chapters)}
                sent = chapters
                await _send(socket, update)
                if not (page and board.store.entries(record, _SHOWN, after)):
                    await changed_within(changed, BEAT_SECONDS)
                await asyncio.sleep(0)

    return await push(socket, send())


def _changes(before: list[Chapter], now: list[Chapter]) -> dict[int, Chapter]:
    return {place: chapter for place, chapter in enumerate(now) if before[place : place + 1] != [chapter]}


async def _send(socket: web.WebSocketResponse, message: object) -> None:
    await socket.send_frame(msgspec.json.encode(message), WSMsgType.TEXT)
