"""Caption formats, tables, documents and other tools' JSON: whole, damaged, and what is none of them."""

import gzip
import io
import json
import os
import pprint
import random
import subprocess
import sys
import zipfile

import docx
import pytest

from segue.schemas import BadEvent, Break
from segue.schemas.decode import decode_event, encode_event
from segue.schemas.files import read_batches
from tests.formats.reading import finals, json_lines, read, read_damaged, rows, said, segue
from tests.formats.talk import TALK, clock, long_clock

SPEECH = " ".join(text for *_, text in TALK)


def each(template, between=""):
    return between.join(
        template.format(
            n=n, a=a, b=b, d=b - a, who=who, text=text, A=long_clock(a), B=long_clock(b), short=clock(a)
        )
        for n, (a, b, who, text) in enumerate(TALK, 1)
    )


def records(**fields):
    """Each field's value is an index into a row of the talk, or a function of the row."""
    return [{key: row[at] if isinstance(at, int) else at(row) for key, at in fields.items()} for row in TALK]


def scc_words(text):
    """Line 21 sends characters in pairs, each with odd parity."""
    data = bytes(
        byte | 0x80 * (byte.bit_count() % 2 == 0) for byte in text.encode() + b"\0" * (len(text) % 2)
    )
    return data.hex(" ", -2)


def scc(hour=0, roll_up=False):
    lines = ["Scenarist_SCC V1.0"]
    for start, end, _, text in TALK:
        top, bottom = " ".join(text.split()[:4]), " ".join(text.split()[4:])
        if roll_up:
            for offset, row in enumerate((top, bottom)):
                stamp = long_clock(hour * 3600 + start + offset * 2)
                lines.append(f"{stamp};00\t9425 9425 94ad 94ad 9470 9470 {scc_words(row)}")
        else:
            shown = f"9420 9420 94d0 94d0 {scc_words(top)} 9470 9470 {scc_words(bottom)} 942f 942f"
            lines.append(f"{long_clock(hour * 3600 + start)}:00\t94ae 94ae {shown}")
            lines.append(f"{long_clock(hour * 3600 + end)}:00\t942c 942c")
    return "\n\n".join(lines) + "\n"


def word_file(table=False):
    document = docx.Document()
    for line in ("Harbour board-20290309-Meeting Recording", "March 9, 2029, 4:00PM", "2m 30s"):
        document.add_paragraph(line)
    grid = document.add_table(0, 3) if table else None
    for start, _, who, text in TALK:
        if grid is not None:
            for cell, value in zip(grid.add_row().cells, (long_clock(start), who, text), strict=True):
                cell.text = value
        else:
            paragraph = document.add_paragraph()
            paragraph.add_run(f"\n{who}   ").bold = True
            paragraph.add_run(f"{clock(start)}\n{text}")
    document.add_paragraph("Ina Holt stopped transcription")
    document.save(file := io.BytesIO())
    return file.getvalue()


TTML = (
    '<?xml version="1.0" encoding="UTF-16"?>\n'
    '<tt xmlns="http://www.w3.org/ns/ttml" {}><body><div>\n{}</div></body></tt>'
)
PARAMETERS = 'xmlns:ttp="http://www.w3.org/ns/ttml#parameter" '
SNIPPETS = records(text=3, start=0, duration=lambda row: row[1] - row[0])
MILLISECONDS = {"start": lambda row: row[0] * 1000, "end": lambda row: row[1] * 1000}

