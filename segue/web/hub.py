"""The live streams that clients send: who owns each, and one engine for them all."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from secrets import token_hex

from segue.schemas import BadEvent, End, InputEvent, OutputEvent, SegueError
from segue.schemas.api import Source
from segue.stream.driver import Driver
from segue.stream.limits import Limits
from segue.web.desk.board import Board
from segue.web.desk.record import Record
from segue.web.engines import TURN_CHARACTERS, Engines, parts, work_of
from segue.web.recorder import Recorder, by_stream
from segue.web.summariser import Summariser

MAX_OPEN_STREAMS = 10_000
MAX_MESSAGE_BYTES = 1 << 20
SILENCE_POLL_SECONDS = 0.25
_FORSAKEN_SECONDS = 1800
_QUERY_BYTES = 64 << 10
Deliver = Callable[[OutputEvent], None]


@dataclass
class _Request:
    events: list[InputEvent]
    done: "asyncio.Future[None]"
    refusal: Exception | None = None


@dataclass
class _Claim:
    owner: object
    recorder: Recorder
    ending: bool = False
    grace: "asyncio.Task[None] | None" = None
    missed: list[OutputEvent] = field(default_factory=list)
    """What came while the stream had no sender."""


class Hub:
    """A stream has one owner at a time, and an owner waits for each answer before it sends more."""

    def __init__(self, board: Board, engines: Engines, summariser: Summariser) -> None:
        limits = Limits(
            idle_after=None, max_event_bytes=MAX_MESSAGE_BYTES + _QUERY_BYTES, max_streams=MAX_OPEN_STREAMS
        )
        self.driver = Driver(engines.new(hints=True), limits)
        self._board = board
        self._engines = engines
        self._summariser = summariser
        self._claims: dict[str, _Claim] = {}
        self._requests: deque[_Request] = deque()
        self._unfinished: list[_Request] = []
        self._wanted = asyncio.Event()
        self._latest_turn: asyncio.Task[None] | None = None
        self._run = token_hex(4)
        self._events_read = 0

    def is_taken(self, stream: str) -> bool:
        return stream in self._claims

    def is_orphan(self, stream: str) -> bool:
        return stream in self._claims and self._claims[stream].grace is not None

    async def claim(
        self, stream: str, owner: object, source: Source, deliver: Deliver = lambda _: None
    ) -> Recorder:
        """Make a stream an owner's until its end, or raise `SegueError`."""
        if stream not in self._claims:
            await self._board.need_room()
        if (claim := self._claims.get(stream)) is None:
            if (record := self._board.named(stream)) is not None and _is_being_sent(record):
                raise BadEvent("another client is sending this stream")
            if len(self._claims) >= MAX_OPEN_STREAMS:
                raise BadEvent(f"the server has its limit of {MAX_OPEN_STREAMS} open streams")
            agenda = self._engines.options.agenda
            recorder = Recorder(self._board, self._summariser, stream, source, agenda, deliver)
            claim = self._claims[stream] = _Claim(owner, recorder)
        elif claim.grace is not None:
            claim.grace.cancel()
            claim.owner, claim.grace, claim.recorder.deliver = owner, None, deliver
            self._mark_lost(claim, False)
            while claim.missed:
                deliver(claim.missed.pop(0))
        elif claim.owner is not owner or claim.ending:
            raise BadEvent("another client is sending this stream")
        return claim.recorder

    def release(self, stream: str, owner: object, grace: float) -> None:
        """End a stream after `grace` seconds, unless a client takes it up again."""
        if (claim := self._claims.get(stream)) is None or claim.owner is not owner or claim.ending:
            return

        async def end() -> None:
            await asyncio.sleep(grace)
            claim.grace = None
            self._mark_lost(claim, False)
            await self.process([End(stream=stream)])

        claim.owner, claim.recorder.deliver = self, claim.missed.append
        claim.grace = asyncio.create_task(end())
        self._mark_lost(claim, grace > 0)

    async def process(self, events: list[InputEvent]) -> None:
        """Apply one message's events, which are all of one claimed stream. Its owner gets the outputs."""
        await self._engines.load_models(events)
        for part in parts(events):
            if not isinstance(part[-1], End):
                await self._board.need_room(overdraft=True)
            self._requests.append(request := _Request(part, asyncio.get_running_loop().create_future()))
            self._wanted.set()
            await request.done

    async def run(self) -> None:
        polled = 0.0
        while True:
            if not (self._requests or self._unfinished):
                self._wanted.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._wanted.wait(), SILENCE_POLL_SECONDS)
            requests: list[_Request] = []
            work = 0
            while self._requests and work < TURN_CHARACTERS:
                requests.append(self._requests.popleft())
                work += min(work_of(requests[-1].events), TURN_CHARACTERS // 2)
            if listens := time.monotonic() - polled >= SILENCE_POLL_SECONDS:
                polled = time.monotonic()
            # The outputs of a turn that has begun are stored, even if the server is stopping.
            self._latest_turn = asyncio.create_task(self._turn(requests, listens))
            await asyncio.shield(self._latest_turn)

    async def end_all(self) -> None:
        """Close every stream's last chapter. Call it once `run` has been cancelled."""
        if self._latest_turn is not None:
            await self._latest_turn
        future = asyncio.get_running_loop().create_future
        await self._turn([_Request([End(stream=stream)], future()) for stream in self._claims], False)

    async def _turn(self, requests: list[_Request], listens: bool) -> None:
        try:
            outputs, partials, busy = await self._engines.take_turn(partial(self._step, requests, listens))
        except Exception as error:  # It is raised again in each client's handler.
            logging.getLogger(__name__).exception("the engine failed")
            outputs, partials, busy = [], {}, set()
            for request in requests:
                request.refusal = error
        heard = by_stream(
            event for request in requests if request.refusal is None for event in request.events
        )
        said = by_stream(outputs)
        for stream in (heard | said).keys() & self._claims.keys():
            claim = self._claims[stream]
            claim.recorder.take(heard[stream], said[stream], partials)
            claim.ending = claim.ending or any(isinstance(event, End) for event in heard[stream])
            if claim.ending and stream not in partials:
                claim.recorder.close()
                del self._claims[stream]
        requests, self._unfinished = self._unfinished + requests, []
        for request in requests:
            if request.done.done():
                continue
            if request.refusal is not None:
                request.done.set_exception(request.refusal)
            elif request.events[0].stream in busy:
                self._unfinished.append(request)
            else:
                request.done.set_result(None)

    def _step(
        self, requests: list[_Request], listens: bool
    ) -> tuple[list[OutputEvent], dict[str, str], set[str]]:
        """On the engines' thread: the outputs, the open streams' partials, and the busy streams."""
        driver, now = self.driver, time.monotonic()
        events: list[InputEvent] = []
        for request in requests:
            try:
                events += driver.admit(request.events, now)
            except SegueError as refusal:
                request.refusal = refusal
        if listens:
            events += driver.silence(now)
        # Sessions are named by position, and no two runs of the server may share one.
        positions = [f"{self._run}-{self._events_read + turn}" for turn in range(len(events))]
        self._events_read += len(events)
        outputs = driver.process(events, positions)
        touched = {event.stream for event in events} | {output.stream for output in outputs}
        open_streams = driver.engine.streams
        partials = {stream: driver.engine.partial(stream) for stream in touched if stream in open_streams}
        return outputs, partials, driver.engine.busy

    def _mark_lost(self, claim: _Claim, lost: bool) -> None:
        if (record := claim.recorder.record) is not None:
            record.sender_lost = lost
            self._board.touch(record)


def _is_being_sent(record: Record) -> bool:
    """A copy of one of Kafka's streams stays open for good if the server no longer follows it."""
    return record.open and (record.source != "kafka" or time.time() - record.heard_at < _FORSAKEN_SECONDS)
