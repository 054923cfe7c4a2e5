"""Hints, agendas, returns and sections."""

import random

import pytest
from msgspec.structs import replace

from segue import Boundary, Break, End, Engine, Hint, Options, Segment, Start, Utterance
from tests.speech import STORIES, messy_stream, newscast, story_offsets

NEWS = Options(profile="news")
AGENDA = [
    "Floods in the valley",
    "Interest rates",
    "Election results",
    "Cup football",
    "A new planet",
    "Nurses' strike",
]
METHODS = [Options(), Options(model="fast"), Options(method="bilstm"), Options(method="m3seg")]


def of(kind, outputs):
    return [output for output in outputs if isinstance(output, kind)]


def closed(events, options=NEWS):
    return [segment for segment in of(Segment, Engine(options).process(events)) if segment.status == "closed"]


def told(*stories):
    """Each story's lines, with a break after it."""
    return [*(event for lines in stories for event in (*map(Utterance, lines), Break())), End()]


def test_hints_come_before_their_boundaries_and_change_none():
    document = newscast()
    outputs = Engine(NEWS, hints=True).process(document.events())
    assert [output for output in outputs if not isinstance(output, Hint)] == Engine(NEWS).process(
        document.events()
    )
    decided = {boundary.offset: boundary.decided_at for boundary in of(Boundary, outputs)}
    true = [hint for hint in of(Hint, outputs) if hint.offset in decided]
    assert len(true) >= max(3, len(of(Hint, outputs)) - 2)
    assert all(hint.decided_at < decided[hint.offset] - 5 for hint in true)


def test_no_word_over_eight_seconds_past_a_hint_changes_it():
    events = newscast().events()
    hints = of(Hint, Engine(NEWS, hints=True).process(events))
    for hint in hints:
        changed = [
            replace(event, text=" ".join(["violin"] * len(event.text.split())))
            if event.start > hint.time + 8
            else event
            for event in events[:-1]
        ]
        assert hint in Engine(NEWS, hints=True).process([*changed, events[-1]])
    assert hints


@pytest.mark.parametrize("options", METHODS, ids=["default", "fast", "bilstm", "m3seg"])
@pytest.mark.parametrize("seed", range(2))
def test_they_are_the_same_for_any_batching_and_across_restores(options, seed):
    events, options = messy_stream("a", seed + 2, 5), replace(options, agenda=AGENDA)
    events[0] = replace(events[0], delay=None)
    whole = Engine(options, hints=True).process(events)
    outputs, snapshot, rng = [], None, random.Random(seed)
    while events:
        engine, count = Engine(options, hints=True), rng.randint(1, 6)
        if snapshot:
            engine.restore(snapshot)
        outputs += engine.process(events[:count])
        snapshot, events = engine.snapshot("a") if engine.streams else None, events[count:]
    assert outputs == whole


@pytest.mark.parametrize(
    "order", [[0, 1, 2, 3, 4], [0, 3, 1, 4], [1, 2, 3, 1]], ids=["skip", "swap", "return"]
)
def test_each_segment_names_its_item_and_takes_its_words(order):
    document = newscast(order)
    segments = closed([Start(stream="news", agenda=AGENDA), *document.events()])
    assert [segment.offset for segment in segments[1:]] == story_offsets(document)
    assert [segment.agenda_item for segment in segments] == [story + (story > 1) for story in order]
    assert [segment.title for segment in segments] == [AGENDA[segment.agenda_item] for segment in segments]


def test_talk_on_no_item_names_none():
    segments = closed(newscast([0, 3, 1]).events(), replace(NEWS, agenda=AGENDA[:4]))
    assert [segment.agenda_item for segment in segments] == [0, None, 1]
    assert segments[1].title not in AGENDA


@pytest.mark.parametrize("options", METHODS, ids=["default", "fast", "bilstm", "m3seg"])
def test_a_story_that_comes_back_points_to_its_latest_telling(options):
    events = told(STORIES[0][:5], STORIES[1], STORIES[0][1:], STORIES[2], STORIES[0][::2])
    segments = closed(events, replace(options, profile="news", threshold=1.0))
    assert [segment.returns_to for segment in segments[:5]] == [None, None, 0, None, 2]


def test_a_story_is_remembered_for_two_hundred_chapters_in_bounded_memory():
    engine, rng = Engine(replace(NEWS, model="fast", threshold=1.0)), random.Random(0)
    others = [line for story in STORIES[1:] for line in story]
    engine.process(told(STORIES[0], *(rng.sample(others, 2) for _ in range(199)))[:-1])
    size = len(engine.snapshot(""))
    assert engine.process(told(STORIES[0][1:])[:-1])[-1].returns_to == 0
    engine.process(told(*(rng.sample(others, 2) for _ in range(200)))[:-1])
    assert len(engine.snapshot("")) < min(1.1 * size, 64 * 1024)


def test_sections_tile_a_chapter_that_holds_several_topics():
    document = newscast([0, 1, 2])
    (segment,) = closed(document.events(), replace(NEWS, shortest=600))
    offsets = [section.offset for section in segment.sections]
    assert offsets[0] == 0
    assert set(story_offsets(document)) <= set(offsets)
    assert len({section.title for section in segment.sections}) == len(offsets)
