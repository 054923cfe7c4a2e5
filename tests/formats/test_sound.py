"""From synthesised speech, through a real Whisper model."""

import asyncio
import json
import subprocess
import uuid
import wave

import pytest

from segue.stream import Connection, follow
from tests.formats.messages import bare
from tests.formats.reading import json_lines, segue
from tests.speech import STORIES

TINY = ("--whisper", "tiny")
SCRIPT = " ".join(STORIES[0][:3])
SILENCE = 3


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """An MP3 that opens with some silence, and its length."""
    folder = tmp_path_factory.mktemp("sound")
    subprocess.run(["espeak-ng", "-v", "en-us", "-s", "150", "-w", folder / "talk.wav", SCRIPT], check=True)
    encode = [
        "ffmpeg",
        "-v",
        "error",
        "-i",
        folder / "talk.wav",
        "-af",
        f"adelay={SILENCE}s",
        folder / "talk.mp3",
    ]
    subprocess.run(encode, check=True)
    with wave.open(str(folder / "talk.wav")) as sound:
        return folder / "talk.mp3", SILENCE + sound.getnframes() / sound.getframerate()


def assert_heard(text):
    spoken, heard = (list(map(bare, words.split())) for words in (SCRIPT, text))
    assert sum(word in heard for word in spoken) > 0.6 * len(spoken)
    assert len(heard) < 1.3 * len(spoken)


def test_a_recording_is_transcribed_and_chaptered(recording):
    text = segue("segment", recording[0], *TINY, "--model", "fast", "--to", "markdown").stdout
    assert text.startswith("# talk\n\n## ")
    assert_heard(" ".join(line for line in text.splitlines() if not line.startswith("#")))


def test_listen_chapters_live_sound(recording):
    path, length = recording
    events = json_lines(segue("listen", path, *TINY, "--model", "fast", "--language", "en").stdout)
    assert events[0]["start"] == pytest.approx(SILENCE, abs=1) and events[0]["wall_start"]
    assert events[-1]["last"] and events[-1]["end"] == pytest.approx(length, abs=1.5)


def test_listen_sends_words_to_kafka(recording, bootstrap):
    topic = f"listen-{uuid.uuid4().hex}"
    flags = (
        "--bootstrap",
        bootstrap,
        "--input",
        topic,
        "--stream",
        "radio",
        "--profile",
        "news",
        "--language",
        "en",
    )
    segue("listen", recording[0], *TINY, *flags)

    async def sent():
        async with follow(Connection(bootstrap=bootstrap), topic, from_start=True, to_end=True) as records:
            return [json.loads(record.value) async for record in records if record.key == b"radio"]

    events = asyncio.run(sent())
    assert (events[0]["profile"], events[-1]["type"]) == ("news", "end")
    words = [event for event in events if event["type"] == "word"]
    assert_heard(" ".join(word["text"] for word in words))
    assert sorted(words, key=lambda word: word["start"]) == words


def test_silence_gives_no_words(tmp_path):
    subprocess.run(
        ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "anullsrc", "-t", "5", tmp_path / "quiet.wav"],
        check=True,
    )
    events = json_lines(segue("convert", tmp_path / "quiet.wav", *TINY).stdout)
    assert [event["type"] for event in events] == ["tick", "end"]


def test_a_binary_file_that_is_no_sound_is_refused(tmp_path):
    (path := tmp_path / "noise.mp3").write_bytes(b"\0\1\2" * 50)
    assert "noise.mp3 is no transcript or sound" in segue("convert", path, status=1).stderr
