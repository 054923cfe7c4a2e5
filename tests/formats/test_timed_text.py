"""Plain text in the layouts that meeting tools, editors and web pages give it."""

import io
import os
import random
import time
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segue.schemas import BadEvent, Break, Speech
from segue.schemas.decode import decode_event, encode_event
from segue.schemas.files import read_batches
from segue.schemas.read.plain_text import TextReader
from tests.formats.reading import finals, read, rows, said
from tests.formats.talk import NAMES, TALK, clock, long_clock, spoken

NAMED = {
    "stamp, name": "[{long}] {name}: {text}\n",
    "bare stamp, name": "{short} {name}: {text}\n",
    "stamp, dash, name": "{long} - {name}: {text}\n",
    "name, stamp": "{name}: [{long}] {text}\n\n",
    "name in front": "{name} ({short}): {text}\n",
    "name in front, square": "{name} [{long}]: {text}\n",
    "rev": "{name} ({short}):\n{text}\n\n",
    "rev, newer": "{name}: ({short})\n{text}\n\n",
    "rev.ai": "{name}    {long}    {text}\n",
    "otter": "{name}  {short}  \n{text}\n\n",
    "one space": "{name} {short}\n{text}\n",
    "one space, one line": "{name} {short} {text}\n",
    "name, dash, stamp": "{name} - {short}\n{text}\n\n",
    "name, bar, stamp": "{name} | {long}\n{text}\n\n",
    "teams": "{name}   {short} {text}\n\n",
    "teams, older": "{loose} --> {loose_end}\n{name}\n{text}\n",
    "teams on the web": "{name}\n{minutes} minutes {seconds} seconds\n{text}\n\n",
    "teams, pasted": "{initials}\n{name}\n{minutes} minutes {seconds} seconds{short}\n"
    "{name} {minutes} minutes {seconds} seconds\n{text}\n",
    "name above": "{name}\n{short}\n{text}\n\n",
    "name above, close": "{name}\n{short}\n{text}\n",
    "name and colon above": "{name}:\n{short}\n{text}\n",
    "name below": "{long}\n{name}\n{text}\n\n",
    "name and colon below": "{long}\n{name}:\n{text}\n\n",
    "word": "{long} {name}\n{text}\n",
    "fathom": "@{short} - {name}\n  {text}\n\n",
    "meet": "{long}\n \n{name}: {text}\n \n",
    "meet as markdown": "### {long} {{#{long}}}\n\n**{name}:** {text}  \n",
    "bold stamp": "**[{long}]** {name}: {text}\n\n",
    "bold name": "**{name}** ({short}): {text}\n\n",
    "bold name, italic stamp": "**{name}** *{short}*\n{text}\n\n",
    "name as heading": "## {name}\n{short}\n{text}\n\n",
    "linked stamp": "- [{short}](https://example.org/v?t={start}) **{name}**: {text}\n",
    "escaped stamp": "\\[{long}\\] __{name}:__ {text}\n",
    "name in brackets": "[{long} --> {long_end}] [{name}] {text}\n",
    "tabs": "{long}\t{name}\t{text}\n",
    "both in brackets": "[{name} {long}] {text}\n",
    "stamp last": "{name}: {text} ({short})\n",
    "one paragraph": "[{long}] {name}: {text} ",
    "frames": "{long}:00 - {long_end}:00\n{name}\n{text}\n\n",
    "seconds": "[{start}.00s - {end}.00s] {name}: {text}\n",
}
UNNAMED = {
    "bare": "{short}\t{text}\n",
    "bare, one space": "{short} {text}\n",
    "glued": "{short}{text}\n",
    "panel": "{short}\n{text}\n",
    "panel, spoken below": "{short}\n{spoken}\n{text}\n",
    "panel, glued": "{short}{spoken}{text}\n",
    "panel, half glued": "{short}\n{spoken}{text}\n",
    "panel on one line": "{short} {text} ",
    "round": "({short}) {text}\n",
    "round, one paragraph": "({short}) {text} ",
    "descript": "[{long}] {text} ",
    "range": "{long} - {long_end}\n{text}\n\n",
    "range with an en dash": "{short}–{short_end} {text}\n",
    "range in brackets": "[{long} - {long_end}] {text}\n",
    "two brackets": "[{long}] - [{long_end}] {text}\n",
    "whisper": "[{long}.000 --> {long_end}.000]  {text}\n",
    "faster-whisper": "[{start}.00s -> {end}.00s] {text}\n",
    "bare seconds": "{start}.0 - {end}.0: {text}\n",
    "audacity": "{start}.000000\t{end}.000000\t{text}\n",
    "short units": "[{minutes}m {seconds}s] {text}\n",
    "whole seconds": "{start}s {text}\n",
    "two numbers": "{start}.0 {end}.0 {text}\n",
    "decimal comma": "{long},000 {text}\n",
    "lyrics": "[{short}.00]{text}\n",
}
LAYOUTS = NAMED | UNNAMED


