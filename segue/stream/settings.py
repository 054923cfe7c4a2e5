"""The worker's settings."""

import os
import re
import socket
from typing import Annotated

import msgspec
from msgspec import Meta

from segue.schemas import BadOptions
from segue.stream import topics

Seconds = Annotated[float, Meta(gt=0, le=1e7)]
Count = Annotated[int, Meta(ge=1)]


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """`docs/operations.md` describes each field."""

    input: str = topics.INPUT
    boundaries: str = topics.BOUNDARIES
    segments: str = topics.SEGMENTS
    scores: str | None = None
    group: str = "segue"
    partitions: Annotated[int, Meta(ge=1, le=10_000)] = topics.PARTITIONS
    source_format: str | None = None
    quiet_after: Seconds | None = 10.0
    idle_after: Seconds | None = 1800.0
    checkpoint_every: Seconds = 5.0
    # Brokers accept no less by default.
    session_timeout: Annotated[float, Meta(ge=1, le=1800)] = 6.0
    max_event_bytes: Count = 512 << 10
    max_streams: Count = 100_000
    max_rate: Count = 200
    max_burst: Count = 500_000

    @property
    def state(self) -> str:
        return f"{self.group}.state"

    @property
    def dead_letters(self) -> str:
        return f"{self.group}.dead-letters"

    @property
    def ticks(self) -> str:
        return f"{self.group}.ticks"

    @property
    def claims(self) -> str:
        return f"{self.group}.claims"

    @property
    def client_id(self) -> str:
        """How Kafka's tools show this worker."""
        return f"segue-{socket.gethostname()}-{os.getpid()}"

    @property
    def outputs(self) -> list[str]:
        """The output topics. They may be one and the same."""
        return [self.boundaries, self.segments, *([] if self.scores is None else [self.scores])]

    def checked(self) -> "Settings":
        """These settings, validated."""
        try:
            settings = msgspec.convert(msgspec.structs.asdict(self), Settings)
        except msgspec.ValidationError as error:
            raise BadOptions(str(error).replace("`$.", "`").replace("_", "-")) from error
        names = [self.input, *set(self.outputs), self.state, self.dead_letters, self.ticks, self.claims]
        for name in names:
            if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name):
                raise BadOptions(
                    f"{name!r} is no topic name: use up to 249 letters, digits, `.`, `_` and `-`"
                )
            if names.count(name) > 1:
                raise BadOptions(f"the topic {name} is given two roles")
        return settings
