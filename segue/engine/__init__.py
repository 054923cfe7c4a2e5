"""Events in, events out: no clock, asyncio or Kafka, and no I/O but the loading of models."""

from segue.engine.core import Engine
from segue.engine.options import Options

__all__ = ["Engine", "Options"]
