"""A vendor's feed through a real broker and worker, to the web server and the subscriber example."""

import asyncio
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import aiohttp
from playwright.sync_api import expect

from tests.formats import messages
from tests.speech import newscast
from tests.stream.rig import FAST, Rig, by_stream, segment, until
from tests.web.pages import chapters, downloaded, expect_transcript, text_of
from tests.web.server import bare, edit, news_lines, request, serving

SUBSCRIBER = Path(__file__).parents[2] / "examples" / "kafka_subscriber.py"


def following(rig):
    topics = {name: rig.topic(name) for name in ("input", "segments", "boundaries", "scores", "summaries")}
    flags = [part for name, topic in topics.items() for part in (f"--{name}", topic)]
    return "web", *FAST, "--bootstrap", rig.connection.bootstrap, "--hints-topic", rig.topic("hints"), *flags


def test_a_raw_feed_reaches_a_late_viewer_and_a_plain_subscriber(bootstrap, tmp_path):
    feed = [
        json.dumps(message)
        for line in newscast().lines
        for message in messages.assemblyai(line.text, round(line.start * 1.4))
    ]
    (log := tmp_path / "tv.jsonl").write_text("\n".join(feed))
    expected = segment(*FAST, "--granularity", "fine", log)

    async def send(rig, payloads):
        async with rig.producer() as producer:
            for payload in payloads:
                await producer.send(rig.input, payload.encode(), b"tv", headers=[("granularity", b"fine")])
        await rig.drained()

    async def main(rig):
        rig.serve("--scores", rig.topic("scores"), "--quiet-after", "off")
        await send(rig, [*feed[:-30], "not JSON"])
        with serving(*following(rig)) as server, serving(*following(rig), "--no-history") as late:
            url = f"{server}/api/streams/tv"
            await until(lambda: request(url)[1].get("chapters", 0) > 1)
            assert request(url)[1]["open"]
            await send(rig, [*feed[-30:], '{"type": "end"}'])
            await until(lambda: not request(url)[1]["open"] and request(f"{url}/transcript")[1]["scores"])
            progress = request(f"{url}/transcript")[1]
            assert progress["aligned"] and len(progress["lines"]) == expected[-1]["end_offset"]
            closed = [event for event in expected if event.get("status") == "closed"]
            assert by_stream(request(url)[1]["segments"]) == by_stream(closed)
            async with aiohttp.ClientSession() as http, http.ws_connect(f"{url}/events") as viewer:
                viewed = [await viewer.receive_json(timeout=60) for _ in expected]
            assert by_stream(bare(viewed)) == by_stream(expected)

            url = f"{late}/api/streams/tv"
            ending = " ".join(line["text"] for line in progress["lines"][-10:])
            await until(lambda: ending in request(f"{url}/chapters?format=markdown")[1])
            await until(lambda: not request(url)[1]["open"])
            assert not request(url)[1]["aligned"] and len(request(f"{late}/api/streams")[1]) == 1
            assert edit(late, "tv", type="add", offset=5)[0] == 400
            assert edit(late, "tv", type="rename", offset=0, title="Mine")[0] == 200

    with closing(Rig(bootstrap, tmp_path)) as rig:
        asyncio.run(main(rig))
    with subprocess.Popen(
        [sys.executable, SUBSCRIBER, bootstrap, rig.boundaries], stdout=subprocess.PIPE, text=True
    ) as subscriber:
        try:
            for event in expected:
                if event["type"] == "boundary":
                    assert subscriber.stdout.readline() == f"tv\t{event['time']}\t{event['title']}\n"
        finally:
            subscriber.kill()


def test_the_page_follows_kafka_across_restarts_and_an_idle_close(bootstrap, tmp_path, page):
    lines, later = news_lines([0, 1, 2, 3, 4] * 2), news_lines([3, 1])

    def send(rig, payloads, stream=b"tv", age=0):
        async def produce():
            sent = round(1000 * (time.time() - age))
            async with rig.producer() as producer:
                for payload in payloads:
                    await producer.send(rig.input, payload.encode(), stream, timestamp_ms=sent)

        # Playwright has this thread's event loop.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, produce()).result()

    with closing(Rig(bootstrap, tmp_path)) as rig:
        worker = rig.serve("--scores", rig.topic("scores"), "--quiet-after", "off")
        send(rig, lines[:25], age=20)
        send(rig, [*later, '{"type": "end"}'], b"unwanted")
        with serving(*following(rig), SEGUE_DATA=tmp_path) as server:
            page.goto(f"{server}/#stream=tv")
            expect_transcript(page, text_of(lines[:25]))
            expect(chapters(page).nth(1)).to_be_visible()
            expect(page.locator("#notices")).to_contain_text("Nothing has come from the sender for")
            edit(server, "tv", type="rename", offset=0, title="Mine")
            page.locator("#streams button", has_text="unwanted").click()
            expect_transcript(page, text_of(later))
            expect(page.locator("#state")).to_have_text("Ended")
            page.go_back()
            expect_transcript(page, text_of(lines[:25]))
            assert request(f"{server}/api/streams/unwanted", method="DELETE")[0] == 204
        expect(page.locator("#state")).to_have_text("Offline")
        send(rig, lines[25:40])

        with serving(*following(rig), port=server.port, SEGUE_DATA=tmp_path):
            send(rig, lines[40:])
            expect_transcript(page, text_of(lines))
            expect(page.locator("#count")).to_have_text("1 stream")
            worker.kill()
            worker.wait()
            rig.serve("--idle-after", "2")
            expect(page.locator("#state")).to_have_text("Ended")
            expect(chapters(page).first).to_contain_text("Mine")
            detail = request(f"{server}/api/streams/tv")[1]
            assert detail["aligned"] and detail["current"]["end_offset"] == len(text_of(lines).split())
            assert downloaded(page, "markdown").path().read_text().endswith(f"{text_of(lines[-1:])}\n")

            send(rig, [*later, '{"type": "end"}'])
            expect_transcript(page, text_of(later))
            expect(page.locator("#state")).to_have_text("Ended")
            expect(page.locator("#count")).to_have_text("2 streams")
