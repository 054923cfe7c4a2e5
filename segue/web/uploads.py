"""Chapters a transcript or a recording that a client sends whole."""

import asyncio
import errno
import gzip
import logging
import re
import zlib
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from io import BytesIO
from pathlib import Path
from secrets import token_hex

from aiohttp import web

from segue.schemas import BadEvent, InputEvent, OutputEvent, SegueError, Speech, Start, Tick
from segue.schemas.feed_headers import start_from_headers
from segue.schemas.files import NotText, read_batches, stream_names
from segue.web.desk.board import DeskFull
from segue.web.desk.record import Record
from segue.web.desk.store import UNFINISHED
from segue.web.recorder import NO_SPEECH, Recorder, by_stream
from segue.web.requests import start_options
from segue.web.services import Services
from segue.web.sound import Sound, heard, probe
from segue.web.threads import in_background

MAX_TRANSCRIPT_BYTES = 32 << 20
MAX_RECORDING_BYTES = 4 << 30
MAX_EVENTS = 1_000_000
MAX_STREAMS = 100
_ADVICE = "Split it, or chapter it with `segue segment`"
_CHUNK_BYTES = 1 << 20
_HEAD_BYTES = 8 << 10
Batches = AsyncGenerator[tuple[list[InputEvent], float], None]
"""Events, each time with the share of the upload that is done."""
Work = asyncio.Task[SegueError | None]


class Uploads:
    """One transcript is in memory at a time, and one recording is transcribed at a time."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._board = services.board
        self._reading = asyncio.Lock()
        self._transcribing = asyncio.Lock()

    async def receive(self, request: web.Request) -> tuple[list[Record], Work]:
        """The records of a request's streams, as soon as they have names, and the work that fills them."""
        label, options = request.query.get("name", "")[-200:] or "transcript", start_options(request)
        stream = stream_names([Path(label)])[0].strip()
        stream = stream if stream.strip(".") else "transcript"
        suffix = re.search(r"\.\w{1,5}$|$", label.lower(), re.ASCII)
        kept = self._board.store.media / f"{token_hex(16)}{suffix and suffix[0]}"
        path = kept.with_name(f"{kept.name}{UNFINISHED}")
        source_format = request.query.get("from")
        try:
            await self._save(request, path, label)
            if source_format != "audio":
                try:
                    return await self._transcript(path, label, stream, source_format, options)
                except NotText as error:
                    if source_format is not None or error.sound is False:
                        raise
            sound = Sound(f"file:{kept}", *await in_background(lambda: probe(path, label)))
            path.rename(kept)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            raise DeskFull(f"{label}: the server's disk is full") from error
        finally:
            path.unlink(missing_ok=True)
            self._board.store.measure_media()
        recorder = self._recorder(stream)
        record = recorder.open()
        record.media, record.progress = kept.name, 0.0
        start = start_from_headers(options, Start(stream=record.stream))
        return [record], self._services.start(self._chapter([recorder], self._words(sound, start, record)))

    async def _save(self, request: web.Request, path: Path, label: str) -> None:
        size = 0
        path.touch(0o600)
        with path.open("wb") as file:
            while True:
                expected = max(size, request.content_length or 0)
                if expected > MAX_RECORDING_BYTES:
                    problem = f"{label}: it is over {MAX_RECORDING_BYTES >> 30} GiB. {_ADVICE}"
                    raise web.HTTPRequestEntityTooLarge(MAX_RECORDING_BYTES, expected, text=problem)
                await self._board.need_room(expected)
                if not (chunk := await request.content.read(_CHUNK_BYTES)):
                    return
                size += await asyncio.to_thread(file.write, chunk)

    async def _transcript(
        self, path: Path, label: str, stream: str, source_format: str | None, options: dict[str, bytes]
    ) -> tuple[list[Record], Work]:
        await self._reading.acquire()
        try:
            events, damage = await in_background(lambda: _read(path, label, stream, source_format))
            await self._services.engines.load_models([start_from_headers(options, Start())])
            if len(names := dict.fromkeys(event.stream for event in events)) > MAX_STREAMS:
                raise BadEvent(f"{label}: an upload may hold {MAX_STREAMS} streams at most")
        except BaseException:
            self._reading.release()
            raise
        recorders, records = {}, []
        for name in names:
            recorders[name] = self._recorder(name)
            records.append(recorders[name].open())
            records[-1].progress, records[-1].notices = 0.0, [damage] if damage else []
        work = self._chapter(list(recorders.values()), _renamed(events, recorders, options))
        task = self._services.start(work)
        task.add_done_callback(lambda _: self._reading.release())
        return records, task

    def _recorder(self, name: str) -> Recorder:
        services = self._services
        agenda = services.engines.options.agenda
        return Recorder(self._board, services.summariser, services.free_name(name), "upload", agenda)

    async def _words(self, sound: Sound, start: Start, record: Record) -> Batches:
        yield [start], 0.0
        language = start.language or self._services.engines.options.language
        async with self._transcribing:
            reached = 0.0
            async for events in heard(sound, record.stream, self._services.settings.whisper, language):
                reached = max([reached, *(event.time for event in events if isinstance(event, Tick))])
                yield events, min(1.0, reached / sound.seconds) if sound.seconds else 0.0

    async def _chapter(self, recorders: list[Recorder], batches: Batches) -> SegueError | None:
        """Give an upload's events an engine of their own. Returns any failure, which is a notice too."""
        engines = self._services.engines
        engine, reason = engines.new(), "The server stopped before all of this was chaptered."
        try:
            async with aclosing(batches):
                async for events, progress in batches:
                    await self._board.need_room(overdraft=True)
                    async for turn in engines.feed(engine, events):
                        _record(recorders, turn.events, turn.outputs, progress)
                    if all(recorder.record and recorder.record.deleted for recorder in recorders):
                        break
            reason = NO_SPEECH
        except SegueError as error:
            reason = str(error)
            return error
        except Exception:
            logging.getLogger(__name__).exception("an upload failed")
            reason = "The server failed before all of this was chaptered."
            return SegueError(reason)
        finally:
            for recorder in recorders:
                recorder.close(reason)
        return None


