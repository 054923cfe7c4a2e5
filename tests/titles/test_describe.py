import os
import random
import subprocess
import sys
import tracemalloc

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from segue.corpora.articles import as_recognised
from segue.engine.annotate.titles import Notes
from segue.models.title_model import shipped_titles
from tests.titles.stories import STORIES, units_of

SUBJECTS = {
    "en": "strike",
    "fr": "cathédrale",
    "de": "streik",
    "es": "sequía",
    "pl": "powódź",
    "zh": "台风",
    "ja": "台風",
}
VOCABULARY = " ".join(STORIES.values()).split()


def describe(lines, language=None, notes=None):
    notes, units = notes or Notes(), units_of(lines)
    first = notes.open(units[:8], language, shipped_titles())
    notes.add(units, language, shipped_titles())
    return first, notes.close(language, shipped_titles())


def rambling(seed, lines, vocabulary=VOCABULARY):
    rng = random.Random(seed)
    return [" ".join(rng.choices(vocabulary, k=rng.randint(1, 18))) for _ in range(lines)]


@pytest.mark.parametrize("declared", [True, False])
@pytest.mark.parametrize("language", STORIES)
def test_a_title_is_a_short_phrase_of_the_speech(language, declared):
    story = STORIES[language]
    for description in describe([story], language if declared else None):
        assert description.title.lower() in story.lower().replace("’", "'")
        assert 2 <= len(description.title) <= 70
        assert not {"um", "euh", "ähm", "okay", "pues", "嗯"} & set(description.title.lower().split())
        assert SUBJECTS[language] in " ".join(description.keywords).lower()


@pytest.mark.parametrize("change", [str.upper, as_recognised])
@pytest.mark.parametrize(
    ("line", "title"),
    [
        ("Well, yeah, floods in New York, I think.", "Floods in New York"),
        ("Alors voilà, l'économie de la France, donc.", "L'économie de la France"),
    ],
)
def test_names_get_their_capitals_back(line, title, change):
    assert describe([change(line)])[1].title == title


def test_hesitations_and_stutters_are_left_out():
    assert describe(["so yeah the um design of the the uh batt battery charger okay"])[1].title == (
        "Design of the battery charger"
    )


@pytest.mark.parametrize(
    ("line", "negation", "claim"),
    [
        (
            "Well, the former sheriff and school board chairman Dale Whitcombe pleaded not guilty.",
            "not guilty",
            "pleaded",
        ),
        (
            "I think the jury found him not guilty of the murder of a taxi driver in Leeds, yeah.",
            "not",
            "guilty",
        ),
        ("So there will never be a tax on sugar drinks, I think.", "never", "tax on"),
        ("Also, die Regierung erhöht die Steuern für Familien nicht, glaube ich.", "nicht", "erhöht"),
    ],
)
def test_no_cut_drops_a_negation(line, negation, claim):
    for description in describe([line]):
        assert negation in description.title.lower() or claim not in description.title.lower()


@pytest.mark.parametrize("change", [str, str.upper, str.lower])
def test_a_title_before_a_name_keeps_its_capital(change):
    assert (
        describe([change("Farm budget deficit question from Mr. Chong.")])[1].title
        == "Farm budget deficit question from Mr. Chong"
    )


def test_keywords_are_whole():
    lines = [
        "Th th who'll fly to San Diego, who'll th stay?",
        "Well San Antonio is nice, and so is San Diego.",
    ]
    keywords = describe(lines)[1].keywords
    assert "San Diego" in keywords and not {"th", "who'll", "san"} & {word.lower() for word in keywords}


def test_a_headline_that_is_read_out_is_the_title():
    assert (
        describe(["Stop waiting, start shipping.", STORIES["en"]])[0].title == "Stop waiting, start shipping"
    )
    assert "Roe" not in describe(["Jane Roe in Paris.", STORIES["en"]])[0].title


def test_a_closed_title_draws_on_the_whole_segment():
    small_talk = ["Okay.", "Yeah, I think so.", "Is this thing on?", "Right, well, you know how it is."] * 40
    rng = random.Random(0)
    talk = [
        f"The solar panels {end}." for end in ("are cheap", "are heavy", "were tested", "are on the roof")
    ]
    first, closed = describe(small_talk + rng.sample(talk, 4) + small_talk)
    assert "solar panels" not in first.title.lower()
    assert "solar panels" in closed.title.lower()


@pytest.mark.parametrize(
    "lines", [[STORIES["en"]], ["Budget."], ["Um, uh."], ["..."], ["Yes, I do think so."]]
)
def test_neighbours_differ_though_the_speech_repeats(lines):
    notes, earlier = Notes(), (None, None)
    for _ in range(5):
        first, closed = (description.title.lower() for description in describe(lines, notes=notes))
        assert first not in ("", *earlier)
        assert closed not in ("", earlier[1])
        earlier = first, closed


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.text(max_size=60) | st.sampled_from(VOCABULARY), max_size=12),
    st.sampled_from([None, "xx", *STORIES]),
)
def test_any_text_gets_a_title(lines, language):
    for description in describe([" ".join(lines)], language):
        assert description.title.strip()
        assert len(description.title) <= 100
        assert all(description.keywords)
        assert len(description.keywords) <= 5


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 1000), st.integers(1, 50), st.booleans())
def test_batching_and_snapshots_change_nothing(seed, batch, plain):
    units = units_of(rambling(seed, 150, STORIES["en"].split() if plain else VOCABULARY))
    whole, parts = Notes(), Notes()
    whole.add(units, None, shipped_titles())
    for start in range(0, len(units), batch):
        parts.add(units[start : start + batch], None, shipped_titles())
        parts = msgspec.json.decode(msgspec.json.encode(parts), type=Notes)
    assert parts == whole
    assert parts.close(None, shipped_titles()) == whole.close(None, shipped_titles())


def test_the_hash_seed_changes_nothing():
    program = (
        "from tests.titles.test_describe import *; print([describe(rambling(n, 60)) for n in range(20)])"
    )
    outputs = {
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    }
    assert len(outputs) == 1


@pytest.mark.parametrize(
    "vocabulary",
    [
        STORIES["en"].split(),
        STORIES["fr"].split(),
        [STORIES["zh"][start : start + 3] for start in range(30)],
        [f"word{number}x" * (1 + number % 40) for number in range(5000)],
        [f"слово{number}" * (1 + number % 9) for number in range(5000)],
    ],
    ids=["en", "fr", "zh", "long words", "wide words"],
)
def test_notes_stay_small(vocabulary):
    notes, largest = Notes(), b""
    describe(rambling(1, 50, vocabulary), notes=notes)
    for unit in units_of(rambling(0, 600, vocabulary)):
        notes.add([unit], None, shipped_titles())
        largest = max(largest, msgspec.json.encode(notes), key=len)
    assert len(largest) < 8192
    tracemalloc.start()
    restored = msgspec.json.decode(largest, type=Notes)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert restored.index == 1
    assert held < 25_000
