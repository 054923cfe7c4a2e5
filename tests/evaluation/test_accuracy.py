"""The shipped models keep their accuracy on shows that they never heard."""

from pathlib import Path

import pytest

from segue import Options
from segue.corpora.documents import Document, Line
from segue.corpora.feeds import FEEDS
from segue.evaluation.live import run_live
from segue.evaluation.metrics import match, summarise

SHOWS = Path(__file__).with_name("shows")
NEAR_WORDS = 25


def show(name):
    lines, boundary = [], False
    for row in (SHOWS / f"{name}.txt").read_text().splitlines():
        if row.startswith("#"):
            boundary = True
            continue
        speaker, text = row.split(": ", 1) if row.startswith(("Host: ", "Guest: ")) else (None, row)
        for sentence in text.replace(". ", ".\n").replace("? ", "?\n").splitlines():
            lines.append(Line(sentence, speaker, boundary=boundary))
            boundary = False
    return Document(name, lines)


def figures(model, feed=Document.events):
    """F1 within a few words, which is stricter than the 30 s of `segue eval`, and Pk."""
    results = run_live([show("interview"), show("lecture")], Options(model=model), feed)
    matched = total = 0
    for document, boundaries, _ in results:
        labelled = [document.offsets()[line] for line in document.boundaries()]
        matched += len(match(labelled, [boundary.offset for boundary in boundaries], NEAR_WORDS))
        total += len(labelled) + len(boundaries)
    return 2 * matched / total, summarise([result.tally for result in results]).pk


@pytest.mark.parametrize(
    ("model", "least_f1", "most_pk"),
    [("fast", 0.7, 0.2), ("default", 0.7, 0.2), ("multilingual", 0.7, 0.2)],
)
def test_chapters_fall_where_the_subject_changes(model, least_f1, most_pk):
    f1, pk = figures(model)
    assert f1 >= least_f1
    assert pk <= most_pk


@pytest.mark.parametrize("feed", ["word-errors", "wall-of-text"])
def test_a_poor_feed_still_gets_most_of_them(feed):
    f1, _ = figures("default", FEEDS[feed])
    assert f1 >= 0.6


@pytest.mark.parametrize("model", ["fast", "default"])
def test_a_talk_on_one_subject_stays_whole(model):
    (result,) = run_live([show("one-subject")], Options(model=model))
    assert result.boundaries == []
