"""Gives each segment its kind, and a plain title if it is no topic."""

from collections.abc import Iterable

from segue.engine.annotate.base import Annotator, Context, Draft, Passage
from segue.engine.annotate.kinds.classify import HEAD_CHARACTERS, TAIL_CHARACTERS, Outline, kind_of, outline
from segue.engine.annotate.kinds.cues import cues_in, plain_words
from segue.engine.annotate.kinds.names import LANGUAGES, plain_title
from segue.engine.annotate.titles.text import language_of
from segue.schemas import OutputEvent


class Kinds(Annotator):
    slot = "kinds"

    head: str = ""
    tail: str = ""
    words: int = 0
    opened: bool = False
    """False for a segment that was already open in a snapshot with no such slot: its start is unknown."""
    teases: bool = False
    language: str = ""
    earlier_title: str = ""

    def open(self, draft: Draft, ahead: Passage, context: Context) -> None:
        self.opened = True
        text = " ".join(unit.text for unit in ahead.units)
        self._describe(draft, outline(text, not draft.index, last=False, whole=False), context)

    def add(self, passage: Passage, context: Context) -> Iterable[tuple[int, OutputEvent]]:
        text = "".join([f"{unit.text} " for unit in passage.units])
        room = HEAD_CHARACTERS - len(self.head)
        self.head += text[:room]
        self.tail = (self.tail + text[room:])[-TAIL_CHARACTERS:]
        self.words += text.count(" ")
        return ()

    def close(self, draft: Draft, context: Context) -> None:
        if self.opened:
            view = Outline(self.head, self.tail, self.words, not draft.index, draft.last, whole=True)
            self._describe(draft, view, context)
        self.head, self.tail, self.words, self.earlier_title = "", "", 0, draft.title

    def _describe(self, draft: Draft, view: Outline, context: Context) -> None:
        self.language = language_of(view.head, context.options.base_language, self.language, context.titles)
        draft.kind = kind_of(view, self.language, context.titles, self.teases)
        if not self.teases:
            self.teases = any(group == "teaser" for _, group in cues_in(plain_words(view.head + view.tail)))
        if draft.kind != "topic" and not draft.cue and self.language in LANGUAGES:
            title = plain_title(draft.kind, self.language, draft.title if draft.keywords else "", view.head)
            draft.title = f"{title} ({draft.index + 1})" if title == self.earlier_title else title
