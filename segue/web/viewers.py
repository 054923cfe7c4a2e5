"""Follows a stream for a client that does not send it. Each reads the stored log at its own pace."""

from collections.abc import AsyncIterator
from contextlib import suppress

from aiohttp import WSMsgType, web

from segue.web.desk.board import Board
from segue.web.desk.store import Entry
from segue.web.requests import accept_socket, changed_within, push, stream_name, wanted_types, whole_number

KEEP_ALIVE_SECONDS = 15.0


async def view(board: Board, request: web.Request) -> web.StreamResponse:
    """Answer with a WebSocket if the request is for one, and else with server-sent events."""
    name, types = stream_name(request, board), wanted_types(request)
    record = board.named(name)
    # An EventSource that reconnects keeps its first URL, so its header is the later of the two.
    cursor = request.headers.get("Last-Event-ID") or request.query.get("after") or None
    after = whole_number(cursor, "after", 0 if record is None else board.store.first_number(record) - 1)
    pages = _pages(board, name if record is None else record.stream, types, after)
    if request.headers.get("Upgrade", "").lower() == "websocket":
        socket = await accept_socket(request)
        return await push(socket, _to_socket(pages, socket))
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "X-Accel-Buffering": "no"})
    await response.prepare(request)
    with suppress(ConnectionError):
        await response.write(b"retry: 1000\n\n")
        async for page in pages:
            events = (b"id: %d\ndata: %s\n\n" % (entry.number, _with_cursor(entry)) for entry in page)
            await response.write(b"".join(events) or b": waiting\n\n")
    return response


async def _pages(board: Board, stream: str, types: set[str], after: int) -> AsyncIterator[list[Entry]]:
    """Each page of a stream's events, and an empty one after each silence."""
    with board.watching(stream) as changed:
        while True:
            async for page in board.pages(stream, types, after):
                yield page
                after = page[-1].number
            while not await changed_within(changed, KEEP_ALIVE_SECONDS):
                yield []


async def _to_socket(pages: AsyncIterator[list[Entry]], socket: web.WebSocketResponse) -> None:
    async for page in pages:
        for entry in page:
            await socket.send_frame(_with_cursor(entry), WSMsgType.TEXT)


def _with_cursor(entry: Entry) -> bytes:
    return b'%s,"cursor":"%d"}' % (entry.body[:-1], entry.number)
