"""The web server's settings."""

from dataclasses import dataclass, field

from segue.stream import Connection


@dataclass(frozen=True)
class Kafka:
    """The topics to follow."""

    connection: Connection
    input: str
    segments: str
    scores: str
    history: bool = True


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 8765
    token: str | None = field(default=None, repr=False)
    kafka: Kafka | None = None
    demo_speed: float | None = None
    """If set, the bundled streams play at this speed."""
