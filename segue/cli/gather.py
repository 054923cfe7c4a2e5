"""Gathers the engine's outputs into finished transcripts."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from segue.schemas import InputEvent, Line, OutputEvent, Segment, Speaker, Start
from segue.schemas.chapters import Transcript
from segue.schemas.lines import splice
from segue.schemas.summaries import Summary


@dataclass
class _Stream:
    segments: dict[int, Segment] = field(default_factory=dict)
    lines: list[Line] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    summaries: dict[int, Summary] = field(default_factory=dict)
    agenda: Sequence[str] | None = None


class Gatherer:
    """`agenda` is for the streams that bring none of their own."""

    def __init__(self, agenda: Sequence[str] | None, skip: Collection[str]) -> None:
        self._agenda, self._skip = agenda or (), skip
        self._streams: defaultdict[str, _Stream] = defaultdict(_Stream)

    def add(self, events: Sequence[InputEvent], outputs: Sequence[OutputEvent]) -> Iterator[Transcript]:
        """Take in a batch of events and its outputs, and give the streams that ended."""
        for event in events:
            if isinstance(event, Speaker):
                self._streams[event.stream].names[str(event.speaker)] = event.name
            elif isinstance(event, Start) and event.agenda is not None:
                self._streams[event.stream].agenda = event.agenda
        ending: str | None = None
        for output in outputs:
            # A stream's last summary follows its last segment.
            if ending is not None and not (isinstance(output, Summary) and output.stream == ending):
                yield self._take(ending)
                ending = None
            if isinstance(output, Line):
                splice(self._streams[output.stream].lines, output)
            elif isinstance(output, Summary) and output.status == "closed":
                self._streams[output.stream].summaries[output.index] = output
            elif isinstance(output, Segment) and output.status == "closed":
                self._streams[output.stream].segments[output.index] = output
                ending = output.stream if output.last else None
        if ending is not None:
            yield self._take(ending)

    def _take(self, name: str) -> Transcript:
        stream = self._streams.pop(name)
        agenda = self._agenda if stream.agenda is None else stream.agenda
        segments = list(stream.segments.values())
        return Transcript(segments, stream.lines, stream.names, stream.summaries, agenda, self._skip)
