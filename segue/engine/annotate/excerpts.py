"""Sends the writer a bounded part of each segment's speech: early, as it goes on, and at its end."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Literal

from msgspec import field

from segue.engine.annotate.base import Annotator, Context, Draft, Passage
from segue.engine.annotate.kinds.classify import kind_of, outline
from segue.engine.annotate.titles import describe_text
from segue.engine.annotate.titles.glossary import terms_in, with_glossary
from segue.engine.annotate.titles.sentences import Sentences
from segue.engine.annotate.titles.text import language_of
from segue.schemas import OutputEvent
from segue.schemas.summaries import Excerpt
from segue.schemas.words import close_up

FIRST_WORDS = 50
# The second comes about two minutes after the first, and so on. Each costs the writer a title.
FURTHER_WORDS = 320
GLOSSARY_TERMS = 12


class Excerpts(Annotator):
    slot = "excerpts"

    sentences: Sentences = field(default_factory=Sentences)
    draft: Draft | None = None
    """The open segment, as it was announced."""
    language: str = ""
    words: int = 0
    due: int = FIRST_WORDS

    def open(self, draft: Draft, ahead: Passage, context: Context) -> None:
        self.draft = Draft(
            draft.index,
            draft.start,
            draft.offset,
            draft.profile,
            _given(draft),
            title=draft.title,
            keywords=draft.keywords,
            kind=draft.kind,
        )
        self.sentences.foresee(ahead.units)
        text = " ".join(unit.text for unit in ahead.units)
        self.language = language_of(text, context.options.base_language, self.language, context.titles)

    def add(self, passage: Passage, context: Context) -> Iterable[tuple[int, OutputEvent]]:
        outputs: list[tuple[int, OutputEvent]] = []
        lexicon = context.titles.lexicon(self.language)
        for place, unit in enumerate(passage.units):
            self.sentences.add(unit, lexicon)
            self.words += unit.words
            # There is no draft if excerpts were turned on in the middle of a segment.
            if self.words >= self.due and self.draft is not None:
                latest = self.sentences.latest()
                self._follow(self.draft, " ".join(latest), context)
                outputs.append((place, self._excerpt(self.draft, "open", latest, context)))
                self.due = self.words + FURTHER_WORDS
        return outputs

    def close(self, draft: Draft, context: Context) -> None:
        sentences = self.sentences.take(context.titles.lexicon(self.language))
        draft.extras.append(self._excerpt(draft, "closed", sentences, context))
        self.draft, self.words, self.due = None, 0, FIRST_WORDS

    def _follow(self, draft: Draft, text: str, context: Context) -> None:
        """Describe the latest speech: what began as a greeting may be a topic by now."""
        if draft.kind != "topic":
            view = outline(text, not draft.index, last=False, whole=True)._replace(words=self.words)
            if kind_of(view, self.language, context.titles, draft.kind == "preview") != draft.kind:
                draft.kind = "topic"
        title, draft.keywords, _ = describe_text(text, self.language, context.titles)
        if draft.kind == "topic":
            draft.title = draft.cue or with_glossary(title, context.options.glossary or ())

    def _excerpt(
        self, draft: Draft, status: Literal["open", "closed"], sentences: Sequence[str], context: Context
    ) -> Excerpt:
        text = close_up("\n".join(sentences).strip())
        declared, glossary = context.options.base_language, context.options.glossary or ()
        return Excerpt(
            context.event_id("excerpt", draft.index, status, self.words, draft.title, text),
            context.stream,
            context.session,
            draft.index,
            status,
            text,
            language=declared or language_of(text, None, self.language, context.titles),
            profile=draft.profile,
            kind=draft.kind,
            title=draft.title,
            title_given=_given(draft) is not None,
            keywords=draft.keywords,
            glossary=list(islice(terms_in(text, glossary), GLOSSARY_TERMS)),
        )


def _given(draft: Draft) -> str | None:
    return draft.title if draft.cue or draft.agenda_item is not None else None
