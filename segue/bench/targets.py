"""The speed targets, each with what was measured."""

from collections.abc import Callable
from typing import NamedTuple

from segue.bench.peers import KERNEL_CPD, MINILM_TORCH, ROBERTA, SLIDING_KERNEL_CPD, TORCH_BILSTM
from segue.bench.speech import MEETINGS
from segue.bench.tables import FUSED, Figures, rounded
from segue.evaluation.report import markdown
from segue.schemas.words import WORDS_PER_SECOND


class Target(NamedTuple):
    what: str
    measured: Callable[[Figures], float]
    bound: float
    unit: str
    at_most: bool = False


def _figure(name: str, factor: float = 1.0) -> Callable[[Figures], float]:
    return lambda figures: figures[name] * factor


def _ratio(ours: str, theirs: str) -> Callable[[Figures], float]:
    return lambda figures: figures[ours] / figures[theirs]


def _f1_lead(figures: Figures) -> float:
    return min(figures[f"Segue fast, F1, {name}"] - figures[f"{KERNEL_CPD}, F1, {name}"] for name in MEETINGS)


def _larger_memory(method: str) -> Callable[[Figures], float]:
    return lambda figures: max(figures[f"{method}, KB, {kind}"] for kind in ("utterance", "word"))


_FAST_CLI, _DEFAULT = "Segue fast, CLI, meetings", "Segue default, meetings"
_STREAMS = 1 / WORDS_PER_SECOND

TARGETS = [
    Target(
        "`fast` through the CLI on meetings, over KernelCPD",
        _ratio(_FAST_CLI, f"{KERNEL_CPD}, meetings"),
        2,
        "x",
    ),
    Target("`fast`'s F1 less KernelCPD's, the lower of AMI and ICSI", _f1_lead, 0, ""),
    Target("`fast` through the CLI on meetings, streams per core", _figure(_FAST_CLI, _STREAMS), 50_000, ""),
    Target(
        "`fast` on many live newscasts, over sliding KernelCPD",
        _ratio("fast, crowd, news", f"{SLIDING_KERNEL_CPD}, newscasts"),
        2,
        "x",
    ),
    Target(
        "`default` on meetings, over MiniLM-L6 alone", _ratio(_DEFAULT, f"{MINILM_TORCH}, meetings"), 3, "x"
    ),
    Target("`default` on meetings, over RoBERTa alone", _ratio(_DEFAULT, f"{ROBERTA}, meetings"), 50, "x"),
    Target("`default` on meetings, streams per core", _figure(_DEFAULT, _STREAMS), 2500, ""),
    Target(
        "`bilstm` on many live streams, over torch on one",
        _ratio("bilstm, crowd, utterance", f"{TORCH_BILSTM}, meetings"),
        20,
        "x",
    ),
    Target(
        "Kafka, `default`, utterances: share of the library's speed", _figure("kafka, share", 100), 80, "%"
    ),
    Target("Kafka, `fast`, one event a word: events per CPU-second", _figure("kafka, events"), 40_000, ""),
    Target("Kafka, 1,000 real-time streams: p99 latency", _figure("kafka, p99", 1000), 250, " ms", True),
    Target("Kafka: two workers over one", _figure("kafka, second worker"), 1.7, "x"),
    *(Target(f"`{name}`: memory per open stream", _larger_memory(name), 100, " KB", True) for name in FUSED),
    *(
        # Equal, but for the noise of timing.
        Target(
            f"`{name}`: a word's cost in a 10-hour stream, over a 1-hour one",
            _figure(f"{name}, long"),
            1.1,
            "x",
            True,
        )
        for name in FUSED
    ),
    Target("`fast`: an hour's transcript, cold process", _figure("fast, cold"), 1, " s", True),
    Target("`default`: an hour's transcript, cold process", _figure("default, cold"), 5, " s", True),
    Target("`segue --help`", _figure("help"), 0.2, " s", True),
]


def table(figures: Figures) -> str:
    rows = []
    for what, measured, bound, unit, at_most in TARGETS:
        try:
            value = measured(figures)
        except KeyError:
            cells = ["not run", ""]
        else:
            cells = [rounded(value) + unit, "yes" if (value < bound if at_most else value > bound) else "no"]
        rows.append([what, f"{'under' if at_most else 'over'} {rounded(bound)}{unit}", *cells])
    return markdown(["What", "Target", "Measured", "Met"], rows)
