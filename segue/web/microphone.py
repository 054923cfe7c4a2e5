"""A stream from the page's microphone: pieces of the browser's recording in, words to the hub."""

import asyncio
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

import msgspec
from aiohttp import WSMsgType, web

from segue.schemas import BadEvent, End, SegueError, Start
from segue.schemas.api import Problem
from segue.schemas.feed_headers import start_from_headers
from segue.web.desk.record import Record
from segue.web.hub import MAX_MESSAGE_BYTES
from segue.web.requests import accept_socket, start_options
from segue.web.services import Services
from segue.web.sound import Sound, heard, make_seekable
from segue.web.threads import in_background

MAX_MICROPHONES = 4
_DEMUXERS = {"webm": "matroska", "ogg": "ogg", "mp4": "mov"}


class Microphones:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._listening: set[asyncio.Task[None]] = set()

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        """Binary messages are sound, and any other ends it. The answer is the stream's name, or an error."""
        services, socket = self._services, await accept_socket(request, MAX_MESSAGE_BYTES)
        try:
            if (container := request.query.get("container", "")) not in _DEMUXERS:
                raise BadEvent(f"`container` must be one of {', '.join(_DEMUXERS)}")
            if len(self._listening) >= MAX_MICROPHONES:
                raise BadEvent(f"the server listens to {MAX_MICROPHONES} microphones at most")
            start = start_from_headers(start_options(request), Start(stream=services.free_name("microphone")))
            record = (await services.hub.claim(start.stream, start, "microphone")).open()
            record.media = f"{token_hex(16)}.{container}"
            (path := services.board.store.media / record.media).touch(0o600)
            reading, writing = os.pipe()
            sound = Sound(os.fdopen(reading, "rb", 0), _DEMUXERS[container])
            self._listening.add(listening := services.start(self._listen(sound, start, record, path)))
            listening.add_done_callback(self._listening.discard)
            with os.fdopen(writing, "wb", 0) as pipe, path.open("wb", 0) as copy, suppress(ConnectionError):
                await socket.send_json({"stream": record.name})
                await self._relay(socket, listening, pipe, copy)
            if listening.done() and record.notices:
                raise SegueError(record.notices[-1])
        except SegueError as error:
            with suppress(ConnectionError):
                await socket.send_frame(msgspec.json.encode(Problem(str(error))), WSMsgType.TEXT)
        return socket

    async def _relay(
        self, socket: web.WebSocketResponse, listening: "asyncio.Task[None]", pipe: BinaryIO, copy: BinaryIO
    ) -> None:
        board = self._services.board
        while (message := await socket.receive()).type is WSMsgType.BINARY and not listening.done():
            await board.need_room(copy.tell(), overdraft=True)
            copy.write(message.data)
            # The pipe is full while Whisper is far behind.
            await in_background(partial(pipe.write, message.data))

    async def _listen(self, sound: Sound, start: Start, record: Record, path: Path) -> None:
        services = self._services
        language, ended = start.language or services.engines.options.language, False
        try:
            await services.hub.process([start])
            async for events in heard(sound, start.stream, services.settings.whisper, language):
                if ended := isinstance(events[-1], End):
                    await in_background(partial(make_seekable, path, sound.demuxer))
                await services.hub.process(events)
        except SegueError as error:
            services.board.note(record, str(error))
        finally:
            services.board.store.measure_media()
            if not ended:
                services.hub.release(start.stream, start, 0)
