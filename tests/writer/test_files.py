"""Written titles, `--with`, `--skip`, the recap and `segue clip`, through the commands."""

import json
import subprocess
import wave

import numpy as np
import pytest

from segue import Utterance
from segue.schemas.decode import encode_event
from tests.formats.reading import json_lines, segue
from tests.speech import STORIES
from tests.writer.speech import ADVERT, OPENING, PREVIEW, events

BREAKS = ("--model", "fast", "--threshold", "1")
WRITER = (*BREAKS, "--writer", "embedded")
SHOW = events(OPENING, STORIES[1], PREVIEW, ADVERT, STORIES[3])


@pytest.fixture
def show(tmp_path):
    (path := tmp_path / "show.jsonl").write_bytes(b"\n".join(map(encode_event, SHOW)))
    return path


def test_summaries_are_added_on_request_and_the_formats_show_them(show):
    plain = json_lines(segue("segment", show, *WRITER).stdout)
    assert {event["type"] for event in plain} == {"segment", "boundary"}
    printed = json_lines(segue("segment", show, *WRITER, "--with", "summaries,hints").stdout)
    assert [event for event in printed if event["type"] not in ("summary", "hint")] == plain
    summaries = [event for event in printed if event["type"] == "summary"]
    assert [event["status"] for event in summaries if event["index"] == 1] == ["open", "closed"]
    closed = [event for event in summaries if event["status"] == "closed"]
    chapters = json.loads(segue("segment", show, *WRITER, "--to", "podcast").stdout)["chapters"]
    assert [chapter["title"] for chapter in chapters] == [event["title"] for event in closed]
    recap, *headed = segue("segment", show, *WRITER, "--to", "markdown").stdout.split("\n## ")
    assert all(f"**{event['title']}**" in recap and event["summary"] in recap for event in closed)
    assert headed[4].startswith(closed[4]["title"])


def test_the_fast_model_has_no_writer_unless_one_is_asked_for(show, monkeypatch):
    monkeypatch.delenv("SEGUE_WRITER")
    assert "Recap" not in segue("segment", show, *BREAKS, "--to", "markdown").stdout
    assert "--writer embedded" in segue("segment", show, *BREAKS, "--with", "summaries", status=1).stderr


@pytest.mark.parametrize("form", ["table", "vtt", "youtube", "podcast", "ffmetadata", "hls", "markdown"])
def test_skipped_kinds_are_in_no_format(show, form):
    assert "Advert" in segue("segment", show, *BREAKS, "--to", form).stdout
    text = segue("segment", show, *BREAKS, "--to", form, "--skip", "Advert, preview").stdout
    assert "Advert" not in text and "Coming up" not in text and "Calloway" not in text and "lanet" in text
    assert (
        "Welcome"
        not in segue("segment", show, *BREAKS, "--to", form, "--skip", "opening,topic,preview,advert").stdout
    )


def test_skipping_leaves_a_hole_and_moves_no_chapter(show):
    whole, skipped = (
        json.loads(segue("segment", show, *BREAKS, "--to", "podcast", "--skip", kinds).stdout)["chapters"]
        for kinds in ("", "advert,preview")
    )
    assert skipped == [*whole[:2], whole[4]]


def test_the_demo_shows_each_chapter_under_its_written_title(monkeypatch):
    quick = segue("demo", "--speed", 0).stdout
    monkeypatch.delenv("SEGUE_WRITER")
    written = segue("demo", "--speed", 0).stdout
    found, table = written.split("\n\n")
    assert len(found.splitlines()) == len(table.splitlines()) - 2 == len(quick.split("\n\n")[0].splitlines())
    assert written != quick


def recording(path, spoken):
    """Each utterance is a level of its own, so a clip tells which it holds."""
    sound = np.zeros(int(8000 * (spoken[-1].end + 2)), np.int16)
    for level, line in enumerate(spoken, 1):
        sound[int(8000 * line.start) : int(8000 * line.end)] = level
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(sound.tobytes())
    return sound


def test_clips_hold_each_story_whole_and_nothing_else(show, tmp_path):
    spoken = [event for event in SHOW if isinstance(event, Utterance)]
    sound = recording(source := tmp_path / "-a: b.wav", spoken)
    paths = segue("clip", source, show, *BREAKS, "-o", tmp_path / "out").stdout.splitlines()
    assert sorted(map(str, (tmp_path / "out").iterdir())) == paths
    for path, story in zip(paths, (STORIES[1], STORIES[3]), strict=True):
        clip = np.frombuffer(
            subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, "-f", "s16le", "-"]), np.int16
        )
        levels = [level for level, line in enumerate(spoken, 1) if line.text in story]
        assert clip[clip > 0].tolist() == sound[np.isin(sound, levels)].tolist()
    assert (
        len(
            segue("clip", source, show, *BREAKS, "-o", tmp_path / "all", "--skip", "none").stdout.splitlines()
        )
        == 5
    )


def test_a_clip_needs_times_and_a_recording_that_is_long_enough(show, tmp_path):
    recording(source := tmp_path / "short.wav", [Utterance("", 0, 0.5)])
    (untimed := tmp_path / "notes.txt").write_text("\n".join(STORIES[0]))
    assert "no times" in segue("clip", source, untimed, *BREAKS, "-o", tmp_path / "out", status=1).stderr
    assert (
        "FFmpeg cannot cut" in segue("clip", source, show, *BREAKS, "-o", tmp_path / "out", status=1).stderr
    )
    assert not list((tmp_path / "out").iterdir())