def laid_out(layout, talk=TALK):
    return "".join(
        layout.format(
            start=start,
            end=end,
            name=name,
            text=text,
            initials="".join(word[0] for word in name.split()).upper()[:2],
            short=clock(start),
            short_end=clock(end),
            long=long_clock(start),
            long_end=long_clock(end),
            loose=f"{start // 3600}:{start // 60 % 60}:{start % 60}.0",
            loose_end=f"{end // 3600}:{end // 60 % 60}:{end % 60}.0",
            minutes=start // 60,
            seconds=start % 60,
            spoken=spoken(start),
        )
        for start, end, name, text in talk
    )


def assert_reads_as(text, talk=TALK, named=True):
    found = [(line.start, line.speaker, line.text) for line in finals(read(text))]
    assert found == [(start, name if named else None, words) for start, _, name, words in talk]


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_speech(name):
    assert_reads_as(laid_out(LAYOUTS[name]), named=name in NAMED)
    if "end}" in LAYOUTS[name]:
        assert [line.end for line in finals(read(laid_out(LAYOUTS[name])))] == [row[1] for row in TALK]


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_with_no_capitals_or_stops(name):
    talk = [
        (a, b, who, text.lower().replace(".", "").replace("?", "").replace(",", ""))
        for a, b, who, text in TALK
    ]
    assert_reads_as(laid_out(LAYOUTS[name], talk), talk, name in NAMED)


@pytest.mark.parametrize("name", NAMED)
@pytest.mark.parametrize(
    "odd", ["john smith", "王伟", "Dana Okafor - head of sales", "Lind, Per (Finance)", "iPad"]
)
def test_where_lines_have_names_an_odd_one_counts_even_once(name, odd):
    talk = [(a, b, odd if index == 3 else who, text) for index, (a, b, who, text) in enumerate(TALK)]
    assert_reads_as(laid_out(NAMED[name], talk), talk)


@pytest.mark.parametrize("name", [name for name in LAYOUTS if "one line" not in name and name != "glued"])
@pytest.mark.parametrize(
    "text",
    [
        "10:30 suits me.",
        "See you at 10:30",
        "20 minutes",
        "5 seconds later it sank.",
        "Warning: it leaks.",
        "Yeah",
    ],
)
def test_speech_that_looks_like_a_stamp_or_a_name_stays_speech(name, text):
    talk = [(a, b, who, text if index == 2 else words) for index, (a, b, who, words) in enumerate(TALK)]
    assert_reads_as(laid_out(LAYOUTS[name], talk), talk, name in NAMED)


