"""The page as it follows streams, in Chromium."""

import json
import re
import signal
from urllib.parse import urlencode

from playwright.sync_api import expect

from segue import Boundary, Engine, Hint, Options, Start
from segue.schemas.decode import decode_event
from tests.speech import STORIES
from tests.web.pages import PHONE, chapters, connect, drawn, drop, expect_transcript, speak, text_of
from tests.web.server import FAST, news_lines, request, serving, upload

MARKUP = "<img src=x onerror=alert(1)>"
TOKEN = "a-long-enough-test-token"


def test_a_link_waits_for_its_stream_which_shows_as_it_arrives_and_to_a_late_viewer(server, page):
    lines = news_lines()
    page.goto(f"{server}/#stream=on-air")
    expect(page.get_by_role("heading", name="Waiting for “on-air”")).to_be_visible()
    connect(page, server, "stream=on-air")
    speak(page, [lines[0], json.dumps({"text": MARKUP, "final": False})])
    expect_transcript(page, text_of(lines[:1]))
    expect(page.locator("#partial")).to_have_text(MARKUP)
    speak(page, lines[1:])
    expect_transcript(page, text_of(lines))

    titles = [segment["title"] for segment in request(f"{server}/api/streams/on-air/chapters")[1]]
    late = page.context.new_page()
    late.goto(f"{server}/#stream=other")
    late.evaluate("location.hash = 'stream=on-air'")
    for tab in (page, late):
        expect(chapters(tab).locator(".title")).to_have_text(titles)
        expect(tab.locator("#topic")).to_have_text(titles[-1])
        expect(tab.locator("#state")).to_have_attribute("data-state", re.compile("Live|Quiet"))
        expect_transcript(tab, text_of(lines))
        assert tab.locator("#line").get_attribute("d").count("L") > 10
    page.evaluate("socket.close(4000)")
    expect(late.locator("#state")).to_have_text("Paused")
    expect(late.locator("#notices")).to_contain_text("connection broke")
    connect(page, server, "stream=on-air")
    speak(page, ['{"type": "end"}'])
    expect(late.locator("#state")).to_have_text("Ended")
    expect(late.locator("#topic")).to_have_text(
        request(f"{server}/api/streams/on-air")[1]["recap"][-1]["title"]
    )


def test_corrections_late_lines_names_and_clock_times_show_as_the_engine_has_them(server, page):
    def said(text, start, **more):
        return json.dumps(
            {"text": text, "start": 72_000 + start, "end": 72_002 + start, "speaker": 1, **more}
        )

    page.goto(f"{server}/#stream=mended")
    connect(page, server, "stream=mended")
    opening = [said(text, 5 * number - 35) for number, text in enumerate(STORIES[0])]
    lines = [*opening, said("The roof is leaking.", 0, id=1), said("It needs new tiles.", 6)]
    speak(page, lines)
    expect_transcript(page, text_of(lines))
    name = json.dumps({"type": "speaker", "speaker": 1, "name": MARKUP})
    speak(
        page, [said("The old roof is creaking.", 0, id=1), said("Listen to it.", 3), name, '{"type": "end"}']
    )
    expect(page.locator("#state")).to_have_text("Ended")
    expect_transcript(
        page,
        " ".join(line["text"] for line in request(f"{server}/api/streams/mended/transcript")[1]["lines"]),
    )
    expect(page.locator("#sections")).to_contain_text("creaking")
    expect(page.locator("#sections b").first).to_have_text(MARKUP)
    expect(page.locator("#clock")).to_have_text("0:43")
    expect(chapters(page).first.locator("time")).to_have_text("0:00")


def test_hints_the_agenda_returns_and_sections_show_as_the_engine_gives_them(server, page):
    lines, items = news_lines([0, 1, 2, 0, 3]), ["Floods", "Interest rates", "Cup football", "Parking fees"]
    engine = Engine(Options(model="fast", longest=60), hints=True)
    engine.process([Start(profile="news", agenda=items)])
    hinted = next(
        count
        for count, line in enumerate(lines, 1)
        if (kinds := set(map(type, engine.process([decode_event(line)])))) >= {Hint} and Boundary not in kinds
    )
    page.goto(f"{server}/#stream=planned")
    connect(page, server, urlencode({"stream": "planned", "profile": "news", "agenda": items}, doseq=True))
    speak(page, lines[:hinted])
    expect(page.locator("#hint")).to_be_visible()
    expect(page.get_by_text("The topic may be changing")).to_be_visible()
    expect(page.locator("#agenda [data-state=current]")).to_contain_text("now")

    speak(page, [*lines[hinted:], '{"type": "end"}'])
    expect(page.locator("#state")).to_have_text("Ended")
    expect(page.locator("#hint")).to_be_hidden()
    expect(page.locator("#agenda [data-state=done] span")).to_contain_text(items[:3])
    expect(page.locator("#agenda li").last).to_contain_text("not reached")
    expect(chapters(page).nth(3)).to_contain_text("Item 1 · Returns to 0:00")

    recap = upload(server, "nested", lines, shortest=60, longest=600)["recap"]
    sections = [part["title"] for chapter in recap for part in chapter["sections"]]
    page.goto(f"{server}/#stream=nested")
    expect(page.locator("#chapters ol .title")).to_have_text(sections)
    page.locator("#chapters ol button").last.click()
    expect(page.locator("#sections strong", has_text=sections[-1])).to_be_in_viewport()


