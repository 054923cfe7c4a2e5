"""Faulty feeds give the clean feed's chapters through a file, the WebSocket and Kafka alike."""

import random

import aiohttp
import pytest
from msgspec.structs import replace

from segue import End, Utterance
from segue.schemas.decode import encode_event
from tests import feed_faults
from tests.speech import FRENCH_STORIES, newscast, two_voices
from tests.stream.conftest import anyio_backend, rig  # noqa: F401
from tests.stream.rig import by_stream, segment, until
from tests.web.server import serving

pytestmark = pytest.mark.anyio
NEWS = ("--profile", "news")
# These two need a longer delay to be put wholly in order, and have tests of their own.
FAULTS = [name for name in feed_faults.FAULTS if name not in ("late_finals", "speakers_in_turn")]


@pytest.fixture(scope="module")
def feeds():
    clean = two_voices().events()[:-1]
    feeds = {name: fault(clean, random.Random(5)) for name, fault in feed_faults.FAULTS.items()}
    feeds |= {
        "clean": clean,
        "titled": [Utterance("The evening news"), *clean],
        "french": newscast(range(3), stories=FRENCH_STORIES).events()[:-1],
    }
    return {name: [replace(event, stream=name) for event in (*feed, End())] for name, feed in feeds.items()}


@pytest.fixture(scope="module")
def from_file(feeds, tmp_path_factory):
    path = tmp_path_factory.mktemp("feeds") / "feeds.jsonl"
    path.write_bytes(b"\n".join(encode_event(event) for feed in feeds.values() for event in feed))
    return by_stream(segment(path, *NEWS))


def edges(outputs, stream):
    return [outputs[stream, "segment"][-1]["end"], *(found["time"] for found in outputs[stream, "boundary"])]


def test_through_a_file(from_file):
    words = from_file["clean", "segment"][-1]["end_offset"]
    for name in [*FAULTS, "titled"]:
        assert edges(from_file, name) == pytest.approx(edges(from_file, "clean"), abs=2), name
    assert {from_file[name, "segment"][-1]["end_offset"] for name in feed_faults.FAULTS} == {words}
    assert len(from_file["french", "boundary"]) == 2


async def test_through_the_websocket(feeds, from_file):
    outputs = []
    with serving("web", *NEWS) as server:
        async with aiohttp.ClientSession(server) as http, http.ws_connect("/api/live") as socket:
            for feed in feeds.values():
                for event in feed:
                    await socket.send_str(encode_event(event).decode())
                while not (output := await socket.receive_json(timeout=120)).get("last"):
                    outputs.append(output)
                outputs.append(output)
    assert by_stream(output for output in outputs if output["type"] in ("boundary", "segment")) == from_file


async def test_through_kafka(feeds, from_file, rig):  # noqa: F811
    await rig.publish([event for feed in feeds.values() for event in feed])
    rig.serve(engine=NEWS)

    async def ended():
        return sum(output.get("last", False) for output in await rig.outputs()) == len(feeds)

    await rig.drained()
    await until(ended)
    assert by_stream(await rig.outputs()) == from_file
