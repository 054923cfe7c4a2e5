"""What handlers read from a request, and how they answer one that stays open."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from aiohttp import web

from segue.schemas import BadEvent, Start
from segue.schemas.api import EXTRA_TYPES, USUAL_TYPES
from segue.schemas.feed_headers import START_OPTIONS, start_from_headers
from segue.web.access import PROTOCOL
from segue.web.desk.board import Board
from segue.web.desk.record import Record

HEARTBEAT_SECONDS = 20.0
SOCKETS = web.AppKey("sockets", WeakSet[web.WebSocketResponse])


def start_options(request: web.Request) -> dict[str, bytes]:
    """A URL's query as `start` options, checked. A list may also be given as a repeated name."""
    query = request.query
    options = {
        name: ("\n".join(query.getall(name)) if name in ("agenda", "glossary") else query[name]).encode(
            errors="replace"
        )
        for name in START_OPTIONS.intersection(query)
    }
    try:
        start_from_headers(options, Start(stream=query.get("stream", "")))
    except BadEvent as error:
        raise BadEvent(str(error).replace("in the headers", "in the URL")) from error
    return options


def listed(request: web.Request, name: str, choices: tuple[str, ...]) -> list[str]:
    values = [value.strip() for text in request.query.getall(name, []) for value in text.split(",")]
    if not set(values) <= {"", *choices}:
        raise web.HTTPBadRequest(text=f"`{name}` takes {', '.join(choices)}")
    return [value for value in values if value]


def wanted_types(request: web.Request) -> set[str]:
    """The types of event to send. A client gets the newer ones only if it asks."""
    return {*USUAL_TYPES, *(EXTRA_TYPES[name] for name in listed(request, "with", tuple(EXTRA_TYPES)))}


def whole_number(text: str | None, name: str, default: int) -> int:
    if text is None:
        return default
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise web.HTTPBadRequest(text=f"`{name}` must be a whole number")
    return int(text)


def query_number(request: web.Request, name: str, default: int = 0) -> int:
    return whole_number(request.query.get(name), name, default)


def stream_name(request: web.Request, board: Board) -> str:
    # A URL cannot hold `.` or `..` as a name.
    name = request.match_info["stream"]
    return name[1:] if name in ("~.", "~..") and board.named(name) is None else name


def record_of(request: web.Request, board: Board) -> Record:
    if (record := board.named(stream_name(request, board))) is None or record.deleted:
        raise web.HTTPNotFound(text="there is no such stream")
    if query_number(request, "epoch", record.id) != record.id:
        raise web.HTTPConflict(text="a later session has taken this stream's name")
    return record


async def accept_socket(request: web.Request, max_bytes: int = 4096) -> web.WebSocketResponse:
    socket = web.WebSocketResponse(heartbeat=HEARTBEAT_SECONDS, max_msg_size=max_bytes, protocols=[PROTOCOL])
    await socket.prepare(request)
    request.app[SOCKETS].add(socket)
    return socket


async def push(socket: web.WebSocketResponse, sending: Coroutine[Any, Any, None]) -> web.WebSocketResponse:
    """Send until the client goes. Its messages are ignored."""

    async def send() -> None:
        with suppress(ConnectionError):
            await sending

    async def listen() -> None:
        async for _ in socket:
            pass

    tasks = [asyncio.create_task(send()), asyncio.create_task(listen())]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            task.result()
    finally:
        for task in tasks:
            task.cancel()
    return socket


async def changed_within(changed: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(changed.wait(), seconds)
    was_set = changed.is_set()
    changed.clear()
    return was_set