UNNAMED = {
    "srt, no decimals": each("{n}\n{A} --> {B}\n{text}\n\n"),
    "srt, six decimals": each("{n}\n{A},000000 --> {B},000000\n{text}\n\n"),
    "vtt, no decimals": "WEBVTT\n\n" + each("{A} --> {B}\n{text}\n\n"),
    "sbv": each("{A}.000,{B}.000\n{text}\n\n"),
    "ttml": TTML.format("", each('<p begin="{A}.000" end="{B}.000"><span>{text}</span></p>\n')),
    "ttml, offsets": TTML.format("", each('<p begin="{a}s" dur="{d}000ms">{text}<br/></p>\n')),
    "ttml, ticks": TTML.format(
        PARAMETERS + 'ttp:tickRate="100"', each('<p begin="{a}00t" end="{b}00t">{text}</p>')
    ),
    "ttml, frames": TTML.format(
        PARAMETERS + 'ttp:frameRate="25"', each('<p begin="{A}:00" end="{B}:00">{text}</p>')
    ),
    "dfxp": TTML.format("", each('<p begin="{a}" end="{b}">{text}</p>')).replace("ns/ttml", "2006/10/ttaf1"),
    "sami": "<SAMI><HEAD><TITLE>Board</TITLE><STYLE><!-- .ENCC { lang: en; } --></STYLE></HEAD><BODY>\n"
    + each(
        "<SYNC Start={a}000><P Class=ENCC>{text}<P Class=FRCC>Autre chose.\n"
        "<SYNC Start={b}000><P Class=ENCC>&nbsp;\n"
    )
    + "</BODY></SAMI>",
    "srv3": '<timedtext format="3"><body>'
    + each('<p t="{a}000" d="{d}000">{text}</p>\n')
    + "</body></timedtext>",
    "srv1": "<transcript>" + each('<text start="{a}.0" dur="{d}">{text}</text>') + "</transcript>",
    "json3": {
        "wireMagic": "pb3",
        "events": records(
            tStartMs=MILLISECONDS["start"],
            dDurationMs=lambda row: (row[1] - row[0]) * 1000,
            segs=lambda row: [{"utf8": row[3]}],
        ),
    },
    "youtube-transcript-api": SNIPPETS,
    "youtube-transcript-api, on one line": json.dumps([SNIPPETS]),
    "youtube-transcript-api, printed": pprint.pformat([SNIPPETS]),
    "youtube-transcript-api, its objects": "FetchedTranscript(snippets=["
    + each("FetchedTranscriptSnippet(text={text!r}, start={a}.0, duration={d}.0)", ", ")
    + "], video_id='x', is_generated=True)\n",
    "offsets in milliseconds": records(
        text=3, offset=MILLISECONDS["start"], duration=lambda row: (row[1] - row[0]) * 1000
    ),
    "json lines with a duration": "\n".join(map(json.dumps, SNIPPETS)),
    "json under a comment": "// saved by hand\n" + json.dumps({"segments": records(start=0, end=1, text=3)}),
    "json under a title": "Harbour board\n\n" + json.dumps(records(start=0, end=1, text=3)),
    "json in a fence": "```json\n" + json.dumps(records(start=0, end=1, text=3), indent=1) + "\n```\n",
    "whisper tsv": "start\tend\ttext\n" + each("{a}000\t{b}000\t{text}\n"),
    "tsv in seconds": "start\tend\ttext\n" + each("{a}\t{b}\t{text}\n"),
    "whisper.cpp csv": "start,end,text\n" + each('{a}000,{b}000,"{text}"\n'),
    "csv with commas left bare": "start,end,text\n" + each("{a},{b},{text}\n"),
    "csv with no header": each('{a},{b},"{text}"\n'),
}
NAMED = {
    "ass": "[Script Info]\nScriptType: v4.00+\n\n[Events]\n"
    "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
    "Comment: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,Not speech\n"
    + each("Dialogue: 0,{A}.00,{B}.00,Default,{who},0,0,0,,{{\\i1}}{text}\n"),
    "ttml with agents": TTML.format(
        'xmlns:ttm="http://www.w3.org/ns/ttml#metadata"',
        each('<p begin="{a}s" end="{b}s" ttm:agent="{who}">{text}</p>'),
    ),
    "csv": "start,end,speaker,text\n" + each('{a},{b},{who},"{text}"\n'),
    "csv from premiere": '"Speaker Name","Start Time","End Time","Text"\n'
    + each('"{who}","{A}:00","{B}:00","{text}"\n'),
    "csv, drop frame": "Speaker Name,In,Out,Dialogue\n"
    + each('{who},{A}:00,{B}:00,"{text}"\n').replace(":", ";"),
    "csv from a spreadsheet": "sep=;\nHarbour board;;;;\n;;;;\n#;Start (s);End (s);Speaker;Transcript\n"
    + each("{n};{a},0;{b},0;{who};{text}\n")
    + ";;;;\n",
    "tsv": "Speaker\tStart_ms\tDuration_ms\tText\n" + each("{who}\t{a}000\t{d}000\t{text}\n"),
    "markdown table": "| Start | End | Speaker | Text |\n| --- | --- | --- | --- |\n"
    + each("| {A} | {B} | {who} | {text} |\n"),
    "podcasting 2.0": {"version": "1.0.0", "segments": records(speaker=2, startTime=0, endTime=1, body=3)},
    "podcasting 2.0, one line": json.dumps({"segments": records(speaker=2, startTime=0, endTime=1, body=3)}),
    "a meeting tool": records(speaker=2, text=3, start_time=0, end_time=1),
    "a meeting tool's segments": {"segments": records(speaker_name=2, text=3, start=0, end=1)},
    "a meeting tool's lines": "\n".join(
        map(json.dumps, records(speaker_name=2, text=3, start_time=0, end_time=1))
    ),
    "a meeting tool's answer": {
        "data": {"transcript": {"sentences": records(speaker_name=2, text=3, start_time=0, end_time=1)}}
    },
    "clock readings": {
        "transcript": records(
            speaker=lambda row: {"name": row[2]},
            text=3,
            start=lambda row: long_clock(row[0]),
            end=lambda row: long_clock(row[1]),
        )
    },
    "utterances in milliseconds": {
        "utterances": records(speaker=2, text=3, confidence=lambda _: 0.9, **MILLISECONDS)
    },
}
STARTS_ONLY = {
    "podcasting 2.0": each("<cite>{who}:</cite>\n<time>{short}</time>\n<p>{text}</p>\n"),
    "a whole page": "<!DOCTYPE html><html><head><title>Board</title><style>p {}</style></head>"
    "<body><h1>Board</h1>"
    + each("<div><time>{short}</time> <cite>{who}</cite><p>{text}</p></div>")
    + "<footer>Made with care.</footer><script>let a = 1</script></body></html>",
    "word": word_file(),
    "word, a table": word_file(table=True),
    "csv": "Timestamp,Name,Message\n" + each('{A},{who},"{text}"\n'),
}
TEXTS = {
    name: content if isinstance(content, str) else json.dumps(content, indent=2)
    for name, content in (UNNAMED | NAMED | {"scc": scc(), "html": STARTS_ONLY["podcasting 2.0"]}).items()
}


