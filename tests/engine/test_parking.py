"""With `wait=False`, no stream holds up another."""

import threading
import time

import pytest
from msgspec.structs import replace

from segue import Boundary, End, Engine, Notice, Options, Start, Utterance
from segue.methods import load_scorer
from segue.schemas import BadModel
from tests.speech import FRENCH_STORIES, newscast

NEWS = Options(profile="news")
FRENCH = newscast(range(3), "journal", stories=FRENCH_STORIES).events()


def drained(engine):
    outputs, give_up = [], time.monotonic() + 120
    while engine.waiting and time.monotonic() < give_up:
        outputs += engine.process([])
        time.sleep(0.01)
    return outputs


@pytest.mark.parametrize("opening", [[], [Start(stream="journal", language="fr")]], ids=["heard", "declared"])
def test_a_download_holds_up_no_other_stream_and_changes_no_output(opening):
    arrived = threading.Event()

    def slow(options):
        assert options.language is None or arrived.wait(120)
        return load_scorer(options)

    events = [*opening, *FRENCH, *newscast().events()]
    expected = Engine(NEWS).process(events)
    first, second = (Engine(NEWS, wait=False, load=slow) for _ in range(2))
    assert first.process(events) == [output for output in expected if output.stream == "news"]
    assert (list(first.waiting), first.busy) == (["journal"], set())
    second.restore(first.snapshot("journal"))
    arrived.set()
    assert drained(second) == [output for output in expected if output.stream == "journal"]


@pytest.mark.parametrize("wait", [True, False])
def test_a_heard_language_whose_model_cannot_be_had_goes_on_with_a_notice(wait):
    def offline(options):
        if options.language:
            raise BadModel("cannot download the encoder")
        return load_scorer(options)

    engine = Engine(NEWS, wait=wait, load=offline)
    outputs = engine.process(FRENCH) + drained(engine)
    (notice,) = [output for output in outputs if isinstance(output, Notice)]
    assert "cannot download" in notice.message
    assert outputs[-1].last


def test_a_very_long_event_is_worked_off_over_several_calls():
    options = replace(NEWS, model="fast")
    events = [Utterance(" ".join(line.text for line in newscast([0, 1, 2, 3, 4] * 10).lines)), End()]
    engine = Engine(options, wait=False)
    outputs = engine.process(events)
    assert engine.busy == {""}
    outputs += drained(engine)
    assert outputs == Engine(options).process(events)
    assert sum(isinstance(output, Boundary) for output in outputs) > 10


@pytest.mark.parametrize("final", [True, False])
def test_huge_words_leave_a_small_snapshot(final):
    engine = Engine(Options(model="fast"))
    engine.process(Utterance(f"{number:x}q" * 100_000, speaker=number, final=final) for number in range(60))
    assert len(engine.snapshot("")) < 32 * 1024
