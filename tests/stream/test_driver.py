"""The driver, on a clock that the tests move."""

import json
import threading
from itertools import groupby, islice

import msgspec
import pytest

from segue.engine import Options
from segue.library import Engine
from segue.methods import load_scorer
from segue.schemas import BadModel, End, Segment, Start, Tick, Utterance
from segue.stream.driver import Driver
from segue.stream.limits import Limits, Refusal
from tests.stream import speech

OPTIONS = Options(model="fast", profile="news", longest=60)


def live(deliveries, until, **limits):
    """Send (second, event) pairs through a driver. Returns its outputs, and the seconds of its own steps."""
    driver, outputs, steps = Driver(Engine(OPTIONS), Limits(**limits)), [], []
    due = {
        second: [event for _, event in group] for second, group in groupby(deliveries, lambda pair: pair[0])
    }
    for second in range(until):
        for event in due.get(second, ()):
            outputs += driver.process(driver.admit([event], second), ["first"])
        own = driver.silence(second)
        steps += [second] * len(own)
        outputs += driver.process(own)
    return outputs, steps


@pytest.mark.parametrize("source", [speech.utterances, speech.words])
@pytest.mark.parametrize("every", [15, 30, 40])
def test_a_recogniser_that_delivers_in_bursts_loses_no_lookahead(source, every):
    events = [event for event in islice(source("a"), 1500) if event.end < 400]
    deliveries = [(int(event.end // every + 1) * every, event) for event in events]
    deliveries.append((deliveries[-1][0], End(stream="a")))
    outputs, steps = live(deliveries, 500)
    assert not steps
    assert outputs == Engine(OPTIONS).process([event for _, event in deliveries], ["first"] * len(deliveries))


@pytest.mark.parametrize(
    ("sent", "wait"),
    [(lambda word: int(word.end), 12), (lambda word: 0, 10), (lambda word: int(word.end // 30 + 1) * 30, 41)],
    ids=["live", "recording", "bursts"],
)
def test_real_silence_brings_one_tick(sent, wait):
    deliveries = [(sent(word), word) for word in islice(speech.words("a"), 400)]
    [tick] = live(deliveries, 400)[1]
    assert 10 <= tick - deliveries[-1][0] <= wait


def test_a_rhythm_outlasts_a_restore():
    driver, again = Driver(Engine(OPTIONS)), Driver(Engine(OPTIONS))
    for event in islice(speech.utterances("a"), 6):
        driver.process(driver.admit([event], 30))
    again.restore("a", driver.engine.snapshot("a"), memo=driver.memo("a"))
    assert not again.silence(30) and [type(step) for step in again.silence(60)] == [Tick]


def calls(*messages):
    """Each message is (second, headers). Returns the session and metadata of each session that they make."""
    driver, outputs = Driver(Engine(OPTIONS), Limits(idle_after=100)), []
    for turn, (second, labels) in enumerate(messages):
        headers = {name: value.encode() for name, value in labels.items()} or None
        outputs += driver.process(driver.silence(second))
        events = driver.decode(
            json.dumps({"text": f"Hello, this is line {turn}."}).encode(), "phone", headers
        )
        events = driver.admit(events, second, headers=headers)
        outputs += driver.process(events, [f"at-{turn}"] * len(events))
    outputs += driver.engine.finish()
    return [(event.session, event.metadata) for event in outputs if isinstance(event, Segment) and event.last]


ANN, BOB = {"metadata": '{"name": "Ann", "id": 1}'}, {"metadata": '{"name": "Bob"}'}
SPACED_ANN = {"metadata": '{"id":1,"name":"Ann"}'}
ann, bob = (json.loads(labels["metadata"]) for labels in (ANN, BOB))


@pytest.mark.parametrize(
    ("messages", "sessions"),
    [
        ([(0, ANN), (1, SPACED_ANN), (2, BOB), (3, BOB)], [("at-0", ann), ("at-2", bob)]),
        ([(0, ANN), (1, {}), (200, {})], [("at-0", ann), ("at-2", ann)]),
        ([(0, ANN), (1, {}), (200, BOB)], [("at-0", ann), ("at-2", bob)]),
        ([(0, ANN), (1, ANN), (200, {})], [("at-0", ann), ("at-2", None)]),
        (
            [(0, ANN | {"session": "s"}), (1, {"session": "s"}), (200, {"session": "s"}), (400, {})],
            [("s", ann), ("s+1", ann), ("s+2", ann)],
        ),
        ([(0, ANN | {"session": "s"}), (1, {}), (200, {"session": "t"})], [("s", ann), ("t", None)]),
        ([(0, ANN | {"session": "s"}), (200, ANN | {"session": "s"})], [("s", ann), ("s+1", ann)]),
    ],
)
def test_each_call_on_a_key_has_its_own_labels_and_session(messages, sessions):
    assert calls(*messages) == sessions


def test_options_come_as_headers():
    headers = {"pace": b"300", "agenda": b"Budget\r\n\r\nRoof, again", "glossary": b'["DUI", "Karl Rove"]'}
    start, _ = Driver(Engine(OPTIONS)).decode(b'{"text": "hello"}', "a", headers)
    assert (start.pace, start.agenda, start.glossary) == (
        300,
        ["Budget", "Roof, again"],
        ["DUI", "Karl Rove"],
    )


def test_a_stream_that_waits_for_its_model_holds_up_no_other_and_is_bounded():
    arrived = threading.Event()

    def load(options):
        if options.language == "fr" and not arrived.wait(60):
            raise BadModel("no network")
        return load_scorer(OPTIONS)

    driver = Driver(Engine(OPTIONS, wait=False, load=load))
    talk = [*islice(speech.utterances("en"), 40), End(stream="en")]
    events = [Start(stream="fr", language="fr"), Utterance("Bonsoir à tous.", stream="fr"), *talk]
    outputs = driver.process([admitted for event in events for admitted in driver.admit([event], 0)])
    assert {event.stream for event in outputs} == {"en"} and outputs[-1].last
    assert not driver.silence(10_000)
    with pytest.raises(Refusal, match="waits for its model"):
        for _ in range(1000):
            driver.process(driver.admit([Utterance("x" * 5000, stream="fr", final=False)], 0))
    driver.process(driver.admit([End(stream="fr")], 0))
    arrived.set()
    outputs = []
    while driver.engine.waiting:
        outputs += driver.process([])
    assert [event.stream for event in outputs if getattr(event, "last", False)] == ["fr"]


def test_a_huge_event_is_done_in_parts_between_other_streams():
    text = " ".join(event.text for event in islice(speech.utterances("big"), 600))
    events = [Utterance(text, stream="big"), End(stream="big")]
    driver = Driver(Engine(OPTIONS, wait=False))
    outputs = driver.process([admitted for event in events for admitted in driver.admit([event], 0)])
    turns = 0
    while driver.busy:
        outputs += driver.process([])
        turns += 1
    assert turns >= 5
    assert msgspec.json.encode(outputs) == msgspec.json.encode(Engine(OPTIONS).process(events))
