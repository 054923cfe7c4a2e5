"""What a user does on the page, and what they see there."""

import json
import time

from playwright.sync_api import expect

PATIENCE = 60
expect.set_options(timeout=PATIENCE * 1000)
PHONE = {"width": 360, "height": 740}


def drop(page, files):
    expect(page.locator("#layout")).to_be_visible()
    transfer = page.evaluate_handle(
        """(files) => {
            const data = new DataTransfer();
            for (const [name, text] of Object.entries(files)) data.items.add(new File([text], name));
            return data;
        }""",
        files,
    )
    page.dispatch_event("body", "drop", {"dataTransfer": transfer})


def connect(page, server, query):
    """Open a sender's WebSocket, in the page."""
    page.evaluate(
        "(url) => new Promise((open) => { (window.socket = new WebSocket(url)).onopen = () => open(); })",
        f"ws{server[4:]}/api/live?{query}",
    )


def speak(page, lines):
    page.evaluate("(lines) => lines.forEach((line) => socket.send(line))", lines)


def text_of(lines):
    return " ".join(json.loads(line)["text"] for line in lines)


def expect_transcript(page, text):
    read = "(spans) => spans.map((span) => span.textContent).join(' ')"
    deadline = time.monotonic() + PATIENCE
    while (
        shown := page.locator("#sections p span").evaluate_all(read)
    ) != text and time.monotonic() < deadline:
        page.wait_for_timeout(50)
    assert shown == text, f"the page ends with: {shown[-200:]}"


def chapters(page):
    return page.locator("#chapters > li > button")


def downloaded(page, name):
    page.select_option("#format", name)
    with page.expect_download() as download:
        page.click("#download")
    return download.value


def drawn(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
