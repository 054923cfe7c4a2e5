"""The few calls of a Schema Registry's REST API that Confluent's client makes here, on loopback."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from deploy.local_kafka import HOST


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        schemas, asked = self.server.schemas, re.match(r"/schemas/ids/(\d+)", self.path)
        if self.server.down:
            self._answer(503, {"error_code": 50301, "message": "down"})
        elif asked and 0 < int(asked[1]) <= len(schemas):
            self._answer(200, schemas[int(asked[1]) - 1])
        else:
            self._answer(404, {"error_code": 40403, "message": "not found"})

    def do_POST(self):
        schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if schema not in self.server.schemas:
            self.server.schemas.append(schema)
        self.server.subjects.add(self.path.split("/")[2])
        self._answer(200, {**schema, "id": self.server.schemas.index(schema) + 1})

    def _answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def running_registry():
    with ThreadingHTTPServer((HOST, 0), _Handler) as server:
        server.schemas, server.subjects, server.down = [], set(), False
        server.url = f"http://{HOST}:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
