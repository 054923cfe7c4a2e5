"""A partition's logic, with crashes at places that a broker's timing would seldom reach."""

import json
import random
from datetime import UTC, datetime
from functools import partial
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
from segue.stream.journal import Journal
from segue.stream.partition import Partition
from segue.stream.settings import Settings
from segue.stream.silence import Hearing
from segue.stream.wire import Wire
from tests.stream import soak, speech
from tests.stream.rig import by_stream

OPTIONS = Options(model="fast", profile="news", longest=60)
encode = msgspec.json.encode


def record(offset, value, key=b"a", headers=(), partition=0, timestamp=10**12):
    value = encode(value) if isinstance(value, msgspec.Struct | dict) else value
    return ConsumerRecord("asr.events", partition, offset, timestamp, 0, key, value, None, 0, 0, headers)


def records(values):
    return [record(offset, value) for offset, value in enumerate(values)]


class Run:
    """A partition, and all that it has committed."""

    def __init__(self, engine=Engine, extra=None, number=0, partitions=1, **limits):
        self.settings, self.engine, self.extra = Settings(**limits), engine, extra or {}
        self.number, self.partitions = number, partitions
        self.state, self.sent, self.now = {}, [], 0.0
        self.restore()

    def restore(self):
        self.claims = Claims(self.partitions)
        self.journal = Journal(self.number, self.settings.input, self.settings.state, self.state)
        engine, wire = self.engine(OPTIONS), Wire(self.settings)
        self.partition = Partition(
            self.journal, self.state, self.settings, engine, self.claims, wire, **self.extra
        )
        self.claims.local[self.number] = self.partition.driver.tracks

    def read(self, log, count=None):
        batch = log[self.journal.position :][:count]
        self.partition.apply(batch, self.journal.position + len(batch), self.now)

    def wait(self, seconds):
        self.now += seconds
        self.partition.tend(self.now)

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
    new_run = partial(
        Run,
        partial(Engine, hints=True, scores=True, excerpts=True),
        max_streams=3,
        hints="topic.hints",
        scores="topic.scores",
    )
    calm, run = new_run().finish(log), new_run()
    while run.journal.position < len(log):
        run.read(log, rng.randint(1, 25))
        if rng.random() < 0.7:
            run.commit(full=rng.random() < 0.25)
        if rng.random() < 0.25:
            run.restore()
    run.commit()
    assert sorted(map(encode, run.outputs())) == sorted(map(encode, calm.outputs()))
    assert by_stream(run.outputs()) == by_stream(calm.outputs())
    excerpts = [
        sorted(sent.value for sent in one.sent if sent.topic.endswith("excerpts")) for one in (run, calm)
    ]
    assert excerpts[0] == excerpts[1] != []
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
    open_streams = set(run.partition.driver.tracks)
    run.restore()
    assert set(run.partition.driver.tracks) == open_streams


def test_a_flood_is_refused_but_a_fast_replay_is_not():
    replayed = [*islice(speech.words("b"), 1000), End(stream="b")]
    flood = [Word("again", 1.0, 1.2, stream="a")] * 1000
    run = Run(max_burst=100).finish(records([*flood, End(stream="a"), *replayed]))
    assert {code for _, code in run.refusals()} == {"too-fast"}
    assert len(run.refusals()) > 700 and all(offset < 1000 for offset, _ in run.refusals())
    assert by_stream(run.outputs()).items() >= library(replayed).items()
    assert run.state.keys() == {b"checkpoint"}


def test_a_dead_letter_or_a_snapshot_too_large_for_its_topic_stops_nothing():
    talk = list(islice(speech.utterances("a"), 60))
    run = Run(extra={"max_bytes": 6000}).finish(records([b"{" * 200_000, *talk]))
    assert all(len(sent.value or b"") < 6000 for sent in run.sent if not sent.topic.endswith("excerpts"))
    assert dict(run.sent[0].headers)["segue.truncated"] == b"true"
    last = run.outputs()[-1]
    assert last["last"] and last["end_offset"] == sum(len(event.text.split()) for event in talk)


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


def test_a_score_or_a_hint_needs_no_snapshot():
    run = Run(partial(Engine, scores=True), scores="topic.scores")
    log, unsaved = records(islice(speech.utterances("a"), 40)), 0
    while run.journal.position < len(log):
        before, seen = run.state.get(b"stream/a"), len(run.outputs())
        run.read(log, 1)
        run.commit(full=False)
        if {output["type"] for output in run.outputs()[seen:]} == {"score"}:
            assert run.state.get(b"stream/a") == before
            unsaved += 1
    assert unsaved > 10


