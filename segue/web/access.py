"""Who may ask: pages of this server's own origin, on loopback or with the token."""

import hmac
import ipaddress
import logging
import re
from urllib.parse import urlsplit

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler, Middleware

from segue.schemas import SegueError
from segue.schemas.api import Problem
from segue.web.desk.board import DeskFull

SHORTEST_TOKEN = 16
PROTOCOL = "segue"
_TOKEN_PROTOCOL = re.compile(rf"{PROTOCOL}, ?token\.((?:[0-9a-f]{{2}})+)")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def json_response(value: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type="application/json")


def guard(token: str | None) -> Middleware:
    """Refuses strangers, and answers every error as a `Problem`."""

    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        response: web.StreamResponse
        try:
            _check(request, token)
            response = await handler(request)
        except web.HTTPError as error:
            response = json_response(Problem(error.text or error.reason), error.status)
        except SegueError as error:
            response = json_response(Problem(str(error)), 507 if isinstance(error, DeskFull) else 400)
        return response

    return middleware


def _check(request: web.Request, token: str | None) -> None:
    host, origin = request.headers.get("Host", ""), request.headers.get("Origin")
    try:
        hostname, origin_host = urlsplit(f"//{host}").hostname, origin and urlsplit(origin).netloc
    except ValueError as error:
        raise web.HTTPForbidden(text="the Host or Origin header is malformed") from error
    # With no token, another site's name for this address would let that site's pages read the answers.
    if token is None and not is_loopback(hostname):
        raise web.HTTPForbidden(text="with no token, the server answers to loopback names only")
    if origin is not None and (origin_host or "").lower() != host.lower():
        raise web.HTTPForbidden(text="pages of other origins may not call this server")
    if token is not None and request.path.startswith("/api/"):
        shown = _shown_token(request)
        if not hmac.compare_digest(shown, token.encode(errors="replace")):
            wrong = "that token is not right; send it as" if shown else "this server needs its token, as"
            raise web.HTTPUnauthorized(text=f"{wrong} `Authorization: Bearer TOKEN`")


def _shown_token(request: web.Request) -> bytes:
    # A browser cannot set headers on a WebSocket or an EventSource.
    if match := _TOKEN_PROTOCOL.fullmatch(request.headers.get("Sec-WebSocket-Protocol", "")):
        return bytes.fromhex(match[1])
    shown = request.headers.get("Authorization", "").removeprefix("Bearer ") or request.query.get("token", "")
    return shown.encode(errors="replace")


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def discreet_logger() -> logging.Logger:
    """For aiohttp's errors. A malformed request's quotes it, token and all, and its client has been told."""

    def is_not_about_a_request(record: logging.LogRecord) -> bool:
        about_request = HttpProcessingError | web.RequestPayloadError | ConnectionError
        return not (record.exc_info and isinstance(record.exc_info[1], about_request))

    logger = logging.getLogger(__name__)
    logger.addFilter(is_not_about_a_request)
    return logger
