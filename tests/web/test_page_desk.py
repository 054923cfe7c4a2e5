"""The page as a place to check, correct and publish chapters, in Chromium."""

import json

from playwright.sync_api import expect

from segue.schemas.chapters import FORMATS
from tests.speech import STORIES, newscast
from tests.web.pages import (
    PHONE,
    chapters,
    connect,
    downloaded,
    drawn,
    drop,
    expect_transcript,
    speak,
    text_of,
)
from tests.web.server import news_lines, request, upload

MARKUP = "<img src=x onerror=alert(1)>"
AN_HOUR = news_lines([0, 1, 2, 3, 4] * 23)


def test_dropped_files_are_chaptered_or_refused_one_by_one_and_download_in_every_format(server, page):
    requests = []
    page.on("request", lambda sent: requests.append(sent.url))
    page.goto(server)
    good = "\n".join([*news_lines(), json.dumps({"text": MARKUP, "speaker": MARKUP})])
    drop(page, {"bad.jsonl": '{"text": 5}', f"{MARKUP}.jsonl": good})
    expect(page.locator("#name")).to_have_text(MARKUP)
    expect(page.locator("#state")).to_have_text("Ended")
    expect(page.get_by_role("alert")).to_contain_text("bad.jsonl, line 1")
    expect(page.locator("#sections")).to_contain_text(MARKUP * 2)
    assert page.locator("#layout img").count() == 0
    for name, suffix in [*((name, form.suffix) for name, form in FORMATS.items()), ("training", ".jsonl")]:
        file = downloaded(page, name)
        assert file.suggested_filename.endswith(suffix) and file.path().read_text()
    assert all(url.removeprefix("blob:").startswith(server) for url in requests)

    drop(page, {"...vtt": "WEBVTT\n\n00:01.000 --> 00:20.000\nJust the one topic today.\n"})
    expect_transcript(page, "Just the one topic today.")
    expect(page.locator("#state")).to_have_text("Ended")
    downloaded(page, "youtube")
    expect(page.get_by_role("alert").last).to_contain_text("YouTube needs 3 chapters")


def test_a_phone_gets_only_formats_that_work_and_its_errors_and_notices_in_view(server, page):
    page.set_viewport_size(PHONE)
    page.goto(server)
    drop(page, {"untimed.txt": "\n".join(STORIES[0])})
    expect(page.locator("#name")).to_have_text("untimed")
    expect(page.locator("#format option")).to_have_text(["Markdown", "Table", "For segue train"])
    assert downloaded(page, "table").path().read_text().startswith("untimed\n")
    drop(page, {"empty.txt": ""})
    expect(page.get_by_role("alert")).to_be_in_viewport()
    expect(page.locator("#download")).to_be_in_viewport()

    hurried = [json.loads(line) for line in news_lines()]
    for line in hurried:
        line["start"], line["end"] = round(line["start"] * 1000), round(line["end"] * 1000)
    drop(page, {"milliseconds.jsonl": "\n".join(map(json.dumps, hurried))})
    expect(page.locator("#notices")).to_contain_text("millisecond")