def test_an_idle_close_keeps_the_start_across_a_restart():
    start = Start(session="call", metadata={"customer": 1}, started_at=datetime(2027, 1, 1, tzinfo=UTC))
    run, talk = Run(idle_after=5), list(islice(speech.utterances("a"), 30))
    log = records([start, *talk])
    run.read(log)
    run.wait(6)
    run.commit(full=False)
    run.restore()
    run.finish(records([start, *talk, *talk, End()]))
    outputs = run.outputs()
    assert {event["session"] for event in outputs} == {"call", "call+1"}
    assert len({event["id"] for event in outputs}) == len(outputs)
    assert all(event["metadata"] == {"customer": 1} for event in outputs)
    assert all(event.get("wall_time") or event["wall_start"] for event in outputs)
    assert run.state.keys() == {b"checkpoint"}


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
    run, log = Run(partitions=2), records([Utterance("one two three"), Utterance("four")])
    run.read(log, 1)
    for key in (b"1/a", b"0/a"):
        run.claims.read(record(0, b"1", key))
    run.wait(0)
    run.finish(log)
    assert run.outputs()[-1]["last"] and run.outputs()[-1]["end_offset"] == 3
    assert [sent.partition for sent in run.sent if sent.topic == run.settings.forwarded] == [1]


@pytest.mark.parametrize("seed", range(8))
def test_a_stream_spread_over_partitions_comes_out_whole_despite_crashes(seed):
    rng = random.Random(seed)
    events = [Start(stream="a", metadata={"desk": 5}), *islice(speech.utterances("a"), 80), End(stream="a")]
    runs, logs = [Run(number=number, partitions=3) for number in range(3)], [[], [], []]

    def work(run, seconds, crash):
        run.read(logs[run.number])
        forwarded = [sent for other in runs for sent in other.sent if sent.topic == run.settings.forwarded]
        arrived = [sent for sent in sorted(forwarded, key=order.index) if sent.partition == run.number]
        unread = list(enumerate(arrived))[run.journal.checkpoint.forwarded :]
        run.partition.arrivals[:] = [record(offset, sent.value, sent.key) for offset, sent in unread]
        run.wait(seconds)
        if crash:
            run.restore()
            return work(run, 0, False)
        run.commit(full=rng.random() < 0.2)
        order.extend(sent for sent in run.sent if sent not in order)
        return None

    def one_round(crashes):
        """As `Rounds` does it."""
        for run in runs:
            run.claims.rounds.started += 1
        for run in rng.sample(runs, 3):
            work(run, 0.3, rng.random() < crashes)
        for run in runs:
            run.claims.rounds.finished = run.claims.rounds.started
            work(run, 0.3, False)

    order = []
    for turn, event in enumerate(events):
        log = logs[number := rng.randrange(3)]
        log.append(record(len(log), event, None, partition=number, timestamp=10**12 + turn // 4))
        if turn % 8 == 7:
            one_round(0.2)
    for _ in range(3):
        one_round(0)
    assert by_stream(event for run in runs for event in run.outputs()) == library(events)


def stored_log():
    own = [b"{", *islice(speech.utterances("a"), 60), b"{", End(stream="a")]
    vendor = [*(deepgram(event) for event in islice(speech.utterances(""), 31) for _ in range(2)), End()]
    log = [entry for pair in zip(own, vendor, strict=True) for entry in zip(pair, (b"a", b"v"), strict=True)]
    headers = {b"a": (), b"v": [("metadata", b'{"desk": 5}')]}
    return [record(offset, value, key, headers[key]) for offset, (value, key) in enumerate(log)]


def test_state_of_format_version_1_is_read():
    """Release 0.1.0 wrote the file: a full commit at offset 40 of `stored_log`, and a partial one at 100."""
    run = Run()
    stored = (Path(__file__).parent / "state-v1.json").read_bytes()
    run.state = {
        key.encode(): value for key, value in msgspec.json.decode(stored, type=dict[str, bytes]).items()
    }
    assert (
        json.loads(run.state[b"checkpoint"]).items() >= {"version": 1, "ahead": {"a": 100, "v": 100}}.items()
    )
    run.restore()
    assert run.journal.position == 40
    last = {event["stream"]: event for event in run.finish(stored_log()).outputs()}
    assert run.refusals() == [(122, "unreadable")]
    for name, source, count, session in (("a", "a", 60, "0-2"), ("v", "", 31, "0-1")):
        words = sum(len(event.text.split()) for event in islice(speech.utterances(source), count))
        assert (last[name]["last"], last[name]["session"], last[name]["end_offset"]) == (True, session, words)
    assert last["v"]["metadata"] == {"desk": 5} and run.state.keys() == {b"checkpoint"}


def test_state_from_a_later_version_is_refused():
    run = Run()
    run.state = {b"checkpoint": b'{"version": 3}'}
    with pytest.raises(BadSnapshot, match="later Segue"):
        run.restore()


@pytest.mark.parametrize(
    "rounds", [soak.one_long_stream(30_000), soak.many_short_streams(2000)], ids=["long", "short"]
)
def test_state_stays_flat(rounds):
    run, log, sizes = Run(idle_after=1), [], []
    for events in rounds:
        log += [record(offset, event) for offset, event in enumerate(events, len(log))]
        run.finish(log)
        sizes.append([sum(map(len, run.state.values())), len(run.partition.driver.tracks)])
        if events[0].stream != "long":
            run.wait(2)
    soak.assert_flat(sizes)


def test_a_snapshot_of_the_default_model_is_at_most_48_kb():
    run = Run(lambda _: Engine())
    log = records(
        msgspec.structs.replace(word, id=n) for n, word in enumerate(islice(speech.words("a"), 3000))
    )
    while run.journal.position < len(log):
        run.read(log, 200)
        run.commit()
        assert len(run.state[b"stream/a"]) <= 48_000
