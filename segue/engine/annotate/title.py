"""Gives each segment a quick title and keywords."""

from collections.abc import Iterable

from msgspec import field

from segue.engine.annotate.base import Annotator, Context, Draft, Passage
from segue.engine.annotate.titles import Notes
from segue.schemas import OutputEvent


class Titles(Annotator):
    slot = "titles"

    notes: Notes = field(default_factory=Notes)

    def open(self, draft: Draft, ahead: Passage, context: Context) -> None:
        title, draft.keywords = self.notes.open(ahead.units, context.options.base_language, context.titles)
        draft.title = draft.cue or title

    def add(self, passage: Passage, context: Context) -> Iterable[tuple[int, OutputEvent]]:
        self.notes.add(passage.units, context.options.base_language, context.titles)
        return ()

    def close(self, draft: Draft, context: Context) -> None:
        title, draft.keywords = self.notes.close(context.options.base_language, context.titles)
        draft.title = draft.cue or title
