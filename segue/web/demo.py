"""Plays the bundled streams."""

import asyncio

from segue.demo import MEETING, NEWSCAST, Script, paced
from segue.schemas import BadEvent
from segue.web.services import Services

SCRIPTS = {script.stream: script for script in (NEWSCAST, MEETING)}
REPLAY_SPEED = 6.0


async def play(services: Services, stream: str) -> None:
    """Start a script. An earlier playing of it is kept only if it was edited."""
    if (script := SCRIPTS.get(stream)) is None:
        raise BadEvent("only the demo's streams can be replayed")
    await services.hub.claim(stream, object(), "demo")
    if (earlier := services.board.named(stream)) and earlier.source == "demo" and not earlier.edits:
        services.board.discard(earlier)
    services.start(_speak(services, script))


async def _speak(services: Services, script: Script) -> None:
    speed = services.settings.demo_speed
    for wait, event in paced(script, REPLAY_SPEED if speed is None else speed):
        await asyncio.sleep(wait)
        await services.hub.process([event])
