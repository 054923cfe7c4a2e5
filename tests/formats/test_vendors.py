"""What is particular to each vendor, in the shapes of their SDKs. test_feeds.py has what they share."""

import json

import pytest

from segue.schemas import BadEvent, End, Utterance
from segue.schemas.feeds import FeedDecoder
from tests.formats import messages as m
from tests.formats.reading import read, read_damaged, rows, said, transcript

WORDS = [("Rain", 1.0, 1.5), ("is", 1.5, 2.0), ("due.", 2.0, 2.5)]
TEXT = "Rain is due."


def log(messages):
    return "".join(json.dumps(message) + "\n" for message in messages)


def heard(messages):
    """A saved log's finals. A live feed must give the same, with a restore before each message."""
    events, snapshot = [], b""
    for message in [*messages, {"type": "end"}]:
        decoder = FeedDecoder()
        decoder.restore("s", snapshot)
        events += decoder.decode(json.dumps(message).encode(), "s")
        snapshot = decoder.snapshot("s")
    assert rows(events) == rows(read(log(messages)))
    assert " ".join(line.text for line in transcript(events)) == said(events)
    return rows(events)


def spoken_by(speaker):
    return [(*word, speaker) for word in WORDS]


def openai_fragments(*fragments):
    return [
        {"type": "session.input_transcript.delta", "event_id": "e", "delta": text, "start_ms": a, "end_ms": b}
        for text, a, b in fragments
    ]


def test_openais_live_fragments_are_joined_into_words():
    feed = openai_fragments(
        ("Ra", 1000, 1200), ("in", 1200, 1500), (" is", 1500, 2000), (" due", 2000, 2500), (".", 2500, 2500)
    )
    reply = {"type": "session.output_transcript.delta", "delta": " Indeed.", "start_ms": 0, "end_ms": 1}
    assert heard([{"type": "session.started", "session": {"id": "a"}}, *feed, reply]) == spoken_by(None)


def test_a_word_may_be_repeated_before_a_coarse_clock_moves():
    feed = [
        {"type": "session.input_transcript.delta", "delta": word, "elapsed_ms": 200}
        for word in (" no", " no")
    ]
    assert said(read(log(feed))) == "no no"


def test_a_last_fragment_counts_though_no_end_passes_through_the_decoder():
    decoder = FeedDecoder()
    events = [
        event
        for one in openai_fragments((" one", 0, 500), (" two", 500, 900))
        for event in decoder.convert(one, "s")
    ]
    assert [line.text for line in transcript(events)] == ["one", "two"]


def test_openais_turns_take_their_length_from_the_usage_if_nothing_else_times_them():
    def turn(item, text, seconds):
        done = {"transcript": text, "usage": {"type": "duration", "seconds": seconds}}
        return [
            {"type": "input_audio_buffer.committed", "item_id": item},
            {"type": "conversation.item.input_audio_transcription.completed", "item_id": item, **done},
        ]

    assert heard(turn("a", "One.", 10) + turn("b", "", 5) + turn("c", "Two.", 4)) == [
        ("One.", 0, 10, None),
        ("Two.", 15, 19, None),
    ]


def openai_streamed(step, **fields):
    return {"type": f"transcript.text.{step}", **fields}


def test_openais_streamed_transcript_counts_once():
    deltas = [openai_streamed("delta", delta=piece) for piece in ("Ra", "in is", " due.")]
    segment = openai_streamed("segment", id="s", text=TEXT, start=1, end=2.5, speaker="A")
    done = openai_streamed("done", text=TEXT)
    assert heard([*deltas, segment, done]) == [(TEXT, 1, 2.5, "A")]
    assert heard([*deltas, done]) == heard([done]) == heard(deltas) == [(TEXT, None, None, None)]
    words = [f" w{n}" for n in range(900)]
    long = [
        *(openai_streamed("delta", delta=word) for word in words),
        openai_streamed("done", text="".join(words)),
    ]
    assert said(read(log(long))) == "".join(words).strip()


def google_result(text, end, **best):
    return {"alternatives": [{"transcript": text, **best}], "resultEndOffset": f"{end}s"}


@pytest.mark.parametrize("confidence", [{}, {"confidence": 0.0}])
def test_googles_batch_results_need_no_confidence(confidence):
    results = [google_result("One.", 2, **confidence), google_result("Two.", 9, **confidence)]
    assert heard([{"results": results}]) == [("One.", None, 2, None), ("Two.", None, 9, None)]
    billed = {"results": results[:1], "metadata": {"totalBilledDuration": "2s"}}
    assert heard([billed]) == [("One.", None, 2, None)]


