"""`segue serve`: the Kafka worker."""

import asyncio
import gc
import signal
import sys
from contextlib import nullcontext
from typing import Any

import click

from segue.cli.kafka_options import Command, Flags, argument_name, kafka_options, topic_options, with_flags
from segue.cli.options import engine_options
from segue.engine import Options
from segue.stream import Connection, logs, probes
from segue.stream.settings import Settings
from segue.stream.worker import Worker


def _seconds_or_off(value: str | float) -> float | None:
    return None if str(value).lower() == "off" else float(value)


_SILENCE = {"type": _seconds_or_off, "metavar": "SECONDS|off"}
_SETTINGS: Flags = {
    "--scores": {"metavar": "TOPIC", "help": "Also publish every gap's score."},
    "--group": {"metavar": "NAME", "help": "The consumer group, which also names the worker's own topics."},
    "--partitions": {"help": "The partitions of each input or output topic that has to be created."},
    "--quiet-after": {**_SILENCE, "help": "Make a silent stream's pending decisions."},
    "--idle-after": {**_SILENCE, "help": "Close and forget a silent stream."},
    "--checkpoint-every": {"metavar": "SECONDS", "help": "How often every changed stream is saved."},
    "--session-timeout": {"metavar": "SECONDS", "help": "How soon the group gives up on a dead worker."},
    "--max-event-bytes": {"help": "The largest input record."},
    "--max-streams": {"help": "The most open streams in one worker."},
    "--max-rate": {"help": "The most events a second of one stream, on its own clock or on Kafka's."},
    "--max-burst": {"help": "The events that one stream may send above that rate."},
}
_OPERATION: Flags = {
    "--metrics-port": {"type": click.IntRange(1, 65535), "help": "Serve /metrics, /livez and /readyz."},
    "--metrics-host": {"default": "127.0.0.1", "metavar": "HOST", "help": "The address to serve them on."},
    "--log-level": {
        "type": click.Choice(["info", "warning", "error"], case_sensitive=False),
        "default": "info",
    },
}


def settings_options(command: Command) -> Command:
    """Give a command the flags of `Settings`, less the three main topics."""
    defaults = Settings()
    flags = {
        flag: {**own, "default": getattr(defaults, argument_name(flag))} for flag, own in _SETTINGS.items()
    }
    source = "The input's format, if it is a vendor's raw feed. [default: detected]"
    return click.option("--from", "source_format", envvar="SEGUE_FROM", metavar="FORMAT", help=source)(
        with_flags(flags)(command)
    )


@click.command()
@kafka_options()
@topic_options("input", "boundaries", "segments")
@settings_options
@with_flags(_OPERATION)
@engine_options()
def serve(
    connection: Connection,
    options: Options,
    metrics_port: int | None,
    metrics_host: str,
    log_level: str,
    **settings: Any,
) -> None:
    """Run the Kafka worker: input events in, boundaries and segments out, exactly once."""
    logs.configure(log_level)
    worker = Worker(connection, Settings(**settings), options)
    # A backlog's records are short-lived and hold no cycles, so collecting among them is wasted time.
    gc.freeze()
    gc.set_threshold(100_000)
    # Commits wait for the engine's thread to yield, at every step.
    sys.setswitchinterval(0.001)
    with nullcontext() if metrics_port is None else probes.serving(worker.health, metrics_host, metrics_port):
        asyncio.run(_run(worker))


async def _run(worker: Worker) -> None:
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(worker.stop))
    await worker.run()
