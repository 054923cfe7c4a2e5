"""`segue web`."""

import click

from segue.cli.kafka_options import kafka_options, topic_options
from segue.cli.options import engine_options
from segue.engine import Options
from segue.stream import Connection
from segue.web import Kafka, Settings, run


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
@engine_options()
@kafka_options(optional=True)
@topic_options("input", "segments")
@click.option(
    "--scores",
    default="topic.scores",
    envvar="SEGUE_SCORES",
    metavar="TOPIC",
    help="The worker's --scores topic.",
)
@click.option(
    "--history/--no-history", default=True, help="Read the transcripts and scores that Kafka already holds."
)
def web(
    host: str,
    port: int,
    token: str | None,
    options: Options,
    connection: Connection | None,
    input: str,
    segments: str,
    scores: str,
    history: bool,
) -> None:
    """Serve the live page, the WebSocket and the HTTP API. With --bootstrap, it also follows Kafka."""
    kafka = None if connection is None else Kafka(connection, input, segments, scores, history)
    run(options, Settings(host, port, token, kafka))
