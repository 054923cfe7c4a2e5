"""Clients that follow a stream which another sends."""

import asyncio
import json
import random

from tests.web.server import FAST, bare, finish, news_lines, send, serving, until_last, with_client


async def server_sent(response):
    """Each event, checked against its `id`."""
    async for line in response.content:
        if line.startswith(b"id: "):
            cursor = line[4:].strip().decode()
        elif line.startswith(b"data: "):
            event = json.loads(line[6:])
            assert event["cursor"] == cursor
            yield event


def test_viewers_that_come_early_or_late_or_keep_dropping_all_get_what_the_sender_gets(server):
    url, rng = "/api/streams/viewed/events?with=lines", random.Random(0)

    async def dropping_socket(http):
        events = []
        while not (events and events[-1].get("last")):
            async with http.ws_connect(f"{url}&after={events[-1]['cursor'] if events else ''}") as socket:
                for _ in range(rng.randint(1, 9)):
                    events.append(await socket.receive_json())
                    if events[-1].get("last"):
                        break
        return events

    async def dropping_event_source(http):
        events = []
        while not (events and events[-1].get("last")):
            async with http.get(
                url, headers={"Last-Event-ID": events[-1]["cursor"]} if events else {}
            ) as answer:
                assert answer.content_type == "text/event-stream"
                async for event in server_sent(answer):
                    events.append(event)
                    if event.get("last") or rng.random() < 0.2:
                        break
        return events

    async def talk(http):
        early = [await http.ws_connect(url) for _ in range(50)]
        viewers = asyncio.gather(*map(until_last, early), dropping_socket(http), dropping_event_source(http))
        async with http.ws_connect("/api/live?stream=viewed&with=lines") as socket:
            await send(socket, news_lines())
            sent = await finish(socket)
        return sent, [*await viewers, await dropping_event_source(http)]

    sent, viewed = with_client(server, talk)
    assert {event["type"] for event in sent} == {"line", "segment", "boundary"}
    assert all(bare(events) == sent for events in viewed)


def test_a_viewer_resumes_across_a_restart_and_into_the_next_session(tmp_path):
    async def speak(http):
        async with http.ws_connect("/api/live?stream=daily") as socket:
            await send(socket, news_lines())
            return await finish(socket)

    async def view(http, after, sessions):
        async with http.ws_connect(f"/api/streams/daily/events?after={after}") as socket:
            return [event for _ in range(sessions) for event in await until_last(socket)]

    with serving("web", *FAST, SEGUE_DATA=tmp_path) as server:
        first = with_client(server, speak)
        seen = with_client(server, lambda http: view(http, "", 1))[:2]
    with serving("web", *FAST, SEGUE_DATA=tmp_path) as server:
        second = with_client(server, speak)
        seen += with_client(server, lambda http: view(http, seen[-1]["cursor"], 2))
        assert bare(seen) == first + second and first[0]["session"] != second[0]["session"]
        assert bare(with_client(server, lambda http: view(http, "", 1))) == second
