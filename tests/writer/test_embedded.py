"""The embedded writer, with its real models."""

import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from segue.corpora.articles import as_recognised
from segue.schemas.summaries import Excerpt
from segue.writer import WriterOptions, open_writer
from segue.writer.said import Said
from segue.writer.speech import Speech
from tests.speech import STORIES
from tests.writer.speech import ADVERT, FRENCH, OPENING, PREVIEW, excerpts

TRIAL = (
    "Marta Kowalczyk pleaded not guilty to fraud in a San Diego court on Monday. "
    "Prosecutors say that Kowalczyk took forty thousand dollars from a charity for veterans. "
    "Her lawyer, Tom Brandt, said that the fraud charge was a mistake, and he'll ask the court to drop it."
)


def write(*chapters, **start):
    return open_writer(WriterOptions()).write(excerpts(*chapters, **start))


def speech(text, language="en", **fields):
    return Speech(Excerpt("id", "s", "0", 0, "closed", text.replace(". ", ".\n"), language, **fields))


def test_each_story_gets_a_title_whole_sentences_tags_and_a_category():
    summaries = write(*STORIES)
    subjects = ["flood", "rate", "cup|champion", "planet", "strike"]
    for summary, story, subject in zip(summaries, STORIES, subjects, strict=True):
        assert re.search(subject, summary.title.lower()) and len(summary.title.split()) <= 10
        sentences = re.split(r"(?<=\.) ", summary.summary)
        assert 1 <= len(sentences) <= 3 and set(sentences) <= set(story)
        assert summary.tags and all(tag.lower() in " ".join(story).lower() for tag in summary.tags)
        assert (summary.writer, summary.status) == ("embedded", "closed")
    assert [summary.category for summary in summaries[1:4]] == [
        "economy, business and finance",
        "sport",
        "science and technology",
    ]


def test_talk_has_no_category():
    assert write(STORIES[1], profile="meeting")[0].category is None


@pytest.mark.parametrize("change", [str, str.upper, as_recognised])
def test_names_are_whole_and_have_their_capitals(change):
    (summary,) = write(change(TRIAL), glossary=["Marta Kowalczyk", "Budget"])
    assert {"Marta Kowalczyk", "San Diego"} <= set(summary.tags)
    assert not {"San", "he'll", "Kowalczyk", "Budget"} & set(summary.tags)
    assert "Marta Kowalczyk pleaded not guilty to fraud in a San Diego court" in summary.summary
    assert not re.search("kowalczyk|KOWALCZYK|san diego", summary.title)
    assert "guilty" not in summary.title.lower().replace("not guilty", "")


def test_neighbours_differ_and_a_rewrite_is_the_same():
    first = write(STORIES[3], STORIES[3][::-1], STORIES[3])
    assert first[0].title != first[1].title != first[2].title
    assert write(STORIES[3])[0] == first[0]


def test_plain_and_given_titles_stay():
    opening, preview, advert, story = excerpts(OPENING, PREVIEW, ADVERT, STORIES[1])
    given_title = replace(story, title="Money", title_given=True)
    titles = [
        one.title for one in open_writer(WriterOptions()).write([opening, preview, advert, given_title])
    ]
    assert [title.partition(":")[0] for title in titles] == ["Welcome", "Coming up", "Advert", "Money"]


def test_french_gets_its_own_words():
    (summary,) = write(FRENCH, language="fr")
    assert summary.title.lower() in FRENCH.lower()
    assert summary.summary.startswith("L'incendie de l'entrepôt") and "euh" not in summary.summary
    assert summary.category == "disaster, accident and emergency incident"
    assert "Nantes" in summary.tags


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("So, um, the the budget is, uh, not approved.", "The budget is not approved."),
        ("Well, we we need, you know, a bigger batt- battery.", "We need a bigger battery."),
        (
            "As you know, it is 5 mm wide, and she had had enough.",
            "As you know, it is 5 mm wide, and she had had enough.",
        ),
        ("So far, no, no one in the ER knows.", "So far, no, no one in the ER knows."),
        ("It was twenty twenty [applause] when I left.", "It was twenty twenty when I left."),
        ("i think the u.s. and france agree", "I think the U.S. and France agree"),
    ],
)
def test_cleaning_keeps_the_sense(said, written):
    assert Speech(Excerpt("id", "s", "0", 0, "closed", said, "en")).sentences == [written]


def test_german_keeps_the_words_that_are_hesitations_in_english():
    assert speech("Ähm, er kommt um acht", "de").sentences == ["Er kommt um acht"]


@pytest.mark.parametrize(
    ("title", "supported"),
    [
        ("Marta Kowalczyk's fraud charge", True),
        ("Not guilty plea in San Diego", True),
        ("Kowalczyk's guilty plea", False),
        ("Kowalczyk's fraud conviction", False),
        ("Fraud in Santiago", False),
        ("Marta Brandt's fraud charge", False),
        ("Fraud of 50,000 dollars", False),
        ("Fraud and fraud charges", False),
    ],
)
def test_a_title_must_be_supported(title, supported):
    assert Said(speech(TRIAL)).supports(title) == supported


@pytest.mark.parametrize(
    ("prose", "invents"),
    [
        ("Kowalczyk denies taking $40,000. Officials disagree, as one of them said.", False),
        ("Woman Denies Charity Fraud In San Diego", False),
        ("Kowalczyk denies taking $400,000.", True),
        ("She took it from three charities.", True),
        ("Kenya tries a woman for fraud.", True),
        ("Her lawyer, Tom Bright, disagrees.", True),
        ("She was in court on Tuesday.", True),
    ],
)
def test_free_prose_is_checked_for_names_and_numbers(prose, invents):
    assert Said(speech(TRIAL)).lacks_name_or_number(prose) == invents


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.lists(
        st.text(max_size=12) | st.sampled_from([*TRIAL.split(), "um,", "of", "&", "'s", "…", "\n"]),
        max_size=9,
    ),
    st.sampled_from(["en", "fr", "zh", "pl", ""]),
    st.lists(st.text(max_size=4), max_size=2),
)
def test_any_text_gets_a_summary(words, language, glossary):
    excerpt = Excerpt(
        "id", "s", "0", 0, "closed", " ".join(words), language, "news", title="T", glossary=glossary
    )
    (summary,) = open_writer(WriterOptions()).write([excerpt])
    assert summary.title and all(summary.tags)


def test_it_writes_with_no_torch():
    program = """import sys
sys.modules["torch"] = sys.modules["transformers"] = None
from tests.writer.test_embedded import TRIAL, write
print(write(TRIAL)[0].title)"""
    assert "fraud" in subprocess.check_output([sys.executable, "-c", program], text=True).lower()