def test_googles_answer_for_several_files():
    words = [{"word": word, "startOffset": f"{a}s", "endOffset": f"{b}s"} for word, a, b in WORDS]
    file = {"inlineResult": {"transcript": {"results": [google_result(TEXT, 2.5, words=words)]}}}
    found = heard([{"results": {"gs://b/one.wav": file, "gs://b/two.wav": file}}])
    assert (found[:3], found[3][1]) == (spoken_by(None), 3.5)
    read_damaged(
        log([{"results": {"gs://b/one.wav": {"cloudStorageResult": {"uri": "gs://b/o"}}}}]), "fetch the file"
    )


def test_assemblyais_utterances_count_in_milliseconds():
    words = [
        {"text": word, "start": int(a * 1000), "end": int(b * 1000), "confidence": 1.0}
        for word, a, b in WORDS
    ]
    utterance = {"text": TEXT, "start": 1000, "end": 2500, "confidence": 1.0, "speaker": "A", "words": words}
    assert (
        heard([utterance]) == heard([{"sentences": [utterance]}]) == rows(read([utterance])) == spoken_by("A")
    )


def test_speechmatics_sdk_results_have_a_flag():
    def result(text, final):
        sent = m.speechmatics(text, 1.0)[1]
        return {"metadata": sent["metadata"], "results": sent["results"], "format": None, "is_final": final}

    assert heard([result("Rain in", False), result(TEXT, True)]) == spoken_by("S1")


@pytest.mark.parametrize("flag", ["is_final", "isFinal"])
@pytest.mark.parametrize("kind", [{}, {"type": "utterance"}, {"type": "transcript"}])
@pytest.mark.parametrize("text", ["text", "transcript"])
def test_any_message_may_say_that_it_is_not_final(flag, kind, text):
    feed = [
        kind | {text: words, flag: words == TEXT, "start": 1, "end": 2} for words in ("Rain", "Rain in", TEXT)
    ]
    assert heard(feed) == [(TEXT, 1, 2, None)]


def test_fields_that_a_producer_adds_to_an_event_change_nothing():
    extra = {
        "id": 7,
        "timestamp": 1_900_000_000,
        "name": "feed 1",
        "words": [{"word": "a"}],
        "start_time": 99,
    }
    payload = json.dumps({"text": "a", "start": 1, "end": 2} | extra).encode()
    assert FeedDecoder().decode(payload, "s") == [Utterance("a", 1, 2, stream="s", id=7)]
    assert FeedDecoder().decode(b'{"text": "a", "timestamp": 1900000000}', "s") == [
        Utterance("a", stream="s")
    ]


SCRIBE_WORDS = [
    entry
    for word, a, b in WORDS
    for entry in (
        {"text": word, "start": a, "end": b, "type": "word", "speaker_id": "speaker_0"},
        {"text": " ", "start": b, "end": b, "type": "spacing"},
    )
]


def scribe(kind, **fields):
    return {"message_type": kind, **fields}


def test_elevenlabs_files():
    sound = {"text": "(thunder)", "start": 3.0, "end": 4.0, "type": "audio_event"}
    file = {"language_code": "eng", "text": f"{TEXT} (thunder)", "words": [*SCRIBE_WORDS, sound]}
    assert heard([file]) == heard([{"transcripts": [file]}]) == spoken_by("speaker_0")


@pytest.mark.parametrize(
    "opening", [[], [scribe("session_started", session_id="a", config={"include_timestamps": True})]]
)
def test_elevenlabs_commits_once_with_times_if_it_has_them(opening):
    plain = [scribe("partial_transcript", text="Rain in"), scribe("committed_transcript", text=TEXT)]
    timed = scribe("committed_transcript_with_timestamps", text=TEXT, words=SCRIBE_WORDS)
    assert heard([*opening, *plain, timed]) == spoken_by("speaker_0")
    assert heard([*opening, *plain, *plain]) == [(TEXT, None, None, None)] * 2


def test_elevenlabs_holds_nothing_back_in_a_session_with_no_times():
    decoder = FeedDecoder()
    decoder.convert(scribe("session_started", session_id="a", config={}), "s")
    assert said(decoder.convert(scribe("committed_transcript", text=TEXT), "s")) == TEXT


def test_whisperlive_repeats_its_latest_segments():
    def segment(n, completed):
        return {"start": f"{n}.000", "end": f"{n}.900", "text": f" Line {n}.", "completed": completed}

    windows = [[*(segment(k, True) for k in range(max(0, n - 3), n)), segment(n, False)] for n in range(9)]
    feed = [{"uid": "u", "segments": window} for window in [*windows, [segment(8, True)]]]
    opening = [{"uid": "u", "message": "SERVER_READY"}, {"uid": "u", "language": "en", "language_prob": 0.9}]
    assert heard(opening + feed) == [(f"Line {n}.", n, n + 0.9, None) for n in range(9)]


