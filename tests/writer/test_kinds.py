import gzip
import json

import pytest

from segue.corpora.articles import as_recognised
from tests.speech import STORIES
from tests.writer.speech import ADVERT, CLOSING, FRENCH, OPENING, PREVIEW, segments

SHOW = [OPENING, " ".join(STORIES[0]), PREVIEW, ADVERT, " ".join(STORIES[1]), CLOSING]
KINDS = ["opening", "topic", "preview", "advert", "topic", "closing"]


@pytest.mark.parametrize("change", [str, str.upper, as_recognised])
@pytest.mark.parametrize("status", ["open", "closed"])
def test_each_part_of_a_show_gets_its_kind_and_a_plain_title(change, status):
    found = segments(*map(change, SHOW), status=status)
    assert [segment.kind for segment in found] == KINDS
    assert [found[index].title for index in (0, 3, 5)] == ["Welcome", "Advert", "Closing"]
    assert found[2].title.startswith("Coming up: ")


def test_stories_stay_topics_wherever_they_stand():
    assert {segment.kind for segment in segments(*STORIES)} == {"topic"}
    assert {segment.kind for segment in segments(*(story[:3] for story in STORIES))} == {"topic"}
    assert {segments(story[:size])[0].kind for story in STORIES for size in (2, 3)} == {"topic"}


def test_a_story_that_opens_with_a_greeting_is_a_welcome_only_until_it_closes():
    chapter = [OPENING, *STORIES[0], *STORIES[0][::-1]]
    assert segments(chapter, status="open")[0].title == "Welcome"
    assert segments(chapter)[0].kind == "topic"


def test_the_presenter_is_never_the_subject():
    assert segments(STORIES[0], "I'm Rosa Lindqvist. Stay with us, we'll be right back.", STORIES[1])[
        1
    ].title == ("Coming up")


def test_two_adverts_in_a_row_have_different_titles():
    found = segments(STORIES[0], ADVERT, ADVERT.replace("Calloway", "Brixel").replace("15", "20"), STORIES[1])
    assert [segment.title for segment in found[1:3]] == ["Advert", "Advert (3)"]


def test_other_languages_get_no_english_title():
    french = segments(
        "Bonsoir à tous, et bienvenue dans votre journal.",
        FRENCH,
        FRENCH.partition(".")[0],
        FRENCH,
        language="fr",
    )
    assert [segment.kind for segment in french] == ["opening", "topic", "topic", "topic"]
    assert french[0].title == "Bienvenue"
    assert segments("Dzień dobry państwu, zaczynamy wiadomości.")[0].title != "Welcome"


def test_training_writes_weights_that_know_an_advert(tmp_path):
    from segue.engine.annotate.kinds.classify import KINDS as ALL
    from segue.training.kinds import recipe

    (folder := tmp_path / "talk" / "train").mkdir(parents=True)
    lines = [{"text": "Is the microphone on? Sorry, hang on."}, {"text": " ".join(STORIES[0])}]
    (folder / "a.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, lines)).encode()))
    label = {"corpus": "talk", "document": "a", "title": "Floods", "summary": "", "excerpt": lines[1]["text"]}
    labels = [
        label | {"kind": "aside", "line": 0, "end_line": 1},
        label | {"kind": "topic", "line": 1, "end_line": 2},
        label | {"kind": "topic", "line": None, "end_line": None},
    ]
    (tmp_path / "labels.jsonl").write_text("\n".join(map(json.dumps, labels)))
    recipe.train(tmp_path / "labels.jsonl", tmp_path, tmp_path / "weights.json")
    weights = json.loads((tmp_path / "weights.json").read_text())
    assert ALL[max(weights["some sponsor"], key=lambda pair: pair[1])[0]] == "advert"
