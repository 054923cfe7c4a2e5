"""Starts and stops the web server."""

import asyncio
import signal
import sys
from contextlib import AsyncExitStack, closing, suppress

from aiohttp import web

from segue.engine import Options
from segue.schemas import BadOptions
from segue.web.access import SHORTEST_TOKEN, discreet_logger, is_loopback
from segue.web.demo import SCRIPTS, play
from segue.web.desk.store import Store
from segue.web.kafka.follower import followers
from segue.web.routes import application
from segue.web.services import Services
from segue.web.settings import Settings


def run(options: Options, settings: Settings) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    if settings.token is None and not is_loopback(settings.host):
        raise BadOptions("an address other than loopback needs a token: set SEGUE_TOKEN")
    if settings.token is not None and len(settings.token) < SHORTEST_TOKEN:
        raise BadOptions(f"the token must have {SHORTEST_TOKEN} characters or more")
    with closing(Store(settings.data)) as store, suppress(KeyboardInterrupt, asyncio.CancelledError):
        asyncio.run(_serve(options, settings, store))


async def _serve(options: Options, settings: Settings, store: Store) -> None:
    main = asyncio.current_task()
    if main is not None and sys.platform != "win32":
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, main.cancel)
    services = Services(options, settings, store)
    loops = [services.hub.run(), services.summariser.run()]
    async with AsyncExitStack() as stack:
        consumers = await stack.enter_async_context(AsyncExitStack())
        tasks = list(map(services.start, loops))
        stack.push_async_callback(services.stop)
        # There is no access log: a URL can hold the token.
        runner = web.AppRunner(
            application(services), access_log=None, logger=discreet_logger(), shutdown_timeout=0.5
        )
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        if settings.kafka is not None:
            tasks += map(services.start, await followers(services.board, settings.kafka, options, consumers))
        try:
            await web.TCPSite(runner, settings.host, settings.port).start()
        except OSError as error:
            raise BadOptions(
                f"cannot listen on port {settings.port} ({error.strerror}): try --port"
            ) from error
        if settings.demo_speed is not None:
            for stream in SCRIPTS:
                await play(services, stream)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        page = f"http://{host}:{runner.addresses[0][1]}/"
        print(f"Streams are kept in {store.folder}. The live page is at {page}", file=sys.stderr, flush=True)
        # `gather` would cancel the loops before the clients that still need them have gone.
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_EXCEPTION)
        for task in done:
            task.result()
