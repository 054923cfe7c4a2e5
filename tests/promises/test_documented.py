"""Programs that follow the docs work: the released ones, and today's."""

import json
import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import click
import m3u8
import pytest
from click.testing import CliRunner

import segue
from segue.cli import main
from segue.schemas.decode import decode_event, encode_event
from segue.schemas.times import full_stamp
from tests.speech import STORIES, newscast
from tests.web.server import serving

ROOT = Path(__file__).parents[2]
RELEASED = Path(__file__).with_name("released")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RELEASED_NAMES = {
    "segue": "Boundary Break End Engine Notice Options Segment SegueError Start Tick Utterance Word",
    "segue.schemas.chapters": "hls_date_range",
    "segue.schemas.feeds": "FeedDecoder",
    "segue.schemas.files": "read_events",
    "segue.schemas.specs": "",
    "segue.stream.faust": "mount",
    "segue.stream.settings": "Settings",
    "segue.evaluation.titles": "headlined_articles",
    "segue.training.titles": "",
}


def blocks(language, pages=PAGES):
    return [
        block
        for page in pages
        for block in re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8"))
    ]


def commands(pages=PAGES):
    lines = (line for block in blocks("sh", pages) for line in block.replace("\\\n", " ").splitlines())
    found = (re.search(r"(?:^|[|&] )segue ([^|&<>#]*)", line) for line in lines)
    return sorted({match[1].strip() for match in found if match})


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A folder with the files that the docs speak of."""
    lines = newscast().lines
    cues = "".join(
        f"\n{full_stamp(int(line.start * 1000))} --> {full_stamp(int(line.end * 1000))}\n{line.text}\n"
        for line in lines
    )
    for name in ("meeting", "talk", "news"):
        (tmp_path / f"{name}.vtt").write_text(f"WEBVTT\n{cues}")
    (tmp_path / "bulletin.txt").write_text("\n".join(line.text for line in lines))
    (tmp_path / "agenda.txt").write_text("Floods\nInterest rates\n")
    (tmp_path / "segue").symlink_to(ROOT / "segue")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(("module", "names"), RELEASED_NAMES.items())
def test_released_names_are_there(module, names):
    assert [name for name in names.split() if not hasattr(import_module(module), name)] == []
    assert import_module(module).__name__ == module


@pytest.mark.parametrize("line", sorted({*commands(), *(RELEASED / "commands.txt").read_text().splitlines()}))
def test_each_documented_command_has_its_flags(line):
    name, *arguments = shlex.split(line)
    command = main.get_command(click.Context(main), name)
    flags = {flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)}
    assert {argument.partition("=")[0] for argument in arguments if re.match(r"--?[a-z]", argument)} <= flags


@pytest.mark.parametrize(
    "line",
    [
        line
        for line in commands()
        if re.fullmatch(
            r"segment (meeting|talk|news)\.vtt"
            r"( --(?!writer|method llm|offline)\S+( [^-]\S*)?| -o \S+)*",
            line,
        )
    ],
)
def test_the_documented_commands_on_captions_give_chapters(line, desk):
    before = set(desk.iterdir())
    # The tests turn the writer off, and summaries need it.
    writer = {"SEGUE_WRITER": None} if "summaries" in line else {}
    result = CliRunner(env=writer).invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    assert result.stdout or set(desk.iterdir()) - before


@pytest.mark.parametrize(
    "code", [code for code in blocks("python") if "faust" not in code and "writer" not in code]
)
def test_the_documented_python_runs(code, desk):
    names = {}
    exec(code, names)
    assert names.get("outputs") or names.get("events")


def test_the_documented_input_events_are_read():
    inputs, *_ = blocks("json", [ROOT / "docs" / "events.md"])
    types = {type(decode_event(line)) for line in inputs.splitlines()}
    assert types == {
        segue.Start,
        segue.Utterance,
        segue.Word,
        segue.Speaker,
        segue.Break,
        segue.Tick,
        segue.End,
    }


def run(program, *arguments, text):
    command = [sys.executable, program, *arguments]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout.splitlines()


def feed(document):
    return "\n".join(encode_event(event).decode() for event in document.events())


def test_the_released_hls_example_marks_a_playlist(tmp_path):
    playlist, marked = tmp_path / "live.m3u8", tmp_path / "marked.m3u8"
    playlist.write_text("#EXTM3U\n#EXT-X-PROGRAM-DATE-TIME:2030-01-01T19:00:00Z\n#EXTINF:6,\n0.ts\n")
    run(RELEASED / "news_to_hls.py", playlist, marked, text=feed(newscast(name="channel")))
    assert len(m3u8.load(str(marked)).segments[0].dateranges) == len(STORIES)


def test_the_meeting_assistants_follow_a_meeting():
    talk = "\n".join(line.text for line in newscast([0, 1, 3]).lines)
    agenda = ["Floods in the valley", "Interest rates", "Cup football", "A new planet"]
    with serving("web") as server:
        released = run(RELEASED / "meeting_assistant.py", server, text=talk)
        today = run(ROOT / "examples" / "meeting_assistant.py", server, *agenda, text=talk)
    assert released[0].startswith("Now: ")
    assert STORIES[3][-1] in released[-2]
    ticks = [line for line in today if line.startswith("[")]
    assert ticks == ["[x] Floods in the valley", "[x] Interest rates", "[x] A new planet", "[ ] Cup football"]
    assert "# meeting" in today


def test_the_news_desk_clips_each_story_once(tmp_path):
    advert = [
        "This programme is brought to you by Sleepwell mattresses.",
        "Order yours today and get twenty percent off, with free shipping and a money back guarantee.",
        "Just visit sleepwell dot com and use the promo code NEWS at checkout.",
    ]
    document = newscast([0, 1, 5, 0], "channel", stories=[*STORIES, advert])
    events = [
        line
        for said, event in zip(document.lines, feed(document).splitlines(), strict=False)
        for line in ['{"type": "break"}'] * said.boundary + [event]
    ]
    recording = tmp_path / "channel.wav"
    subprocess.run(["ffmpeg", "-v", "error", "-f", "lavfi", "-i", "sine=r=8000:d=150", recording], check=True)
    printed = run(ROOT / "examples" / "news_desk.py", recording, tmp_path / "clips", text="\n".join(events))
    assert [re.match(r"Clipped|Skipped, \w+", line)[0] for line in printed] == [
        *("Clipped", "Clipped", "Skipped, advert", "Skipped, told")
    ]
    first, _ = sorted((tmp_path / "clips").iterdir())
    probe = subprocess.check_output(["ffprobe", "-v", "error", "-show_format", "-of", "json", first])
    assert float(json.loads(probe)["format"]["duration"]) == pytest.approx(document.lines[6].end, abs=0.2)
