"""Kafka's topics reach the server in any order, again after each restart, and not always from their start."""

import asyncio
import random
import time
from collections import defaultdict
from contextlib import closing

import msgspec
import pytest
from aiokafka import ConsumerRecord

from segue import End, Engine, Options, Segment, Start
from segue.schemas.decode import encode_event
from segue.stream import Connection
from segue.stream.records import session_name
from segue.web import Kafka
from segue.web.desk.board import Board
from segue.web.desk.store import Store
from segue.web.kafka.follower import Follower
from tests.speech import newscast

OPTIONS = Options(model="fast", profile="news", longest=60)
KAFKA = Kafka(Connection(), "input", "segment", "score", "boundary", "hint", "summary")


def topics_of(events, sent=None):
    """The records that a producer and a worker would write, by topic."""
    engine, topics, sent = Engine(OPTIONS, scores=True), defaultdict(list), sent or time.time() - 60

    def write(topic, value, turn):
        stamp = round(1000 * sent) + 10 * turn
        topics[topic].append(
            ConsumerRecord(topic, 0, len(topics[topic]), stamp, 0, b"tv", value, None, 0, 0, ())
        )

    for turn, event in enumerate(events):
        write("input", encode_event(event), turn)
        for output in engine.process([event], [session_name(topics["input"][-1])]):
            write(output.__struct_config__.tag, msgspec.json.encode(output), turn)
    return topics


def shuffled(topics, rng):
    """Each topic's records in order, and the topics in none."""
    queues = [list(records) for records in topics.values()]
    while queues := [queue for queue in queues if queue]:
        queue = rng.choice(queues)
        for _ in range(min(len(queue), rng.choice([1, 5, 200]))):
            yield queue.pop(0)


def follow(folder, records, limit=1 << 30):
    """What a server has once it has read some records: each session's record, text and segments."""

    async def arriving():
        for record in records:
            yield record

    async def main(store):
        await Follower(board := Board(store, limit), KAFKA, OPTIONS).read(arriving())
        board.commit()
        return [
            (
                record,
                " ".join(line.text for line in await board.lines(record)),
                board.outline(record).segments,
            )
            for record in reversed(board.sessions("tv"))
        ]

    with closing(Store(folder)) as store:
        return asyncio.run(main(store))


def text_of(order):
    return " ".join(line.text for line in newscast(order).lines)


def closed(topics):
    segments = [msgspec.json.decode(record.value, type=Segment) for record in topics["segment"]]
    return [segment for segment in segments if segment.status == "closed"]


@pytest.mark.parametrize("seed", range(12))
def test_sessions_are_whole_and_stored_once_in_any_order_and_across_a_restart(tmp_path, seed):
    rng, orders = random.Random(seed), ([0, 1, 2], [3, 4], [2, 0])
    opening = rng.choice([[], [Start(stream="tv")], [Start(stream="tv", session="daily")]])
    topics = topics_of([event for order in orders for event in (*opening, *newscast(order, "tv").events())])
    arrivals = list(shuffled(topics, rng))
    follow(tmp_path, arrivals[: rng.randrange(len(arrivals))])
    sessions = follow(tmp_path, shuffled(topics, rng))
    assert [text for _, text, _ in sessions] == [text_of(order) for order in orders]
    assert [segment for _, _, segments in sessions for segment in segments] == closed(topics)
    assert all(record.aligned and not record.open and not record.notices for record, _, _ in sessions)


def test_a_topic_that_is_made_again_gives_a_new_session(tmp_path):
    for order, age in (([0, 1], 90), ([2], 30)):
        events = [Start(stream="tv", session="same"), *newscast(order, "tv").events()]
        sessions = follow(tmp_path, shuffled(topics_of(events, time.time() - age), random.Random(age)))
    assert [text for _, text, _ in sessions] == [text_of([0, 1]), text_of([2])]


@pytest.mark.parametrize("was_following", [False, True])
def test_input_that_has_lost_its_start_joins_its_session(tmp_path, was_following):
    topics = topics_of(newscast(name="tv").events())
    if was_following:
        follow(tmp_path, topics["input"][:13] + topics["segment"][:1])
    [(record, text, segments)] = follow(tmp_path, topics["segment"] + topics["input"][7:])
    assert (record.aligned, text) == (was_following, text_of(range(0 if was_following else 1, 5)))
    assert segments == closed(topics)


def test_the_oldest_copies_make_room(tmp_path):
    topics = topics_of(
        [event for _ in range(30) for event in (*newscast(name="tv").events(), End(stream="tv"))]
    )
    records = sorted(
        (record for records in topics.values() for record in records), key=lambda one: one.timestamp
    )
    sessions = follow(tmp_path, records, limit=200_000)
    assert 1 < len(sessions) < 30 and sessions[-1][1] == text_of(range(5))
