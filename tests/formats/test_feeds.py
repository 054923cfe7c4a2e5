"""Live feeds: every vendor's messages, and the traps that they share."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segue import Engine, Options
from segue.schemas import BadEvent, BadOptions, BadSnapshot, Boundary, End, Segment, Start, Tick, Word
from segue.schemas.decode import decode_event, encode_event
from segue.schemas.feeds import FeedDecoder
from segue.schemas.words import split_words
from tests.formats import messages as m
from tests.formats.reading import bare_words, finals, read, rows, said, transcript
from tests.speech import STORIES

each_vendor = pytest.mark.parametrize("vendor", m.VENDORS)


def decode(messages, source_format=None):
    """A feed's events. They must be the same with a restore before each message, and from a saved log."""
    steady, events, snapshot = FeedDecoder(source_format), [], b""
    for payload in (json.dumps(message).encode() for message in messages):
        restored = FeedDecoder(source_format)
        restored.restore("s", snapshot)
        events += (decoded := steady.decode(payload, "s"))
        assert restored.decode(payload, "s") == decoded
        snapshot = restored.snapshot("s")
    for indent in (None, 2):
        log = "\n".join(json.dumps(message, indent=indent) for message in messages)
        assert finals(read(log, source_format)) == finals(events)
    assert [decode_event(encode_event(event)) for event in events] == events
    return events


def outputs(events, **options):
    return Engine(Options(model="fast", **options)).process([*events, End(stream="s")])


def words_counted(events):
    return outputs(events)[-1].end_offset


@each_vendor
def test_times_are_seconds_and_each_word_comes_once(vendor):
    events = decode(vendor("Good evening, all.", 0.0) + vendor("Rain is due.", 1500.5))
    assert bare_words(said(events)) == "good evening all rain is due"
    speech = finals(events)
    assert (speech[0].start, speech[-1].end) == (0.0, 1502.0)
    assert next(event.start for event in speech if event.text.lower().startswith("rain")) == 1500.5


@each_vendor
@pytest.mark.parametrize("count", [8, 58])
def test_a_reconnect_carries_on_from_the_time_reached(vendor, count):
    first = many_finals(vendor, count)
    second = [vendor(f"new{n} speech{n} goes{n} on{n}", n * 5.0 + 1, connection="two") for n in range(12)]
    lines = transcript(decode([message for final in first + second for message in final]))
    spoken = " ".join(line.text for line in lines).split()
    assert (len(spoken), spoken[count * 4], spoken[-1]) == ((count + 12) * 4, "new0", "on11")
    assert lines[-1].end == pytest.approx(count * 5 - 3 + 58, abs=1)


@pytest.mark.parametrize("vendor", [m.aws, m.google_v1, m.azure, m.vosk])
def test_a_reconnect_with_no_id_and_a_quiet_opening_is_left_to_the_engine(vendor):
    second = [vendor(f"new{n} speech{n} goes{n} on{n}", n * 2.0 + 22) for n in range(40)]
    lines = transcript(decode([message for final in many_finals(vendor, 58) + second for message in final]))
    assert (sum(line.words for line in lines), lines[-1].end) == (392, 287 + 80)


def many_finals(vendor, count=40):
    return [vendor(f"part{n} of{n} the{n} talk{n}", n * 5.0) for n in range(count)]


@each_vendor
def test_late_finals_are_no_reconnect(vendor):
    finals = many_finals(vendor)
    late = [*finals[:8], *finals[10:30], *finals[8:10], *finals[30:]]
    lines = transcript(decode([message for final in late for message in final]))
    assert sum(line.words for line in lines) == 160
    assert lines[-1].end == 197
    assert len({line.speaker for line in lines}) == 1


@pytest.mark.parametrize("vendor", [m.deepgram, m.assemblyai, m.speechmatics, m.openai])
def test_a_stray_time_moves_neither_later_speech_nor_the_next_connection(vendor):
    finals = many_finals(vendor, 12)
    finals[6] = vendor("far too far ahead", 3630.0)
    feed = [message for final in finals for message in final] + vendor("back again", 1.0, connection="two")
    assert transcript(decode(feed))[-1].end == 59


@each_vendor
def test_streams_with_the_same_payloads_stay_apart(vendor):
    decoder, events = FeedDecoder(), []
    for message in vendor("one two", 1.0):
        events += decoder.decode(json.dumps(message).encode(), "key")
        events += decoder.decode(json.dumps(message).encode(), "", {"stream": b"header"})
        events += decoder.decode(json.dumps({"stream": "envelope", "payload": message}).encode())
    for stream in ("key", "header", "envelope"):
        assert said(event for event in events if event.stream == stream) == "one two"
    with pytest.raises(BadEvent, match="names no stream"):
        decoder.decode(json.dumps(vendor("one", 0.0)[-1]).encode())