@pytest.mark.parametrize("name", [name for name in LAYOUTS if LAYOUTS[name].endswith("\n")])
@pytest.mark.parametrize(
    ("header", "footer"),
    [
        (
            "Mar 9, 2029\nHarbour board - Transcript\n",
            "Transcription ended after 01:02:03\n\n"
            "This editable transcript was computer generated and might contain errors.\n",
        ),
        (
            "Harbour board-20290309_Meeting Recording\nMarch 9, 2029, 4:00PM\n1h 2m 3s\n\n"
            "Ina Holt started transcription\n\n",
            "\nIna Holt stopped transcription\n",
        ),
        (
            "Harbour board\nFri, 3/9 10:00AM • 1:02:03\n\nSUMMARY KEYWORDS\nferry, pier, winter\n\n"
            "SPEAKERS\nIna Holt\n\n",
            "\n\nTranscribed by https://notes.example\n",
        ),
        (
            "# Harbour board\n\n**Date:** 2029-03-09\n**Attendees:** Ina Holt, Per Lind\n"
            "Duration: 1:02:03\n\n---\n",
            "\n---\n© 2029 Harbour Trust. All rights reserved.\n",
        ),
        (
            "whisper_init_from_file: loading model\nDetecting language using up to the first 30 seconds.\n"
            "Detected language: English\n",
            "\nwhisper_print_timings:    total time =  10.5 ms\n",
        ),
    ],
    ids=["meet", "teams", "otter", "markdown", "log"],
)
def test_headers_and_footers_are_not_speech(name, header, footer):
    assert_reads_as(header + laid_out(LAYOUTS[name]) + footer, named=name in NAMED)


def test_one_plain_line_above_the_stamps_stays_and_takes_no_time():
    events = read("Harbour board: spring meeting\n\n" + laid_out(NAMED["stamp, name"]))
    assert rows(events)[:2] == [
        ("Harbour board: spring meeting", 3, 3, None),
        (TALK[0][3], 3, None, NAMES[0]),
    ]


def test_speech_before_the_first_stamp_inside_a_paragraph_is_timed():
    events = read("Ina Holt: The ferry is late again and [00:01:00] nobody knows why. [00:02:00] Ask them.\n")
    assert said(events) == "The ferry is late again and nobody knows why. Ask them."
    assert [(row[1] is not None, row[3]) for row in rows(events)] == [(True, "Ina Holt")] * 3


@pytest.mark.parametrize(
    "times",
    [
        ("09:58:10", "09:58:19", "10:00:10"),
        ("23:58:10", "23:58:19", "00:00:10"),
        ("12:58:10", "12:58:19", "01:00:10"),
        ("11:58:10 AM", "11:58:19 AM", "12:00:10 PM"),
    ],
)
def test_the_time_of_day_counts_from_the_first_stamp(times):
    events = read("".join(f"[Ina Holt] {stamp}\nAll aboard.\n\n" for stamp in times))
    assert rows(events) == [("All aboard.", start, None, "Ina Holt") for start in (0, 9, 120)]


def test_an_excerpt_keeps_its_place_in_the_recording():
    assert [row[1] for row in rows(read("[01:20:00] One.\n[01:20:30] Two.\n"))] == [4800, 4830]


@pytest.mark.parametrize(
    ("line", "start", "text"),
    [
        ("1:011 minute, 1 secondso we left", 61, "so we left"),
        ("0:011 secondSo we left", 1, "So we left"),
        ("1:011 minute, 1 secondi left", 61, "i left"),
        ("2:002 minutes5 seconds later", 120, "5 seconds later"),
        ("1:00:021 hour, 2 seconds20 boats", 3602, "20 boats"),
        ("1:051 Minute, 5 Sekundennach Hause", 65, "nach Hause"),
        ("1:051分 5秒今日は", 65, "今日は"),
    ],
)
def test_a_time_that_is_glued_to_its_spoken_form_takes_none_of_the_speech(line, start, text):
    assert rows(read(f"0:000 secondshello\n{line}\n"))[1][:2] == (text, start)


def test_times_that_untimed_speech_mentions_are_no_stamps():
    text = "Friday, then.\n9:30 is too early.\nThen say noon.\n10:30 would do.\nRead John 3:16\nFine.\n"
    assert rows(read(text)) == [(line, None, None, None) for line in text.splitlines()]


