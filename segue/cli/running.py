"""Runs a Kafka job as a process: with logs, probes, and a clean stop on a signal."""

import asyncio
import gc
import signal
import sys
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import msgspec

from segue.cli.flags import gathered
from segue.schemas import BadOptions
from segue.stream import Connection, logs, probes
from segue.stream.processor import Job
from segue.stream.runner import Runner
from segue.stream.settings import Monitoring, Settings


def _monitoring(**values: Any) -> Monitoring:
    try:
        return msgspec.convert(values, Monitoring)
    except msgspec.ValidationError as error:
        raise BadOptions(str(error).replace("`$.", "`").replace("_", "-")) from error


monitoring_options = gathered("monitoring", Monitoring, _monitoring)


def run_job(
    connection: Connection, settings: Settings, monitoring: Monitoring, new_job: Callable[[], Job]
) -> None:
    logs.configure(monitoring.log_level)
    runner = Runner(connection, settings, new_job())
    # A backlog's records are short-lived and hold no cycles, so collecting among them is wasted time.
    gc.freeze()
    gc.set_threshold(100_000)
    # Commits wait for the working thread to yield, at every step.
    sys.setswitchinterval(0.001)
    port = monitoring.metrics_port
    with nullcontext() if port is None else probes.serving(runner.health, monitoring.metrics_host, port):
        asyncio.run(_run(runner))


async def _run(runner: Runner) -> None:
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(runner.stop))
    await runner.run()
