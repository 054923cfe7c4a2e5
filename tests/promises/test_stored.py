"""What users stored with a release opens whole."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from segue import Boundary, Engine, Options
from segue.schemas import Score
from tests.feed_faults import timed_words
from tests.speech import newscast

RELEASED = Path(__file__).with_name("released")
OPTIONS = Options(model=str(RELEASED / "model"), profile="news")
RESULTS = json.loads((RELEASED / "model-results.json").read_text())
DOCUMENT = newscast((3, 0, 4, 1, 2))


def offsets(outputs):
    return [output.offset for output in outputs if isinstance(output, Boundary)]


def test_a_fine_tuned_model_folder_gives_its_results():
    outputs = Engine(OPTIONS, scores=True).process(DOCUMENT.events())
    assert offsets(outputs) == RESULTS["boundaries"]
    scores = [output.score for output in outputs if isinstance(output, Score)]
    assert scores == pytest.approx(RESULTS["scores"], abs=0.01)


@pytest.mark.parametrize("options", [OPTIONS, Options(profile="news")], ids=["its model", "another"])
def test_a_snapshot_from_mid_sentence_loses_and_doubles_nothing(options):
    engine = Engine(options)
    engine.restore((RELEASED / "mid-sentence.snapshot").read_bytes())
    *speech, end = DOCUMENT.events()
    speech = [replace(event, id=number, speaker="A") for number, event in enumerate(speech)]
    finals = [replace(word, speaker="B") for word in timed_words(speech[14])[4:]]
    outputs = engine.process([*speech[12:14], *finals, *speech[15:], end])
    assert (outputs[-1].session, outputs[-1].end_offset) == ("kept", DOCUMENT.offsets()[-1])
    assert offsets(outputs) == RESULTS["boundaries"][1:]
