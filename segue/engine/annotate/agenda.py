"""Follows a stream through its agenda: which item each segment is on, and where the talk moves to another.

It is a hidden Markov model with a state for each item, and a last one for talk that is on none. The talk
moves where the scorer sees a change, mostly to the next item, and to the one that the first words there fit.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import exp, log

import numpy as np
from msgspec import field

from segue.engine.annotate.base import Annotator, Context, Draft, Passage
from segue.engine.annotate.matcher import Doubles, Matcher
from segue.engine.scorer import Head, Tuning
from segue.engine.transcript.units import Unit
from segue.schemas import OutputEvent

# How speech counts as evidence. A fit is taken less its mean over the items, and over the stream so far.
FULL_UNIT_WORDS = 15
PRIOR_UNITS = 60.0
EVIDENCE = 1.5
# A fit that stands far out counts for more than its size.
PLAIN_FIT = 2.0
EVIDENCE_AHEAD = 0.6
OFF_AGENDA = -0.1
OPENING, OPENING_DECAY, OPENING_UNITS = 10.0, 0.5, 5
# How the talk moves.
MOVE_CHANCE, MOVE_POWER = 0.003, 0.75
TALK_CHAPTER = 240.0
SKIP, JUMP, LEAVE = 0.15, 0.03, 0.05
# How a gap's log-odds are made of the scorer's, the evidence of a move there, and that of having moved on.
SCORER, MOVE, MOVED, BIAS = 1.8, 0.5, 1.2, 0.7
# A boundary may go to a gap that the scorer rates this much under a rival: less in brisk news.
RIVAL_SLACK = 1.5
# A segment takes the item with most of its words, unless its speech fits another far better.
LEAST_SHARE, OWN_FIT, PRIOR_FIT_UNITS = 0.1, 14.0, 6.0
# A segment that fits even its best item less than this is on none. A short one gets the benefit of the doubt.
LEAST_FIT, USUAL_FIT, DOUBT_UNITS = 0.05, 0.16, 0.5
SHARE_OF_BEST = 0.2


@lru_cache(maxsize=32)
def _moves(items: int) -> tuple[Doubles, Doubles]:
    """The chances of each first state, and of each move from one state to another."""
    places = np.arange(items)
    steps = places[None] - places[:, None]
    moves = np.ones((items + 1, items + 1))
    moves[:-1, :-1] = np.where(steps > 0, SKIP ** (steps.clip(1) - 1.0), 0) + JUMP / items * (steps != 0)
    moves[:, -1] = LEAVE
    moves[-1, -1] = 0
    first = np.append(SKIP**places + JUMP / items, LEAVE)
    return first / first.sum(), moves / moves.sum(axis=1, keepdims=True)


def _log_odds(chance: float, margin: float = 1e-4) -> float:
    chance = min(max(chance, margin), 1 - margin)
    return log(chance / (1 - chance))


def _masses(units: Sequence[Unit]) -> Doubles:
    return np.array([[min(unit.words / FULL_UNIT_WORDS, 1.0)] for unit in units])


class Agenda(Annotator):
    """`steer` is called for each gap, before it is decided and its unit is added."""

    slot = "agenda"

    belief: list[float] = field(default_factory=list)
    """The chance of each state, given the speech so far."""
    here: list[float] = field(default_factory=list)
    """The same for the latest gap's unit, given the speech in view too."""
    spent: list[float] = field(default_factory=list)
    """The open segment's words in each state."""
    usual: list[float] = field(default_factory=list)
    """Each item's fits, summed over `heard` units."""
    heard: float = 0.0
    fit: list[float] = field(default_factory=list)
    """The same over the open segment's `mass` units, and with no mean taken off."""
    mass: float = 0.0
    best_fit: float = 0.0
    """How well the stream's segments have fitted their items, at best."""

    def steer(self, view: Sequence[Unit], head: Head, tuning: Tuning, matcher: Matcher) -> Head:
        """The rating of the gap before `view[0]`, in the light of the agenda."""
        items = len(matcher.items)
        first, moves = _moves(items)
        if len(self.usual) != items:
            self.belief, self.usual, self.heard = first.tolist(), [0.0] * items, 0.0
            self.spent, self.fit, self.mass = [], [], 0.0
        fits = matcher.fits(view)
        fits -= fits.mean(axis=1, keepdims=True)
        masses = _masses(view)
        usual = self.usual + fits[0] * masses[0]
        self.usual, self.heard = usual.tolist(), self.heard + float(masses[0, 0])
        fits -= usual / (self.heard + PRIOR_UNITS)
        fits = (fits + PLAIN_FIT * fits.clip(0, 0.4) ** 2) * masses
        evidence = np.hstack([EVIDENCE * fits, OFF_AGENDA * masses])
        ahead = EVIDENCE_AHEAD * evidence.sum(axis=0)
        ahead = np.exp(ahead - ahead.max())
        opening = fits[:OPENING_UNITS]
        opening = OPENING * (opening * OPENING_DECAY ** np.arange(len(opening))[:, None]).sum(axis=0)

        rated = _log_odds(float(head.confidence[0])) - _log_odds(tuning.threshold)
        stayed = np.array(self.belief)
        moved = (stayed[:, None] * moves).sum(axis=0) * np.exp(np.append(opening, 0).clip(-5, 5))
        briskness = max(1, TALK_CHAPTER / (tuning.usual or TALK_CHAPTER))
        chance = min(MOVE_CHANCE * briskness * exp(MOVE_POWER * rated), 0.5)
        belief = (1 - chance) * stayed + chance * moved
        here, belief = belief * ahead, belief * np.exp(evidence[0])
        self.here, self.belief = (here / here.sum()).tolist(), (belief / belief.sum()).tolist()
        if not self.spent or head.confidence[0] < 0:
            return head

        move = min(max(log((moved * ahead).sum() / (stayed * ahead).sum()), -4), 4)
        same = sum(now * words for now, words in zip(self.here, self.spent, strict=True)) / max(self.spent)
        odds = (
            _log_odds(tuning.threshold) + SCORER * rated + MOVE * move - MOVED * _log_odds(same, 0.02) + BIAS
        )
        rivals = head.ahead.copy()
        rivals[0, 0] += RIVAL_SLACK / briskness
        return Head(np.array([min(1 / (1 + exp(-odds)), 0.999)], np.float32), rivals)

    def open(self, draft: Draft, ahead: Passage, context: Context) -> None:
        self.spent, self.fit, self.mass = [], [], 0.0
        if context.matcher is not None:
            masses = _masses(ahead.units)
            fit = (context.matcher.fits(ahead.units) * masses).sum(axis=0)
            self._name(draft, np.array(self.here), fit, float(masses.sum()), context.matcher)

    def add(self, passage: Passage, context: Context) -> Iterable[tuple[int, OutputEvent]]:
        if context.matcher is not None:
            (unit,), mass = passage.units, float(_masses(passage.units)[0, 0])
            self.spent = (np.array(self.here) * unit.words + (self.spent or 0)).tolist()
            self.fit = (context.matcher.fits([unit])[0] * mass + (self.fit or 0)).tolist()
            self.mass += mass
        return ()

    def close(self, draft: Draft, context: Context) -> None:
        if context.matcher is not None and len(self.fit) == len(context.matcher.items):
            self._name(draft, np.array(self.spent), np.array(self.fit), self.mass, context.matcher)

    def _name(self, draft: Draft, shares: Doubles, fit: Doubles, mass: float, matcher: Matcher) -> None:
        relative = fit - fit.mean() - mass * np.array(self.usual) / (self.heard + PRIOR_UNITS)
        scores = np.log(shares / shares.sum() + LEAST_SHARE)
        scores[:-1] += OWN_FIT * relative / (mass + PRIOR_FIT_UNITS)
        item = int(scores.argmax())
        if item == len(fit):
            return
        mean = (fit[item] + USUAL_FIT * DOUBT_UNITS) / (mass + DOUBT_UNITS)
        if matcher.has_vectors and mean < max(LEAST_FIT, SHARE_OF_BEST * self.best_fit):
            return
        self.best_fit = max(self.best_fit, float(mean))
        draft.agenda_item = item
        draft.title = draft.cue or " ".join(matcher.items[item].split()) or draft.title
