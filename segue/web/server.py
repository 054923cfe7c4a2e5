"""Starts and stops the web server."""

import asyncio
import signal
import sys
from contextlib import AsyncExitStack, suppress

from aiohttp import web

from segue.demo import MEETING, NEWSCAST
from segue.engine import Options
from segue.schemas import BadOptions
from segue.web.access import SHORTEST_TOKEN, is_loopback
from segue.web.feeds import followers, play
from segue.web.hub import Hub
from segue.web.routes import application
from segue.web.settings import Settings


def run(options: Options, settings: Settings) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    if settings.token is None and not is_loopback(settings.host):
        raise BadOptions("an address other than loopback needs a token: set SEGUE_TOKEN")
    if settings.token is not None and len(settings.token) < SHORTEST_TOKEN:
        raise BadOptions(f"the token must have {SHORTEST_TOKEN} characters or more")
    with suppress(KeyboardInterrupt, asyncio.CancelledError):
        asyncio.run(_serve(options, settings))


async def _serve(options: Options, settings: Settings) -> None:
    main = asyncio.current_task()
    if main is not None and sys.platform != "win32":
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, main.cancel)
    hub = Hub(options)
    tasks = [asyncio.create_task(hub.run())]
    async with AsyncExitStack() as stack:
        # There is no access log: a URL can hold the token.
        runner = web.AppRunner(application(hub, settings.token), access_log=None, shutdown_timeout=2)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        if settings.kafka is not None:
            tasks += map(asyncio.create_task, await followers(hub.board, settings.kafka, stack))
        try:
            await web.TCPSite(runner, settings.host, settings.port).start()
        except OSError as error:
            raise BadOptions(
                f"cannot listen on port {settings.port} ({error.strerror}): try --port"
            ) from error
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        print(f"The live page is at http://{host}:{runner.addresses[0][1]}/", file=sys.stderr, flush=True)
        if settings.demo_speed is not None:
            tasks += [
                asyncio.create_task(play(hub, script, settings.demo_speed)) for script in (NEWSCAST, MEETING)
            ]
        await asyncio.gather(*tasks)
