"""How well an agenda is followed. A document's own titles are its agenda, and one item that never comes."""

import random
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from segue.corpora.documents import Document
from segue.engine import Options
from segue.evaluation.metrics import Summary, summarise, tally
from segue.library import Engine
from segue.schemas import Segment
from segue.schemas.words import split_words

Variant = Literal["as titled", "two swapped", "reworded", "one left out"]
NO_ITEM = -1


class AgendaFigures(NamedTuple):
    right_words: float
    """The share of words whose closed segment names the right item, or rightly names none."""
    boundaries: Summary


def measure_agendas(
    documents: Sequence[Document], options: Options, variant: Variant
) -> AgendaFigures | None:
    """None if the documents have no titles."""
    titles = [
        [document.lines[line].title or "" for line in (0, *document.boundaries())] for document in documents
    ]
    everything = sorted({title for own in titles for title in own if title})
    right = words = 0
    tallies = []
    for document, own in zip(documents, titles, strict=True):
        rng = random.Random(document.name)
        agenda = _agenda(own, [title for title in everything if title not in own], variant, rng)
        if not any(own):
            continue
        offsets = document.offsets()
        truth, found = np.full((2, offsets[-1]), NO_ITEM)
        edges = [offsets[line] for line in (0, *document.boundaries(), len(document.lines))]
        for title, (first, end) in zip(own, pairwise(edges), strict=True):
            truth[first:end] = agenda.index(title) if title in agenda else NO_ITEM
        items = [(_reworded(item, rng) if variant == "reworded" else item)[:500] for item in agenda]
        outputs = Engine(replace(options, agenda=items)).process(document.events())
        closed = [output for output in outputs if isinstance(output, Segment) and output.status == "closed"]
        for segment in closed:
            found[segment.offset : segment.end_offset] = (
                NO_ITEM if segment.agenda_item is None else segment.agenda_item
            )
        right, words = right + int((truth == found).sum()), words + len(truth)
        tallies.append(tally(document, [segment.offset for segment in closed[1:]]))
    return AgendaFigures(right / words, summarise(tallies)) if tallies else None


def _agenda(titles: list[str], others: list[str], variant: Variant, rng: random.Random) -> list[str]:
    agenda = [title for title in dict.fromkeys(titles) if title][:199]
    if variant == "one left out" and len(agenda) > 1:
        del agenda[rng.randrange(len(agenda))]
    if variant == "two swapped" and len(agenda) > 1:
        first, second = rng.sample(range(len(agenda)), 2)
        agenda[first], agenda[second] = agenda[second], agenda[first]
    agenda.insert(rng.randint(0, len(agenda)), rng.choice(others or ["Any other business"]))
    return agenda


def _reworded(item: str, rng: random.Random) -> str:
    """A rough stand-in for another person's wording: a third of the words go, and the rest change order."""
    words = split_words(item)
    return " ".join(rng.sample(words, len(words) - len(words) // 3))
