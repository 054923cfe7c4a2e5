"""Seeded, made-up broadcasts whose subject changes every few sentences."""

import random
from itertools import count

from segue.schemas import Utterance, Word

SUBJECTS = [
    "the storm|heavy rain|the river|flood water|the coast|strong winds|the forecast|rescue boats",
    "the election|the senate|voters|the campaign|the ballot|the governor|opinion polls|the opposition party",
    "the striker|the league|the coach|the final match|a late goal|the stadium|the referee|football fans",
    "the vaccine|hospitals|doctors|the virus|patients|the clinical trial|nurses|the health ministry",
    "the central bank|inflation|interest rates|the stock market|investors|oil prices|the budget|exports",
    "the rocket|astronauts|the space station|the launch|the lunar orbit|the telescope|satellites|the capsule",
    "the jury|the judge|prosecutors|the trial|the verdict|defence lawyers|the witness|the appeal court",
    "the orchestra|the festival|the new album|the singer|the concert hall|film critics|the opera|the tour",
]
OPENINGS = [
    "In other news, {} is in the headlines today.",
    "Okay, let's move on to {}.",
    "Turning now to {}.",
]
SENTENCES = [
    "Officials said that {} would matter more to {} than {} did.",
    "It is not yet clear what {} means for {}, or for {}.",
    "They have been watching {} and {} since the news about {} came out.",
    "And there are still questions about {}, {} and {}.",
    "Our reporter says {} could change {} as well as {}.",
]


def utterances(stream, seed=0, timed=True):
    """An endless broadcast."""
    rng, clock, subject = random.Random(f"{stream} {seed}"), 0.0, 0
    for story in count():
        subject = (subject + rng.randrange(1, len(SUBJECTS))) % len(SUBJECTS)
        things = SUBJECTS[subject].split("|")
        for template in [rng.choice(OPENINGS), *rng.choices(SENTENCES, k=rng.randint(6, 12))]:
            text = template.format(*rng.sample(things, 3))
            end = round(clock + len(text.split()) / 2.6, 2)
            times = (clock, end) if timed else (None, None)
            yield Utterance(text, *times, "AB"[story % 2], stream=stream)
            clock = round(end + 0.2, 2)
        clock = round(clock + 1.5, 2)


def words(stream, seed=0):
    """The same, one event a word."""
    for utterance in utterances(stream, seed):
        texts = utterance.text.split()
        step = (utterance.end - utterance.start) / len(texts)
        for index, text in enumerate(texts):
            start = utterance.start + index * step
            yield Word(text, round(start, 2), round(start + step, 2), utterance.speaker, stream=stream)
