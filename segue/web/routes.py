"""The HTTP API, and the page's files."""

import asyncio
import mimetypes
from bisect import bisect_left
from functools import partial
from operator import attrgetter
from pathlib import Path
from weakref import WeakSet

import msgspec
from aiohttp import WSCloseCode, web

from segue.schemas import BadEvent, Score
from segue.schemas.api import Edit, Point, Progress, Said
from segue.schemas.decode import UNREADABLE
from segue.schemas.specs import openapi
from segue.web import demo, downloads, page, viewers
from segue.web.access import add_headers, guard, json_response
from segue.web.desk.record import Record
from segue.web.editing import Editor
from segue.web.microphone import Microphones
from segue.web.reports import detail_of, summary_of
from segue.web.requests import SOCKETS, query_number, record_of
from segue.web.services import Services
from segue.web.sockets import Client
from segue.web.uploads import Uploads

STATIC = Path(__file__).parent / "static"
LISTED_STREAMS = 20_000
UPLOAD_SUMMARY_SECONDS = 120.0
_edit = msgspec.json.Decoder(Edit).decode
_score = msgspec.json.Decoder(Score).decode


def application(services: Services) -> web.Application:
    api = _Api(services)
    app = web.Application(middlewares=[guard(services.settings.token)])
    app[SOCKETS] = WeakSet()
    stream = "/api/streams/{stream:[^/]+}"
    app.add_routes(
        [
            web.get("/", _page),
            web.static("/static", STATIC),
            web.get("/openapi.json", _openapi),
            # A player cannot send the token, so a recording has a name that cannot be guessed.
            web.get(r"/media/{name:[0-9a-f]{32}(?:\.\w{1,5})?}", api.media),
            web.get("/api/streams", api.streams),
            web.get(stream, api.stream),
            web.delete(stream, api.delete),
            web.get(f"{stream}/chapters", api.chapters),
            web.get(f"{stream}/transcript", api.transcript),
            web.get(f"{stream}/events", partial(viewers.view, services.board), allow_head=False),
            web.post(f"{stream}/edits", api.edit),
            web.delete(f"{stream}/edits/last", api.undo),
            web.post(f"{stream}/replay", api.replay),
            web.post("/api/transcripts", api.upload),
            web.get("/api/corrections", api.corrections),
            web.get("/api/live", api.live),
            web.get("/api/page/streams", partial(page.push_streams, services)),
            web.get("/api/page/stream", partial(page.push_stream, services)),
            web.get("/api/page/microphone", Microphones(services).serve),
        ]
    )
    app.on_response_prepare.append(add_headers)
    app.on_shutdown.append(_hang_up)
    return app


async def _page(_: web.Request) -> web.StreamResponse:
    return web.FileResponse(STATIC / "index.html")


async def _openapi(_: web.Request) -> web.Response:
    return json_response(openapi())


async def _hang_up(app: web.Application) -> None:
    closing = [asyncio.create_task(socket.close(code=WSCloseCode.GOING_AWAY)) for socket in app[SOCKETS]]
    if closing:
        await asyncio.wait(closing, timeout=1)


class _Api:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._board = services.board
        self._editor = Editor(services)
        self._uploads = Uploads(services)

    async def streams(self, request: web.Request) -> web.Response:
        limit = query_number(request, "limit", LISTED_STREAMS)
        records, matching = self._board.search(request.query.get("search", ""), limit)
        response = json_response([summary_of(record) for record in records])
        response.headers["Segue-Total"] = str(matching)
        return response

    async def stream(self, request: web.Request) -> web.Response:
        return self._detail(record_of(request, self._board))

    async def delete(self, request: web.Request) -> web.Response:
        record = record_of(request, self._board)
        if record.open and record.source not in ("upload", "kafka"):
            raise web.HTTPConflict(text="the stream is still being sent: end it first")
        await self._board.delete(record)
        self._board.store.wipe_journal()
        return web.Response(status=204)

    async def transcript(self, request: web.Request) -> web.Response:
        board, record = self._board, record_of(request, self._board)
        lines_from, scores_from = query_number(request, "lines_from"), query_number(request, "scores_from")
        lines = await board.lines(record, lines_from)
        said = [
            Said(line.offset, line.start, record.speakers.get(str(line.speaker), line.speaker), line.text)
            for line in lines[bisect_left(lines, lines_from, key=attrgetter("offset")) :]
        ]
        # On Kafka, scores may be stored before the speech that they are about.
        after = 0 if record.source == "kafka" else board.store.number_before(record, scores_from)
        scores = [
            Point(score.offset, score.time, score.score)
            async for entries in board.pages(record, ["score"], after)
            for entry in entries
            if (score := _score(entry.body)).offset >= scores_from
        ]
        return json_response(Progress(record.id, record.aligned, said, record.partial, scores))

    async def chapters(self, request: web.Request) -> web.Response:
        record = record_of(request, self._board)
        if "format" in request.query:
            return await downloads.download(self._services, record, request)
        return json_response(self._board.outline(record).segments)

    async def edit(self, request: web.Request) -> web.Response:
        try:
            edit = _edit(await request.read())
        except UNREADABLE as error:
            raise BadEvent(f"this is no edit: {error}") from error
        await self._editor.apply(record := record_of(request, self._board), edit)
        return self._detail(record)

    async def undo(self, request: web.Request) -> web.Response:
        await self._editor.undo(record := record_of(request, self._board))
        return self._detail(record)

    async def replay(self, request: web.Request) -> web.Response:
        record = record_of(request, self._board)
        if record.source != "demo":
            raise BadEvent("only the demo's streams can be replayed")
        await demo.play(self._services, record.stream)
        return web.Response(status=204)

    async def upload(self, request: web.Request) -> web.Response:
        services, waits = self._services, request.query.get("wait", "").lower() not in ("false", "0")
        records, work = await self._uploads.receive(request)
        if waits:
            if failure := await asyncio.shield(work):
                raise failure
            sessions = (self._board.sessions(record.stream)[::-1] for record in records)
            first = min(record.id for record in records)
            records = [
                record for found in sessions for record in found if record.id >= first and record.current
            ]
            if not records:
                raise BadEvent(f"{request.query.get('name', 'transcript')[-200:]}: there is no speech in it")
            for record in records:
                await services.summariser.settled(record.id, UPLOAD_SUMMARY_SECONDS / len(records))
        self._board.commit()
        return json_response([detail_of(record, services) for record in records], 201 if waits else 202)

    async def corrections(self, _: web.Request) -> web.Response:
        return await downloads.corpus(self._board)

    async def live(self, request: web.Request) -> web.StreamResponse:
        return await Client(self._services.hub, request).serve()

    async def media(self, request: web.Request) -> web.StreamResponse:
        path = self._board.store.media / request.match_info["name"]
        # The name's suffix is the client's, so it must not make the file a page.
        kind = mimetypes.guess_type(path)[0] or ""
        kind = kind if kind.startswith(("audio/", "video/")) else "application/octet-stream"
        return web.FileResponse(path, headers={"Content-Type": kind})

    def _detail(self, record: Record) -> web.Response:
        return json_response(detail_of(record, self._services))
