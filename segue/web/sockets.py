"""The sender's WebSocket: input events in, boundaries and segments out."""

import asyncio
from collections import deque
from contextlib import suppress
from secrets import token_hex

import msgspec
from aiohttp import WSCloseCode, WSMsgType, web

from segue.schemas import End, InputEvent, OutputEvent, SegueError, Start
from segue.schemas.api import Problem
from segue.schemas.feeds import FeedDecoder
from segue.stream.limits import take_back
from segue.web.hub import MAX_MESSAGE_BYTES, Hub
from segue.web.requests import accept_socket, start_options, wanted_types

MAX_STREAMS = 1000
GRACE_SECONDS = 120.0
"""How long the streams of a broken connection wait for their client to come back."""


class Client:
    """One connection, which may carry several streams."""

    def __init__(self, hub: Hub, request: web.Request) -> None:
        self._hub = hub
        self._request = request
        self._options = start_options(request)
        self._types = wanted_types(request)
        self._stream = request.query.get("stream") or f"socket-{token_hex(4)}"
        self._decoder = FeedDecoder(request.query.get("from"))
        self._streams: set[str] = set()
        self._answers: deque[OutputEvent | Problem] = deque()
        self._answered = asyncio.Event()
        self._sending = asyncio.Lock()

    async def serve(self) -> web.WebSocketResponse:
        socket = await accept_socket(self._request, MAX_MESSAGE_BYTES)
        # Decisions after a silence, and summaries, come between messages.
        unasked = asyncio.create_task(self._send_unasked(socket))
        grace = GRACE_SECONDS
        try:
            while (message := await socket.receive()).type in (WSMsgType.TEXT, WSMsgType.BINARY):
                await self._apply(message.data.encode() if message.type is WSMsgType.TEXT else message.data)
                # A client that does not read its answers is not read either.
                await self._send(socket)
            if message.type is WSMsgType.CLOSE and message.data in (0, WSCloseCode.OK):
                grace = 0
            return socket
        finally:
            unasked.cancel()
            for stream in self._streams:
                self._hub.release(stream, self, grace)

    async def _apply(self, payload: bytes) -> None:
        events: list[InputEvent] = []
        try:
            if events := self._hub.driver.decode(payload, self._stream, self._options, self._decoder):
                await self._hub.process(await self._claimed(events))
                if isinstance(events[-1], End):
                    self._streams.discard(events[-1].stream)
        except SegueError as error:
            take_back(self._decoder, events)
            self._answers.append(Problem(str(error)))

    async def _claimed(self, events: list[InputEvent]) -> list[InputEvent]:
        stream = events[0].stream
        if stream not in self._streams:
            resumed = self._hub.is_orphan(stream)
            if len(self._streams) >= MAX_STREAMS:
                raise SegueError(f"a connection may have {MAX_STREAMS} open streams at most")
            await self._hub.claim(stream, self, "socket", self._deliver)
            self._streams.add(stream)
            # A client that comes back to the same URL brings the same options, and means no new session.
            if resumed and len(events) > 1 and isinstance(events[0], Start) and events[0].session is None:
                events = events[1:]
        return events

    def _deliver(self, output: OutputEvent) -> None:
        if output.__struct_config__.tag in self._types:
            self._answers.append(output)
            self._answered.set()

    async def _send_unasked(self, socket: web.WebSocketResponse) -> None:
        while await self._answered.wait():
            self._answered.clear()
            await self._send(socket)

    async def _send(self, socket: web.WebSocketResponse) -> None:
        async with self._sending:
            with suppress(ConnectionError):
                while self._answers:
                    await socket.send_frame(msgspec.json.encode(self._answers.popleft()), WSMsgType.TEXT)
