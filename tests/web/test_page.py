"""The live page, in Chromium."""

import json

from playwright.sync_api import expect

from segue.schemas.chapters import FORMATS
from tests.web.server import FAST, news_lines, request, serving

expect.set_options(timeout=30_000)
MARKUP = "<img src=x onerror=alert(1)>"


def drop(page, name, text):
    transfer = page.evaluate_handle(
        """([name, text]) => {
            const data = new DataTransfer();
            data.items.add(new File([text], name));
            return data;
        }""",
        [name, text],
    )
    page.dispatch_event("body", "drop", {"dataTransfer": transfer})


def speak(page, lines):
    page.evaluate("(lines) => lines.forEach((line) => socket.send(line))", lines)


def test_a_stream_shows_as_it_arrives_and_to_a_late_viewer(server, page):
    lines = news_lines()
    page.goto(server)
    page.evaluate(
        "(url) => new Promise((open) => { (window.socket = new WebSocket(url)).onopen = () => open(); })",
        f"ws{server[4:]}/api/live?stream=on-air",
    )
    speak(page, [lines[0], json.dumps({"text": MARKUP, "final": False})])
    page.get_by_role("button", name="on-air").click()
    expect(page.locator("#sections")).to_contain_text(json.loads(lines[0])["text"])
    expect(page.locator("#partial")).to_have_text(MARKUP)
    speak(page, lines[1:])
    expect(page.locator("#sections")).to_contain_text(json.loads(lines[-1])["text"])

    titles = [segment["title"] for segment in request(f"{server}/api/streams/on-air/chapters")[1]]
    late = page.context.new_page()
    late.goto(page.url)
    for tab in (page, late):
        expect(tab.locator("#timeline button")).to_have_text(titles)
        expect(tab.locator("#topic")).to_have_text(titles[-1])
        expect(tab.locator("#state")).to_have_text("Live")
        assert tab.locator("#line").get_attribute("d").count("L") > 10
        shown = " ".join(tab.locator("#sections p span").all_text_contents())
        assert shown == " ".join(json.loads(line)["text"] for line in lines)
    speak(page, ['{"type": "end"}'])
    expect(late.locator("#state")).to_have_text("Ended")


def test_a_dropped_transcript_is_chaptered_and_downloads_in_every_format(server, page):
    requests = []
    page.on("request", lambda sent: requests.append(sent.url))
    page.goto(server)
    drop(page, f"{MARKUP}.jsonl", "\n".join([*news_lines(), json.dumps({"text": MARKUP, "speaker": MARKUP})]))
    expect(page.locator("#name")).to_have_text(MARKUP)
    expect(page.locator("#sections")).to_contain_text(MARKUP * 2)
    assert page.locator("#layout img").count() == 0
    assert set(
        page.locator("option").evaluate_all("(options) => options.map((option) => option.value)")
    ) == set(FORMATS)
    for name, form in FORMATS.items():
        page.select_option("#format", name)
        with page.expect_download() as download:
            page.click("#download")
        assert download.value.suggested_filename.endswith(form.suffix) and download.value.path().read_text()
    assert all(url.removeprefix("blob:").startswith(server) for url in requests)

    drop(page, "bad.jsonl", '{"text": 5}')
    expect(page.get_by_role("alert")).to_contain_text("bad.jsonl, line 1")


def test_the_keyboard_reaches_a_chapter(server, page):
    page.set_viewport_size({"width": 1100, "height": 620})
    page.goto(server)
    page.set_input_files(
        "#file", {"name": "keys.jsonl", "mimeType": "text/plain", "buffer": "\n".join(news_lines()).encode()}
    )
    expect(page.locator("#name")).to_have_text("keys")
    page.locator("#choose").focus()
    for key in ("Tab", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#chapters button").nth(1)).to_have_attribute("aria-current", "true")
    expect(page.locator("#timeline button").nth(1)).to_be_focused()
    expect(page.locator("#sections h3").nth(1)).to_be_in_viewport()
    expect(page.locator("#sections h3").first).not_to_be_in_viewport()


def test_the_demo_fits_a_phone_in_light_and_dark(page):
    page.set_viewport_size({"width": 360, "height": 740})
    with serving("demo", "--web", "--speed", 200, *FAST) as url:
        page.goto(url)
        expect(page.locator("#streams b")).to_have_count(2)
        expect(page.locator("#chapters li").nth(2)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")
        page.emulate_media(color_scheme="dark")
        expect(page.locator("body")).to_have_css("background-color", "rgb(16, 19, 24)")
        page.get_by_role("button", name="Light").click()
        expect(page.locator("body")).to_have_css("background-color", "rgb(244, 245, 247)")
    expect(page.get_by_role("status")).to_have_text("Reconnecting…")


def test_the_page_asks_for_the_token(page):
    with serving("web", *FAST, SEGUE_TOKEN="a-long-enough-test-token") as url:
        page.goto(url)
        page.get_by_label("token").fill("a-long-enough-test-token")
        page.keyboard.press("Enter")
        expect(page.locator("#empty")).to_be_visible()
        assert "token" not in page.url
