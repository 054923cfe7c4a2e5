"""A loopback proxy in front of a test broker, which can cut a worker off or act at one step of its commit."""

import asyncio
import re
from contextlib import suppress

from deploy.local_kafka import HOST

# The requests of a restore and of a commit, in order, by their API keys.
STEPS = {"fence": 22, "add partitions": 24, "produce": 0, "add offsets": 25, "commit offsets": 28, "end": 26}


class Proxy:
    """Knows each connection's worker by the process id that ends its client id."""

    def __init__(self):
        self.blocked = set()
        self._servers = []
        self._links = {}
        self._trap = None

    async def forward(self, port, broker_port):
        self._servers.append(
            await asyncio.start_server(lambda *client: self._link(*client, broker_port), HOST, port)
        )

    def trap(self, step, after, action, watches):
        """Call `action(pid)` at a watched pid's next request: before it is sent, or `after` its answer."""
        sprung = asyncio.get_running_loop().create_future()
        self._trap = (STEPS[step], watches, after, action, sprung)
        return sprung

    def cut(self, pid):
        for writer, owner in list(self._links.items()):
            if owner == pid:
                writer.transport.abort()

    def close(self):
        for closable in (*self._servers, *self._links):
            closable.close()

    async def _link(self, client_reader, client, broker_port):
        answers = {}

        async def pump(reader, writer, inspect):
            with suppress(OSError, asyncio.IncompleteReadError):
                while True:
                    size = await reader.readexactly(4)
                    frame = await reader.readexactly(int.from_bytes(size))
                    if not inspect(frame) or client.is_closing():
                        break
                    writer.write(size + frame)
            writer.close()

        def request(frame):
            client_id = frame[10 : 10 + int.from_bytes(frame[8:10])]
            pid = self._links[client] = (
                int(own[1]) if (own := re.fullmatch(rb"segue-.*-(\d+)", client_id)) else None
            )
            if pid and self._trap and self._trap[0] == int.from_bytes(frame[:2]) and self._trap[1](pid):
                (_, _, after, action, sprung), self._trap = self._trap, None

                def spring():
                    if not sprung.done():
                        sprung.set_result(pid)
                        return action(pid)
                    return True

                if not after:
                    return spring()
                answers[frame[4:8]] = spring
            return pid not in self.blocked

        def response(frame):
            return answers.pop(frame[:4], lambda: True)()

        with suppress(OSError, asyncio.CancelledError):
            broker_reader, broker = await asyncio.open_connection(HOST, broker_port)
            await asyncio.gather(pump(client_reader, broker, request), pump(broker_reader, client, response))
        client.close()
        self._links.pop(client, None)
