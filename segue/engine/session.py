"""One use of a stream id: its transcript, its scorer's state and its annotators."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from segue.engine.annotate.base import Annotator, Context
from segue.engine.annotate.matcher import Matcher
from segue.engine.annotate.titles.model import TitleModel
from segue.engine.announce import Announcer, Keyed, event_ids
from segue.engine.memory import Memory
from segue.engine.options import Options
from segue.engine.scorer import Job, Scorer
from segue.engine.transcript.listener import Listener
from segue.engine.transcript.schedule import Due


class Host(NamedTuple):
    """What a session has of its engine."""

    titles: TitleModel
    wanted: Collection[str]
    """The optional outputs: any of `scores`, `hints`, `excerpts` and `lines`."""
    outputs: list[Keyed]
    settle: Callable[[Sequence["Session"]], None]


class Session(Listener):
    __slots__ = ("announcer", "ended", "host", "memory", "options", "scorer", "state")

    def __init__(
        self,
        memory: Memory,
        options: Options,
        scorer: Scorer[Any],
        annotators: Mapping[str, Annotator],
        host: Host,
    ) -> None:
        transcript = memory.transcript
        super().__init__(
            transcript, options, scorer.lookahead, "lines" in host.wanted, "hints" in host.wanted
        )
        self.memory = memory
        self.options = options
        self.scorer = scorer
        self.state = scorer.new_state()
        self.host = host
        self.ended = False
        stream, session = transcript.stream, transcript.session
        ids = event_ids(stream, session, options)
        context = Context(
            stream,
            session,
            memory.start,
            options,
            host.titles,
            scorer,
            transcript.names,
            ids,
            self._matcher(),
        )
        self.announcer = Announcer(memory, annotators, context, host.outputs, "scores" in host.wanted)

    @property
    def samples_language(self) -> bool:
        return self.transcript.assembler.offset >= self.memory.language.next_offset

    def settle(self) -> None:
        self.host.settle([self])

    def revised(self, place: int) -> None:
        if place < self.memory.absorbed:
            self.use(self.scorer)

    def broke(self, title: str | None) -> None:
        self.announcer.close_at_break(title, self.schedule.turn)

    def end(self, turn: int) -> None:
        super().end(turn)
        self.ended = True

    def use(self, scorer: Scorer[Any]) -> None:
        """Have a scorer start afresh from the text in the buffer. No gap may be due."""
        changed = scorer is not self.scorer
        self.scorer, self.state = scorer, scorer.new_state()
        self.memory.dropped = self.memory.absorbed = 0
        self.schedule.lookahead = scorer.lookahead
        if changed:
            self.announcer.context = self.announcer.context._replace(scorer=scorer, matcher=self._matcher())

    def _matcher(self) -> Matcher | None:
        agenda, language = self.options.agenda, self.options.base_language
        return Matcher(agenda, self.scorer, self.host.titles, language) if agenda else None

    def job(self, gaps: Sequence[Due], end: int) -> Job[Any]:
        """The rating of the gaps that end at the place `end`. Units wait until a gap needs them."""
        memory, units = self.memory, self.transcript.assembler.units
        horizons = [memory.dropped + gap.horizon for gap in gaps]
        new = units[memory.absorbed : max(horizons) - memory.dropped]
        return Job(
            self.state, self.options, new, memory.dropped + end - len(gaps), horizons, units, memory.dropped
        )

    def trim(self) -> None:
        memory = self.memory
        if self.schedule.due:
            memory.absorbed = max(memory.absorbed, self.schedule.due[-1].horizon)
        surplus = self.schedule.trim()
        memory.dropped += surplus
        memory.absorbed -= surplus
