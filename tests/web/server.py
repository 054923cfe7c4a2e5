"""Runs a real server, and talks to it."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import aiohttp

from segue.schemas.decode import encode_event
from tests.speech import newscast

FAST = ("--model", "fast", "--longest", "60")


class Server(str):
    """Its URL."""

    process: subprocess.Popen

    @property
    def port(self):
        return self.rpartition(":")[2]


@contextmanager
def serving(*arguments, port=0, **env):
    """A server that logs nothing. Unless SEGUE_DATA is given, it has a data folder of its own."""
    command = [sys.executable, "-m", "segue", *map(str, arguments), "--port", str(port)]
    with TemporaryDirectory() as data:
        env = os.environ | {"SEGUE_DATA": data} | {name: str(value) for name, value in env.items()}
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as process:
            try:
                line = process.stderr.readline()
                assert "http://" in line, line + process.stderr.read()
                url = Server(line.split()[-1].rstrip("/"))
                url.process = process
                yield url
            finally:
                process.terminate()
                log = process.stderr.read()
                print(log, file=sys.stderr)
            assert log == "" and process.wait() in (0, -signal.SIGKILL)


def request(url, data=None, method=None, **headers):
    """The status, and the body: parsed if it is JSON."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response = opener.open(urllib.request.Request(url, data, headers, method=method))
    except urllib.error.HTTPError as error:
        response = error
    with response:
        text = response.read().decode()
        return response.status, json.loads(
            text
        ) if response.headers.get_content_type() == "application/json" else text


def news_lines(order=range(5), timed=True):
    events = newscast(order, "", timed).events()
    return [encode_event(event).decode() for event in events if hasattr(event, "text")]


def upload(server, name, lines=None, **options):
    """The details of an uploaded transcript."""
    query = urlencode({"name": f"{name}.jsonl", **options}, doseq=True)
    status, details = request(f"{server}/api/transcripts?{query}", "\n".join(lines or news_lines()).encode())
    assert status == 201, details
    return details[0]


def edit(server, stream, **change):
    return request(f"{server}/api/streams/{stream}/edits", json.dumps(change).encode())


def with_client(server, talk):
    async def main():
        connector = aiohttp.TCPConnector(limit=0)
        async with asyncio.timeout(180), aiohttp.ClientSession(str(server), connector=connector) as http:
            return await talk(http)

    return asyncio.run(main())


async def send(socket, lines):
    for line in lines:
        await socket.send_str(line)


async def until_last(socket):
    answers = [await socket.receive_json()]
    while not answers[-1].get("last"):
        answers.append(await socket.receive_json())
    return answers


async def finish(socket):
    await socket.send_json({"type": "end"})
    return await until_last(socket)


def bare(events):
    return [{name: value for name, value in event.items() if name != "cursor"} for event in events]
