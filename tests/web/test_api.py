"""The WebSocket and the HTTP API of a real server."""

import asyncio
import gzip
import json
import subprocess
import sys
from pathlib import Path
from socket import create_connection

import aiohttp
import jsonschema
import pytest

from segue.schemas.chapters import FORMATS
from tests.formats import messages
from tests.formats.reading import json_lines, segue
from tests.stream.rig import by_stream, until
from tests.web.server import FAST, finish, news_lines, request, send, serving, upload, with_client

ROOT = Path(__file__).parents[2]
NEWS = "\n".join(news_lines())
TOKEN = "a-long-enough-test-token"


def expected(stream, *flags):
    events = json_lines(segue("segment", *FAST, *flags, "-", input=NEWS).stdout)
    return by_stream([event | {"stream": stream} for event in events])


def assert_as_specified(server, path, answer):
    spec = request(f"{server}/openapi.json")[1]
    operation = next(iter(spec["paths"][path].values()))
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
        ("live?with=pictures", None, 400, "summaries, hints"),
        ("transcripts?pace=soon", b"Hello.", 400, "in the URL"),
        ("transcripts?name=a.bin", bytes(5000), 400, "a.bin: this is no transcript, sound or video"),
        ("live?from=dragon", None, 400, "deepgram"),
    ],
    ids=range(10),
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


def test_every_call_needs_the_token_and_no_log_holds_it():
    with serving("web", *FAST, SEGUE_TOKEN=TOKEN) as url:
        # `serving` checks that the log stays empty.
        for target in (f"?token={TOKEN}&{'a' * 9000}", f"?token={TOKEN} and more", f"?token={TOKEN}&\x01"):
            with create_connection(("127.0.0.1", int(url.port))) as raw:
                raw.sendall(f"GET /api/streams{target} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
                assert raw.recv(100).split()[1] == b"400"
        for path in (
            "streams",
            "live",
            "streams?token=wrong",
            "streams/a/events",
            "page/stream",
            "corrections",
        ):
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


def test_a_quiet_socket_gets_its_pending_decisions(server):
    async def talk(http):
        async with http.ws_connect("/api/live") as socket:
            await socket.send_str(news_lines()[0])
            assert (await socket.receive_json())["status"] == "open"
            assert (await finish(socket))[-1]["index"] == 0

    with_client(server, talk)


def test_newer_types_come_only_to_a_client_that_asks(server):
    async def talk(http, query):
        async with http.ws_connect(f"/api/live?profile=news&{query}") as socket:
            await send(socket, news_lines())
            return {answer["type"] for answer in await finish(socket)}

    assert with_client(server, lambda http: talk(http, "")) == {"boundary", "segment"}
    asked = with_client(server, lambda http: talk(http, "with=lines,hints&with=scores"))
    assert asked == {"boundary", "segment", "line", "hint", "score"}


def test_a_urls_options_are_the_commands(server, tmp_path):
    items = ["Floods on the river", "Interest rates", "Cup football", "A new planet", "Nurses' strike"]
    (agenda := tmp_path / "agenda.txt").write_text("\n".join(items))
    wanted = expected("paced", "--pace", "30", "--agenda", agenda)

    async def talk(http):
        query = [("stream", "paced"), ("pace", "30"), *(("agenda", item) for item in items)]
        async with http.ws_connect("/api/live", params=query) as socket:
            await send(socket, news_lines())
            return by_stream(await finish(socket))

    assert with_client(server, talk) == wanted
    uploaded = upload(server, "paced-file", pace=30, agenda=json.dumps(items))
    closed = [segment for segment in wanted["paced", "segment"] if segment["status"] == "closed"]
    assert by_stream([one | {"stream": "paced"} for one in uploaded["segments"]]) == {
        ("paced", "segment"): closed
    }
    assert uploaded["choices"]["agenda"] == items


def test_the_transcript_is_the_engines_with_speakers_names_and_times_from_the_start(server):
    def said(text, start, **more):
        return json.dumps(
            {"text": text, "start": 1.8e9 + start, "end": 1.8e9 + start + 2, "speaker": "S1", **more}
        )

    async def talk(http):
        async with http.ws_connect("/api/live?stream=corrected") as socket:
            await send(socket, [said("Good evening all.", 0, id=1), said("Good evening all.", 0, id="1")])
            await send(
                socket, [said("The roof is leaking.", 3, id=2), said("The roof is creaking.", 3, id=2)]
            )
            await socket.send_json({"type": "speaker", "speaker": "S1", "name": "Chair"})
            return (await finish(socket))[-1]

    assert with_client(server, talk)["end_offset"] == 7
    url = f"{server}/api/streams/corrected"
    lines = request(f"{url}/transcript")[1]["lines"]
    assert [(line["speaker"], line["text"]) for line in lines] == [
        ("Chair", "Good evening all."),
        ("Chair", "The roof is creaking."),
    ]
    assert request(url)[1]["origin"] == 1.8e9
    assert "00:00:00.000 --> 00:00:05.000" in request(f"{url}/chapters?format=vtt")[1]
    assert (
        "**Chair:** Good evening all. The roof is creaking." in request(f"{url}/chapters?format=markdown")[1]
    )


def test_a_damaged_upload_keeps_its_speech_and_says_what_is_wrong(server):
    detail = upload(server, "cut", [*news_lines(), '{"text": "and fin'])
    assert detail["words"] == 411 and f"line {len(news_lines()) + 1}" in detail["notices"][0]
