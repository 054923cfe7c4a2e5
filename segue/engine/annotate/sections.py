"""Lists a closed segment's sub-topics."""

from collections.abc import Iterable

from msgspec import field

from segue.engine.annotate.base import Annotator, Context, Draft, Passage
from segue.engine.annotate.titles import Notes
from segue.schemas import OutputEvent, Section

MAX_SECTIONS = 50
# A sub-topic this near to a boundary is that same change, seen a sentence sooner or later.
SHORTEST_WORDS = {"news": 25}
SHORTEST_TALK_WORDS = 70


class Sections(Annotator):
    """The first section starts with its segment. A segment with no sub-topic has no sections."""

    slot = "sections"

    found: list[Section] = field(default_factory=list)
    shortest: int = SHORTEST_TALK_WORDS
    reached: int = 0

    def open(self, draft: Draft, ahead: Passage, context: Context) -> None:
        self.found = [Section(draft.offset, draft.start, draft.title)]
        self.shortest = SHORTEST_WORDS.get(draft.profile, SHORTEST_TALK_WORDS)

    def add(self, passage: Passage, context: Context) -> Iterable[tuple[int, OutputEvent]]:
        for view in passage.sections:
            first = view[0]
            if 0 < len(self.found) < MAX_SECTIONS and first.offset - self.found[0].offset >= self.shortest:
                title = Notes().open(view, context.options.base_language, context.titles).title
                if title != self.found[-1].title:
                    self.found.append(
                        Section(first.offset, round(first.time, 3) if first.timed else None, title)
                    )
        self.reached = passage.units[-1].offset + passage.units[-1].words
        return ()

    def close(self, draft: Draft, context: Context) -> None:
        sections = [section for section in self.found if self.reached - section.offset >= self.shortest]
        draft.sections, self.found = sections if len(sections) > 1 else [], []