def test_gladia_live_and_files():
    words = [{"word": f" {word}", "start": a, "end": b, "confidence": 1} for word, a, b in WORDS]
    utterance = {"text": TEXT, "start": 1, "end": 2.5, "channel": 0, "speaker": 0, "words": words}
    whole = {"transcription": {"full_transcript": TEXT, "utterances": [utterance]}}
    feed = [
        {"session_id": "a", "type": "audio_chunk", "acknowledged": True, "error": None},
        *(
            {
                "session_id": "a",
                "type": "transcript",
                "data": {"id": "1", "is_final": final, "utterance": utterance},
            }
            for final in (False, True)
        ),
        {
            "session_id": "a",
            "type": "translation",
            "data": {"translated_utterance": utterance | {"text": "Pluie."}},
        },
        {"session_id": "a", "type": "post_final_transcript", "data": whole},
    ]
    assert heard(feed) == heard(feed[-1:]) == heard([{"status": "done", "result": whole}]) == spoken_by(0)


def test_sonioxs_tokens_are_pieces_of_words():
    def token(text, a, b, final=True, **more):
        return {"text": text, "start_ms": a, "end_ms": b, "is_final": final, "speaker": "1", **more}

    tokens = [
        token("Ra", 1000, 1200),
        token("in", 1200, 1500),
        token(" is", 1500, 2000),
        token(" due", 2000, 2400),
        token(".", 2400, 2500),
    ]
    feed = [
        {"tokens": [tokens[0], token("ng", 1200, 1500, False)], "final_audio_proc_ms": 1200},
        {"tokens": [*tokens[1:3], {"text": " Pluie", "is_final": True, "translation_status": "translation"}]},
        {"tokens": [*tokens[3:], {"text": "<end>", "is_final": True}]},
        {"tokens": [], "final_audio_proc_ms": 9000, "finished": True},
    ]
    file = {"id": "a", "text": TEXT, "tokens": [one | {"is_final": None} for one in tokens]}
    assert heard(feed) == heard([file]) == spoken_by("1")


def test_aws_call_analytics():
    span = {"BeginOffsetMillis": 1000, "EndOffsetMillis": 2500, "ParticipantRole": "AGENT"}
    items = [
        {"Content": word.strip("."), "BeginOffsetMillis": a * 1000, "EndOffsetMillis": b * 1000}
        for word, a, b in WORDS
    ]
    turn = span | {"Items": [*items, {"Content": ".", "Type": "punctuation"}]}
    live = [
        {"UtteranceEvent": turn | {"Transcript": TEXT, "IsPartial": partial}} for partial in (True, False)
    ]
    file = {"JobStatus": "COMPLETED", "Participants": [], "Transcript": [turn | {"Content": TEXT}]}
    assert heard([*live, {"CategoryEvent": {}}]) == heard([file]) == spoken_by("AGENT")


def test_pipecat_is_timed_by_when_each_transcript_was_made():
    said_at = [("Rain", 9, False), (TEXT, 10, True), ("Take a coat.", 40, True)]
    data = [
        {"text": text, "user_id": "ina", "timestamp": f"2029-03-09T10:00:{at:02}+00:00", "final": final}
        for text, at, final in said_at
    ]
    rtvi = [{"label": "rtvi-ai", "type": "user-transcription", "data": one} for one in data]
    reply = {"label": "rtvi-ai", "type": "bot-llm-text", "data": {"text": "Indeed."}}
    frames = [
        {"name": f"{'' if one.pop('final') else 'Interim'}TranscriptionFrame#1", "finalized": False, **one}
        for one in map(dict, data)
    ]
    for feed in ([*rtvi, reply], [*frames, {"name": "TTSTextFrame#1", "text": "Indeed."}]):
        first, second = heard(feed)
        assert (first[::3], second[::3]) == ((TEXT, "ina"), ("Take a coat.", "ina"))
        assert second[2] - first[2] == pytest.approx(30)


