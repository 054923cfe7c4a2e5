"""What is remembered of one stream between a vendor's messages."""

from msgspec import Struct, field
from xxhash import xxh3_64_digest

RECENT_FINALS = 512
RECENT_CONNECTIONS = 8
_DIGEST_BYTES = 8


class Connection(Struct, array_like=True):
    """One connection to a recogniser. Its clock starts at zero, and its speaker labels are its own."""

    id: str = ""
    number: int = 1
    shift: float = 0.0
    latest: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The span of each channel's latest final, on the connection's clock."""


class Turn(Struct, array_like=True):
    """Speech whose times and text come in separate messages."""

    start: float | None = None
    end: float | None = None
    text: str = ""
    committed: bool = False
    done: bool = False


class FeedState(Struct, omit_defaults=True):
    started: bool = False
    """Whether the stream has had its `start`."""
    session: str | None = None
    vendor: str | None = None
    connections: list[Connection] = field(default_factory=list)
    """The one in use is last."""
    reached: float = 0.0
    recent_finals: bytearray = field(default_factory=bytearray)
    partial_pending: bool = False
    flags_finals: bool = False
    """Google: the feed marks its finals, so what it does not mark is partial."""
    last_turn: tuple[int, float] | None = None
    """AssemblyAI: the number of the latest final turn, and its start."""
    turns: dict[str, Turn] = field(default_factory=dict)
    """OpenAI: unfinished turns, in the order spoken."""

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
            self.restart_clock()
        self.connection.id = connection_id

    def restart_clock(self) -> None:
        number = max(known.number for known in self.connections) + 1
        self.connections.append(Connection(self.connection.id, number, self.reached))
        del self.connections[:-RECENT_CONNECTIONS]
        self.last_turn = None

    def has_seen(self, identity: str) -> bool:
        return self._digest(identity) in self.recent_finals

    def remember(self, identity: str) -> None:
        self.recent_finals += self._digest(identity)
        del self.recent_finals[: -RECENT_FINALS * _DIGEST_BYTES]

    def _digest(self, identity: str) -> bytes:
        return xxh3_64_digest(f"{self.connection.id} {identity}".encode())
