"""Describe: a title and keywords for each segment."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct, field

from segue.engine.units import Unit


class Description(NamedTuple):
    title: str
    keywords: list[str]


class Notes(Struct, array_like=True, gc=False):
    """What one stream remembers of its open segment. Bounded, and the same however units are batched."""

    words: list[str] = field(default_factory=list)

    def open(self, lookahead: Sequence[Unit], language: str | None) -> Description:
        """Describe a segment from its first units. They come again through `add`."""
        return Description(" ".join(lookahead[0].text.split()[:6]), [])

    def add(self, units: Sequence[Unit], language: str | None) -> None:
        """Take in the next units of the open segment."""
        for unit in units:
            self.words += unit.text.split()[: 6 - len(self.words)]

    def close(self, language: str | None) -> Description:
        """Describe the open segment from all that was added, and start afresh."""
        title, self.words = " ".join(self.words), []
        return Description(title, [])
