"""Transcript files, as their tools write them and as users save them."""

import gzip
import io
import json
from pathlib import Path

import pytest

from segue.schemas import BadEvent, End, Utterance, Word
from segue.schemas.files import read_batches, stream_names
from tests.formats import messages as m
from tests.formats.reading import finals, read, rows, said

TEXT = "Très bien, merci."
TIMED = [("Très", 1.0, 1.5), ("bien,", 1.5, 2.0), ("merci.", 2.0, 2.5)]
WHISPER_WORDS = [{"word": f" {word}", "start": a, "end": b} for word, a, b in TIMED]
SEGMENT = {"id": 0, "seek": 900, "text": f" {TEXT}", "start": 1.0, "end": 2.5}
GOOGLE = m.google_v1(TEXT, 1.0)[0]["results"][0]["alternatives"][0]
WORD_TIMED = {
    "whisper": {"text": TEXT, "segments": [SEGMENT | {"words": WHISPER_WORDS}]},
    "whisperx": {"segments": [SEGMENT | {"words": WHISPER_WORDS}], "word_segments": WHISPER_WORDS},
    "whisper-timestamped": {
        "segments": [SEGMENT | {"words": [{"text": w, "start": a, "end": b} for w, a, b in TIMED]}]
    },
    "a list of segments": [SEGMENT | {"words": WHISPER_WORDS}],
    "openai verbose": {"task": "transcribe", "text": TEXT, "words": WHISPER_WORDS},
    "whisper.cpp": {
        "transcription": [
            {
                "text": f" {TEXT}",
                "offsets": {"from": 1000, "to": 2500},
                "tokens": [{"text": "[_BEG_]"}]
                + [
                    {"text": piece, "offsets": {"from": a, "to": b}}
                    for piece, a, b in [
                        (" Tr", 1000, 1200),
                        ("ès", 1200, 1500),
                        (" bien", 1500, 2000),
                        (",", 2000, 2000),
                        (" merci.", 2000, 2500),
                    ]
                ],
            }
        ]
    },
    "deepgram": {
        "results": {
            "channels": [{"alternatives": [{"transcript": TEXT, "words": m.deepgram_words(TEXT, 1.0)}]}],
            "utterances": [{"transcript": TEXT, "words": m.deepgram_words(TEXT, 1.0)}],
        }
    },
    "google": {"results": [{"alternatives": [GOOGLE]}]},
    "google diarized": {
        "response": {"results": [{"alternatives": [GOOGLE]}, {"alternatives": [{"words": GOOGLE["words"]}]}]}
    },
    "aws": {
        "results": {
            "transcripts": [{"transcript": TEXT}],
            "items": [
                {"start_time": str(a), "end_time": str(b), "alternatives": [{"content": w.rstrip(".")}]}
                for w, a, b in TIMED
            ]
            + [{"type": "punctuation", "alternatives": [{"content": "."}]}],
        }
    },
    "azure": {
        "recognizedPhrases": [
            {
                "recognitionStatus": "Success",
                "offset": "PT1S",
                "offsetInTicks": 1e7,
                "durationInTicks": 1.5e7,
                "nBest": [
                    {
                        "display": TEXT,
                        "words": [
                            {"word": m.bare(w), "offsetInTicks": a * 1e7, "durationInTicks": 5e6}
                            for w, a, _ in TIMED
                        ],
                    }
                ],
            }
        ]
    },
    "assemblyai": {"audio_url": "a.mp3", "text": TEXT, "words": m.assemblyai(TEXT, 1.0)[2]["words"]},
    "speechmatics": {"format": "2.9", "metadata": {}, "results": m.speechmatics(TEXT, 1.0)[1]["results"]},
    "vosk": {"alternatives": [m.vosk(TEXT, 1.0)[0], {"text": "wrong"}]},
}

