"""One client's large input neither holds the others up nor stays in memory."""

import asyncio
import json

import psutil

from tests.speech import STORIES
from tests.web.server import FAST, finish, serving, with_client

STORY = " ".join(sentence for story in STORIES for sentence in story)


def test_a_live_client_is_answered_while_long_lines_are_read(server):
    text = " ".join(f"{STORY} Item {number}." for number in range(100))

    async def as_upload(http):
        async with http.post("/api/transcripts?name=wall.txt", data=text.encode()) as answer:
            return (await answer.json())[0]["words"]

    async def as_message(http):
        async with http.ws_connect("/api/live") as socket:
            await socket.send_json({"text": text})
            return (await finish(socket))[-1]["end_offset"]

    async def talk(http, send_long):
        """How far the long text had got, after each answer to a live client."""
        long, seen = asyncio.create_task(send_long(http)), set()
        async with http.ws_connect("/api/live?with=lines") as socket:
            while not long.done():
                await socket.send_json({"text": f"Word {len(seen)} {asyncio.get_running_loop().time()}."})
                while (await socket.receive_json())["type"] != "line":
                    pass
                async with http.get("/api/streams") as answer:
                    seen |= {
                        one["words"] for one in await answer.json() if one["words"] > 5000 and one["open"]
                    }
        assert await long == len(text.split())
        return seen

    for send_long in (as_upload, as_message):
        assert len(with_client(server, lambda http: talk(http, send_long))) > 5  # noqa: B023


def test_huge_words_do_not_stay_in_memory():
    async def talk(http, count):
        async with http.ws_connect("/api/live") as socket:
            for number in range(count):
                await socket.send_str(json.dumps({"text": f"{number}{'x' * 1_000_000}", "id": number}))
            await socket.send_str("not JSON")
            while (await socket.receive_json())["type"] != "error":
                pass
            return process.memory_info().rss

    with serving("web", *FAST) as server:
        process = psutil.Process(server.process.pid)
        before = with_client(server, lambda http: talk(http, 10))
        assert with_client(server, lambda http: talk(http, 150)) - before < 60 << 20
