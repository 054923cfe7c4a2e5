"""What a driver knows of one stream beside the engine's state: its rate, its rhythm and its session."""

import msgspec

from segue.schemas import Speech, Start
from segue.schemas.words import WORDS_PER_SECOND

# Messages sent closer together than this are one delivery.
DELIVERY_GAP = 1.0
# More speech than this in one delivery is a recording, unless the feed has shown such a rhythm.
LONGEST_FIRST_DELIVERY = 45.0
# What is left of a rhythm after a delivery that does not keep it.
RHYTHM_DECAY = 0.9
_CHARACTERS_PER_WORD = 5.5


class Memo(msgspec.Struct, omit_defaults=True, gc=False):
    """What must outlast a restart, and an idle close."""

    rhythm: float = 0.0
    """For how many seconds the recogniser keeps speech back."""
    session: str | None = None
    """The name that the feed gave its session."""
    idle_closes: int = 0
    """How often that session has been closed for silence."""
    start: Start | None = None
    """After an idle close, the `start` that later speech carries on from."""
    labelled: bool = False
    """Whether the latest message had `metadata` in its headers."""

    @property
    def session_now(self) -> str | None:
        """Segments count from 0 again after an idle close, so their session needs another name."""
        return (
            f"{self.session[:240]}+{self.idle_closes}" if self.session and self.idle_closes else self.session
        )


class Track(msgspec.Struct, gc=False):
    """An open stream. Times named `sent` are on the sender's clock."""

    memo: Memo
    heard: float
    """When its latest event came, on the driver's clock."""
    credit: float
    """How many more events it may send before its rate is looked at."""
    credited_sent: float | None = None
    credited_speech: float = 0.0
    speech: float = 0.0
    """The end of its latest timed speech."""
    first_sent: float = -1e12
    last_sent: float = -1e12
    first_spoken: float | None = None
    delivered: float = 0.0
    """The seconds of speech in the latest delivery."""

    def hear(self, event: Speech, sent: float) -> None:
        if event.end is not None:
            self.speech = event.end
        if not event.final:
            return
        if (gap := sent - self.last_sent) > DELIVERY_GAP:
            kept_back = min(gap, self.delivered - (self.last_sent - self.first_sent))
            self.memo.rhythm = max(kept_back, self.memo.rhythm * RHYTHM_DECAY)
            self.first_sent, self.first_spoken, self.delivered = sent, event.start, 0.0
        self.last_sent = sent
        if self.first_spoken is not None and event.end is not None:
            self.delivered = event.end - self.first_spoken
        else:
            self.delivered += len(event.text) / _CHARACTERS_PER_WORD / WORDS_PER_SECOND

    @property
    def patience(self) -> float:
        """For how long this feed can be silent while someone speaks."""
        latest = self.delivered - (self.last_sent - self.first_sent)
        return max(self.memo.rhythm, latest if latest <= LONGEST_FIRST_DELIVERY else 0.0)
