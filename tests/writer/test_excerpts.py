import random

import msgspec
import pytest

from segue import Break, Segment
from segue.schemas.summaries import CUT, Excerpt
from segue.writer import current
from tests.speech import STORIES, messy_stream
from tests.writer.speech import OPENING, engine, events, excerpts, outputs


def numbered(story, times):
    return [f"{line[:-1]} in week {week}." for week in range(times) for line in story]


def test_a_short_chapter_is_sent_whole_in_sentences_however_its_lines_were_cut():
    words = " ".join(STORIES[0]).split()
    captions = [" ".join(words[start : start + 7]) for start in range(0, len(words), 7)]
    assert excerpts(captions)[0].text.splitlines() == STORIES[0]


def test_a_title_before_a_name_ends_no_sentence():
    assert excerpts(["The floor goes to Mr.", "Chong, for a question. Thank you."])[0].text.splitlines() == [
        "The floor goes to Mr. Chong, for a question.",
        "Thank you.",
    ]


def test_a_wall_of_text_is_marked_where_it_was_cut():
    wall = " ".join(line.lower().replace(",", "").rstrip(".") for line in numbered(STORIES[0], 4))
    lines = [line for line in excerpts(wall)[0].text.splitlines() if line]
    assert len(lines) > 2 and all(CUT in line for line in lines)


def test_open_excerpts_come_early_and_follow_the_speech():
    sent = outputs(Excerpt, "open", [OPENING, *numbered(STORIES[0], 4), *numbered(STORIES[3], 8)])
    assert len(sent[0].text.split()) < 80
    assert "planet" in sent[-1].text and "flood" not in sent[-1].text
    assert sent[-1].kind == "topic" and sent[-1].title != "Welcome"
    assert len({excerpt.id for excerpt in sent}) == len(sent) >= 3


@pytest.mark.parametrize("word", ["budget", "бюджет" * 30, "预算"])
def test_excerpts_and_snapshots_stay_small(word):
    rng, run, sent = random.Random(0), engine(), []
    lines = [
        " ".join(f"{word}{rng.randrange(300)}" for _ in range(rng.randint(1, 25))) + "." for _ in range(600)
    ]
    sent += run.process(events(lines)[:-1])
    assert len(msgspec.json.encode(run.finish()[-1])) < 4000
    assert max(len(msgspec.json.encode(one)) for one in sent if isinstance(one, Excerpt)) < 4000


def test_a_long_chapter_keeps_its_opening_and_its_main_subject():
    chatter = [
        f"Okay, {who} think that is {how}." for who in ("I", "we", "you") for how in ("fine", "right")
    ] * 25
    (excerpt,) = excerpts(["Let us turn to the next item.", *chatter, *STORIES[4], *chatter])
    assert excerpt.text.startswith("Let us turn to the next item.")
    assert STORIES[4][0] in excerpt.text


@pytest.mark.parametrize("seed", range(3))
def test_batching_and_restores_change_nothing(seed):
    stream, run, found = messy_stream("a", seed, 8), engine(), []
    for event in stream:
        found += run.process([event])
        if "a" in run.streams:
            snapshot, run = run.snapshot("a"), engine()
            run.restore(snapshot)
    assert found == engine().process(stream)
    closed = {one.index for one in found if isinstance(one, Segment)}
    assert [one.index for one in found if isinstance(one, Excerpt) and one.status == "closed"] == sorted(
        closed
    )


def test_a_breaks_title_is_marked_as_given():
    stream = [
        Break(stream="news", title="Money") if isinstance(one, Break) else one for one in events(*STORIES[:2])
    ]
    sent = [one for one in engine().process(stream) if isinstance(one, Excerpt)]
    assert {(one.title_given, one.title == "Money", one.index) for one in sent} == {
        (False, False, 0),
        (True, True, 1),
    }


def test_a_backlog_keeps_every_closed_excerpt_and_the_latest_open_one():
    sent = [
        one
        for one in engine().process(events(STORIES[0], numbered(STORIES[1], 9)))
        if isinstance(one, Excerpt)
    ]
    assert current(sent[:-1]) == [next(one for one in sent if one.status == "closed"), sent[-2]]