@pytest.mark.parametrize("name", UNNAMED | NAMED)
def test_every_format_gives_the_same_speech(name):
    expected = [(text, start, end, who if name in NAMED else None) for start, end, who, text in TALK]
    assert rows(read(TEXTS[name])) == expected
    for saved in (TEXTS[name].replace("\n", "\r\n").encode("utf-8-sig"), TEXTS[name].encode("utf-16")):
        assert rows(read(saved)) == expected


@pytest.mark.parametrize("name", STARTS_ONLY)
def test_documents_give_starts_and_speakers(name):
    assert rows(read(STARTS_ONLY[name])) == [(text, start, None, who) for start, _, who, text in TALK]


def test_a_word_files_title_goes_and_tracked_insertions_stay():
    document = docx.Document()
    document.add_heading("Harbour board", 0)
    run = document.add_paragraph("[0:03] The ferry is ").add_run("late.").element
    run.addprevious(inserted := docx.oxml.OxmlElement("w:ins"))
    inserted.append(run)
    document.save(file := io.BytesIO())
    assert rows(read(file.getvalue())) == [("The ferry is late.", 3, None, None)]


@pytest.mark.parametrize("roll_up", [False, True])
@pytest.mark.parametrize("hour", [0, 1])
def test_broadcast_captions_give_each_word_once_from_the_programmes_start(hour, roll_up):
    speech = finals(read(scc(hour, roll_up)))
    assert said(speech) == SPEECH
    # A caption takes about a second to send.
    assert [line.start for line in speech[:: 1 + roll_up]] == pytest.approx([row[0] for row in TALK], abs=1.5)