SRT = (
    "1\n00:00:01,000 --> 00:00:02,500\n<i>Très bien,\nmerci.</i>\n\n2\n"
    "00:00:03,000 --> 00:00:04,000\nÀ bientôt en\n2030\n"
)
VTT = (
    "WEBVTT\n\nNOTE not speech\n\nid\n00:01.000 --> 00:02.500 line:0\nTrès bien,\nmerci.\n\n"
    "00:03.000 --> 00:04.000\nÀ bientôt en\n2030\n"
)
EVENTS = '{"text": "Très bien, merci.", "start": 1}\n\n{"type": "word", "text": "À bientôt en 2030"}\n'
CTM = (
    ";; a comment\nr 1 1.0 0.5 Très\nr 1 1.5 0.5 bien,\nr 1 2.0 0.5 merci. 0.9\nr 1 3.0 0.2 À\n"
    "r 1 3.2 0.2 bientôt\nr 1 3.4 0.2 en\nr 1 3.6 0.2 2030\n"
)
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "blank lines around": lambda text: f"\n\n{text}\n\n".encode(),
    "trailing spaces": lambda text: text.replace("\n", " \n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}


def cues(*texts):
    return "".join(
        f"{n + 1}\n00:00:{n:02},000 --> 00:00:{n + 1:02},000\n{text}\n\n" for n, text in enumerate(texts)
    )


@pytest.mark.parametrize("name", WORD_TIMED)
def test_a_recording_gives_each_word_once_with_its_times(name):
    for content in (WORD_TIMED[name], json.dumps(WORD_TIMED[name])):
        assert [row[:3] for row in rows(read(content))] == TIMED


def test_segments_without_words_keep_their_own_times():
    for content in (
        {"segments": [SEGMENT | {"words": None}]},
        {"chunks": [{"text": TEXT, "timestamp": [1, 2.5]}]},
    ):
        assert finals(read(content)) == [Utterance(TEXT, 1.0, 2.5, stream="s")]


def test_an_unaligned_word_lies_between_its_neighbours():
    words = [WHISPER_WORDS[0], {"word": "bien,", "score": float("nan")}, WHISPER_WORDS[2]]
    events = read({"segments": [SEGMENT | {"words": words, "speaker": "SPEAKER_00"}]})
    assert rows(events) == [(*word, "SPEAKER_00") for word in TIMED]


@pytest.mark.parametrize("save", SAVED)
@pytest.mark.parametrize(
    "text", [SRT, VTT, EVENTS, CTM, "Très bien, merci.\nÀ bientôt en 2030\n"], ids=range(5)
)
def test_a_file_reads_the_same_however_it_is_saved(text, save):
    assert said(read(text)) == "Très bien, merci. À bientôt en 2030"
    assert read(SAVED[save](text)) == read(text)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Le marché a fermé très tôt, à cause de la tempête qui s’approche.", "cp1252"),
        ("Сегодня вечером в городе ожидается сильный дождь и ветер.", "cp1251"),
        ("今天晚上我们这个城市会有大雨和大风。", "gb18030"),
        ("今日の夜は、強い雨と風になるでしょう。", "cp932"),
    ],
)
def test_subtitles_in_a_legacy_encoding(text, encoding):
    assert said(read(cues(text, text, text).encode(encoding))) == f"{text} {text} {text}"


def test_teams_voices_overlaps_and_odd_times():
    events = read(
        "WEBVTT\n\ng/2-0\n0:0:5.32 --> 0:0:7.0\n<v.loud R&amp;D>a &lt;b&gt; tag.</v>\n\n"
        "g/1-0\n-0:0:0.5 --> 0:0:6.0\n<v Chair>So we\nwere</v>\n\n00:08.000 --> 00:09.000\nNote: nobody.\n"
    )
    assert rows(events) == [
        ("So we were", 0, 6, "Chair"),
        ("a <b> tag.", 5.32, 7, "R&D"),
        ("Note: nobody.", 8, 9, None),
    ]
    assert [type(event) for event in events] == [Word, Utterance, Utterance, End]


def test_cues_that_hold_json():
    cue = json.dumps({"speakerName": "Chair", "spokenText": "Hello."})
    assert rows(read(f"WEBVTT\n\n00:01.000 --> 00:02.000\n{cue}\n")) == [("Hello.", 1, 2, "Chair")]


def test_names_are_told_from_colons_in_speech():
    events = read(
        cues(
            "Host: Welcome.",
            "Here is the plan: wait.",
            "Remember: at 10:30.",
            "[SPEAKER_01]: Yes.",
            "[Music]",
        )
    )
    assert [(event.speaker, event.text) for event in finals(events)] == [
        ("Host", "Welcome."),
        ("Host", "Here is the plan: wait."),
        ("Host", "Remember: at 10:30."),
        ("SPEAKER_01", "Yes."),
    ]
    assert {event.speaker for event in finals(read(cues("iPad: Hi.", "Host: Hi.", "iPad: Bye.")))} == {
        "iPad",
        "Host",
    }


def test_rolling_captions_give_each_word_once():
    events = read(
        "WEBVTT\nKind: captions\n\n00:00.000 --> 00:01.990\n \nno<00:00.500><c> no</c>\n\n"
        "00:01.990 --> 00:02.000\nno no\n \n\n00:02.000 --> 00:03.990\nno no\nno<00:02.500><c> no</c>\n\n"
        "00:03.990 --> 00:04.000\nno no\n \n\n00:04.000 --> 00:05.000\nno no\nstop\n"
    )
    assert [row[:2] for row in rows(events)] == [("no", 0), ("no", 0.5), ("no", 2), ("no", 2.5), ("stop", 4)]