@pytest.mark.parametrize("vendor", [m.deepgram, m.flux, m.speechmatics, m.azure, m.openai])
def test_an_empty_final_is_no_speech_but_moves_the_clock(vendor):
    assert decode(vendor("", 30.0)) == [Tick(30.5, stream="s")]


def test_a_turn_counts_once_whether_it_ends_once_or_twice():
    begin, unformatted, formatted = m.assemblyai("It costs 25 dollars.", 3.0)
    formatted["words"][0]["start"] += 40
    for feed in ([unformatted, formatted], [unformatted], [formatted]):
        assert len(finals(decode([begin, *feed]))) == 4


@each_vendor
def test_partials_are_replaced(vendor):
    partials = [] if vendor is m.openai else vendor("this is paul", 0.0, False)
    assert words_counted(decode(partials + vendor("this is polly talking", 0.0))) == 4


@each_vendor
def test_only_finals_are_final_and_a_last_partial_still_counts(vendor):
    events = decode(vendor("one two", 0.0) + vendor("three four five", 2.0, False))
    assert said(events) == "one two"
    assert words_counted(events) == 5


@each_vendor
def test_redelivery_is_dropped_but_a_person_may_repeat_themselves(vendor):
    first = vendor("thank you", 1.0, False) + vendor("thank you", 1.0)
    second = vendor("thank you", 60.0)
    events = decode(first + second + first + second)
    assert said(events) == "thank you thank you"
    assert words_counted(events) == 4


def test_diarized_words_that_start_again_are_not_repeated():
    events = decode(m.google_v1("one two", 0.0) + m.google_v1("three", 5.0, earlier=m.spans("one two", 0.0)))
    assert rows(events) == [("one", 0, 0.5, None), ("two", 0.5, 1, None), ("three", 5, 5.5, None)]


def test_zero_is_a_speaker_and_a_time():
    assert rows(decode(m.deepgram("hello", 0.0, speaker=0))) == [("hello", 0.0, 0.5, 0)]


def test_speaker_labels_belong_to_a_connection_and_unknown_is_no_speaker():
    feed = m.speechmatics("a", 0.0) + m.speechmatics("b", 1.0, speaker="UU")
    events = decode(feed + m.speechmatics("c", 0.0, connection="two"))
    assert [event.speaker for event in finals(events)] == ["S1", None, "S1 (2)"]


def test_finals_out_of_order_come_out_in_the_order_spoken():
    first, second = m.openai("one two", 0.0), m.openai("three", 40.0)
    assert rows(decode(first[:-1] + second + first[-1:])) == [
        ("one two", 0, 1, None),
        ("three", 40, 40.5, None),
    ]


def test_a_turn_that_never_completes_loses_no_later_one():
    stuck = m.openai("zero", 0.0)[:-1]
    assert words_counted(decode(stuck + m.openai("one", 2.0))) == 2
    later = [message for turn in range(1, 9) for message in m.openai(f"w{turn}", turn * 2.0)]
    assert said(decode(stuck + later)) == "zero w1 w2 w3 w4 w5 w6 w7 w8"


def test_a_channel_that_lags_is_no_reconnect():
    events = decode(m.deepgram("late", 90.0, channel=(0, 2)) + m.deepgram("early", 1.0, channel=(1, 2)))
    assert rows(events) == [("late", 90, 90.5, "0, channel 0"), ("early", 1, 1.5, "0, channel 1")]


def test_the_size_of_finals_does_not_change_the_chapters():
    words = " ".join(sentence for story in STORIES[:3] for sentence in story).split()

    def boundaries(size):
        finals = (m.speechmatics(" ".join(words[n : n + size]), n * 0.5) for n in range(0, len(words), size))
        decoder = FeedDecoder()
        events = [event for final in finals for message in final for event in decoder.convert(message, "s")]
        return [
            out.offset for out in outputs(events, profile="news", longest=40) if isinstance(out, Boundary)
        ]

    assert boundaries(1) == boundaries(3) == boundaries(50) != []


@pytest.mark.parametrize("vendor", [m.aws, m.speechmatics])
def test_punctuation_items_are_not_words(vendor):
    assert [event.text for event in finals(decode(vendor("Well, yes.", 0.0)))] == ["Well,", "yes."]


def test_a_final_of_punctuation_alone_is_no_word():
    assert said(decode(m.speechmatics("yes", 0.0) + m.speechmatics(".", 0.5))) == "yes"


def test_unspaced_text_takes_its_words_times():
    message = m.speechmatics("今日 は 晴れ", 0.0)[1]
    message["metadata"]["transcript"] = "今日は晴れ"
    assert [row[:2] for row in rows(decode([message]))] == [("今日", 0), ("は", 0.5), ("晴れ", 1)]


