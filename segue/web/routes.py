"""The HTTP API, and the page's files."""

import asyncio
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from urllib.parse import quote

from aiohttp import WSCloseCode, web

from segue.schemas import BadEvent, End, InputEvent, Start
from segue.schemas.chapters import FORMATS
from segue.schemas.feed_headers import start_from_headers
from segue.schemas.files import read_batches, stream_names
from segue.schemas.specs import openapi
from segue.web.access import guard, json_response
from segue.web.board import MAX_ENDED_STREAMS, View
from segue.web.hub import Hub
from segue.web.sockets import Client, query_options

MAX_UPLOAD_BYTES = 32 << 20
# Live streams get their turn between the parts of an upload.
UPLOAD_PART = 256
_EVENT_BYTES = 32
STATIC = Path(__file__).parent / "static"


def application(hub: Hub, token: str | None) -> web.Application:
    api = _Api(hub)
    app = web.Application(middlewares=[guard(token)], client_max_size=MAX_UPLOAD_BYTES)
    stream = "/api/streams/{stream:[^/]+}"
    app.add_routes(
        [
            web.get("/", _page),
            web.static("/static", STATIC),
            web.get("/openapi.json", _openapi),
            web.get("/api/streams", api.streams),
            web.get(stream, api.stream),
            web.get(f"{stream}/chapters", api.chapters),
            web.get(f"{stream}/transcript", api.transcript),
            web.post("/api/transcripts", api.upload),
            web.get("/api/live", api.live),
        ]
    )
    app.on_shutdown.append(api.hang_up)
    return app


async def _page(_: web.Request) -> web.StreamResponse:
    return web.FileResponse(STATIC / "index.html")


async def _openapi(_: web.Request) -> web.Response:
    return json_response(openapi())


class _Api:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._clients: set[Client] = set()
        self._uploading = asyncio.Lock()

    async def streams(self, request: web.Request) -> web.Response:
        wanted = request.query.get("search", "").casefold()
        views = [view for name, view in self._hub.board.views.items() if wanted in name.casefold()]
        views.sort(key=lambda view: (not view.open, view.stream))
        return json_response([view.summary() for view in views[: _number(request, "limit", len(views))]])

    async def stream(self, request: web.Request) -> web.Response:
        return json_response(self._view(request).detail())

    async def transcript(self, request: web.Request) -> web.Response:
        offsets = (_number(request, name, 0) for name in ("lines_from", "scores_from"))
        return json_response(self._view(request).progress(*offsets))

    async def chapters(self, request: web.Request) -> web.Response:
        view = self._view(request)
        if "format" not in request.query:
            return json_response(view.segments)
        if (form := FORMATS.get(request.query["format"])) is None:
            raise web.HTTPBadRequest(text=f"`format` must be one of {', '.join(FORMATS)}")
        if not view.segments:
            raise web.HTTPNotFound(text="the stream has no chapters yet")
        name = quote(view.stream + form.suffix, safe="")
        return web.Response(
            text=await asyncio.to_thread(form.write, view.transcript()),
            content_type=form.media_type,
            headers={"Content-Disposition": f"attachment; filename*=UTF-8''{name}"},
        )

    async def upload(self, request: web.Request) -> web.Response:
        name, options = request.query.get("name", "")[-200:] or "transcript", query_options(request)
        source = BytesIO(await request.read())
        async with self._uploading:
            batches = read_batches(
                source,
                name,
                stream_names([Path(name)])[0] or "transcript",
                request.query.get("from"),
                MAX_UPLOAD_BYTES,
            )
            events = await asyncio.to_thread(_limited, batches)
            names: dict[str, str] = {}
            try:
                events = self._as_new_streams(events, options, names)
                for first in range(0, len(events), UPLOAD_PART):
                    await self._hub.process(events[first : first + UPLOAD_PART])
            finally:
                await self._hub.process([End(stream=stream) for stream in names.values()])
        views = [self._hub.board.views.get(stream) for stream in names.values()]
        if not (details := [view.detail() for view in views if view is not None and view.segments]):
            raise BadEvent(f"{name}: there is no speech in it")
        return json_response(details, 201)

    async def live(self, request: web.Request) -> web.StreamResponse:
        client = Client(self._hub, request)
        self._clients.add(client)
        try:
            await client.serve()
        finally:
            self._clients.discard(client)
        return client.socket

    async def hang_up(self, _: web.Application) -> None:
        await asyncio.gather(
            *(
                client.socket.close(code=WSCloseCode.GOING_AWAY)
                for client in self._clients
                if client.socket.prepared
            )
        )

    def _view(self, request: web.Request) -> View:
        if (view := self._hub.board.views.get(request.match_info["stream"])) is None:
            raise web.HTTPNotFound(text="there is no such stream")
        return view

    def _as_new_streams(
        self, events: list[InputEvent], options: dict[str, bytes], names: dict[str, str]
    ) -> list[InputEvent]:
        """Give an upload's streams ids that are not in use, and the query's options."""
        renamed: list[InputEvent] = []
        for event in events:
            if event.stream not in names:
                if len(names) >= MAX_ENDED_STREAMS:
                    raise BadEvent(f"an upload may hold {MAX_ENDED_STREAMS} streams at most")
                name = self._hub.free_name(event.stream)
                self._hub.claim(name, self)
                names[event.stream] = name
                renamed.append(start_from_headers(options, Start(stream=name)))
            event.stream = names[event.stream]
            renamed.append(start_from_headers(options, event) if isinstance(event, Start) else event)
        return renamed


def _limited(batches: Iterable[list[InputEvent]]) -> list[InputEvent]:
    """A small gzip file can hold any number of lines."""
    events: list[InputEvent] = []
    size = 0
    for batch in batches:
        events += batch
        size += sum(len(getattr(event, "text", "")) + _EVENT_BYTES for event in batch)
        if size > MAX_UPLOAD_BYTES:
            raise BadEvent(f"an upload may hold {MAX_UPLOAD_BYTES >> 20} MiB at most")
    return events


def _number(request: web.Request, name: str, default: int) -> int:
    text = request.query.get(name, str(default))
    if not (text.isascii() and text.isdigit() and len(text) < 16):
        raise web.HTTPBadRequest(text=f"`{name}` must be a whole number")
    return int(text)
