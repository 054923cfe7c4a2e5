"""Gives each segment a quick title and keywords."""

from collections.abc import Iterable

from msgspec import field

from segue.engine.annotate.base import Annotator, Context, Draft, Passage
from segue.engine.annotate.titles import Description, Notes
from segue.engine.annotate.titles.glossary import with_glossary
from segue.schemas import OutputEvent


class Titles(Annotator):
    slot = "titles"

    notes: Notes = field(default_factory=Notes)

    def open(self, draft: Draft, ahead: Passage, context: Context) -> None:
        _fill(draft, self.notes.open(ahead.units, context.options.base_language, context.titles), context)

    def add(self, passage: Passage, context: Context) -> Iterable[tuple[int, OutputEvent]]:
        self.notes.add(passage.units, context.options.base_language, context.titles)
        return ()

    def close(self, draft: Draft, context: Context) -> None:
        _fill(draft, self.notes.close(context.options.base_language, context.titles), context)


def _fill(draft: Draft, description: Description, context: Context) -> None:
    glossary = context.options.glossary or ()
    draft.title = draft.cue or with_glossary(description.title, glossary)
    draft.keywords = [with_glossary(keyword, glossary) for keyword in description.keywords]
    draft.terms = description.terms