def test_youtubes_automatic_captions_keep_word_times_and_do_not_overlap():
    srv3 = (
        '<timedtext><body><w t="0"/><p t="1000" d="5000"><s>it&amp;#39;s</s><s t="500"> late</s></p>'
        '<p t="2990" d="10" a="1">\n</p><p t="3000" d="2000"><s>again</s></p></body></timedtext>'
    )
    assert [row[:3] for row in rows(read(srv3))] == [("it's", 1, 1.5), ("late", 1.5, 3), ("again", 3, 5)]


def srt(*cues):
    return "".join(
        f"{n}\n00:00:{a:06.3f} --> 00:00:{b:06.3f}\n{text}\n\n" for n, (a, b, text) in enumerate(cues, 1)
    )


@pytest.mark.parametrize("mark", ["<u>{}</u>", '<font color="#00ff00">{}</font>'])
def test_a_line_that_is_shown_again_for_each_word_counts_once(mark):
    def shown(start, words):
        for n in range(len(words)):
            yield start + n, start + n + 0.8, " ".join([*words[:n], mark.format(words[n]), *words[n + 1 :]])
            yield start + n + 0.8, start + n + 1, " ".join(words)

    cues = [*shown(0, ["Row", "row", "on."]), *shown(3, ["Row", "row", "on."]), *shown(6, ["Stop."])]
    assert [row[:3] for row in rows(read(srt(*cues)))] == [
        ("Row row on.", 0, 3),
        ("Row row on.", 3, 6),
        ("Stop.", 6, 7),
    ]


def test_a_line_that_is_shown_as_it_is_typed_counts_once():
    texts = ["The", "The tide", "The tide turns.", "Go", "Go now."]
    assert said(read(srt(*((n, n + 1, text) for n, text in enumerate(texts))))) == "The tide turns. Go now."


@pytest.mark.parametrize(
    ("cue", "speech"),
    [
        ("(gulls crying) Hello.", "Hello."),
        ("- (TYRES SCREECH)\n- Stop!", "Stop!"),
        ("Wait. (a hatch\nswings open)", "Wait."),
        ("We were (phone rings) nearly there.", "We were nearly there."),
        ("*sighs* Fine.", "Fine."),
        ("（笑）はい。", "はい。"),
        ("The boat (the old one) sank.", "The boat (the old one) sank."),
        ("(And I mean it.)", "(And I mean it.)"),
        ("From 1:00:00.5 to 2:00:00.5, daily.", "From 1:00:00.5 to 2:00:00.5, daily."),
        ("{\\an8}Up here.", "Up here."),
    ],
)
def test_notes_of_sounds_go_and_asides_stay(cue, speech):
    assert said(read(srt((0, 1, cue)))) == speech


def test_a_time_that_is_rounded_up_to_sixty_seconds():
    assert rows(read("WEBVTT\n\n00:58.000 --> 00:60.000\nOne.\n\n00:01:60.000 --> 00:02:01.000\nTwo.\n")) == [
        ("One.", 58, 60, None),
        ("Two.", 120, 121, None),
    ]


def test_a_captioners_marks_are_speakers_and_stories():
    events = read(
        srt((0, 2, ">>> GOOD EVENING."), (2, 4, ">> REPORTER: YES.\n&gt;&gt; NO."), (4, 6, ">>> THE TIDES."))
    )
    assert [event.speaker if not isinstance(event, Break) else "break" for event in events[:-1]] == [
        *(">>1", "REPORTER", ">>3", "break", ">>4")
    ]
    assert said(events) == "GOOD EVENING. YES. NO. THE TIDES."


def test_one_word_before_a_colon_is_not_the_speaker_of_the_cues_after_it():
    texts = ["We start here.", "Imagine: No boats at all.", *["It goes on."] * 20]
    assert rows(read(srt(*((n, n + 1, text) for n, text in enumerate(texts))))) == [
        (text, n, n + 1, None) for n, text in enumerate(texts)
    ]


def test_ctm_keeps_the_first_of_its_alternatives():
    ctm = "r A * * <ALT_BEGIN>\nr A 1.0 0.4 it's\nr A * * <ALT>\n"
    ctm += "r A 1.0 0.2 it\nr A 1.2 0.2 is\nr A * * <ALT_END>\nr A 1.4 0.5 late\n"
    assert said(read(ctm)) == "it's late"


