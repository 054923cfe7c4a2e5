"""The live page, the WebSocket and the HTTP API."""

from segue.web.server import run
from segue.web.settings import Kafka, Settings

__all__ = ["Kafka", "Settings", "run"]