@pytest.mark.parametrize("label", ["Remember", "Imagine", "TOOLS", "Cold Water"])
@pytest.mark.parametrize("place", [0, 2])
def test_where_lines_have_no_names_a_word_before_a_colon_is_speech(label, place):
    lines = [text for *_, text in TALK]
    lines[place] = f"{label}: a rope and a bucket."
    assert rows(read("\n".join(lines))) == [(line, None, None, None) for line in lines]


def test_names_that_stand_only_where_the_speaker_changes():
    lines = ["Ina: Hello.", *["More of it."] * 9, "Per: Yes.", *["Still me."] * 9] * 2
    assert [row[3] for row in rows(read("\n".join(lines)))] == (["Ina"] * 10 + ["Per"] * 10) * 2


def test_stamps_may_stand_below_their_speech():
    assert_reads_as(laid_out("{name}: {text}\n{short}\n\n"))


def test_names_that_each_come_once():
    talk = [
        (a, b, who, text)
        for (a, b, _, text), who in zip(TALK, ("Ina Holt", "per lind", "王伟"), strict=False)
    ]
    for name in ("name above", "name below", "otter", "meet"):
        assert_reads_as(laid_out(NAMED[name], talk), talk)


def test_words_before_colons_that_recur_deep_in_a_file_with_no_names_are_speech():
    lines = ["It goes on."] * 30 + [
        "Next Speaker: The mayor.",
        *["And on."] * 20,
        "By Contrast: Nothing.",
    ] * 2
    assert rows(read("\n".join(lines))) == [(line, None, None, None) for line in lines]


def test_speech_may_be_nothing_but_a_name_or_a_time():
    for name, text in (("otter", "Per Lind"), ("name above", "Per Lind"), ("panel", "10:30")):
        talk = [(a, b, who, text if index == 2 else words) for index, (a, b, who, words) in enumerate(TALK)]
        assert_reads_as(laid_out(LAYOUTS[name], talk), talk, name in NAMED)


def test_a_numbered_speaker_is_not_the_start_of_a_range():
    assert rows(read("Speaker 3  30:01\nOne.\n\nSpeaker 1  30:09\nTwo.\n"))[0] == (
        "One.",
        1801,
        None,
        "Speaker 3",
    )


def test_last_words_about_a_transcript_are_no_footer():
    assert said(read("[0:01] One.\n[0:05] Two.\nWe will post the transcript.\n")).endswith("transcript.")


def test_names_on_lines_of_their_own_need_no_stamps():
    events = read(laid_out("{name}\n{text}\n\n"))
    assert rows(events) == [(text, None, None, name) for _, _, name, text in TALK]


def test_a_stamp_with_no_name_goes_on_with_the_speaker():
    events = read("Ina Holt (00:03):\nOne.\n\n(00:30)\nTwo.\n\nPer Lind (01:00):\nThree.\n")
    assert [row[1::2] for row in rows(events)] == [(3, "Ina Holt"), (30, "Ina Holt"), (60, "Per Lind")]