def zipped(name):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, "<a/>")
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<svg xmlns="http://www.w3.org/2000/svg"><text>Hello there</text></svg>', "an SVG picture.*save"),
        (
            '<?xml version="1.0"?>\n<!-- a -->\n<project><name>Hello</name></project>',
            "XML whose root is `project`",
        ),
        ("<note><to>Ina</to></note>", "XML whose root is `note`"),
        (
            "<!DOCTYPE html><html><body><p>Welcome to our shop.</p><p>Buy now.</p></body></html>",
            "a web page.*copy",
        ),
        ('{"name": "left-pad", "version": "1.0.0"}', "JSON of another kind.*name, version.*give"),
        ('[{"id": 1, "body": "A bug.", "name": "Ina"}]', "JSON of another kind"),
        ('{"count": 1, "results": [{"id": 1}]}', "JSON of another kind"),
        ("[1, 2, 3]", "no transcript"),
        ('[\n  "one",\n  "two"\n]\n', "no transcript"),
        ("id,price,stock\n1,2.50,40\n2,3.10,7\n", "a table of 3 columns.*name it `text`"),
        ("start,end,speaker\n1,2,Ina Holt\n3,4,Per Lind\n", "a table.*no text column"),
        ("name\tcity\tjob\nIna\tOslo\tpilot\nPer\tBergen\tcook\n", "a table"),
        ("Stock list\n\nid,price,stock\n1,2.50,40\n2,3.10,7\n", "a table"),
        ("1,rope,2.5\n2,oar,9.0\n", "a table"),
        (b"\1\2\0\0\0\7" * 9, "not text"),
        ("1.5,2,3\n4,5.5,6\n", "a table"),
        ("{\\rtf1 Hello}", "RTF.*save"),
        (b"%PDF-1.7\n\0\1", "a PDF"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a picture"),
        (b"ID3\x04\0\0\0\0\0\0", "sound or video.*audio"),
        (zipped("xl/workbook.xml"), "Excel.*CSV"),
        (zipped("a.txt"), "ZIP archive: unpack"),
        (word_file()[:-200], "damaged Word file"),
    ],
    ids=range(23),
)
def test_what_is_not_speech_is_named_and_gives_no_words(content, message):
    assert read_damaged(content, message) == []


@pytest.mark.parametrize(
    "text",
    [
        "Well, yes.\nOh, no.\nFine, then.\n",
        "yes, text me\nno, call me\n",
        "<unk> and so on\n",
        "[Music] Hello.\n",
        "[1] First.\n",
    ],
)
def test_speech_that_resembles_another_format_is_still_speech(text):
    assert said(read(text)).split()[-1] == text.split()[-1]


@pytest.mark.parametrize("name", TEXTS)
def test_a_file_that_is_cut_short_loses_nothing_before_the_cut(name):
    text, before = TEXTS[name], " ".join(row[3] for row in TALK[:4])
    last_but_one = text.rindex(scc_words("Next") if name == "scc" else TALK[4][3][:10])
    for cut in range(last_but_one, len(text), 7):
        events = []
        try:
            for batch in read_batches(io.BytesIO(text[:cut].encode()), "file", "s"):
                events += batch
        except BadEvent as error:
            assert "line" in str(error) or "entry" in str(error)
        assert said(events).startswith(before), text[:cut]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ('{"text": "One."}\n{"text": "Two."}\n{"text": "Thr', 3),
        ('{"text": "One."}\n{"text": "Two.\\ud83d"}\n', 2),
        ('{"text": "One.\\udc00"}\n{"text": "Two."}\n', 1),
        ('{"text": "One."}\n{"text": "Two."}\n\0\0\0\0', 3),
        ('{"segments": [\n{"text": "One."},\n{"text": "Two."},\n{"te', 4),
        ("1\n00:00:01,000 --> 00:00:02,000\nOne. Two.\n\n2\n00:00:0", 6),
        ("WEBVTT\n\n00:01.000 --> 00:02.000\nOne. Two.\n\n00:03.000 --> 00:", 6),
        ('start,text\n1,One.\n2,"Two.', 3),
        ("r 1 1.0 0.5 One.\nr 1 2.0 0.5 Two.\nr 1 3.", 3),
        ("One.\nTwo.é".encode()[:-1], 2),
        ("One.\nTwo.\ud83d".encode(errors="surrogatepass"), 2),
    ],
    ids=range(11),
)
def test_damage_is_reported_by_its_line_after_all_the_speech(content, line):
    assert said(read_damaged(content, f"file, line {line}: ")) == "One. Two."