def test_plain_cues_may_repeat():
    assert said(read(cues("Hello?", "Hello?", "Hello?"))) == "Hello? Hello? Hello?"


def test_ctm_merges_channels_and_parts_recordings():
    events = read(
        "a A 1.0 0.5 one\na A 5.0 0.5 (three)\na B 3.0 0.5 two\na B 4.0 0.5 <sil>\nb A 0.0 0.5 other\n"
    )
    assert [(event.stream, event.text, event.end) for event in finals(events)] == [
        ("a", "one", 1.5),
        ("a", "two", 3.5),
        ("a", "three", 5.5),
        ("b", "other", 0.5),
    ]


def test_plain_text_has_turns_and_no_invented_times():
    events = read("[MUSIC]\n \nTHE HOST: Hello. (Laughter.)\nWelcome back.\n[00:01:05] Guest: Thanks.\n")
    assert rows(events) == [
        ("Hello.", None, None, "THE HOST"),
        ("Welcome back.", None, None, "THE HOST"),
        ("Thanks.", 65, None, "Guest"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "a"}\n\n{"text": "b", "start": "soon"}\n', r"file, line 3: .*\$\.start"),
        ('{"text": "a"}\n{"txt": "b"}\n', "line 2: `text` is missing.*deepgram"),
        ('{"text": "a"}\n{"type": "shout", "text": "b"}\n', r"line 2: .*\$\.type"),
        ('{"text": "a", "start": 2, "end": 1}\n', "line 1: `end` is before `start`"),
        ('{"text": "a"}\n{"text": "b",\n{"text": "c"}\n', "line 2: JSON is malformed"),
        ('{"text": "a"}\n{"text": "b"', "line 2: the JSON is cut short"),
        ('[\n{"text": "a"},\n{"text": 5}\n]', r"line 3: .*\$\.text"),
        (b'{"text": "caf\xe9"}\n', "line 1: .*UTF-8"),
        ('{"text": ' + "[" * 100_000, "nested too deeply"),
        (cues("a", "b").replace("00:00:01,000 -->", "00:0O:01 -->"), "line 6: a cue needs"),
        (CTM + "r 1 soon 0.5 word\n", "line 9: expected"),
        (gzip.compress(EVENTS.encode())[:-12], "file: Compressed file ended"),
    ],
    ids=range(12),
)
def test_bad_input_names_its_line_and_cause(content, message):
    with pytest.raises(BadEvent, match=message):
        read(content)


def test_input_past_the_limit_is_refused():
    bomb = io.BytesIO(gzip.compress(b"a" * (8 << 20)))
    with pytest.raises(BadEvent, match="longer than 1 MiB"):
        list(read_batches(bomb, "file", "s", limit=1 << 20))


def test_files_of_one_name_are_streams_of_their_own():
    paths = map(Path, ["a/talk.jsonl.gz", "b/talk.vtt", "talk-2.srt", "v1.2.txt"])
    assert stream_names(list(paths)) == ["talk", "talk-3", "talk-2", "v1.2"]


def test_text_that_an_empty_line_parts_from_its_cue_is_kept():
    vtt = "WEBVTT\n\n00:01.000 --> 00:02.000\n\none\n\ntwo\n\nNOTE\nno\n\n7\n00:02.000 --> 00:03.000\nthree"
    assert said(read(vtt)) == "one two three"


def test_a_time_may_follow_the_name():
    events = read("The Host  0:05\nHello.\nGuest (1:10): Meet at 10:30\n")
    assert rows(events) == [("Hello.", 5, None, "The Host"), ("Meet at 10:30", 70, None, "Guest")]


def test_half_a_character_in_a_whisper_cpp_token_loses_no_text():
    content = json.dumps(WORD_TIMED["whisper.cpp"], ensure_ascii=False).encode()
    assert said(read(content.replace('"ès"'.encode(), b'"\xa8s"'))) == TEXT


@pytest.mark.parametrize("words", ["Daë Rôvü-Tiçtîfî", "és 腑艾啦混", "21 ℃ 👩‍🔧"])
def test_utf_8_is_never_taken_for_another_encoding(words):
    assert said(read(cues("Some plain speech.", words))) == f"Some plain speech. {words}"


def test_a_terminals_colours_are_not_speech():
    assert rows(read("\x1b[32mTHE\xa0HOST: Hello.\x1b[0m")) == [("Hello.", None, None, "THE HOST")]
