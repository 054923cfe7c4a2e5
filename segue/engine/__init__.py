"""Events in, events out: no file, download, clock, asyncio or Kafka."""

from segue.engine.core import Core
from segue.engine.options import Options

__all__ = ["Core", "Options"]