def test_a_long_live_stream_keeps_the_readers_place_and_selection(server, page):
    lines = iter(news_lines([0, 1, 2, 3, 4] * 16))
    heard = []

    def go_on(count):
        heard.extend(more := [next(lines) for _ in range(count)])
        speak(page, more)
        expect_transcript(page, text_of(heard))
        drawn(page)

    def top(pane):
        return page.locator(pane).evaluate("(pane) => pane.scrollTop")

    page.goto(f"{server}/#stream=long")
    connect(page, server, "stream=long")
    go_on(400)
    expect(chapters(page).last).to_be_in_viewport()
    for pane in ("#chapters", "#transcript"):
        page.locator(pane).evaluate("(pane) => { pane.scrollTop -= 3; }")
    before = top("#chapters"), top("#transcript")
    go_on(20)
    assert (top("#chapters"), top("#transcript")) == before and min(before) > 0

    third = chapters(page).nth(2)
    third.click()
    go_on(20)
    expect(third).to_be_in_viewport()
    expect(page.locator("#sections h3").nth(2)).to_be_in_viewport()
    expect(page.locator("#timeline button").nth(2)).to_have_attribute("aria-current", "true")
    expect(page.locator("#topic")).to_have_text(third.locator(".title").text_content())

    page.get_by_role("button", name="Follow live").click()
    expect(page.locator("#sections p").last).to_be_in_viewport()
    page.locator("#sections p span").last.evaluate(
        "({ firstChild: text }) => getSelection().setBaseAndExtent(text, 0, text, 12)"
    )
    selected = page.evaluate("getSelection().toString()")
    go_on(1)
    assert page.evaluate("getSelection().toString()") == selected and len(selected) == 12

    page.set_viewport_size(PHONE)
    drawn(page)
    blocks = page.locator("#timeline button").evaluate_all("(all) => all.map((block) => block.offsetWidth)")
    assert min(blocks) >= 43 and page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_the_page_says_when_the_server_freezes_and_shows_new_speech_after_a_restart(page, tmp_path):
    with serving("web", *FAST, SEGUE_DATA=tmp_path) as server:
        page.goto(server)
        expect(page.get_by_role("button", name="Chapter a file")).to_be_in_viewport()
        connect(page, server, "stream=daily")
        speak(page, news_lines([0]))
        expect_transcript(page, text_of(news_lines([0])))
        server.process.send_signal(signal.SIGSTOP)
        try:
            expect(page.locator("#state")).to_have_text("Offline")
            expect(page.locator("#connection")).to_contain_text("not answering")
        finally:
            server.process.send_signal(signal.SIGCONT)
    drop(page, {"late.txt": "Hello."})
    expect(page.get_by_role("alert")).to_contain_text("late.txt: The server cannot be reached. Check that")
    page.get_by_role("button", name="Close").click()
    expect(page.get_by_role("alert")).to_have_count(0)

    with serving("web", *FAST, port=server.port, SEGUE_DATA=tmp_path):
        expect(page.locator("#state")).to_have_text("Ended")
        connect(page, server, "stream=daily")
        speak(page, news_lines([1]))
        expect_transcript(page, text_of(news_lines([1])))
        expect(page.locator("#connection")).to_be_empty()
        page.locator("#streams button").nth(1).click()
        expect_transcript(page, text_of(news_lines([0])))


def test_a_wrong_token_gets_another_try_and_then_212_streams_can_be_searched(page):
    names = [
        "Radio Zürich, the regional evening bulletin",
        "Oslo",
        *(f"call-{number}" for number in range(210)),
    ]
    with serving("web", *FAST, SEGUE_TOKEN=TOKEN) as server:
        page.goto(server)
        for wrong in ("wrong", TOKEN.replace("-", " "), f"Bearer {TOKEN}", f"“{TOKEN}”"):
            page.get_by_label("token").fill(wrong)
            page.keyboard.press("Enter")
            expect(page.get_by_role("alert")).to_contain_text("That token is not right")
            page.reload()
        urls = []
        page.on("websocket", lambda socket: urls.append(socket.url))
        page.get_by_label("token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.locator("#empty")).to_be_visible()
        assert urls and TOKEN not in " ".join([*urls, page.url])

        connect(page, server, f"token={TOKEN}")
        speak(page, [json.dumps({"stream": name, "text": "Hello."}) for name in names])
        expect(page.locator("#count")).to_have_text("212 streams")
        page.get_by_role("button", name="Show more").click()
        expect(page.locator("#streams li")).to_have_count(212)
        for search, name in (("zurich", names[0]), ("oslo ", "Oslo")):
            page.get_by_label("Find a stream").fill(search)
            expect(page.locator("#streams b")).to_have_text([name])
            assert page.locator("#streams b").evaluate("(name) => name.scrollWidth <= name.clientWidth")
        expect(page.locator("#count")).to_have_text("1 of 212 streams")
        page.get_by_label("Find a stream").fill("lima")
        expect(page.get_by_text("No stream's name has “lima” in it.")).to_be_visible()


def test_the_demo_fits_a_phone_ends_on_its_last_topic_and_replays(page):
    page.set_viewport_size(PHONE)
    with serving("demo", "--web", "--speed", 200, *FAST) as url:
        page.goto(f"{url}/#stream=evening-news")
        expect(page.locator("#state")).to_have_text("Ended")
        ended = request(f"{url}/api/streams/evening-news")[1]
        expect(page.locator("#topic")).to_have_text(ended["recap"][-1]["title"])
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        with page.expect_response("**/replay*"):
            page.get_by_role("button", name="Replay").click()
        expect(page.locator("#state")).to_have_text("Ended")
        expect(page.locator("#streams b")).to_have_count(2)
        assert request(f"{url}/api/streams/evening-news")[1]["epoch"] > ended["epoch"]

        expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")
        page.emulate_media(color_scheme="dark")
        expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")
        page.get_by_role("button", name="Light", exact=True).click()
        expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")