def test_an_hour_is_whole_beside_300_streams_and_is_searched_and_reached_by_keyboard(server, page):
    page.goto(f"{server}/#stream=hour")
    connect(page, server, "")
    speak(page, [json.dumps({"stream": f"crowd-{number}", "text": "Hello."}) for number in range(300)])
    detail = upload(server, "hour", AN_HOUR)
    assert detail["time"] > 3600
    expect_transcript(page, text_of(AN_HOUR))
    markdown = downloaded(page, "markdown").path().read_text()
    assert markdown.count(STORIES[0][5]) >= 23 and markdown.endswith(f"{STORIES[4][-1]}\n")
    page.evaluate("socket.close()")

    labels = page.locator("#timeline span").all_text_contents()
    for label, chapter in zip(labels, detail["recap"], strict=True):
        words = label.removesuffix("…").split()
        assert words in (chapter["title"].split()[: len(words)], [str(chapter["index"] + 1)])

    page.reload()
    expect(chapters(page)).to_have_count(detail["chapters"])
    stops = 0
    while not page.evaluate("document.activeElement.matches('#chapters button')"):
        page.keyboard.press("Tab")
        stops += 1
        assert stops <= 8
    for key in ("End", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#sections h3").last).to_be_in_viewport()

    page.get_by_label("Search this stream").fill("STARLIGHT, that pass")
    # It is said 23 times, and the search also finds it in titles.
    matches = 23 + sum("starlight that pass" in chapter["title"].lower() for chapter in detail["recap"])
    expect(page.locator("#found")).to_have_text(f"1 of {matches}")
    page.keyboard.press("Shift+Enter")
    expect(page.locator("#found")).to_have_text(f"{matches} of {matches}")
    expect(page.locator("#sections p", has_text="starlight").last).to_be_in_viewport()
    assert page.evaluate("[...CSS.highlights.get('current-match')].join()") == "starlight that passed"
    page.get_by_label("Title", exact=True).fill("Café crème")
    page.keyboard.press("Enter")
    page.get_by_label("Search this stream").fill("cafe")
    expect(page.locator("#found")).to_contain_text("of 1")
    expect(page.locator("#chapters .match .title")).to_have_text("Café crème")


def test_chapters_are_corrected_by_mouse_and_by_keyboard(server, page):
    def offsets():
        expect(page.locator("#busy")).to_be_empty()
        return [chapter["offset"] for chapter in request(f"{server}/api/streams/desk")[1]["recap"]]

    found, sentences = (
        [chapter["offset"] for chapter in upload(server, "desk")["recap"]],
        newscast().offsets(),
    )
    page.goto(f"{server}/#stream=desk")
    page.locator("#sections p span").first.click(position={"x": 20, "y": 8})
    for key in ("ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    drawn(page)
    assert page.evaluate("[...CSS.highlights.get('picked')].join()") == STORIES[0][2]
    for key in ("Enter", "Enter"):
        page.keyboard.press(key)
    expect(chapters(page)).to_have_count(len(found) + 1)
    expect(chapters(page).nth(1)).to_have_attribute("aria-current", "true")
    assert offsets()[1] == sentences[2]

    page.get_by_label("Title", exact=True).clear()
    page.keyboard.type(MARKUP)
    page.keyboard.press("Enter")
    page.get_by_label("Kind", exact=True).select_option("advert")
    expect(chapters(page).nth(1)).to_contain_text(f"{MARKUP}Advert · Edited")
    page.get_by_role("button", name="Later", exact=True).click()
    expect(page.locator("#undo")).to_have_text("Undo move")
    assert offsets()[1] == sentences[3]
    assert "&lt;img src=x" in downloaded(page, "vtt").path().read_text()
    page.get_by_label("No adverts").check()
    assert "img" not in downloaded(page, "vtt").path().read_text()

    page.get_by_role("button", name="Chapter again").click()
    page.get_by_role("dialog").get_by_label("Chapters").select_option(label="More")
    page.get_by_label("Agenda, one item a line").fill("Interest rates\n\nParking\n")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#agenda span")).to_have_text(["1. Interest rates", "2. Parking"])
    expect(page.locator("#agenda li").last).to_contain_text("not reached")
    page.get_by_role("tab", name="Catch up").click()
    expect(page.locator("#recap h3").nth(1)).to_contain_text(MARKUP)
    page.get_by_role("button", name="Join previous").click()
    expect(page.locator("#undo")).to_have_text("Undo join")
    assert sentences[3] not in offsets()

    for label in ("new options", "move", "kind", "rename", "new chapter", ""):
        page.keyboard.press("Control+z")
        expect(page.locator("#undo")).to_have_text(f"Undo {label}".strip())
    assert offsets() == found
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#streams b").get_by_text("desk", exact=True)).to_have_count(0)
    assert request(f"{server}/api/streams/desk")[0] == 404
