"""The output topics, each event in the record of its session."""

from collections import deque

import msgspec

from segue.schemas import (
    Boundary,
    Hint,
    Score,
    Segment,
    Summary,
)
from segue.web.desk.board import Board
from segue.web.desk.record import Record
from segue.web.kafka.sessions import copies, remember

MAX_EARLY_OUTPUTS = 5000
Output = Segment | Boundary | Score | Hint | Summary


class OutputReader:
    """Outputs from before `since`, but for segments, count only for a session that has a record."""

    def __init__(self, board: Board, since: float) -> None:
        self.latest: dict[str, Record] = {}
        self._board = board
        self._since = since
        self._early: deque[Output] = deque(maxlen=MAX_EARLY_OUTPUTS)

    def show(self, value: bytes, sent: float) -> None:
        output = _output(value)
        record = self.latest.get(output.stream)
        if record is None or record.deleted or record.session != output.session or _begins(output):
            records = copies(self._board, output.stream)
            named = (known for known in records if known.session == output.session)
            record = next((known for known in named if not (_begins(output) and known.current)), None)
            if isinstance(output, Segment):
                record = record or self._begin(output, records)
                record.heard_at = record.heard_at if record.current else min(record.heard_at, sent)
                remember(self.latest, output.stream, record)
        if record is not None:
            if isinstance(output, Segment) and output.last:
                record.heard_at = sent
            self._board.add(record, output)
        elif sent >= self._since:
            # Its session's first segment may still be on its way.
            self._early.append(output)

    def _begin(self, segment: Segment, records: list[Record]) -> Record:
        """The record of a session that has had no segment. Its speech may have come first."""
        waiting = [known for known in reversed(records) if known.session is None]
        record = next((known for known in waiting if known.speech_session == segment.session), None)
        record = record or next((known for known in waiting if known.first_time == segment.start), None)
        record = record or self._board.create(segment.stream, "kafka")
        record.session = segment.session
        for earlier in records:
            if earlier.open and earlier.id < record.id:
                self._board.interrupt(earlier, "The worker began another session before this one ended.")
        for _ in range(len(self._early)):
            output = self._early.popleft()
            if (output.stream, output.session) == (segment.stream, segment.session):
                self._board.add(record, output)
            else:
                self._early.append(output)
        return record


def _begins(output: Output) -> bool:
    return isinstance(output, Segment) and (output.index, output.status) == (0, "open")


def _output(value: bytes) -> Output:
    fields = msgspec.json.decode(value)
    if isinstance(fields, dict) and isinstance(fields.get("metadata"), str):
        # Avro has no type for any object, so it carries one as JSON.
        fields["metadata"] = msgspec.json.decode(fields["metadata"])
    output: Output = msgspec.convert(fields, Output)
    return output
