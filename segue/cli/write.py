"""`segue write`: titles and summaries on Kafka."""

import click

from segue.cli.kafka_options import kafka_options, settings_options
from segue.cli.running import monitoring_options, run_job
from segue.cli.writer_options import writer_options
from segue.schemas import BadOptions
from segue.stream import Connection
from segue.stream.settings import Monitoring, Settings
from segue.stream.summaries import Summaries
from segue.writer import WriterOptions, open_writer


@click.command()
@kafka_options()
@settings_options(
    ["summaries", "group", "partitions", "checkpoint_every", "session_timeout", "output_format"]
)
@monitoring_options
@writer_options
def write(
    connection: Connection, settings: Settings, monitoring: Monitoring, writer_options: WriterOptions
) -> None:
    """Turn the excerpts of a group's workers into summaries, exactly once. Start more to share the work."""

    def new_job() -> Summaries:
        if (writer := open_writer(writer_options)) is None:
            raise BadOptions("there is nothing to do with `--writer none`: give `embedded`, or a URL")
        return Summaries(connection, settings, writer)

    run_job(connection, settings, monitoring, new_job)
