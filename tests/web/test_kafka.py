"""A vendor's feed through a real broker and worker, to the web server and the subscriber example."""

import asyncio
import json
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.formats import messages
from tests.speech import newscast
from tests.stream.rig import FAST, Rig, by_stream, segment, until
from tests.web.server import request, serving

SUBSCRIBER = Path(__file__).parents[2] / "examples" / "kafka_subscriber.py"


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
        await send(rig, [*feed, "not JSON"])
        topics = ("--input", rig.input, "--segments", rig.segments, "--scores", rig.topic("scores"))
        with serving("web", "--model", "fast", "--bootstrap", bootstrap, *topics) as server:
            url = f"{server}/api/streams/tv"
            await until(lambda: request(url)[1].get("chapters", 0) > 1)
            assert request(url)[1]["open"]
            await send(rig, ['{"type": "end"}'])
            await until(lambda: not request(url)[1]["open"] and request(f"{url}/transcript")[1]["scores"])
            progress = request(f"{url}/transcript")[1]
            assert progress["aligned"] and len(progress["lines"]) == expected[-1]["end_offset"]
            closed = [event for event in expected if event.get("status") == "closed"]
            assert by_stream(request(url)[1]["segments"]) == by_stream(closed)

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
