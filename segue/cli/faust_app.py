"""A ready Faust app: `faust -A segue.cli.faust_app worker`. It takes `segue serve`'s variables and file."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import click
from msgspec.structs import replace

from segue.cli.kafka_options import kafka_options, settings_options
from segue.cli.options import engine_options
from segue.engine import Options
from segue.schemas import SegueError
from segue.schemas.errors import needs_extra
from segue.stream import Connection
from segue.stream.faust import TABLE, mount
from segue.stream.settings import Settings
from segue.stream.topics import COMPACTED, topics_of

with needs_extra("faust"):
    import faust


class _App(faust.App):  # type: ignore[misc]
    class BootStrategy(faust.App.BootStrategy):  # type: ignore[misc]
        # `faust worker` overrides the `web_enabled` setting, but not this.
        enable_web = False


@click.command()
@kafka_options()
@settings_options()
@engine_options()
def _build(connection: Connection, options: Options, settings: Settings) -> Any:
    # Faust's group cannot share a name with the worker's, since they assign partitions differently.
    settings = replace(settings, group=f"{settings.group}-faust").checked()
    # On a thread, to leave this thread's event loop to Faust.
    with ThreadPoolExecutor(1) as thread, connection.explained():
        partitions = thread.submit(asyncio.run, _prepare_topics(connection, settings)).result()
    app = _App(
        settings.group,
        broker=[f"kafka://{address}" for address in connection.arguments["bootstrap_servers"]],
        broker_credentials=_credentials(connection),
        broker_session_timeout=settings.session_timeout,
        broker_heartbeat_interval=settings.session_timeout / 6,
        broker_commit_interval=settings.checkpoint_every or 5.0,
        topic_disable_leader=True,
        topic_allow_declare=False,
        table_standby_replicas=0,
        web_bind="127.0.0.1",
    )
    mount(app, options, replace(settings, partitions=partitions), connection)
    return app


async def _prepare_topics(connection: Connection, settings: Settings) -> int:
    """Faust would create them with one replica."""
    async with topics_of(connection) as topics:
        partitions = await topics.ensure(settings.input, settings.partitions)
        await topics.ensure(f"{settings.group}-{TABLE}-changelog", partitions, COMPACTED)
        for name in (*settings.outputs, settings.dead_letters):
            await topics.ensure(name, settings.partitions)
    return partitions


def _credentials(connection: Connection) -> Any:
    context = connection.arguments["ssl_context"]
    if tokens := connection.arguments["sasl_oauth_token_provider"]:
        return faust.auth.OAuthCredentials(oauth_cb=tokens, ssl_context=context)
    if connection.sasl_mechanism:
        return faust.SASLCredentials(
            username=connection.sasl_username,
            password=connection.sasl_password,
            mechanism=connection.sasl_mechanism,
            ssl_context=context,
        )
    return context and faust.SSLCredentials(context)


try:
    app = _build.main([], standalone_mode=False)
except (SegueError, click.ClickException) as error:
    sys.exit(f"Error: {error}")
