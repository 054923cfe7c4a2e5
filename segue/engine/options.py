"""The options of an engine, and of each stream in it."""

import math
from typing import Annotated, Literal

import msgspec

from segue.schemas import BadOptions, Start
from segue.schemas.inputs import Agenda, Duration, Glossary, Granularity, Language, Profile, Seconds

Method = Literal["fused", "bilstm", "m3seg", "llm"]

PER_STREAM = (
    "profile",
    "language",
    "granularity",
    "delay",
    "shortest",
    "longest",
    "pace",
    "agenda",
    "glossary",
)
DEFAULT_DELAYS: dict[Profile, float] = {"auto": 40.0, "news": 20.0, "meeting": 40.0, "podcast": 40.0}


class Options(msgspec.Struct, frozen=True, kw_only=True):
    """How to segment. `docs/options.md` describes each field."""

    profile: Profile = "auto"
    method: Method = "fused"
    model: str = "default"
    language: Language | None = None
    granularity: Granularity = "normal"
    delay: Duration | None = None
    offline: bool = False
    shortest: Seconds | None = None
    longest: Duration | None = None
    pace: Duration | None = None
    agenda: Agenda | None = None
    glossary: Glossary | None = None
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    adapt: bool | None = None
    encoder: str | None = None
    pooling: Literal["mean", "max", "cls", "sentence"] | None = None
    variant: str | None = None
    device: Literal["cpu", "cuda"] = "cpu"

    def checked(self) -> "Options":
        """These options, validated."""
        try:
            options = msgspec.convert(msgspec.structs.asdict(self), Options)
        except msgspec.ValidationError as error:
            raise BadOptions(str(error)) from error
        if self.shortest is not None and self.longest is not None and self.longest < self.shortest:
            raise BadOptions("`longest` is less than `shortest`")
        if self.offline and self.delay is not None:
            raise BadOptions("`offline` is an unlimited delay: give it or `delay`, not both")
        return options

    def for_stream(self, start: Start | None) -> "Options":
        """These options, under those that a stream's `start` event sets."""
        if start is None:
            return self
        overrides = {name: value for name in PER_STREAM if (value := getattr(start, name)) is not None}
        if start.offline:
            # Only the engine's own `offline` may hold a whole transcript; a stream just stops hurrying.
            overrides["delay"] = math.inf
        return msgspec.structs.replace(self, **overrides) if overrides else self

    @property
    def delay_limit(self) -> float:
        """Seconds from a gap to its decision, at most."""
        return math.inf if self.offline else self.delay or DEFAULT_DELAYS[self.profile]

    @property
    def base_language(self) -> str | None:
        """`fr` for `fr-CA`."""
        return self.language and self.language.replace("_", "-").partition("-")[0].lower()
