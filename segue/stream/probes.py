"""Serves `/metrics`, `/livez` and `/readyz`, from a thread of its own."""

import socket
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import make_wsgi_app

from segue.schemas import BadOptions
from segue.stream.metrics import READY

# One turn may have to wait for an LLM.
STALL_SECONDS = 300
BROKER_SILENCE_SECONDS = 10


class Health:
    """Live while the worker's loop turns. Ready while its partitions are restored and the broker answers."""

    def __init__(self) -> None:
        self._reported_at = time.monotonic()
        self._serving = False
        self._answered_at = 0.0

    def beat(self) -> None:
        self._reported_at = time.monotonic()

    def report(self, serving: bool, answered_at: float) -> None:
        self.beat()
        self._serving = serving
        self._answered_at = answered_at

    def live(self) -> bool:
        return time.monotonic() - self._reported_at < STALL_SECONDS

    def ready(self) -> bool:
        return self._serving and time.time() - self._answered_at < BROKER_SILENCE_SECONDS


class _Handler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, *_: object) -> None:
        """A line for each probe would drown the log."""


@contextmanager
def serving(health: Health, host: str, port: int) -> Iterator[None]:
    READY.set_function(health.ready)
    metrics = make_wsgi_app()
    probes = {"/livez": health.live, "/readyz": health.ready}

    def app(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        if path == "/metrics":
            body: Iterable[bytes] = metrics(environ, start_response)
            return body
        status = (
            "404 Not Found"
            if path not in probes
            else "200 OK"
            if probes[path]()
            else "503 Service Unavailable"
        )
        start_response(status, [("Content-Type", "text/plain")])
        return [f"{status}\n".encode()]

    class Server(ThreadingMixIn, WSGIServer):
        daemon_threads = True
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

    try:
        server = make_server(host, port, app, Server, _Handler)
    except OSError as error:
        raise BadOptions(f"cannot serve metrics on {host}:{port}: {error.strerror}") from error
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
