"""The benchmark's Kafka section."""

from collections.abc import Iterator
from typing import get_args

from segue.bench import traffic
from segue.bench.load import STREAMS
from segue.bench.speech import MEETINGS, METHODS, NEWSCASTS, EventKind, Setup
from segue.bench.tables import Figures, rounded
from segue.evaluation.report import markdown

# Long enough to get past the delay, so that most of a stream's cost is that of mid-flow.
WORDS_PER_STREAM = 200
LONE_WORDS = 10_000
SCALING_WORDS = 100_000
LATENCY_STREAMS = 1000
LATENCY_SECONDS = 30
STEADY_STREAMS = {"fast": 2000, "default": 400}
# Two of the longest intervals between checkpoints.
STEADY_SECONDS = 250


def section(setup: Setup, figures: Figures, bootstrap: str) -> Iterator[str]:
    documents = setup.documents(*MEETINGS)

    def drain(
        method: str, kind: EventKind, streams: int, words: int, workers: int = 1, library: bool = True
    ) -> traffic.Throughput:
        options = METHODS[method][0]
        return traffic.throughput(
            bootstrap, documents, model=options.model, method=options.method, kind=kind,
            streams=streams, words=words, workers=workers, library=library,
        )  # fmt: skip

    rows = []
    for method in setup.methods:
        for kind in get_args(EventKind):
            words = max(setup.scaled(METHODS[method][1]), WORDS_PER_STREAM)
            if (method, kind) == ("default", "utterance"):
                words = max(setup.scaled(SCALING_WORDS), 16 * WORDS_PER_STREAM)
            many = min(STREAMS, words // WORDS_PER_STREAM)
            for streams, sample in ((1, min(words, LONE_WORDS)), (many, words)):
                run = drain(method, kind, streams, sample)
                share = (run.library_cpu_seconds or 0) / run.worker_cpu_seconds
                speeds = rounded(run.words_per_cpu_second), rounded(run.events_per_cpu_second)
                rows.append([method, kind, f"{streams:,}", *speeds, f"{share:.0%}"])
            if (method, kind) == ("default", "utterance"):
                figures["kafka, share"] = share
                one, many_streams, sample_words = run, many, words
            elif (method, kind) == ("fast", "word"):
                figures["kafka, events"] = run.events_per_cpu_second
    per_second = ["Words per CPU-second", "Events per CPU-second"]
    yield markdown(["Kafka worker", "Events", "Streams", *per_second, "Share of the library's speed"], rows)

    rows = []
    for model in [model for model in STEADY_STREAMS if model in setup.methods]:
        streams, seconds = max(setup.scaled(STEADY_STREAMS[model]), 1), max(setup.scaled(STEADY_SECONDS), 5)
        load = traffic.steady(bootstrap, documents, model=model, streams=streams, seconds=seconds)
        rows.append(
            [model, f"{streams:,}", f"{load.worker_cpu_share:.1%}", rounded(load.state_per_input_byte)]
        )
    if rows:
        yield markdown(
            ["At their own pace", "Streams", "Share of a core", "State bytes for an input byte"], rows
        )

    if "default" in setup.methods:
        two = drain("default", "utterance", many_streams, sample_words, workers=2, library=False)
        figures["kafka, second worker"] = one.seconds / two.seconds
        broker_share = two.other_cpu_seconds / (two.other_cpu_seconds + two.worker_cpu_seconds)
        streams = max(setup.scaled(LATENCY_STREAMS), 100)
        live = traffic.latency(
            bootstrap, setup.documents(NEWSCASTS), streams=streams, seconds=LATENCY_SECONDS
        )
        if streams == LATENCY_STREAMS:
            figures["kafka, p99"] = live.p99
        yield markdown(
            ["Kafka worker, `default`", "Measured"],
            [
                ["The broker's share of the CPU time, with two workers", f"{broker_share:.0%}"],
                [
                    f"Median latency of {live.boundaries:,} boundaries, {streams:,} real-time streams",
                    f"{live.median * 1000:.0f} ms",
                ],
                ["The worker's use of its core meanwhile", f"{live.worker_cpu_share:.0%}"],
                ["From `kill -9` and a restart to the next boundary", f"{live.resumed_after:.1f} s"],
            ],
        )
