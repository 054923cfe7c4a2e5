"""The WebSocket: input events in, boundaries and segments out."""

from collections.abc import Sequence
from contextlib import suppress
from secrets import token_hex

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web

from segue.schemas import End, InputEvent, SegueError, Start
from segue.schemas.api import Problem
from segue.schemas.feed_headers import start_from_headers
from segue.schemas.feeds import FeedDecoder
from segue.web.hub import Hub

MAX_MESSAGE_BYTES = 1 << 20
MAX_STREAMS = 1000
QUIET_SECONDS = 10.0
# Longer than the quiet time, since each pong starts that wait again.
HEARTBEAT_SECONDS = 20.0
GRACE_SECONDS = 120.0
"""How long the streams of a broken connection wait for their client to come back."""


def query_options(request: web.Request) -> dict[str, bytes]:
    """A URL's query as `start` options, checked."""
    options = {
        name: value.encode(errors="replace") for name, value in request.query.items() if name != "stream"
    }
    start_from_headers(options, Start(stream=request.query.get("stream", "")))
    return options


class Client:
    """One connection, which may carry several streams."""

    def __init__(self, hub: Hub, request: web.Request) -> None:
        self._hub = hub
        self._request = request
        self._options = query_options(request)
        self._stream = request.query.get("stream") or f"socket-{token_hex(4)}"
        self._decoder = FeedDecoder(request.query.get("from"))
        self._streams: set[str] = set()
        self.socket = web.WebSocketResponse(heartbeat=HEARTBEAT_SECONDS, max_msg_size=MAX_MESSAGE_BYTES)

    async def serve(self) -> None:
        await self.socket.prepare(self._request)
        grace = GRACE_SECONDS
        try:
            while True:
                try:
                    message = await self.socket.receive(QUIET_SECONDS)
                except TimeoutError:
                    await self._send(await self._hub.settle(list(self._streams)))
                    continue
                if message.type not in (WSMsgType.TEXT, WSMsgType.BINARY):
                    if message.type is WSMsgType.CLOSE and message.data in (0, WSCloseCode.OK):
                        grace = 0
                    return
                await self._answer(message.data.encode() if message.type is WSMsgType.TEXT else message.data)
        finally:
            for stream in self._streams:
                self._hub.release(stream, grace)

    async def _answer(self, payload: bytes) -> None:
        try:
            events = self._admit(self._decoder.decode(payload, self._stream, self._options))
            await self._send(await self._hub.process(events))
        except SegueError as error:
            await self._send([Problem(str(error))])

    def _admit(self, events: list[InputEvent]) -> list[InputEvent]:
        if not events:
            return events
        stream = events[0].stream
        if stream not in self._streams:
            resumed = self._hub.is_taken(stream)
            try:
                if len(self._streams) >= MAX_STREAMS:
                    raise SegueError(f"a connection may have {MAX_STREAMS} open streams at most")
                self._hub.claim(stream, self)
            except SegueError:
                self._decoder.forget(stream)
                raise
            self._streams.add(stream)
            # A client that comes back to the same URL brings the same options, and means no new session.
            if resumed and len(events) > 1 and isinstance(events[0], Start) and events[0].session is None:
                events = events[1:]
        if isinstance(events[-1], End):
            self._streams.discard(stream)
        return events

    async def _send(self, answers: Sequence[object]) -> None:
        with suppress(ConnectionError):
            for answer in answers:
                await self.socket.send_frame(msgspec.json.encode(answer), WSMsgType.TEXT)
