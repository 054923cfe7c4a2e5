"""A final drops its partials. One that the next has left behind counts: a final may never come."""

from msgspec import Struct, field

from segue.engine.transcript.spans import Said, bare, overlap, part, span
from segue.schemas.words import split_words

MAX_SPEAKERS = 32
MAX_CHARACTERS = 1 << 16
# Until a feed has shown that it sends no finals, so many words wait for one.
WAITING_WORDS = 80
# A final's times differ a little from its partials'.
SLACK = 1.0
RESTART_STEP = 20.0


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
        previous = next((held for held in self.latest if held.speaker == speaker), None)
        self.latest = [*(held for held in self.latest if held is not previous), partial]
        if (
            len(self.latest) > MAX_SPEAKERS
            or sum(len(held.text) for held in self.latest[:-1]) > MAX_CHARACTERS
        ):
            self.passed += [previous] if previous and _left_behind(previous, partial) is previous else []
            return [self.latest.pop(0)]
        if self.passed and times is not None:
            self.passed = [
                held for held in self.passed if held.speaker != speaker or not _inside(held, times)
            ]
        if previous is not None and (behind := _left_behind(previous, partial)) is not None:
            self.passed.append(behind)
            waiting = sum(len(split_words(held.text)) for held in self.passed)
            if self.counted_until is not None or waiting > WAITING_WORDS:
                counted, self.passed = self.passed, []
                self.counted_until = behind.end or 0.0
                return counted
        return []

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
                return counted if until - end < RESTART_STEP * 6 else [*counted, final]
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
        return pending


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
    if moved < -RESTART_STEP:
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
