"""A partition's logic, with crashes at places that a broker's timing would seldom reach."""

import json
import random
from itertools import islice
from pathlib import Path

import msgspec
import pytest
from aiokafka import ConsumerRecord
from hypothesis import given, settings
from hypothesis import strategies as st

from segue.engine import Options
from segue.library import Engine
from segue.schemas import BadSnapshot, End, Start, Utterance, Word
from segue.stream.claims import Claims
from segue.stream.partition import Partition
from segue.stream.settings import Settings
from segue.stream.silence import Hearing
from tests.stream import soak, speech
from tests.stream.rig import by_stream

OPTIONS = Options(model="fast", profile="news", longest=60)
encode = msgspec.json.encode


def record(offset, value, key=b"a", headers=(), partition=0):
    value = encode(value) if isinstance(value, msgspec.Struct | dict) else value
    return ConsumerRecord("asr.events", partition, offset, 10**12, 0, key, value, None, 0, 0, headers)


def records(values):
    return [record(offset, value) for offset, value in enumerate(values)]


class Run:
    """A partition, and all that it has committed."""

    def __init__(self, engine=Engine, extra=None, **limits):
        self.settings, self.engine, self.extra = Settings(**limits), engine, extra or {}
        self.state, self.sent = {}, []
        self.restore()

    def restore(self):
        self.claims = Claims()
        self.partition = Partition(
            0, self.settings, self.engine(OPTIONS), self.claims, self.state, **self.extra
        )
        self.claims.local[0] = self.partition.gate.tracks

    def read(self, log, count=None):
        batch = log[self.partition.journal.position :][:count]
        self.partition.apply(batch, self.partition.journal.position + len(batch))

    def commit(self, full=True):
        for outgoing in self.partition.commit(full).records:
            if outgoing.topic != self.settings.state:
                self.sent.append(outgoing)
            elif outgoing.value is None:
                del self.state[outgoing.key]
            else:
                self.state[outgoing.key] = outgoing.value

    def finish(self, log):
        self.read(log)
        self.commit()
        return self

    def outputs(self):
        return [json.loads(outgoing.value) for outgoing in self.sent if outgoing.topic.startswith("topic.")]

    def refusals(self):
        letters = [
            dict(outgoing.headers) for outgoing in self.sent if outgoing.topic.endswith("dead-letters")
        ]
        return [(int(headers["segue.offset"]), headers["segue.code"].decode()) for headers in letters]


def library(events):
    return by_stream(json.loads(encode(event)) for event in Engine(OPTIONS).process(events))


def deepgram(utterance):
    step = (utterance.end - utterance.start) / len(utterance.text.split())
    words = [
        {"word": text, "start": utterance.start + index * step, "end": utterance.start + (index + 1) * step}
        for index, text in enumerate(utterance.text.split())
    ]
    channel = {"alternatives": [{"transcript": utterance.text, "words": words}]}
    span = {"start": utterance.start, "duration": utterance.end - utterance.start}
    return {"type": "Results", "is_final": True, "channel": channel, **span}


@pytest.mark.parametrize("seed", range(12))
def test_crashes_between_any_commits_change_nothing(seed):
    rng = random.Random(seed)
    feeds = {
        name: [event for use in range(2) for event in (*islice(speech.utterances(name, use), 40), End())]
        for name in "abc"
    }
    # A vendor's feed needs the decoder's state: for its `start`, and to know a message that is resent.
    feeds["v"] = [deepgram(event) for event in islice(speech.utterances(""), 40) for _ in range(2)] + [End()]
    feeds["bad"] = [b"{"] * 10
    order = rng.sample([name for name, feed in feeds.items() for _ in feed], sum(map(len, feeds.values())))
    log = [
        record(
            offset, feeds[name].pop(0), name.encode(), [("metadata", b'{"desk": 5}')] if name == "v" else ()
        )
        for offset, name in enumerate(order)
    ]
    calm, run = Run(max_streams=3).finish(log), Run(max_streams=3)
    while run.partition.journal.position < len(log):
        run.read(log, rng.randint(1, 25))
        if rng.random() < 0.7:
            run.commit(full=rng.random() < 0.25)
        if rng.random() < 0.25:
            run.restore()
    run.commit()
    assert sorted(run.outputs(), key=lambda event: event["id"]) == sorted(
        calm.outputs(), key=lambda event: event["id"]
    )
    assert by_stream(run.outputs()) == by_stream(calm.outputs())
    assert run.refusals() == calm.refusals()
    assert {code for _, code in run.refusals()} == {"unreadable", "too-many-streams"}
    assert run.state.keys() == {b"checkpoint"}


_FIELDS = "type text stream start end time final speaker id metadata session delay profile started_at words"
_FIELDS += " channel alternatives results result transcript is_final payload message partial segments"
_LEAVES = st.sampled_from(["word", "start", "tick", "end", "break", "Results", "Turn", "a", "So what. Then"])
_JSON = st.recursive(
    _LEAVES | st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=20),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(_FIELDS.split()), inner),
    max_leaves=8,
)
_MESSAGES = st.dictionaries(st.sampled_from(_FIELDS.split()), _JSON, max_size=3).flatmap(
    lambda fields: st.sampled_from([fields, {"text": "well then", **fields}, {"type": "start", **fields}])
)
_HEADERS = st.lists(
    st.tuples(st.sampled_from(["stream", "delay", "metadata", "x"]), st.none() | st.binary()), max_size=2
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.none() | st.binary() | _MESSAGES.map(lambda fields: json.dumps(fields).encode()),
            st.sampled_from([b"a", b"a", None, b"\xff"]),
            _HEADERS,
        ),
        max_size=8,
    )
)
def test_no_record_stops_a_partition_or_spoils_its_state(messages):
    run = Run().finish([record(offset, *message) for offset, message in enumerate(messages)])
    assert not any(b"decoder failed" in dict(sent.headers).get("segue.reason", b"") for sent in run.sent)
    open_streams = set(run.partition.gate.tracks)
    run.restore()
    assert set(run.partition.gate.tracks) == open_streams


