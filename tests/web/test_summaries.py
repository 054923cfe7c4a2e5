"""The embedded writer's titles and summaries, on the WebSocket, in the recap and on the page."""

import pytest
from playwright.sync_api import expect

from tests.formats.reading import segue
from tests.speech import STORIES
from tests.web.server import FAST, edit, finish, news_lines, request, send, serving, upload, with_client

WRITER = (*FAST, "--writer", "embedded")


@pytest.fixture(scope="module")
def server():
    with serving("web", *WRITER) as url:
        yield url


def test_summaries_follow_their_segments_to_a_client_that_asks(server):
    async def talk(http):
        async with http.ws_connect("/api/live?stream=written&profile=news&with=summaries") as socket:
            await send(socket, news_lines([0, 1]))
            events = await finish(socket)
            last = {"type": "summary", "index": events[-1]["index"], "status": "closed"}
            while not any(last.items() <= event.items() for event in events):
                events.append(await socket.receive_json())
            return events

    events = with_client(server, talk)
    closed = [(event["type"], event["index"]) for event in events if event.get("status") == "closed"]
    summaries = [event for event in events if event["type"] == "summary" and event["status"] == "closed"]
    assert all(
        closed.index(("segment", one["index"])) < closed.index(("summary", one["index"])) for one in summaries
    )
    recap = request(f"{server}/api/streams/written")[1]["recap"]
    assert [(one["title"], one["summary"]) for one in recap] == [
        (one["title"], one["summary"]) for one in summaries
    ]
    assert all(one["summary"] for one in recap) and "excerpt" not in {event["type"] for event in events}


def test_an_upload_downloads_with_the_commands_recap_and_an_added_chapter_is_written_up(server, tmp_path):
    (path := tmp_path / "recap.jsonl").write_text("\n".join(news_lines([2, 3])))
    upload(server, "recap", news_lines([2, 3]))
    printed = segue("segment", *WRITER, path, "--to", "markdown").stdout
    assert request(f"{server}/api/streams/recap/chapters?format=markdown")[1] == printed
    first, added = edit(server, "recap", type="add", offset=len(" ".join(STORIES[2][:3]).split()))[1][
        "recap"
    ][:2]
    assert first["summary"][:30] in " ".join(STORIES[2][:3]) and added["summary"][:30] not in " ".join(
        STORIES[2][:3]
    )
    edit(server, "recap", type="rename", offset=added["offset"], title="Mine")
    moved = edit(server, "recap", type="move", offset=added["offset"], to=len(STORIES[2][0].split()))[1][
        "recap"
    ][1]
    assert moved["title"] == "Mine" and moved["summary"]


def test_the_page_shows_summaries_and_a_catch_up(server, page):
    recap = upload(server, "shown", news_lines([3, 4]))["recap"]
    page.goto(f"{server}/#stream=shown")
    expect(page.locator("#topic")).to_have_text(recap[0]["title"])
    expect(page.locator("#summary")).to_have_text(recap[0]["summary"])
    page.get_by_role("tab", name="Catch up").click()
    expect(page.locator("#recap p")).to_have_text([chapter["summary"] for chapter in recap])
