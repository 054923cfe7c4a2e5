"""Chapter formats, each through a real reader."""

import json
import re
import subprocess
from datetime import UTC, datetime, timedelta
from html import unescape
from itertools import pairwise

import m3u8
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from segue.schemas import Line, Section, Segment
from segue.schemas.chapters import FORMATS, Transcript
from segue.schemas.summaries import Summary

TITLES = [
    "a --> b",
    "x=1; y #2",
    '<b>bold</b> & "so", on',
    "two\nlines\x1b[2J",
    "[CHAPTER] \\",
    "1. *très* 好",
]
AS_TEXT = [" ".join(title.replace("\x1b", " ").split()) for title in TITLES]
NOON = datetime(2030, 5, 1, 12, tzinfo=UTC)


def write(name, titles=TITLES, times=None, speech=()):
    times = times or [2.5 + 1000.25 * number for number in range(len(titles) + 1)]
    segments = [
        Segment(
            f"id{index}", "talk", "0", index, "closed", index == len(titles) - 1, start, end, index * 2,
            index * 2 + 2, title, [], NOON + timedelta(seconds=start), NOON + timedelta(seconds=end), None,
        )
        for index, (title, (start, end)) in enumerate(zip(titles, pairwise(times), strict=True))
    ]  # fmt: skip
    return FORMATS[name].write(Transcript(segments, speech))


def test_ffprobe_reads_ffmetadata():
    probe = ["ffprobe", "-v", "error", "-f", "ffmetadata", "-show_chapters", "-of", "json", "-"]
    chapters = json.loads(subprocess.check_output(probe, input=write("ffmetadata").encode()))["chapters"]
    assert [chapter["tags"]["title"].strip() for chapter in chapters] == AS_TEXT
    assert [float(chapters[4][edge]) for edge in ("start_time", "end_time")] == [4003.5, 5003.75]


def test_chromium_reads_webvtt(page):
    cues = page.evaluate(
        """async (text) => {
            const element = document.createElement("track");
            document.body.appendChild(document.createElement("video")).append(element);
            element.kind = "chapters";
            element.src = URL.createObjectURL(new Blob([text], { type: "text/vtt" }));
            element.track.mode = "hidden";
            await new Promise((onload, onerror) => Object.assign(element, { onload, onerror }));
            const textOf = (cue) => cue.getCueAsHTML().textContent;
            return [...element.track.cues].map((cue) => [textOf(cue), cue.startTime, cue.endTime]);
        }""",
        write("vtt"),
    )
    assert [cue[0] for cue in cues] == AS_TEXT
    assert cues[4][1:] == [4003.5, 5003.75]


