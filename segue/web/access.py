"""Who may ask: pages of this server's own origin, on loopback or with the token."""

import hmac
import ipaddress
from urllib.parse import urlsplit

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from segue.schemas import SegueError
from segue.schemas.api import Problem

SHORTEST_TOKEN = 16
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
            response = json_response(Problem(str(error)), 400)
        if not response.prepared:
            response.headers.update(_HEADERS)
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
        # A browser cannot set headers on a WebSocket.
        shown = request.headers.get("Authorization", "").removeprefix("Bearer ") or request.query.get(
            "token", ""
        )
        if not hmac.compare_digest(shown.encode(errors="replace"), token.encode(errors="replace")):
            raise web.HTTPUnauthorized(text="this server needs its token, as `Authorization: Bearer TOKEN`")