@pytest.mark.parametrize("lines", [1, 4, 12])
def test_estimates_never_pass_the_next_stamp(lines):
    block = "Ina Holt: " + "word " * (120 // lines) + "\n"
    speech = finals(
        read("".join(f"{long_clock(n * 30)}\n{block * lines}" for n in range(3)) + "00:01:30\nBye.\n")
    )
    assert [line.start for line in speech[::lines]] == [0, 30, 60, 90]
    assert all(line.end <= after.start for line, after in pairwise(speech))


def test_a_captioners_marks_are_speakers_and_stories():
    events = read("0:01\n>> Good evening. >> Hello.\n0:09\n>>> Now the tides.\n")
    assert [type(event) is Break for event in events[:4]] == [False, False, True, False]
    assert [row[::3] for row in rows(events)] == [
        ("Good evening.", ">>1"),
        ("Hello.", ">>2"),
        ("Now the tides.", ">>3"),
    ]


@pytest.mark.parametrize(
    "name", [name for name in LAYOUTS if LAYOUTS[name].endswith("\n") and name != "stamp last"]
)
def test_line_by_line_gives_what_the_whole_file_does(name):
    reader, text = TextReader("s"), laid_out(LAYOUTS[name])
    events = [event for line in text.splitlines(True) for event in reader.read(line, last=False)]
    assert len(events) >= len(TALK) - 1
    assert [row[::3] for row in rows(events + reader.read(""))] == [row[::3] for row in rows(read(text))]


def test_in_a_pipe_a_first_word_that_was_no_name_does_not_speak_the_rest():
    reader = TextReader("s")
    lines = ["Imagine: No boats.\n", *["It goes on.\n"] * 5]
    assert [reader.read(line, last=False)[0].speaker for line in lines][1:] == [None] * 5


def test_a_pipe_gives_each_line_before_the_next_is_written():
    out, into = os.pipe()
    with os.fdopen(out, "rb") as source, os.fdopen(into, "wb", buffering=0) as sink:
        batches = read_batches(source, "pipe", "s")
        for start, _, name, text in TALK:
            sink.write(f"[{long_clock(start)}] {name}: {text}\n".encode())
            assert rows(next(batches)) == [(text, start, None, name)]


PIECES = [
    *(
        "0:04",
        "1:05:09",
        "99:99",
        "[",
        "]",
        "(",
        ")",
        "-->",
        " - ",
        "–",
        ":",
        "：",
        "**",
        "#",
        ">>",
        ">>>",
        "\t",
        " ",
    ),
    *(
        "\n",
        "\n\n",
        "4 seconds",
        "1 minute, ",
        "2.5s",
        "PM",
        "Ina Holt",
        "王伟",
        "yes",
        "Transcript",
        ".",
        ",",
        "|",
    ),
    *(
        "00;00;04;00",
        "2029-03-09 ",
        "9" * 12,
        "\x1b[0m",
        "<",
        "&amp;",
        "*",
        "_",
        "@",
        "Speaker 1",
        "٣:٠٤",
        "²",
    ),
]


@settings(derandomize=True, deadline=None, max_examples=600, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40))
def test_any_text_gives_valid_events_or_a_message(pieces):
    try:
        events = read("".join(pieces))
    except BadEvent:
        return
    assert [decode_event(encode_event(event)) for event in events] == events


def test_no_word_of_the_speech_is_lost_or_doubled_whatever_surrounds_it():
    for seed in range(60):
        chance = random.Random(seed)
        talk = [
            (
                n * 9,
                n * 9 + 8,
                chance.choice(NAMES),
                " ".join(f"w{n}x{k}" for k in range(chance.randint(1, 9))) + ".",
            )
            for n in range(chance.randint(3, 30))
        ]
        text = laid_out(chance.choice(list(LAYOUTS.values())), talk)
        assert said(read(text)) == " ".join(row[3] for row in talk), text


@pytest.mark.parametrize(
    "piece", ["[0:04] ", "0:04\n", "a: ", "(", "[", "*", " ", "1 ", "1:", ">> ", "Ina\n", "_a", "<a "]
)
def test_work_grows_no_faster_than_the_input(piece):
    def cost(count):
        began = time.process_time()
        TextReader("s").read(f"Hello {piece * count}x\n")
        return time.process_time() - began

    # Quadratic work would cost 64 times as much.
    assert cost(16_000) < 24 * max(cost(2_000), 0.01)


def test_a_very_long_line_comes_in_small_batches():
    batches = read_batches(io.BytesIO(b"tide and wind. " * 250_000), "file", "s")
    sizes = [[len(event.text.split()) for event in batch if isinstance(event, Speech)] for batch in batches]
    assert sum(map(sum, sizes)) == 750_000
    assert max(map(sum, sizes)) < 220_000 and max(max(batch, default=0) for batch in sizes) < 2000
