"""Tells whether a feed's utterances end where speech does, or wherever a line of captions is full."""

from msgspec import Struct

from segue.engine.transcript.units import Piece

PAUSE_IN_SENTENCE = 1.5
# With no punctuation to go by, only the even, narrow lines of captions give a wrapped feed away.
NARROW_LINE = range(16, 49)
EDGES_REMEMBERED = 60
# People leave about one utterance in five unfinished and go on; captions and Whisper cut over half.
WRAPPED_FROM, WRAPPED_UNTIL = 0.42, 0.3


class Edges(Struct, array_like=True, gc=False):
    wrapped: bool = False
    count: int = 1
    share: float = 0.0
    """Of the latest edges, the share that the same speaker went straight on from, in mid-sentence."""
    unfinished: bool = False
    speaker: str | int | None = None

    def note(self, piece: Piece, characters: int, finished: bool, punctuated: bool) -> None:
        cut = self.unfinished and piece.speaker == self.speaker and (piece.pause or 0) < PAUSE_IN_SENTENCE
        if self.count < EDGES_REMEMBERED:
            self.count += 1
        if cut or self.share:
            self.share += (cut - self.share) / self.count
            self.wrapped = self.share > (WRAPPED_UNTIL if self.wrapped else WRAPPED_FROM)
        self.unfinished = not finished and (punctuated or characters in NARROW_LINE)
        self.speaker = piece.speaker
