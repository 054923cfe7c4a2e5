"""The settings of the Kafka commands. Their flags, variables and TOML keys are derived from these fields."""

import re
from typing import Annotated, Literal, Self

import msgspec
from msgspec import Meta

from segue.schemas import BadOptions
from segue.stream import topics
from segue.stream.limits import Limits, Seconds

Topic = Annotated[str, Meta(title="TOPIC")]


class Settings(Limits, frozen=True, kw_only=True):
    """`docs/operations.md` describes each field."""

    input: Annotated[Topic, Meta(description="The topic of input events.")] = topics.INPUT
    boundaries: Annotated[Topic, Meta(description="The topic of boundaries.")] = topics.BOUNDARIES
    segments: Annotated[Topic, Meta(description="The topic of segments.")] = topics.SEGMENTS
    summaries: Annotated[Topic, Meta(description="The topic of summaries.")] = topics.SUMMARIES
    hints: Annotated[
        Topic | None,
        Meta(
            description=f"Also publish early guesses at boundaries, by default to {topics.HINTS}.",
            extra={"bare": topics.HINTS},
        ),
    ] = None
    scores: Annotated[Topic | None, Meta(description="Also publish every gap's score.")] = None
    excerpts: Annotated[bool, Meta(description="Keep excerpts in <group>.excerpts, for `segue write`.")] = (
        True
    )
    group: Annotated[
        str, Meta(title="NAME", description="The workers' consumer group, which also names their own topics.")
    ] = "segue"
    partitions: Annotated[
        int, Meta(ge=1, le=10_000, description="The partitions of an input or output topic that is created.")
    ] = topics.PARTITIONS
    checkpoint_every: Annotated[
        Seconds | None, Meta(description="How often every changed stream is saved. [default: by the load]")
    ] = None
    # Brokers accept no less than 6 by default.
    session_timeout: Annotated[
        float,
        Meta(ge=1, le=1800, title="SECONDS", description="How soon the group gives up on a dead worker."),
    ] = 6.0
    output_format: Annotated[
        Literal["json", "json-schema", "avro"],
        Meta(description="How outputs are written. All but json need --schema-registry."),
    ] = "json"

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
    def forwarded(self) -> str:
        return f"{self.group}.forwarded"

    @property
    def excerpts_topic(self) -> str:
        return f"{self.group}.excerpts"

    @property
    def outputs(self) -> list[str]:
        """The topics that a worker's subscribers read. They may be one and the same."""
        return [
            name for name in (self.boundaries, self.segments, self.hints, self.scores) if name is not None
        ]

    def checked(self) -> Self:
        """These settings, validated."""
        try:
            settings = msgspec.convert(msgspec.to_builtins(self), type(self))
        except msgspec.ValidationError as error:
            raise BadOptions(str(error).replace("`$.", "`").replace("_", "-")) from error
        own = [self.state, self.dead_letters, self.ticks, self.claims, self.forwarded, self.excerpts_topic]
        names = [self.input, *{*self.outputs, self.summaries}, *own]
        for name in names:
            if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name):
                raise BadOptions(
                    f"{name!r} is no topic name: use up to 249 letters, digits, `.`, `_` and `-`"
                )
            if names.count(name) > 1:
                raise BadOptions(f"the topic {name} is given two roles")
        return settings


class Monitoring(msgspec.Struct, frozen=True, kw_only=True):
    """How a long-running command is watched."""

    metrics_port: Annotated[
        Annotated[int, Meta(ge=1, le=65535)] | None,
        Meta(title="PORT", description="Serve /metrics, /livez and /readyz."),
    ] = None
    metrics_host: Annotated[str, Meta(title="HOST", description="The address to serve them on.")] = (
        "127.0.0.1"
    )
    log_level: Literal["info", "warning", "error"] = "info"