def test_what_whisper_invents_or_loops_makes_no_chapter():
    texts = [*STORIES[0][:2], *["Thanks for watching, and please subscribe."] * 40]
    segments = [{"text": text, "start": n * 5, "end": n * 5 + 5} for n, text in enumerate(texts)]
    invented = {
        "text": "Subtitles by nobody",
        "start": 300,
        "end": 305,
        "no_speech_prob": 0.9,
        "avg_logprob": -1.5,
    }
    events = read({"segments": [*segments, invented]})
    assert "nobody" not in said(events)
    assert not [out for out in outputs(events) if isinstance(out, Boundary) and out.time > 10]


def test_empty_finals_force_the_decisions_of_a_silent_feed():
    engine = Engine(Options(model="fast"))
    assert engine.process(decode(m.deepgram(STORIES[0][0], 0.0))) == []
    assert [type(out) for out in engine.process(decode(m.deepgram("", 60.0)))] == [Segment]


def test_words_that_do_not_match_the_display_text_leave_it_whole():
    [message] = m.azure("twenty five dollars", 2.0)
    message["NBest"][0]["Display"] = "$25."
    assert rows(decode([message])) == [("$25.", 2.0, 3.5, None)]


@pytest.mark.parametrize(
    "message", [m.vosk("hello", 0.0)[0], {"text": "hello"}, {"type": "word", "text": "hello"}]
)
def test_headers_start_a_stream_once_a_session(message):
    decoder, payload = FeedDecoder(), json.dumps(message).encode()
    headers = {
        "profile": b"news",
        "delay": b"15",
        "metadata": b'{"desk": 1}',
        "session": b"a",
        "trace": b"\xff",
    }
    start = decoder.decode(payload, "s", headers)[0]
    assert start == Start(stream="s", profile="news", delay=15, metadata={"desk": 1}, session="a")
    assert not any(isinstance(event, Start) for event in decoder.decode(payload, "s", headers))
    assert decoder.decode(payload, "s", headers | {"session": b"b"})[0].session == "b"
    assert decoder.decode(b'{"type": "end"}', "s", headers) == [End(stream="s")]
    assert decoder.snapshot("s") == b""
    with pytest.raises(BadEvent, match=r"headers.*profile"):
        decoder.decode(payload, "s", {"profile": b"opera"})


def test_a_refused_first_message_does_not_use_up_the_start():
    decoder, headers = FeedDecoder(), {"profile": b"news"}
    with pytest.raises(BadEvent, match=r"deepgram.*`channel`"):
        decoder.decode(b'{"type": "Results"}', "s", headers)
    assert decoder.decode(json.dumps(m.deepgram("a", 0.0)[0]).encode(), "s", headers)[0].profile == "news"


def test_a_named_format_takes_its_own_messages_and_segues_controls_only():
    assert decode([*m.vosk("a", 0.0), {"type": "end"}], "vosk") == [
        Word("a", 0, 0.5, stream="s"),
        End(stream="s"),
    ]
    with pytest.raises(BadEvent, match="not a message of the format azure"):
        decode(m.vosk("a", 0.0), "azure")
    with pytest.raises(BadOptions, match="deepgram, aws"):
        FeedDecoder("dragon")


def test_a_streams_state_is_bounded_and_versioned():
    decoder, sizes = FeedDecoder(), []
    for number in range(1200):
        for message in m.openai("some words", 1.0, final=number % 2 == 0, connection=f"c{number:04}"):
            decoder.convert(message, "s")
        sizes.append(len(decoder.snapshot("s")))
    assert max(sizes[900:]) <= max(sizes[:900]) + 50 < 6000
    with pytest.raises(BadSnapshot, match="version"):
        decoder.restore("s", b"\x09" + decoder.snapshot("s")[1:])


def leaves(value, path=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in inner:
        yield (*path, key)
        yield from leaves(item, (*path, key))


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(st.sampled_from(m.VENDORS), st.data())
def test_a_damaged_message_is_refused_or_gives_valid_events(vendor, data):
    feed = json.loads(json.dumps(vendor("Secret words, here.", 1.0)))
    *path, last = data.draw(st.sampled_from(list(leaves(feed))))
    parent = feed
    for key in path:
        parent = parent[key]
    parent[last] = data.draw(
        st.sampled_from([None, "", "x" * 300, "nan", -5, 1e300, 2**70, True, [], {}, [{}], [1]])
    )
    decoder = FeedDecoder()
    for message in feed:
        try:
            events = decoder.decode(json.dumps(message).encode(), "s")
        except BadEvent as error:
            assert "Secret" not in str(error)
        else:
            assert [decode_event(encode_event(event)) for event in events] == events
            assert all(split_words(event.text) for event in finals(events) if isinstance(event, Word))
        FeedDecoder().restore("s", decoder.snapshot("s"))