def test_m3u8_reads_date_ranges():
    playlist = m3u8.loads(f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n{write('hls')}#EXTINF:6,\n0.ts\n")
    [segment] = playlist.segments
    assert segment.program_date_time == NOON
    titles = [dict(found.x_client_attrs)["x_dev_segue_title"] for found in segment.dateranges]
    assert titles == [f'"{title.replace(chr(34), "”")}"' for title in AS_TEXT]
    assert (segment.dateranges[1].start_date, segment.dateranges[1].duration) == (
        "2030-05-01T12:16:42.750Z",
        1000.25,
    )


def test_podcast_chapters():
    document = json.loads(write("podcast"))
    assert document["version"] == "1.2.0"
    assert document["chapters"][0] == {"startTime": 2.5, "endTime": 1002.75, "title": "a --> b"}
    assert [chapter["title"] for chapter in document["chapters"]] == AS_TEXT


def test_markdown_keeps_titles_and_speech_as_text():
    speech = [
        Line(
            "talk",
            "0",
            0,
            None,
            None,
            None,
            "# <i>x</i> 1. one - [a](b) `c` &amp; two\n\nthree ![d](e) _end_",
            12,
        )
    ]
    html = MarkdownIt().render(write("markdown", speech=speech))
    assert set(re.findall(r"<(\w+)", html)) == {"h1", "h2", "p"}
    assert [unescape(title) for title in re.findall(r"<h2>(.*) \(.*\)</h2>", html)] == AS_TEXT
    paragraphs = [unescape(text) for text in re.findall("<p>(.*)</p>", html)]
    assert paragraphs == ["# <i>x</i>", "1. one", "- [a](b)", "`c` &amp;", "two three", "![d](e) _end_"]


def test_a_table_cannot_steer_the_terminal():
    assert write("table").splitlines()[5] == "4    50:03   16:40  two lines [2J"


def test_a_chapter_of_no_length_still_ends_after_it_starts():
    assert "00:00:05.000 --> 00:00:05.001\nb" in write("vtt", ["a", "b"], [0, 5, 5])


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.floats(0, 60), min_size=2, max_size=30),
    st.sampled_from([1, 20]),
    st.sampled_from([*TITLES, "at 12:30", "é" * 90]),
)
def test_youtube_rules_hold(lengths, repeats, title):
    lengths = [*lengths * repeats, 10]
    times = [sum(lengths[: number + 1]) for number in range(len(lengths))]
    text = write("youtube", [title] * (len(times) - 1), times)
    stamps = [line.split()[0] for line in text.splitlines()]
    seconds = [
        sum(int(part) * 60**power for power, part in enumerate(stamp.split(":")[::-1])) for stamp in stamps
    ]
    assert stamps[0] == "0:00"
    assert all(later - earlier >= 10 for earlier, later in pairwise([*seconds, int(times[-1])]))
    assert re.findall(r"\d+(?::\d\d)+", text) == stamps
    assert len(text.encode()) <= 5000 and not {"<", ">"} & set(text)


def test_youtube_keeps_chapters_that_are_long_enough():
    assert write("youtube", ["a", "b", "c"], [4, 10, 3600.9, 3610]) == "0:00 a\n0:10 b\n1:00:00 c\n"


@pytest.mark.parametrize("name", FORMATS)
def test_a_chapter_with_no_title_is_numbered(name):
    assert "Chapter 2" in write(name, ["a", " "])


def test_markdown_nests_sections_and_gives_a_recap_and_the_agenda():
    def segment(index, start, end, **fields):
        place = (index == 2, start, end, 2 * index, 2 * index + 2)
        return Segment("id", "board", "0", index, "closed", *place, "quick", [], None, None, None, **fields)

    sections = [Section(0, 0, "Income"), Section(1, 30, "*Costs*")]
    segments = [
        segment(0, 0, 60, agenda_item=0, sections=sections),
        segment(1, 60, 70),
        segment(2, 70, 100, agenda_item=0),
    ]
    lines = [Line("board", "0", 0, 0, 100, None, "a b c d e f", 6)]
    summaries = {0: Summary("id", "board", "0", 0, "closed", "Budget", "<b>Up</b>.", [], None, "embedded")}
    text = FORMATS["markdown"].write(Transcript(segments, lines, {}, summaries, ["Budget", "1. Roof"]))
    assert "".join(MarkdownIt().render(text).splitlines()) == (
        "<h1>board</h1><p><strong>Recap</strong></p>"
        "<ul><li><strong>Budget</strong> (0:00): &lt;b&gt;Up&lt;/b&gt;."
        "<ul><li>Income (0:00)</li><li>*Costs* (0:30)</li></ul></li>"
        "<li><strong>quick</strong> (1:00)</li><li><strong>quick</strong> (1:10)</li></ul>"
        "<p><strong>Agenda</strong></p><ul><li>Budget: 1:30</li><li>1. Roof: not reached</li></ul>"
        "<h2>Budget (0:00)</h2><h3>Income (0:00)</h3><p>a</p><h3>*Costs* (0:30)</h3><p>b</p>"
        "<h2>quick (1:00)</h2><p>c d</p><h2>quick (1:10)</h2><p>e f</p>"
    )
