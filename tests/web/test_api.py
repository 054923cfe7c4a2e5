"""The WebSocket and the HTTP API of a real server."""

import asyncio
import gzip
import json
import subprocess
import sys
from pathlib import Path

import aiohttp
import jsonschema
import pytest

from segue import Segment, Word
from segue.schemas.chapters import FORMATS
from segue.web import board
from tests.formats import messages
from tests.formats.reading import json_lines, segue
from tests.stream.rig import by_stream, until
from tests.web.server import FAST, news_lines, request, serving

ROOT = Path(__file__).parents[2]
NEWS = "\n".join(news_lines())
TOKEN = "a-long-enough-test-token"


def with_client(server, talk):
    async def main():
        async with asyncio.timeout(60), aiohttp.ClientSession(server) as http:
            return await talk(http)

    return asyncio.run(main())


async def send(socket, lines):
    for line in lines:
        await socket.send_str(line)


async def finish(socket):
    await socket.send_json({"type": "end"})
    answers = [await socket.receive_json()]
    while not answers[-1].get("last"):
        answers.append(await socket.receive_json())
    return answers


def expected(stream, *flags):
    events = json_lines(segue("segment", *FAST, *flags, "-", input=NEWS).stdout)
    return by_stream([event | {"stream": stream} for event in events])


def assert_as_specified(server, path, answer):
    spec = request(f"{server}/openapi.json")[1]
    [operation] = spec["paths"][path].values()
    schema = next(iter(operation["responses"].values()))["content"]["application/json"]["schema"]
    jsonschema.validate(answer, schema | {"components": spec["components"]})


def test_many_sockets_each_get_the_events_of_segue_segment(server):
    async def one(http, stream):
        async with http.ws_connect(f"/api/live?stream={stream}&profile=news") as socket:
            await send(socket, news_lines())
            return by_stream(await finish(socket))

    streams = [f"desk{number}" for number in range(6)]
    answers = with_client(server, lambda http: asyncio.gather(*(one(http, stream) for stream in streams)))
    assert answers == [expected(stream, "--profile", "news") for stream in streams]


def test_http_serves_an_open_streams_topic_and_chapters(server):
    url = f"{server}/api/streams/room%2F%7B1%7D"

    async def talk(http):
        async with http.ws_connect("/api/live", params={"stream": "room/{1}"}) as socket:
            await send(socket, [*news_lines(), '{"text": "and now", "final": false}'])
            await until(lambda: request(f"{url}/transcript")[1].get("partial") == "and now")
            detail, progress = request(url)[1], request(f"{url}/transcript?lines_from=1")[1]
            assert detail["open"] and detail["current"]["status"] == "open"
            assert detail["segments"] == request(f"{url}/chapters")[1]
            assert request(f"{url}/chapters?format=vtt")[1].count("-->") == detail["chapters"] > 1
            assert len(progress["lines"]) == len(news_lines()) - 1 and progress["scores"]
            assert_as_specified(server, "/api/streams/{stream}", detail)
            assert_as_specified(server, "/api/streams/{stream}/transcript", progress)
            assert_as_specified(server, "/api/streams", request(f"{server}/api/streams")[1])
        await until(lambda: request(url)[1]["current"]["last"])

    with_client(server, talk)


def test_a_bad_message_gets_an_error_and_the_stream_goes_on(server):
    async def talk(http):
        async with (
            http.ws_connect("/api/live?stream=vendor") as socket,
            http.ws_connect("/api/live") as other,
        ):
            await socket.send_json(messages.deepgram("one two three", 0.0)[0])
            await socket.send_json({"text": "a", "start": "soon"})
            assert "$.start" in (await socket.receive_json())["message"]
            await other.send_json({"stream": "vendor", "text": "an intruder"})
            assert "another client" in (await other.receive_json())["message"]
            assert (await finish(socket))[-1]["end_offset"] == 3

    with_client(server, talk)


def test_a_client_that_lost_its_connection_carries_on(server):
    async def talk(http):
        url, lines = "/api/live?stream=flaky&profile=news", news_lines()
        async with http.ws_connect(url) as socket:
            await send(socket, lines[:2])
            await socket.close(code=aiohttp.WSCloseCode.GOING_AWAY)
        async with http.ws_connect(url) as socket:
            await send(socket, lines[2:])
            return by_stream(await finish(socket))

    assert with_client(server, talk) == expected("flaky", "--profile", "news")