def test_livekit():
    def event(kind, text):
        return {
            "type": kind,
            "alternatives": [{"text": text, "start_time": 1.0, "end_time": 2.5, "speaker_id": "ina"}],
        }

    def room(text, final):
        segment = {"id": "a", "text": text, "start_time": 1000, "end_time": 2500, "final": final}
        return {"participant_identity": "ina", "segments": [segment]}

    speech = [
        event("interim_transcript", "Rain"),
        event("final_transcript", TEXT),
        event("end_of_speech", TEXT),
    ]
    assert heard(speech) == heard([room("Rain", False), *[room(TEXT, True)] * 2]) == [(TEXT, 1, 2.5, "ina")]
    session = [
        {
            "type": "user_input_transcribed",
            "transcript": text,
            "is_final": text != "Rain",
            "created_at": 1.9e9 + at,
        }
        for text, at in (("Rain", 0), (TEXT, 1), ("Yes.", 21))
    ]
    first, second = heard([*session, {"type": "conversation_item_added", "item": {"content": [TEXT]}}])
    assert (first[0], second[0], round(second[2] - first[2])) == (TEXT, "Yes.", 20)


ERRORS = {
    "deepgram": {"type": "Error", "code": "NO_CREDIT", "description": "went wrong"},
    "deepgram's api": {"err_code": "INVALID_AUTH", "err_msg": "went wrong", "request_id": "r"},
    "assemblyai": {"type": "Error", "error_code": 3005, "error": "went wrong"},
    "assemblyai's files": {
        "audio_url": "u",
        "status": "error",
        "error": "went wrong",
        "text": None,
        "words": None,
    },
    "google": {"error": {"code": 11, "message": "went wrong"}, "results": []},
    "google's files": {"results": {"gs://b/a.wav": {"error": {"code": 3, "message": "went wrong"}}}},
    "speechmatics": {"message": "Error", "type": "quota_exceeded", "reason": "went wrong"},
    "openai": {"type": "error", "error": {"type": "server_error", "message": "went wrong"}},
    "openai's turn": {
        "type": "conversation.item.input_audio_transcription.failed",
        "item_id": "x",
        "error": {"message": "went wrong"},
    },
    "aws": {"LimitExceededException": {"Message": "went wrong"}},
    "azure": {"reason": "Canceled", "errorDetails": "went wrong"},
    "elevenlabs' api": {"detail": {"status": "quota_exceeded", "message": "went wrong"}},
    "elevenlabs": {"message_type": "quota_exceeded", "error": "went wrong"},
    "soniox": {"tokens": [], "error_code": 503, "error_message": "went wrong"},
    "gladia": {"session_id": "a", "type": "audio_chunk", "error": {"message": "went wrong"}},
    "whisperlive": {"uid": "u", "status": "ERROR", "message": "went wrong"},
    "pipecat": {"label": "rtvi-ai", "type": "error", "data": {"error": "went\x1b wrong", "fatal": False}},
}


@pytest.mark.parametrize("name", ERRORS)
@pytest.mark.parametrize("vendor", [m.deepgram, m.openai])
def test_an_error_is_reported_and_loses_no_speech_around_it(name, vendor):
    before = vendor("one", 1.0)
    events = read_damaged(
        log([*before, ERRORS[name], *vendor("two", 9.0)]), f"line {len(before) + 1}: .*went wrong"
    )
    assert said(events) == "one two"
    with pytest.raises(BadEvent, match="went wrong"):
        FeedDecoder().convert(ERRORS[name], "s")


def test_a_status_of_zeros_is_no_error():
    assert read(log([{"error": {"code": 0, "message": ""}, "results": []}])) == []


# What version 0.1.0 stored after `m.deepgram("one", 40.0)`, `m.deepgram("two", 1.0, connection="two")`
# and an OpenAI turn that was under way.
STORED = bytes.fromhex(
    "0186a676656e646f72a66f70656e6169ab636f6e6e656374696f6e739294a36f6e6501cb000000000000000081a092cb4044"
    "000000000000cb404440000000000094a374776f02cb404440000000000081a092cb3ff0000000000000cb3ff80000000000"
    "00a772656163686564cb4045000000000000ad726563656e745f66696e616c73c4105ffbcc4f6ef77f71f81023a6a7c4a012"
    "af7061727469616c5f70656e64696e67c3a57475726e7381ac6974656d2d74776f2d352e3095cb4014000000000000c0a520"
    "666f7572c2c2"
)


def test_a_snapshot_of_the_first_release_opens():
    decoder = FeedDecoder()
    decoder.restore("s", STORED)
    feed = m.deepgram("two", 1.0, connection="two") + m.deepgram("three", 3.0, connection="two")
    feed += m.openai("four", 5.0, connection="two")[-3:]
    events = [event for message in feed for event in decoder.convert(message, "s")]
    assert rows(events) == [("three", 43.5, 44, "0 (2)"), ("four", 45.5, 46, None)]
    assert decoder.convert({"type": "end"}, "s") == [End(stream="s")]
