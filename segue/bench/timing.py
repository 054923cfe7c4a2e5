"""CPU time, fresh processes, and the `segue` command as a user runs it."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple, ParamSpec, TypeVar

import msgspec
import psutil

from segue.engine import Options
from segue.schemas import InputEvent, SegueError

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

# Idle threads spin, and that would count as CPU time against whoever started them.
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}


class Cost(NamedTuple):
    cpu: float
    wall: float


def timed(work: Callable[[], Value]) -> tuple[Value, float]:
    """What `work` returns, and its CPU-seconds in all threads."""
    start = time.process_time()
    value = work()
    return value, max(time.process_time() - start, 1e-9)


def resident_bytes() -> int:
    return psutil.Process().memory_info().rss


def isolated(work: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
    """Run in a fresh process, so that no one's memory or warm caches count for another."""
    # The libraries read these as they load, which is before the new process runs anything of ours.
    os.environ.update(ONE_THREAD)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *args, **kwargs).result()


def run_command(*arguments: str) -> Cost:
    """Run `segue` in a new process, with no limit on threads but its own, and discard what it prints."""
    before, start = os.times(), time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "segue", *arguments],
        env={name: value for name, value in os.environ.items() if name not in ONE_THREAD},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )
    wall, after = time.perf_counter() - start, os.times()
    if done.returncode:
        raise SegueError(f"segue {arguments[0]} failed: {done.stderr.strip()[-500:]}")
    return Cost(sum(after[2:4]) - sum(before[2:4]), wall)


def run_segment(options: Options, paths: Sequence[Path]) -> Cost:
    flags = ["--method", options.method, "--model", options.model, "--profile", options.profile]
    return run_command("segment", *flags, "--to", "events", *map(str, paths))


@contextmanager
def event_files(*contents: Sequence[InputEvent]) -> Iterator[list[Path]]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{number}.jsonl" for number in range(len(contents))]
        for path, events in zip(paths, contents, strict=True):
            path.write_bytes(msgspec.json.Encoder().encode_lines(events))
        yield paths