@pytest.mark.parametrize("name", FORMATS)
def test_an_upload_downloads_as_the_command_prints_it(server, tmp_path, name):
    (path := tmp_path / f"{name}.jsonl").write_text(NEWS)
    status, details = request(f"{server}/api/transcripts?name={path.name}", path.read_bytes())
    assert status == 201
    assert_as_specified(server, "/api/transcripts", details)
    download = request(f"{server}/api/streams/{name}/chapters?format={name}")[1]
    printed = segue("segment", *FAST, path, "--to", name).stdout
    if name == "hls":  # Ids derive from the session.
        download, printed = (
            [line.partition(",")[2] for line in text.splitlines()] for text in (download, printed)
        )
    assert (json.loads(printed) if isinstance(download, dict) else printed) == download


def test_uploads_of_one_name_stay_apart(server):
    names = [request(f"{server}/api/transcripts?name=twice.txt", b"Hello.")[1][0]["stream"] for _ in range(2)]
    assert names == ["twice", "twice-2"]


@pytest.mark.parametrize(
    ("path", "data", "status", "message"),
    [
        ("transcripts?name=a.jsonl", b'{"text": 1}', 400, "a.jsonl, line 1"),
        ("transcripts?profile=opera", b"Hello.", 400, "profile"),
        ("transcripts", b"", 400, "no speech"),
        ("transcripts", gzip.compress(b"a" * (40 << 20), 1), 400, "32 MiB"),
        ("streams/nobody", None, 404, "no such stream"),
        ("streams?limit=-1", None, 400, "limit"),
        ("live?from=dragon", None, 400, "deepgram"),
    ],
    ids=range(7),
)
def test_a_bad_request_says_why(server, path, data, status, message):
    answer = request(f"{server}/api/{path}", data)
    assert answer[0] == status and message in answer[1]["message"]


@pytest.mark.parametrize(
    "headers", [{"Host": "other.example"}, {"Origin": "http://other.example"}, {"Origin": "null"}]
)
@pytest.mark.parametrize("path", ["/", "/api/streams", "/api/live"])
def test_other_hosts_and_origins_are_refused(server, path, headers):
    assert request(server + path, **headers)[0] == 403


def test_an_address_other_than_loopback_needs_a_token():
    assert "SEGUE_TOKEN" in segue("web", "--host", "0.0.0.0", status=1).stderr
    assert "16 characters" in segue("web", "--token", "short", status=1).stderr


def test_with_a_token_every_call_needs_it():
    with serving("web", *FAST, SEGUE_TOKEN=TOKEN) as url:
        for path in ("streams", "live", "streams?token=wrong"):
            assert request(f"{url}/api/{path}")[0] == 401
        assert request(f"{url}/api/streams", Authorization=f"Bearer {TOKEN}", Host="newsroom.example") == (
            200,
            [],
        )
        assert request(f"{url}/api/streams?token={TOKEN}")[0] == 200


def test_the_meeting_assistant_example(server):
    command = [sys.executable, ROOT / "examples" / "meeting_assistant.py", server]
    meeting = (ROOT / "segue" / "demo" / "library-meeting.txt").read_text()
    printed = subprocess.run(command, input=meeting, text=True, check=True, capture_output=True).stdout
    assert printed.count("Now: ") == printed.count("\n## ") > 1


def test_the_board_keeps_the_latest_words_and_streams(monkeypatch):
    monkeypatch.setattr(board, "WORD_BUDGET", 1000)
    shown = board.Board()
    for number in range(5000):
        shown.hear(Word(f"w{number}", stream="long"))
    for number in range(500):
        shown.show(
            [Segment("id", f"s{number}", "0", 0, "closed", True, 0, 1, 0, 1, "", [], None, None, None)]
        )
    lines = shown.views["long"].lines
    assert len(lines) < 1000 and (lines[-1].offset, lines[-1].text) == (4999, "w4999")
    assert len(shown.views) == board.MAX_ENDED_STREAMS + 1


def test_a_quiet_socket_gets_its_pending_decisions(server):
    async def talk(http):
        async with http.ws_connect("/api/live") as socket:
            await socket.send_str(news_lines()[0])
            assert (await socket.receive_json())["status"] == "open"
            assert (await finish(socket))[-1]["index"] == 0

    with_client(server, talk)
