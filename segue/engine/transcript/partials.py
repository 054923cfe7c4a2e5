"""A final drops its partials. One that the next has left behind counts: a final may never come."""

from itertools import pairwise

from msgspec import Struct, field

from segue.engine.transcript.doubts import RESET_STEP
from segue.engine.transcript.spans import Said, bare, overlap, part, span
from segue.schemas.words import split_words

MAX_SPEAKERS = 32
MAX_CHARACTERS = 1 << 16
# Until a feed has shown that it sends no finals, so many words wait for one.
WAITING_WORDS = 80
# A final's times differ a little from its partials'.
SLACK = 1.0
# A speaker's partial is left behind once others have talked on for so long.
QUIET_SPEAKER = 3.0


class Partials(Struct, gc=False):
    latest: list[Said] = field(default_factory=list)
    """Each speaker's."""
    passed: list[Said] = field(default_factory=list)
    """Those that were left behind, and wait for a final."""
    counted_until: float | None = None
    """The end of the latest partial that counted, if no final has come since."""

    def hold(self, partial: Said) -> list[Said]:
        """Take in a partial. Returns those that now count."""
        speaker, times = partial.speaker, span(partial)
        if self.passed and times is not None:
            self.passed = [
                held for held in self.passed if held.speaker != speaker or not _inside(held, times)
            ]
        others: list[Said] = []
        behind: list[Said] = []
        for held in self.latest:
            if held.speaker == speaker:
                behind += filter(None, [_left_behind(held, partial)])
            elif times is not None and (own := span(held)) is not None and own[1] + QUIET_SPEAKER < times[0]:
                behind.append(held)
            else:
                others.append(held)
        while len(others) >= MAX_SPEAKERS or sum(len(held.text) for held in others) > MAX_CHARACTERS:
            behind.append(others.pop(0))
        self.latest = [*others, partial]
        self.passed += behind
        if not behind or (
            self.counted_until is None
            and sum(len(split_words(held.text)) for held in self.passed) <= WAITING_WORDS
        ):
            return []
        counted, self.passed = _in_order(self.passed), []
        self.counted_until = counted[-1].end or 0.0
        return counted

    def settle(self, final: Said) -> list[Said]:
        """Take in a final. Returns what counts: partials from before it, and itself less what already has."""
        own = (final.speaker, None)
        candidates = self.passed if self.counted_until is None else self.passed + self.latest
        counted = [held for held in candidates if held.speaker in own and _is_before(held, final)]
        self.latest, self.passed = (
            [held for held in kept if held.speaker not in own] for kept in (self.latest, self.passed)
        )
        until, start, end = self.counted_until, final.start, final.end
        if until is not None and start is not None and end is not None and start < until - 0.05:
            if end <= until + 0.05:
                return counted if until - end < RESET_STEP * 6 else [*counted, final]
            words = split_words(final.text)
            final = (
                part(final, words, round(len(words) * (until - start) / (end - start)), len(words))
                if words
                else final
            )
        self.counted_until = None
        return [*counted, final]

    def drain(self) -> list[Said]:
        """All that are pending, for the end of the stream."""
        pending, self.passed, self.latest = self.passed + self.latest, [], []
        return _in_order(pending)


def _in_order(partials: list[Said]) -> list[Said]:
    timed = all(partial.start is not None for partial in partials)
    starts = [partial.start or 0.0 for partial in partials]
    # After a restart of the clock, the order that they came in is the better guide.
    if not timed or any(later < earlier - RESET_STEP * 3 for earlier, later in pairwise(starts)):
        return partials
    return sorted(partials, key=lambda partial: partial.start or 0.0)


def _inside(held: Said, times: tuple[float, float]) -> bool:
    own = span(held)
    return own is not None and times[0] < (own[0] + own[1]) / 2 < times[1]


def _is_before(held: Said, final: Said) -> bool:
    times = span(held)
    return times is not None and final.start is not None and times[0] + SLACK < final.start > times[1] - 0.05


def _left_behind(previous: Said, partial: Said) -> Said | None:
    """As much of a partial as the next one no longer covers."""
    before, words = split_words(previous.text), split_words(partial.text)
    if not before or not words:
        return None
    if previous.start is None or partial.start is None:
        shared = len(set(map(bare, before)).intersection(map(bare, words)))
        anew = len(words) * 2 <= len(before) or shared * 3 < min(len(before), len(words)) >= 4
        return previous if anew and len(before) >= 3 else None
    moved = partial.start - previous.start
    if moved < -RESET_STEP:
        return previous
    if moved <= 0:
        return None
    if previous.end is not None and partial.start >= previous.end - min(SLACK / 4, moved / 4):
        return previous
    if moved < SLACK / 4:
        return None
    # A sliding window has moved on by some words.
    kept = overlap(list(map(bare, before)), list(map(bare, words)))
    if kept:
        return part(previous, before, 0, len(before) - kept) if kept < len(before) else None
    return previous if previous.end is None or moved * 2 > previous.end - previous.start else None
