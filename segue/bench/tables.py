"""Runs each section of the benchmark, and writes its table in Markdown."""

from collections.abc import Callable, Iterator
from math import isnan
from typing import get_args

from segue.bench import compare, load, peers
from segue.bench.compare import Run
from segue.bench.speech import MEETINGS, NEWSCASTS, EventKind, Setup
from segue.bench.timing import isolated
from segue.evaluation.report import markdown
from segue.schemas.words import WORDS_PER_SECOND

Figures = dict[str, float]
"""What the sections have measured, by name, for the table of targets."""

CORPORA = (*MEETINGS, NEWSCASTS)
FUSED = ("fast", "default")


def rounded(value: float) -> str:
    """Three significant figures: timings repeat no better."""
    return f"{float(f'{value:.3g}'):,.0f}" if value >= 100 else f"{value:.3g}"


def _streams(words_per_second: float) -> str:
    return rounded(words_per_second / WORDS_PER_SECOND)


def side_by_side(setup: Setup, figures: Figures) -> Iterator[str]:
    yield f"The peers' static vectors: {isolated(peers.static_source)[0]}."
    systems: dict[str, dict[str, Run]] = {
        f"Segue {method}": isolated(compare.segue_library, setup, method, CORPORA)
        for method in setup.methods
        if method != "m3seg"
    }
    for name in peers.SEGMENTERS:
        systems[name] = isolated(peers.segmenter, setup, name, CORPORA)
    for name in peers.ENCODERS:
        systems[name] = {"meetings": isolated(peers.encoder, setup, name)}
    if "bilstm" in setup.methods:
        systems[peers.TORCH_BILSTM] = {"meetings": isolated(peers.torch_bilstm, setup)}
    if "fast" in setup.methods:
        net, whole = compare.segue_cli(setup, MEETINGS)
        systems["Segue fast, CLI"] = {"meetings": net}
        systems["Segue fast, CLI with its start-up"] = {"meetings": whole}

    for kind, corpora in (("meetings", (*MEETINGS, "meetings")), ("newscasts", (NEWSCASTS,))):
        rows = []
        for name, by_corpus in systems.items():
            if runs := [by_corpus[corpus] for corpus in corpora if corpus in by_corpus]:
                words = sum(run.words for run in runs)
                speed = figures[f"{name}, {kind}"] = words / sum(run.seconds for run in runs)
                rows.append(
                    [name, f"{words:,}", rounded(speed), _streams(speed), *_latency_and_memory(runs[-1])]
                )
        header = ["Words timed", "Words per CPU-second", "Live streams per core"]
        yield markdown([kind.capitalize(), *header, "Delay", "Latency, p99", "Memory"], rows)

    rows = []
    for corpus in CORPORA:
        for name, by_corpus in systems.items():
            if corpus in by_corpus and (accuracy := by_corpus[corpus].accuracy):
                figures[f"{name}, F1, {corpus}"] = accuracy.f1
                rows.append(
                    [corpus, name, by_corpus[corpus].setting, *(f"{value:.2f}" for value in accuracy)]
                )
    yield markdown(["Corpus", "System", "Setting", "Pk", "WD", "F1", "Count ratio", "No-boundary Pk"], rows)


def _delay(seconds: float | None) -> str:
    return "offline" if seconds is None else "no boundary" if isnan(seconds) else f"{seconds:.0f} s"


def _latency_and_memory(run: Run) -> list[str]:
    return [
        "" if run.accuracy is None else _delay(run.delay),
        "" if run.latency is None else f"{rounded(run.latency * 1000)} ms",
        "" if run.memory is None else f"{run.memory / 1e6:,.0f} MB",
    ]


def matrix(setup: Setup, figures: Figures) -> Iterator[str]:
    speeds, states = [], []
    for method in setup.methods:
        overhead = load.start_up(method)
        for kind in get_args(EventKind):
            batched, stepped = isolated(load.lone_stream, setup, method, kind)
            crowd = isolated(load.crowd, setup, method, kind)
            lone, _ = load.through_cli(setup, method, kind, False, overhead)
            many, count = load.through_cli(setup, method, kind, True, overhead)
            speaking = f"{crowd.open_streams:,}" + (
                f", {crowd.speaking:,} speaking" if crowd.speaking < crowd.open_streams else ""
            )
            library = [rounded(stepped), rounded(batched), f"{rounded(crowd.words_per_second)} ({speaking})"]
            speeds.append([method, kind, *library, rounded(lone), f"{rounded(many)} ({count:,})"])
            sizes = (f"{rounded(size / 1000)} KB" for size in (crowd.stream_bytes, crowd.snapshot_bytes))
            states.append([method, kind, f"{crowd.open_streams:,}", *sizes])
            figures[f"{method}, crowd, {kind}"] = crowd.words_per_second
            figures[f"{method}, KB, {kind}"] = crowd.stream_bytes / 1000
    if "fast" in setup.methods:
        news = isolated(load.crowd, setup, "fast", "utterance", "news")
        figures["fast, crowd, news"] = news.words_per_second
    library = ["Library, 1 stream, an event a call", "Library, 1 stream", "Library, many (streams)"]
    yield markdown(
        ["Words per CPU-second", "Events", *library, "CLI, 1 stream", "CLI, many (streams)"], speeds
    )
    yield markdown(["Memory", "Events", "Open streams", "Per stream", "Snapshot"], states)


def limits(setup: Setup, figures: Figures) -> Iterator[str]:
    """The long stream and the cold starts. Their figures show in the table of targets."""
    for method in FUSED:
        if method in setup.methods:
            figures[f"{method}, long"] = isolated(load.long_stream, setup, method)
            figures[f"{method}, cold"] = load.cold_start(setup, method)
    figures["help"] = load.cold_start(setup, None)
    yield from ()


SECTIONS: dict[str, Callable[[Setup, Figures], Iterator[str]]] = {
    "peers": side_by_side,
    "matrix": matrix,
    "limits": limits,
}