def test_a_row_with_a_bad_time_keeps_its_speech():
    assert (
        said(read_damaged("start,text\n1,One.\n#N/A,Two.\n9,Three.\n", "line 3: `start`"))
        == "One. Two. Three."
    )


def test_a_cut_archive_gives_what_it_held():
    packed = gzip.compress(each("[{A}] {text}\n").encode() * 3, 0)[:-60]
    assert said(read_damaged(packed, "Compressed file ended")).startswith(SPEECH)


@pytest.mark.parametrize("name", TEXTS)
def test_random_damage_gives_valid_events_or_a_message(name):
    chance, data = random.Random(name), TEXTS[name].encode()
    for _ in range(25):
        damaged = bytearray(data)
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(damaged))
            damaged[at : at + chance.randint(0, 9)] = chance.choice(
                [
                    b"",
                    b"\n",
                    b'"',
                    b"<",
                    b"-",
                    b"9" * 30,
                    b"\xff",
                    b"{",
                    b"]",
                    b",",
                    b":",
                    b"e99",
                    b"null",
                    b"&#0;",
                ]
            )
        events = []
        try:
            for batch in read_batches(io.BytesIO(damaged), "file", "s"):
                events += batch
        except BadEvent:
            pass
        assert [decode_event(encode_event(event)) for event in events] == events


def test_an_entity_reads_no_other_file(tmp_path):
    (tmp_path / "private").write_text("Hidden")
    ttml = f'<!DOCTYPE tt [<!ENTITY e SYSTEM "{(tmp_path / "private").as_uri()}">]>'
    ttml += '<tt><body><div><p begin="1s" end="2s">Open &e;</p></div></body></tt>'
    assert said(read(ttml)) == "Open &e;"


@pytest.mark.parametrize("name", ["sbv", "csv", "html", "podcasting 2.0"])
@pytest.mark.parametrize("junk", ["&#" + "9" * 5000 + ";", "&#1;", "\ufffe"], ids=range(3))
def test_what_stands_for_no_character_is_no_word(name, junk):
    assert said(read(TEXTS[name].replace("ferry", f"ferry{junk}"))).replace("\ufffd", "") == SPEECH


def test_control_characters_leave_names_and_speech():
    vtt = "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ina\x1b]0;x\x07 Holt\x9b>Hel\x08lo&#8238;.\n"
    assert rows(read(vtt)) == [("Hello.", 1, 2, "Ina Holt")]


def test_a_damaged_file_gets_its_chapters_and_so_does_the_next(tmp_path):
    (tmp_path / "a.jsonl").write_text(TEXTS["json lines with a duration"][:-9])
    (tmp_path / "b.csv").write_text(TEXTS["csv"])
    result = segue("segment", "--model", "fast", "--to", "events", *sorted(tmp_path.iterdir()), status=1)
    assert [event["stream"] for event in json_lines(result.stdout) if event.get("last")] == ["a", "b"]
    assert "a.jsonl, line 6" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such a name.")
def test_a_file_name_in_latin_1(tmp_path):
    (path := tmp_path / os.fsdecode(b"r\xe9union.srt")).write_text(TEXTS["srt, no decimals"])
    assert (
        json_lines(segue("segment", "--model", "fast", "--to", "events", path).stdout)[0]["stream"]
        == "réunion"
    )


def test_sound_without_the_extra_says_what_to_install(tmp_path):
    (path := tmp_path / "talk.mp3").write_bytes(b"ID3\x04" + bytes(200))
    without = "import sys; sys.modules['av'] = sys.modules['faster_whisper'] = None;"
    without += "from segue.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", without, "convert", path], capture_output=True, text=True)
    assert result.returncode == 1
    assert "talk.mp3: this seems to be sound" in result.stderr and "[audio]" in result.stderr
