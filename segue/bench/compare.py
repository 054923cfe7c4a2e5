"""Segue and its peers on the same transcripts. Each function here runs in a process of its own."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

import numpy as np

from segue.bench.load import start_up
from segue.bench.speech import METHODS, Setup, opening, options_of
from segue.bench.timing import event_files, resident_bytes, run_segment, timed
from segue.corpora.documents import Document
from segue.evaluation.live import delay_seconds
from segue.evaluation.metrics import Summary, summarise, tally
from segue.library import Engine
from segue.schemas import Boundary

LATENCY_WORDS = 3000


class Run(NamedTuple):
    """One system on one corpus. Loading its model is not timed."""

    words: int
    seconds: float
    memory: int | None = None
    """The process's resident bytes afterwards."""
    latency: float | None = None
    """The 99th percentile of the seconds that one answer takes to compute."""
    delay: float | None = None
    """The median seconds of speech that it hears past a boundary. None if it needs the whole transcript."""
    accuracy: Summary | None = None
    setting: str = ""


def words_of(documents: Sequence[Document]) -> int:
    return sum(document.offsets()[-1] for document in documents)


def slowest(seconds: Sequence[float]) -> float:
    return float(np.percentile(seconds, 99))


def segue_library(setup: Setup, method: str, corpora: Sequence[str]) -> dict[str, Run]:
    runs = {}
    for corpus in corpora:
        documents = setup.documents(corpus)
        engine = Engine(options_of(method, documents[0].profile))
        feeds = [document.events() for document in documents]
        outputs, seconds = timed(lambda: [engine.process(events) for events in feeds])  # noqa: B023
        found = [[output for output in each if isinstance(output, Boundary)] for each in outputs]
        tallies = [
            tally(document, [boundary.offset for boundary in boundaries])
            for document, boundaries in zip(documents, found, strict=True)
        ]
        delays = [delay_seconds(boundary) for boundaries in found for boundary in boundaries]
        sample = opening(documents, setup.scaled(min(LATENCY_WORDS, METHODS[method][1])))
        calls = [timed(lambda: engine.process([event]))[1] for each in sample for event in each.events()]  # noqa: B023
        delay = median(delays) if delays else float("nan")
        runs[corpus] = Run(
            words_of(documents), seconds, resident_bytes(), slowest(calls), delay, summarise(tallies)
        )
    return runs


def segue_cli(setup: Setup, corpora: Sequence[str]) -> tuple[Run, Run]:
    """`segue segment --model fast` on a file for each transcript: after its start-up, and as a whole."""
    documents = setup.documents(*corpora)
    with event_files(*(document.events() for document in documents)) as paths:
        seconds = min(run_segment(options_of("fast", documents[0].profile), paths).cpu for _ in range(2))
    net = seconds - start_up("fast")
    return Run(words_of(documents), net if net > 0 else float("nan")), Run(words_of(documents), seconds)
