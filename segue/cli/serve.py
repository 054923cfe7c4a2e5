"""`segue serve`: the Kafka worker."""

import click

from segue.cli.flags import fields
from segue.cli.kafka_options import kafka_options, settings_options
from segue.cli.options import engine_options
from segue.cli.running import monitoring_options, run_job
from segue.engine import Options
from segue.stream import Connection
from segue.stream.settings import Monitoring, Settings
from segue.stream.worker import Worker


@click.command()
@kafka_options()
@settings_options([field.name for field in fields(Settings) if field.name != "summaries"])
@monitoring_options
@engine_options()
def serve(connection: Connection, settings: Settings, monitoring: Monitoring, options: Options) -> None:
    """Run the Kafka worker: input events in, boundaries and segments out, exactly once."""
    run_job(connection, settings, monitoring, lambda: Worker(connection, settings, options))
