"""`segue web`."""

from pathlib import Path

import click

from segue.cli.kafka_options import kafka_options, topic_options
from segue.cli.options import engine_options
from segue.cli.sources import whisper_option
from segue.cli.writer_options import writer_options
from segue.engine import Options
from segue.stream import Connection, topics
from segue.web import Kafka, Settings, run
from segue.web.settings import data_folder
from segue.writer import WriterOptions


@click.command()
@click.option(
    "--host", default=Settings.host, envvar="SEGUE_HOST", help="The address. Any but loopback needs --token."
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=Settings.port,
    envvar="SEGUE_PORT",
    help="0 takes a free one.",
)
@click.option(
    "--token",
    envvar="SEGUE_TOKEN",
    metavar="SECRET",
    help="What clients must show. Better set as SEGUE_TOKEN.",
)
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default=data_folder,
    metavar="FOLDER",
    help="Where streams, edits and recordings are kept. [default: SEGUE_DATA, or the user's data folder]",
)
@click.option(
    "--keep",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=Settings.keep_gigabytes,
    envvar="SEGUE_KEEP",
    metavar="GB",
    help="The most that is kept there.",
)
@whisper_option
@writer_options
@engine_options()
@kafka_options(optional=True)
@topic_options("input", "segments", "boundaries", "summaries")
@click.option(
    "--scores",
    default="topic.scores",
    envvar="SEGUE_SCORES",
    metavar="TOPIC",
    help="The worker's --scores topic.",
)
@click.option(
    "--hints-topic",
    default=topics.HINTS,
    envvar="SEGUE_HINTS_TOPIC",
    metavar="TOPIC",
    help="The worker's --hints topic.",
)
@click.option(
    "--history/--no-history", default=True, help="Read the transcripts and scores that Kafka already holds."
)
def web(
    host: str,
    port: int,
    token: str | None,
    data: Path,
    keep: float,
    whisper: str,
    writer_options: WriterOptions,
    options: Options,
    connection: Connection | None,
    input: str,
    segments: str,
    boundaries: str,
    summaries: str,
    scores: str,
    hints_topic: str,
    history: bool,
) -> None:
    """Serve the live page, the WebSocket and the HTTP API. With --bootstrap, it also follows Kafka."""
    kafka = (
        None
        if connection is None
        else Kafka(connection, input, segments, scores, boundaries, hints_topic, summaries, history)
    )
    run(options, Settings(host, port, token, kafka, None, writer_options, whisper, data, keep))