def _record(
    recorders: list[Recorder], events: list[InputEvent], outputs: list[OutputEvent], progress: float
) -> None:
    taken, given = by_stream(events), by_stream(outputs)
    for recorder in recorders:
        recorder.take(taken[recorder.stream], given[recorder.stream], {})
        if recorder.record is not None:
            recorder.record.progress = progress


async def _renamed(
    events: list[InputEvent], recorders: dict[str, Recorder], options: dict[str, bytes]
) -> Batches:
    """An upload's events, under their streams' new names and the query's options."""
    yield [start_from_headers(options, Start(stream=recorder.stream)) for recorder in recorders.values()], 0.0
    for first in range(0, len(events), 256):
        part = events[first : first + 256]
        for event in part:
            event.stream = recorders[event.stream].stream
        yield [_under(options, event) for event in part], first / len(events)


def _under(options: dict[str, bytes], event: InputEvent) -> InputEvent:
    return start_from_headers(options, event) if isinstance(event, Start) else event


def _read(
    path: Path, label: str, stream: str, source_format: str | None
) -> tuple[list[InputEvent], str | None]:
    """All that can be read of a transcript, and what is wrong with the rest."""
    events: list[InputEvent] = []
    size, damage = _unpacked_size(path), None
    with path.open("rb") as source:
        # Its first lines are enough to tell a file that is too long from a recording.
        part = source if size <= MAX_TRANSCRIPT_BYTES else BytesIO(source.read(_HEAD_BYTES))
        try:
            for batch in read_batches(part, label, stream, source_format, MAX_TRANSCRIPT_BYTES):
                events += batch
                if len(events) > MAX_EVENTS:
                    break
        except NotText:
            raise
        except BadEvent as error:
            damage = error
    if size > MAX_TRANSCRIPT_BYTES or len(events) > MAX_EVENTS:
        limits = f"{MAX_TRANSCRIPT_BYTES >> 20} MiB and {MAX_EVENTS:,} lines"
        raise BadEvent(f"{label}: a transcript may have {limits} at most. {_ADVICE}")
    if not any(isinstance(event, Speech) and event.text.strip() for event in events):
        raise damage or BadEvent(f"{label}: there is no speech in it")
    return events, None if damage is None else str(damage)


def _unpacked_size(path: Path) -> int:
    """A small gzip file can hold any amount. This counts no further than the limit."""
    with suppress(OSError, EOFError, zlib.error), gzip.open(path) as unpacked:
        return unpacked.seek(MAX_TRANSCRIPT_BYTES + 1)
    return path.stat().st_size
