"""Speech as it really arrives."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from segue import Boundary, Break, End, Engine, Options, Segment, Start, Tick, Utterance, Word
from segue.corpora import feeds
from segue.evaluation.metrics import tally
from segue.schemas import BadOptions, Notice
from tests.speech import STORIES, newscast, story_offsets

NEWS = Options(profile="news")
GERMAN = "Der Fluss ist in der Nacht über die Ufer getreten und viele Familien mussten ihre Häuser verlassen"


def boundaries(events, options=NEWS):
    return [output for output in Engine(options).process(events) if isinstance(output, Boundary)]


def offsets(events, options=NEWS):
    return [boundary.offset for boundary in boundaries(events, options)]


def last_segment(events, options=NEWS):
    return Engine(options).process(events)[-1]


@pytest.mark.parametrize("model", ["default", "fast", "multilingual"])
@pytest.mark.parametrize("timed", [True, False])
def test_each_model_finds_the_stories(model, timed):
    document = newscast(timed=timed)
    assert offsets(document.events(), replace(NEWS, model=model)) == story_offsets(document)


@pytest.mark.parametrize("model", ["default", "fast", "multilingual"])
@pytest.mark.parametrize("as_words", [True, False])
def test_a_wall_of_text_gives_most_of_the_stories(model, as_words):
    document = newscast()
    events = feeds.wall_of_text(document)
    if not as_words:
        events = [Utterance(" ".join(word.text for word in events[:-1])), End()]
    result = tally(document, offsets(events, replace(NEWS, model=model)))
    assert result.matched >= 3
    assert result.found <= result.labelled + 1


@pytest.mark.parametrize("feed", ["no-punctuation", "word-events", "no-times"])
def test_a_poorer_feed_gives_the_same_stories(feed):
    document = newscast()
    assert offsets(feeds.FEEDS[feed](document)) == pytest.approx(story_offsets(document), abs=25)


def test_boundaries_fall_inside_a_turn_of_two_thousand_words():
    document = newscast([0, 1, 2, 3, 4] * 5)
    text = " ".join(line.text for line in document.lines)
    found = boundaries([Utterance(text, 0, 900), End()])
    assert len(text.split()) > 2000
    assert len({boundary.offset for boundary in found} & set(story_offsets(document))) >= 18
    assert [boundary.time for boundary in found] == pytest.approx(
        [boundary.offset * 900 / len(text.split()) for boundary in found], abs=0.001
    )


def test_untimed_speech_has_null_times_and_waits_by_word_count():
    first = boundaries(newscast(timed=False).events())[0]
    assert (first.time, first.decided_at) == (None, None)
    assert 52 < first.decided_offset - first.offset <= 52 + 20


def test_partials_change_nothing_unless_the_stream_ends_on_one():
    events = newscast().events()
    with_partials = [
        step for event in events[:-1] for step in (replace(event, text="zebra crossing", final=False), event)
    ]
    assert Engine(NEWS).process([*with_partials, events[-1]]) == Engine(NEWS).process(events)
    unfinished = [
        Utterance("one two"),
        Utterance("three", final=False),
        Utterance("three four five", final=False),
        End(),
    ]
    assert last_segment(unfinished).end_offset == 5


def test_a_break_forces_a_boundary_before_the_next_speech():
    events = newscast([0]).events()
    events[:0] = [Break(stream="news")]
    events[3:3] = [Break(stream="news"), Break(stream="news")]
    events[-1:-1] = [Break(stream="news")]
    (boundary,) = boundaries(events)
    assert (boundary.time, boundary.reason, boundary.confidence) == (events[5].start, "break", 1.0)


def test_a_tick_forces_pending_decisions_through_silence():
    document = newscast([0, 1])
    engine = Engine(NEWS)
    assert not any(isinstance(output, Boundary) for output in engine.process(document.events()[:10]))
    outputs = engine.process([Tick(500, stream="news")])
    (boundary,) = [output for output in outputs if isinstance(output, Boundary)]
    assert ([boundary.offset], boundary.decided_at) == (story_offsets(document), 500)
    assert engine.deadline("news") is None


def test_a_tick_far_ahead_does_not_rob_later_speech_of_its_lookahead():
    document = newscast()
    events = document.events()
    assert offsets([events[0], Tick(9000, stream="news"), *events[1:]]) == story_offsets(document)


def test_a_clock_reset_loses_no_text_and_invents_no_boundary():
    document = newscast()
    events = document.events()
    zero = events[16].start
    events[16:-1] = [
        replace(event, start=event.start - zero, end=event.end - zero) for event in events[16:-1]
    ]
    assert offsets(events) == story_offsets(document)
    assert last_segment(events).end == pytest.approx(document.lines[-1].end, abs=0.5)


def test_one_straggler_is_no_clock_reset():
    document = newscast()
    events = document.events()
    events.insert(16, Utterance("yes", 1, 1.2, stream="news"))
    assert last_segment(events).end == document.lines[-1].end
    assert len(offsets(events)) == 4


@pytest.mark.parametrize("with_ids", [True, False])
def test_resent_events_are_dropped(with_ids):
    events = newscast().events()
    events = [replace(event, id=number) for number, event in enumerate(events)] if with_ids else events
    resent = [*events[:12], *events[9:]]
    assert Engine(NEWS).process(resent) == Engine(NEWS).process(events)


def test_ids_that_start_again_lose_no_text():
    assert last_segment([Utterance("one two", id=0), Utterance("three", id=0), End()]).end_offset == 3


def test_events_a_little_out_of_order_lose_no_text():
    document = newscast()
    events = document.events()
    events[2], events[3] = events[3], events[2]
    assert offsets(events) == story_offsets(document)
    assert last_segment(events).end_offset == document.offsets()[-1]


def test_a_looping_line_makes_no_boundary():
    texts = [*STORIES[0][:4], *["Thanks for watching, and please subscribe."] * 40, *STORIES[0][4:]]
    events = [Utterance(text, 5 * number, 5 * number + 5) for number, text in enumerate(texts)]
    assert offsets([*events, End()]) == []


def test_han_and_kana_characters_count_as_words():
    assert last_segment([Utterance("今日はニュース on air"), Word("天気"), End()]).end_offset == 11


def test_a_stream_with_no_speech_gives_nothing():
    assert Engine(NEWS).process([Start(), Utterance("  "), Tick(5), End(), End()]) == []


def test_start_gives_outputs_a_wall_clock_and_metadata():
    began = datetime(2027, 1, 2, 19, tzinfo=UTC)
    start = Start(stream="news", session="evening", started_at=began, metadata={"desk": 4})
    first = boundaries([start, *newscast().events()])[0]
    assert (first.session, first.metadata, first.wall_time) == (
        "evening",
        {"desk": 4},
        began + timedelta(seconds=first.time),
    )


def test_a_stream_id_used_again_starts_anew_with_other_event_ids():
    events = newscast().events()
    found = boundaries(events + events)
    assert [boundary.index for boundary in found] == [1, 2, 3, 4] * 2
    assert len({boundary.id for boundary in found}) == 8


def test_a_second_start_closes_the_open_session():
    outputs = Engine(NEWS).process([Utterance("hello there"), Start(), Utterance("hello again"), End()])
    assert [(output.session, output.end_offset) for output in outputs if output.last] == [("0", 2), ("1", 2)]


def test_start_sets_options_for_its_own_stream():
    events = newscast().events()
    start = Start(stream="news", session="0", profile="news", delay=12, granularity="fine")
    assert Engine().process([start, *events]) == Engine(replace(NEWS, delay=12, granularity="fine")).process(
        events
    )


@pytest.mark.parametrize(("shortest", "longest"), [(60, None), (None, 25), (45, 55), (10, 300)])
def test_chapters_keep_to_the_shortest_and_longest(shortest, longest):
    options = replace(NEWS, shortest=shortest, longest=longest)
    outputs = Engine(options).process(newscast([0, 1, 2, 3, 4] * 2).events())
    lengths = [output.end - output.start for output in outputs if isinstance(output, Segment) and output.end]
    assert min(lengths[:-1]) >= (shortest or 0)
    assert max(lengths) <= (longest or 200)


def test_offline_is_the_same_with_no_limit_on_the_delay():
    document = newscast()
    assert offsets(document.events(), replace(NEWS, offline=True)) == story_offsets(document)


@pytest.mark.parametrize(
    ("options", "warned"),
    [
        (NEWS, False),
        (replace(NEWS, model="fast"), True),
        (replace(NEWS, language="en"), True),
        (replace(NEWS, language="de"), False),
        (replace(NEWS, language="de", model="fast"), True),
    ],
)
def test_speech_that_no_model_fits_gets_a_notice(options, warned):
    outputs = Engine(options).process([*(Utterance(f"{GERMAN} {number}") for number in range(20)), End()])
    assert sum(isinstance(output, Notice) for output in outputs) == warned


def test_english_gets_no_notice():
    assert not any(isinstance(output, Notice) for output in Engine(NEWS).process(newscast().events()))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (Options(delay=-1), "delay"),
        (Options(delay=float("nan")), "delay"),
        (Options(profile="sport"), "profile"),
        (Options(shortest=60, longest=30), "longest"),
        (Options(offline=True, delay=5), "offline"),
    ],
)
def test_bad_options_name_the_cause(options, cause):
    with pytest.raises(BadOptions, match=cause):
        Engine(options)
