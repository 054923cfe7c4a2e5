"""Faulty feeds give the clean feed's transcript and chapters."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from segue import Boundary, Break, End, Engine, Notice, Options, Segment, Speaker, Tick, Utterance, Word
from segue.engine.scribe import Scribe
from segue.methods import load_scorer
from segue.schemas import Line
from segue.schemas.chapters import FORMATS, Transcript
from segue.schemas.lines import splice
from tests import feed_faults
from tests.feed_faults import FAULTS
from tests.speech import FRENCH_STORIES, newscast, story_offsets, two_voices

NEWS = Options(profile="news")
END = End(stream="news")


def run(events, options=NEWS):
    return Engine(options, lines=True).process([*events, END])


def of(kind, outputs):
    return [output for output in outputs if isinstance(output, kind)]


def closed(outputs):
    return [segment for segment in of(Segment, outputs) if segment.status == "closed"]


def lines_of(outputs):
    lines = []
    for line in of(Line, outputs):
        splice(lines, line)
    return lines


def words_of(outputs):
    return [word for line in lines_of(outputs) for word in line.text.split()]


def edges(outputs):
    return [closed(outputs)[-1].end, *(boundary.time for boundary in of(Boundary, outputs))]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_feed_gives_the_chapters_and_words_of_the_clean_one(fault, seed):
    events = two_voices().events()[:-1]
    # Speech can be put in order only while its place is undecided.
    options = replace(NEWS, delay=150) if fault in ("late_finals", "speakers_in_turn") else NEWS
    clean, faulty = run(events, options), run(FAULTS[fault](events, random.Random(seed)), options)
    assert len(of(Boundary, clean)) >= 3
    assert edges(faulty) == pytest.approx(edges(clean), abs=2)
    assert words_of(faulty) == words_of(clean)
    assert faulty[-1].end_offset == clean[-1].end_offset


@pytest.mark.parametrize(
    "fault", ["late_finals", "resent_minute", "reconnect", "milliseconds", "stray_event"]
)
def test_so_does_a_feed_of_words(fault):
    words = feed_faults.as_words(two_voices().events()[:-1])
    clean, faulty = run(words), run(FAULTS[fault](words, random.Random(1)))
    assert edges(faulty) == pytest.approx(edges(clean), abs=2)
    assert sorted(words_of(faulty)) == sorted(words_of(clean))


def decidable(mix):
    """A correction is known by its times, and two stray times that agree are a real jump."""
    return mix[2] in (None, "resent_minute") or (mix[1] != "corrections" and mix[3] is None)


# Each step leaves events that the next can work on.
mixes = st.tuples(
    st.sampled_from([None, "caption_lines", "as_words"]),
    st.sampled_from([None, "corrections", "late_finals", "swapped_neighbours", "speakers_in_turn"]),
    st.sampled_from([None, "resent_minute", "stray_event", "stray_end"]),
    st.sampled_from([None, "stray_tick"]),
).filter(decidable)


def mixed(mix, seed):
    events, rng = two_voices().events()[:-1], random.Random(seed)
    for name in filter(None, mix):
        events = getattr(feed_faults, name)(events, rng)
    return events


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(mix=mixes, seed=st.integers(0, 999))
def test_no_mix_of_faults_loses_a_word_or_moves_the_clock(mix, seed):
    document = two_voices()
    lines = lines_of(Scribe().process([*mixed(mix, seed), END]))
    said = [word for line in document.lines for word in line.text.split()]
    assert sorted(word for line in lines for word in line.text.split()) == sorted(said)
    assert [line.offset for line in lines[1:]] == [line.offset + line.words for line in lines[:-1]]
    # Nothing tells when a stray that is also out of order was said.
    assert max(line.end for line in lines) == pytest.approx(document.lines[-1].end, abs=6 if mix[1] else 2)


@settings(max_examples=12, deadline=None, derandomize=True, database=None)
@given(mix=mixes, seed=st.integers(0, 999))
def test_any_mix_gives_the_same_outputs_for_any_batching_and_across_restores(mix, seed):
    events, options, rng = [*mixed(mix, seed), END], Options(model="fast"), random.Random(seed)
    whole = Engine(options, lines=True, hints=True).process(events)
    outputs, snapshot, cuts = [], None, sorted(rng.sample(range(1, len(events)), 20))
    for first, end in zip([0, *cuts], [*cuts, len(events)], strict=True):
        engine = Engine(options, lines=True, hints=True)
        if snapshot:
            engine.restore(snapshot)
        outputs += engine.process(events[first:end])
        snapshot = engine.snapshot("news") if engine.streams else None
    assert outputs == whole
    assert of(Line, whole) == Scribe(options).process(events)


def test_speech_that_is_too_late_to_be_put_in_order_adds_no_time_and_no_chapter():
    events = newscast().events()[:-1]
    clean, late = run(events), run(feed_faults.late_finals(events, random.Random(3)))
    assert late[-1].end == clean[-1].end
    assert sorted(words_of(late)) == sorted(words_of(clean))
    assert len(of(Boundary, late)) <= len(of(Boundary, clean))


def test_an_id_is_the_same_as_a_number_and_as_text():
    outputs = run([Utterance("one two three", id=name, stream="news") for name in (1, "1")])
    assert (outputs[-1].end_offset, words_of(outputs)) == (3, ["one", "two", "three"])


def test_a_late_correction_changes_the_text_and_moves_nothing():
    events = [replace(event, id=number) for number, event in enumerate(newscast().events()[:-1])]
    fixed = replace(
        events[1], text="The river burst both of its banks overnight after a whole week of storms."
    )
    clean, corrected = run(events), run([*events[:25], fixed, *events[25:]])
    assert of(Segment, corrected) == of(Segment, clean)
    assert lines_of(corrected)[1].text == fixed.text


def test_a_speaker_event_before_any_speech_opens_the_stream():
    engine = Engine(NEWS)
    engine.process([Speaker("S1", "Chair", stream="board")])
    assert list(engine.streams) == ["board"]


def test_three_arrows_are_a_break_and_two_a_new_speaker():
    lines = [">> ANCHOR: GOOD EVENING.", "IT RAINED. >> IT DID.", ">>> NOW SPORT."]
    outputs = run(Utterance(text, 3 * n, 3 * n + 3, stream="news") for n, text in enumerate(lines))
    assert [(line.speaker, line.text) for line in lines_of(outputs)] == [
        ("ANCHOR", "GOOD EVENING."),
        ("ANCHOR", "IT RAINED."),
        (None, "IT DID."),
        (None, "NOW SPORT."),
    ]
    assert [(found.reason, found.offset, found.time) for found in of(Boundary, outputs)] == [("break", 6, 6)]


def test_a_break_closes_the_story_at_once_and_chapter_files_have_no_hole():
    first, second = (newscast([story]).events()[:-1] for story in (0, 1))
    engine = Engine(NEWS)
    (story,) = closed(engine.process([*first, Break("Money", stream="news")]))
    assert (story.end, story.speech_end, story.last) == (first[-1].end, first[-1].end, False)
    later = engine.process([*(feed_faults.moved(event, 200) for event in second), END])
    assert [(found.time, found.reason, found.title) for found in of(Boundary, later)] == [
        (200, "break", "Money")
    ]
    assert "00:00:00.000 --> 00:03:20.000" in FORMATS["vtt"].write(Transcript([story, *closed(later)]))


def test_a_stream_that_ends_on_a_break_still_has_a_last_segment():
    story, again = closed(run([*newscast([0]).events()[:-1], Break(stream="news")]))
    assert again == replace(story, last=True, id=again.id)
    assert again.id != story.id


def test_milliseconds_get_a_notice_that_names_them():
    (notice,) = of(Notice, run(feed_faults.milliseconds(newscast().events()[:-1])))
    assert "milliseconds" in notice.message


@pytest.mark.parametrize("zero", [1.8e9, 9.5 * 3600], ids=["Unix time", "time of day"])
@pytest.mark.parametrize("form", ["vtt", "youtube", "podcast", "table", "markdown"])
def test_chapter_files_count_from_the_start(zero, form):
    events = newscast().events()[:-1]
    clean, shifted = (
        FORMATS[form].write(Transcript(closed(run(feed_faults.moved(event, by) for event in events))))
        for by in (0, zero)
    )
    assert shifted == clean


def test_an_untimed_title_leaves_the_speech_timed():
    outputs = run([Utterance("The evening news", stream="news"), *newscast().events()[:-1]])
    assert edges(outputs) == pytest.approx(edges(run(newscast().events()[:-1])), abs=2)
    assert closed(outputs)[0].start == 0


def test_estimates_never_pass_the_next_stamp():
    events, words, stamped = [], 0, -1
    for line in newscast([0, 1, 2, 3, 4] * 3).lines:
        time = words / 3.6
        events.append(Utterance(line.text, time if time // 60 > stamped else None, stream="news"))
        words, stamped = words + len(line.text.split()), time // 60
    outputs = run(events, Options())
    assert outputs[-1].end == pytest.approx(words / 3.6, abs=5)
    found = of(Boundary, outputs)[2:]
    assert [boundary.time for boundary in found] == pytest.approx(
        [each.offset / 3.6 for each in found], abs=5
    )


def test_untimed_partials_count_once_the_next_starts_afresh():
    lines = [line.text.split() for line in newscast().lines]
    partials = [
        Utterance(" ".join(words[:count]), final=False, stream="news")
        for words in lines
        for count in range(1, len(words) + 1)
    ]
    assert words_of(run(partials)) == [word for words in lines for word in words]


def test_partial_words_wait_for_their_final():
    events = newscast().events()[:-1]
    feed = [
        step
        for event in events
        for step in (*(replace(word, final=False) for word in feed_faults.timed_words(event)), event)
    ]
    assert run(feed) == run(events)


@pytest.mark.parametrize("lines", [1, 2, 4])
@pytest.mark.parametrize("shape", [list, feed_faults.as_words])
def test_a_reconnect_in_the_first_seconds_keeps_the_order(lines, shape):
    events = newscast().events()[:-1]
    restarted = [
        *events[:lines],
        *(feed_faults.moved(event, -events[lines].start) for event in events[lines:]),
    ]
    assert words_of(run(shape(restarted))) == words_of(run(events))


def test_a_resend_right_after_a_stray_time_is_still_dropped():
    events = feed_faults.roll_up(feed_faults.speaker_marks(two_voices().events()[:-1]), random.Random(0))
    faulty = [*events[:50], feed_faults.moved(events[50], 3600), *events[30:50], *events[51:]]
    assert words_of(run(faulty)) == words_of(run(events))


def test_a_second_tick_confirms_a_far_one():
    engine = Engine(NEWS)
    engine.process(newscast([0]).events()[:2])
    assert engine.process([Tick(5000, stream="news")]) == []
    assert of(Segment, engine.process([Tick(5010, stream="news")]))


def test_speech_after_a_long_silence_keeps_its_times():
    events = newscast().events()[:-1]
    events[13:] = [feed_faults.moved(event, 7200) for event in events[13:]]
    assert [line.start for line in lines_of(run(events))] == pytest.approx([event.start for event in events])


def test_a_word_said_twice_under_one_time_counts_twice():
    assert words_of(run(Word(word, 0, 2, stream="news") for word in ("it", "is", "very", "very", "wet"))) == [
        *("it", "is", "very", "very", "wet")
    ]


def test_french_with_no_language_gets_the_model_that_declared_french_gets():
    document = newscast(range(3), stories=FRENCH_STORIES)
    told, untold = (run(document.events()[:-1], replace(NEWS, language=code)) for code in ("fr", None))
    assert [found.offset for found in of(Boundary, untold)] == story_offsets(document)
    assert [found.confidence for found in of(Boundary, untold)] == [
        found.confidence for found in of(Boundary, told)
    ]
    assert not of(Notice, untold)


def test_english_with_no_small_words_needs_no_other_model():
    def english_only(options):
        assert options.language is None
        return load_scorer(options)

    engine = Engine(load=english_only)
    assert not of(
        Notice, engine.process(Utterance(f"Budget item {number}, roof repairs.") for number in range(90))
    )
