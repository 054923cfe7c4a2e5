"""Knows speech that has come before: as a resend, which is dropped, or as a correction."""

from collections.abc import Sequence
from zlib import crc32

from msgspec import Struct, field
from xxhash import xxh3_64_digest

from segue.engine.transcript.spans import Said, bare, span
from segue.schemas import Word
from segue.schemas.words import split_words

RECENT_EVENTS = 512
RESENT_WITHIN = 300.0
CORRECTABLE_EVENTS = 200
# Ids and times both start again on a reconnect, so an older line must also resemble its correction.
SURELY_CORRECTED_WITHIN = 30.0
TELLING_WORDS = 3
_DIGEST_BYTES = 8
_SKETCH_BITS = 48


class Record(Struct, array_like=True, gc=False):
    """Where the speech of an id went."""

    sent: tuple[float, float] | None
    """Its times on the recogniser's clock."""
    speaker: str | int | None
    sketch: int
    """A bit for each of its words."""
    offset: int
    words: int


class Resends(Struct, gc=False):
    digests: bytearray = field(default_factory=bytearray)
    latest_start: float = 0.0
    previous_start: float = 0.0
    stalled: bool = False
    """The latest events shared a start, so an equal one may be a word said twice."""
    records: dict[str, Record] = field(default_factory=dict)

    def is_resent(self, speech: Said) -> bool:
        start, end = speech.start, speech.end
        if speech.id is not None:
            identity = f"{speech.id} {start} {speech.text}"
            resent = self.has_seen(identity if speech.speaker is None else f"{identity} {speech.speaker}")
            record = self.records.get(str(speech.id))
            if resent and record is not None and start is not None and record.sent != span(speech):
                resent = self.latest_start - start <= SURELY_CORRECTED_WITHIN
        elif start is None:
            return False
        else:
            # A stray time ahead must not make a resend seem older than it is.
            back = self.latest_start - start
            if back > RESENT_WITHIN and self.latest_start - self.previous_start > RESENT_WITHIN:
                back = self.previous_start - start
            doubtful = not back and self.stalled and (type(speech) is Word or end in (None, start))
            seed = int(start * 1e9 + (end or 0) * 1e3)
            resent = self.has_seen(
                f"{speech.speaker} {speech.text}", seed, 0 <= back <= RESENT_WITHIN and not doubtful
            )
        if resent:
            self.stalled = False
        elif start is not None:
            self.stalled = start == self.latest_start
            if start > self.latest_start:
                self.previous_start, self.latest_start = self.latest_start, start
        return resent

    def has_seen(self, identity: str, seed: int = 0, possible: bool = True) -> bool:
        digests = self.digests
        digest = xxh3_64_digest(identity.encode("utf-8", "replace"), seed)
        if possible and digest in digests:
            return True
        digests += digest
        if len(digests) > RECENT_EVENTS * _DIGEST_BYTES:
            del digests[:_DIGEST_BYTES]
        return False

    def corrected_by(self, speech: Said, now: float | None = None) -> Record | None:
        """The earlier speech that this replaces. With `now`, only if it cannot be a reconnect's."""
        record = None if speech.id is None else self.records.get(str(speech.id))
        if record is None:
            return None
        sketch, times = _sketch(split_words(speech.text)), span(speech)
        if record.sent is None or times is None:
            same = record.sent is times and sketch == record.sketch and record.speaker != speech.speaker
            return record if same else None
        if not overlapping(record.sent, times):
            return None
        alike = (sketch & record.sketch).bit_count() * 9 > (sketch | record.sketch).bit_count() * 5
        alike = alike and record.words >= TELLING_WORDS
        return record if now is None or alike or now - record.sent[1] < SURELY_CORRECTED_WITHIN else None

    def record(self, speech: Said, words: Sequence[str], offset: int) -> None:
        """Note where speech with an id went."""
        key, times = str(speech.id), span(speech)
        self.records.pop(key, None)
        self.records[key] = Record(times, speech.speaker, _sketch(words), offset, len(words))
        if len(self.records) > CORRECTABLE_EVENTS:
            del self.records[next(iter(self.records))]

    def shift(self, offset: int, by: int) -> None:
        """Move the records from `offset` on."""
        for record in self.records.values():
            record.offset += by * (record.offset >= offset)


def overlapping(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Whether two spans are of the same speech. Neighbours often overlap a little."""
    shared = min(first[1], second[1]) - max(first[0], second[0])
    return first[0] == second[0] or shared * 2 > min(first[1] - first[0], second[1] - second[0])


def _sketch(words: Sequence[str]) -> int:
    return sum({1 << crc32(bare(word).encode(errors="replace")) % _SKETCH_BITS for word in words})
