"""What is remembered of one stream between a vendor's messages."""

from msgspec import Struct, field
from xxhash import xxh3_64_digest

RECENT_FINALS = 512
RECENT_CONNECTIONS = 8
_DIGEST_BYTES = 8
STRAY_JUMP = 900.0
"""Seconds. A time so far ahead counts only once the next one follows it."""


class Connection(Struct, array_like=True):
    """One connection to a recogniser. Its clock starts at zero, and its speaker labels are its own."""

    id: str = ""
    number: int = 1
    shift: float = 0.0
    latest: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The span of each channel's latest final, on the connection's clock."""
    opening: list[tuple[str, float, float]] = field(default_factory=list)
    """The channel and span of each of its first finals."""
    heard: float = 0.0
    """OpenAI: where the sound that has been transcribed ends."""


class Turn(Struct, array_like=True):
    """Speech whose times and text come in separate messages."""

    start: float | None = None
    end: float | None = None
    text: str = ""
    committed: bool = False
    done: bool = False
    seconds: float | None = None
    speaker: str | int | None = None


class FeedState(Struct, omit_defaults=True):
    started: bool = False
    """Whether the stream has had its `start`."""
    session: str | None = None
    labels: dict[str, int] = field(default_factory=dict)
    """Digests of the headers that say whose speech this is."""
    vendor: str | None = None
    connections: list[Connection] = field(default_factory=list)
    """The one in use is last."""
    reached: float = 0.0
    stray: float | None = None
    recent_finals: bytearray = field(default_factory=bytearray)
    partial_pending: bool = False
    flags_finals: bool = False
    """Google: the feed marks its finals, so what it does not mark is partial."""
    last_turn: tuple[int, float] | None = None
    """AssemblyAI: the number of the latest final turn, and its start."""
    turns: dict[str, Turn] = field(default_factory=dict)
    """OpenAI: unfinished turns, in the order spoken."""
    letters_sent: int = 0
    """OpenAI: how much of a streamed transcript has counted, before its closing message repeats it all."""
    segmented: bool = False
    unsent: Turn | None = None
    """Final speech that waits for the rest of its last word, or for its times."""
    commits_twice: bool | None = None
    """ElevenLabs: whether each final comes again with its times."""
    last_commit: str = ""
    epoch: float | None = None
    """Pipecat and LiveKit: the Unix time of second 0."""

    @property
    def connection(self) -> Connection:
        if not self.connections:
            self.connections.append(Connection())
        return self.connections[-1]

    def connect(self, connection_id: str | None) -> None:
        """Note the connection that a message names. A new one carries on from the time reached."""
        if not connection_id or connection_id == self.connection.id:
            return
        for known in reversed(self.connections):
            if known.id == connection_id:
                self.connections.remove(known)
                self.connections.append(known)
                return
        if self.connection.id or self.reached:
            self.reconnect(self.reached)
        self.connection.id = connection_id

    def reconnect(self, shift: float) -> None:
        number = max(known.number for known in self.connections) + 1
        self.connections.append(Connection(number=number, shift=shift))
        del self.connections[:-RECENT_CONNECTIONS]
        self.last_turn = self.stray = None

    def reach(self, time: float) -> None:
        """Note how far the stream has come, which is where the next connection will start."""
        confirmed = self.stray is not None and time >= self.stray
        if time > self.reached + STRAY_JUMP and not confirmed:
            self.stray = time
        else:
            self.reached, self.stray = max(self.reached, time), None

    def has_seen(self, identity: str) -> bool:
        return self._digest(identity) in self.recent_finals

    def remember(self, identity: str) -> None:
        self.recent_finals += self._digest(identity)
        del self.recent_finals[: -RECENT_FINALS * _DIGEST_BYTES]

    def _digest(self, identity: str) -> bytes:
        return xxh3_64_digest(f"{self.connection.id} {identity}".encode())
