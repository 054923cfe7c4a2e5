"""The web server's settings."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_data_path

from segue.stream import Connection
from segue.writer import WriterOptions


@dataclass(frozen=True)
class Kafka:
    """The topics to follow."""

    connection: Connection
    input: str
    segments: str
    scores: str
    boundaries: str
    hints: str
    summaries: str
    history: bool = True


def data_folder() -> Path:
    return Path(os.environ.get("SEGUE_DATA") or user_data_path("segue"))


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8765
    token: str | None = field(default=None, repr=False)
    kafka: Kafka | None = None
    demo_speed: float | None = None
    """If set, the bundled streams play at this speed."""
    writer: WriterOptions = field(default_factory=lambda: WriterOptions("none"))
    whisper: str = "base"
    data: Path = field(default_factory=data_folder)
    keep_gigabytes: float = 20.0
