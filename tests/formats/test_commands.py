"""`segue segment`, `convert` and `demo`, and the HLS example."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import m3u8
import msgspec
import pytest

from segue import Engine, Options
from segue.schemas.decode import encode_event
from segue.schemas.words import split_words
from tests.formats import messages
from tests.formats.reading import json_lines, segue
from tests.speech import STORIES, newscast

FAST = ("--model", "fast", "--profile", "news", "--longest", "60")
EXAMPLES = Path(__file__).parents[2] / "examples"


def save(path, order=range(5), timed=True):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"\n".join(map(encode_event, newscast(order, "", timed).events()[:-1])) + b"\n")
    return path


def closed(result):
    return [event for event in json_lines(result.stdout) if event.get("status") == "closed"]


def test_segment_prints_the_librarys_events(tmp_path):
    expected = Engine(Options(model="fast", profile="news", longest=60)).process(newscast().events())
    printed = segue("segment", *FAST, save(tmp_path / "news.jsonl")).stdout
    assert json_lines(printed) == json.loads(msgspec.json.encode(expected))


def test_converted_input_gives_the_same_chapters(tmp_path):
    source = tmp_path / "news.txt"
    source.write_text("\n".join(sentence for story in STORIES for sentence in story))
    converted = segue("convert", source).stdout
    assert segue("segment", *FAST, "-", input=converted).stdout == segue("segment", *FAST, source).stdout


def test_files_of_one_name_do_not_merge(tmp_path):
    files = [save(tmp_path / "a" / "news.jsonl", [0]), save(tmp_path / "b" / "news.jsonl", [1])]
    assert [event["stream"] for event in closed(segue("segment", *FAST, *files)) if event["last"]] == [
        "news",
        "news-2",
    ]
    assert "--output FOLDER" in segue("segment", *FAST, *files, "--to", "vtt", status=1).stderr
    segue("segment", *FAST, *files, "--to", "vtt", "-o", tmp_path)
    assert {path.name for path in tmp_path.glob("*.vtt")} == {"news.chapters.vtt", "news-2.chapters.vtt"}


def test_a_streams_id_cannot_lead_out_of_the_output_folder(tmp_path):
    (folder := tmp_path / "out").mkdir()
    segue("segment", *FAST, "-", "-o", folder, input='{"stream": "../up", "text": "hello"}')
    assert [path.parent for path in tmp_path.rglob("*.jsonl")] == [folder]


def test_the_input_is_never_overwritten(tmp_path):
    source = save(tmp_path / "news.jsonl")
    assert "overwrite" in segue("segment", source, "-o", source, status=2).stderr


def test_an_input_in_the_output_folder_is_never_overwritten(tmp_path):
    source = save(tmp_path / "news.events.jsonl")
    before = source.read_bytes()
    segue("segment", *FAST, save(tmp_path / "news.jsonl"), source, "-o", tmp_path)
    assert source.read_bytes() == before
    assert (tmp_path / "news-2.events.jsonl").exists()


def test_a_bad_file_does_not_cost_the_earlier_ones_their_chapters(tmp_path):
    (bad := tmp_path / "bad.jsonl").write_text('{"text": 5}')
    result = segue("segment", *FAST, save(tmp_path / "good.jsonl"), bad, status=1)
    assert closed(result)[-1]["last"]
    assert "bad.jsonl, line 1" in result.stderr and "$.text" in result.stderr


def test_an_unknown_format_gets_the_choices(tmp_path):
    assert "speechmatics" in segue("convert", "--from", "dragon", "-", status=2).stderr


def test_untimed_speech_gets_no_invented_times(tmp_path):
    source = save(tmp_path / "news.jsonl", timed=False)
    assert "word 1 " in segue("segment", *FAST, source, "--to", "table").stdout
    assert "has no times" in segue("segment", *FAST, source, "--to", "youtube", status=1).stderr


def test_started_at_dates_the_chapters(tmp_path):
    dated = ("--to", "hls", "--started-at", "2030-01-01T19:00Z")
    assert (
        'START-DATE="2030-01-01T19:00:00.000Z"'
        in segue("segment", *FAST, save(tmp_path / "n.jsonl"), *dated).stdout
    )


@pytest.mark.parametrize(
    "wall",
    [
        " ".join(messages.bare(word) for story in STORIES for line in story for word in line.split()),
        "今日は雨が降っています" * 60,
    ],
    ids=["unpunctuated", "unspaced"],
)
def test_a_wall_of_text_is_chaptered(wall):
    segments = closed(segue("segment", *FAST, "-", input=wall))
    assert len(segments) > 2
    assert segments[-1]["end_offset"] == len(split_words(wall)) > 300


def test_markdown_has_each_word_under_its_chapter(tmp_path):
    source, words = save(tmp_path / "news.jsonl"), " ".join(line.text for line in newscast().lines).split()
    chapters = segue("segment", *FAST, source, "--to", "markdown").stdout.split("\n## ")[1:]
    expected = [
        words[event["offset"] : event["end_offset"]] for event in closed(segue("segment", *FAST, source))
    ]
    assert [re.sub("(?m)^###.*", "", chapter.partition("\n")[2]).split() for chapter in chapters] == expected


def test_a_pipe_is_chaptered_as_it_arrives_and_ctrl_c_closes_it(tmp_path):
    command = [sys.executable, "-m", "segue", "segment", *FAST, "-"]
    # A shell's background job ignores Ctrl-C, and its children inherit that.
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(save(tmp_path / "news.jsonl").read_bytes())
        process.stdin.flush()
        assert next(event for event in map(json.loads, process.stdout) if event["type"] == "boundary")
        process.send_signal(signal.SIGINT)
        assert json.loads(process.stdout.readlines()[-1])["last"]
        assert process.wait() == 130


def test_the_demo_prints_chapters_as_found_and_then_a_table():
    found, table = segue("demo", "--speed", 0).stdout.split("\n\n")
    assert len(found.splitlines()) == len(table.splitlines()) - 2 >= 3


def test_the_hls_example_marks_a_playlist(tmp_path):
    playlist, marked = tmp_path / "live.m3u8", tmp_path / "marked.m3u8"
    playlist.write_text("#EXTM3U\n#EXT-X-PROGRAM-DATE-TIME:2030-01-01T19:00:00Z\n#EXTINF:6,\n0.ts\n")
    feed = [messages.deepgram(line.text, line.start * 1.4)[0] for line in newscast().lines]
    command = [sys.executable, EXAMPLES / "news_to_hls.py", playlist, marked]
    subprocess.run(command, input="\n".join(map(json.dumps, feed)), text=True, check=True)
    ranges = m3u8.load(str(marked)).segments[0].dateranges
    assert len(ranges) > 1 and ranges[0].start_date == "2030-01-01T19:00:00.000Z"
    assert {found.end_on_next for found in ranges} == {"YES"}
