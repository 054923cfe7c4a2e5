"""Recordings and the microphone on the page, with synthesised speech and a real Whisper model."""

import subprocess

import pytest
from playwright.sync_api import expect

from tests.speech import STORIES
from tests.web.pages import chapters
from tests.web.server import request, serving

SLOW = {"timeout": 180_000}


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    path = tmp_path_factory.mktemp("sound") / "talk.wav"
    script = " ".join(STORIES[0][:2] + STORIES[1][:2])
    subprocess.run(["espeak-ng", "-v", "en-us", "-s", "150", "-w", path, script], check=True)
    return path


@pytest.fixture(scope="module")
def browser_flags(talk):
    fakes = ("ui-for-media-stream", "device-for-media-stream")
    return [*(f"--use-fake-{fake}" for fake in fakes), f"--use-file-for-fake-audio-capture={talk}"]


@pytest.fixture(scope="module")
def server():
    flags = ("--model", "fast", "--whisper", "tiny", "--language", "en", "--longest", 12, "--delay", 3)
    with serving("web", *flags) as url:
        yield url


def player(page, name):
    return page.locator("#player").evaluate(f"(player) => player.{name}")


def test_a_video_over_32_mib_shows_its_progress_and_gets_chapters_that_seek_it(server, page, talk):
    video = talk.with_name("clip.webm")
    picture = ("-f", "lavfi", "-i", "color=s=64x36:r=1")
    subprocess.run(["ffmpeg", "-v", "error", "-i", talk, *picture, "-shortest", video], check=True)
    with video.open("ab") as file:
        file.write(bytes(40 << 20))
    page.goto(server)
    page.set_input_files("#file", video)
    expect(page.locator("#state")).to_have_text("Chaptering")
    expect(page.get_by_role("progressbar", name="Chaptering")).to_be_visible()
    expect(page.locator("#state")).to_have_text("Ended", **SLOW)
    expect(page.locator("#sections")).to_contain_text("rain", ignore_case=True)

    detail = request(f"{server}/api/streams/clip")[1]
    chapters(page).nth(1).click()
    expect(page.locator("#playhead")).to_be_visible()
    assert player(page, "currentTime") == pytest.approx(detail["recap"][1]["start"], abs=0.05)
    assert player(page, "videoWidth") == 64
    request(f"{server}/api/streams/clip", method="DELETE")
    assert request(f"{server}/{detail['media']}")[0] == 404


def test_chapters_appear_as_one_speaks_and_the_recording_is_kept(server, page):
    page.goto(server)
    page.get_by_role("button", name="Speak").click()
    expect(page.locator("#name")).to_have_text("microphone")
    expect(chapters(page).first).to_be_visible(**SLOW)
    expect(page.locator("#state")).to_have_text("Live")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#state")).to_have_text("Ended", **SLOW)
    expect(page.locator("#sections")).to_contain_text("rain", ignore_case=True)
    expect(page.locator("#player")).to_have_js_property("readyState", 4)
    assert 9 < player(page, "duration") < 600
    expect(page.get_by_role("alert")).to_have_count(0)


def test_an_upload_cannot_be_a_playlist_of_other_files(server, talk):
    playlist = f"ffconcat version 1.0\nfile {talk}\n".encode()
    status, answer = request(f"{server}/api/transcripts?name=list.mp3&from=audio", playlist)
    assert status == 400 and "no transcript, sound or video" in answer["message"]