def test_a_flood_is_refused_but_a_fast_replay_is_not():
    replayed = [*islice(speech.words("b"), 1000), End(stream="b")]
    flood = [Word("again", 1.0, 1.2, stream="a")] * 1000
    run = Run(max_burst=100).finish(records([*flood, End(stream="a"), *replayed]))
    assert {code for _, code in run.refusals()} == {"too-fast"}
    assert len(run.refusals()) > 700 and all(offset < 1000 for offset, _ in run.refusals())
    assert by_stream(run.outputs()).items() >= library(replayed).items()
    assert run.state.keys() == {b"checkpoint"}


def test_a_dead_letter_or_a_snapshot_too_large_for_its_topic_stops_nothing():
    noise = random.Random(0).randbytes
    partials = [Utterance(noise(20_000).hex(), speaker=speaker, final=False) for speaker in range(8)]
    run = Run(extra={"record_bytes": 100_000}).finish(records([b"{" * 200_000, *partials]))
    assert all(len(sent.value or b"") < 100_000 for sent in run.sent)
    assert dict(run.sent[0].headers)["segue.truncated"] == b"true"
    assert run.outputs()[-1]["last"] and run.outputs()[-1]["end_offset"] == 8


def test_a_stream_that_breaks_the_engine_is_set_apart():
    class Brittle(Engine):
        def process(self, events, positions=None):
            outputs = super().process(events, positions)
            if any(getattr(event, "text", "") == "poison" for event in events):
                raise ZeroDivisionError
            return outputs

    sound = [*islice(speech.utterances("b"), 50), End(stream="b")]
    run = Run(Brittle, {"careful_until": 100}).finish(
        records([*sound[:20], Utterance("poison"), *sound[20:]])
    )
    assert run.refusals() == [(20, "engine")]
    assert by_stream(run.outputs()) == library(sound)


def test_a_recogniser_that_sends_only_long_utterances_is_given_longer():
    run, log = (
        Run(quiet_after=5),
        records(Utterance(f"part {turn}", turn * 12, turn * 12 + 12) for turn in range(2)),
    )
    for seconds in (12, 24):
        run.partition.hearing.seconds = seconds
        run.read(log, 1)
    run.partition.hearing.seconds = 24 + 16
    assert not run.partition.steps_for_silence()
    run.partition.hearing.seconds = 24 + 18
    run.partition.step(run.partition.steps_for_silence())
    assert run.partition.journal.outbox and not run.partition.steps_for_silence()


def test_time_passes_only_while_the_partition_is_heard():
    hearing = Hearing()
    hearing.advance(0, 100, fetched_at=0)
    hearing.advance(50, 100, fetched_at=30)
    assert hearing.seconds == 0
    hearing.advance(100, 100, fetched_at=60)
    hearing.advance(100, 100, fetched_at=60.5)
    hearing.advance(100, 100, fetched_at=60.5)
    assert hearing.seconds == 1.5


def test_of_two_claims_made_at_once_the_first_in_the_topic_wins():
    run, log = Run(), records([Start(), Utterance("one"), Utterance("two")])
    run.read(log, 1)
    for key, value, count in ((b"1/a", b"1", 0), (b"0/a", b"1", 1), (b"1/a", None, 1)):
        run.claims.read(record(0, value, key))
        run.read(log, count)
    run.commit()
    assert run.refusals() == [(1, "second-partition")]


def stored_log():
    return records([b"{", *islice(speech.utterances("a"), 60), b"{", End(stream="a")])


def test_state_of_format_version_1_is_read():
    """The file has what a worker had committed after a full commit at offset 20 and a partial one at 50."""
    run = Run()
    stored = (Path(__file__).parent / "state-v1.json").read_bytes()
    run.state = {
        key.encode(): value for key, value in msgspec.json.decode(stored, type=dict[str, bytes]).items()
    }
    run.restore()
    assert run.partition.journal.position == 20
    last = run.finish(stored_log()).outputs()[-1]
    assert last["session"] == "0-1" and run.refusals() == [(61, "unreadable")]
    assert last["end_offset"] == sum(len(event.text.split()) for event in islice(speech.utterances("a"), 60))


def test_state_from_a_later_version_is_refused():
    run = Run()
    run.state = {b"checkpoint": b'{"version": 2}'}
    with pytest.raises(BadSnapshot, match="later Segue"):
        run.restore()


@pytest.mark.parametrize(
    "rounds", [soak.one_long_stream(10_000), soak.many_short_streams(2000)], ids=["long", "short"]
)
def test_state_stays_flat(rounds):
    run, log, sizes = Run(idle_after=1), [], []
    for events in rounds:
        log += [record(offset, event) for offset, event in enumerate(events, len(log))]
        run.finish(log)
        sizes.append([sum(map(len, run.state.values())), len(run.partition.gate.tracks)])
        if events[0].stream != "long":
            run.partition.hearing.seconds += 2
            run.partition.step(run.partition.steps_for_silence())
    soak.assert_flat(sizes)


def test_a_snapshot_of_the_default_model_is_at_most_32_kb():
    run = Run(lambda _: Engine())
    log = records(
        msgspec.structs.replace(word, id=n) for n, word in enumerate(islice(speech.words("a"), 3000))
    )
    while run.partition.journal.position < len(log):
        run.read(log, 200)
        run.commit()
        assert len(run.state[b"stream/a"]) <= 32_000
