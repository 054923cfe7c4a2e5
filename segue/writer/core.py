"""Turns excerpts into summaries."""

import logging
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from xxhash import xxh3_128_hexdigest

from segue.engine.annotate.kinds.names import plain_title
from segue.engine.scorer import Floats
from segue.engine.vectors import unit_length
from segue.models.encoder import MINILM, MULTILINGUAL_MINILM, Encoder, shared_encoder
from segue.models.writer_model import shared_writer_model
from segue.schemas import BadModel, OutputEvent
from segue.schemas.summaries import Excerpt, Summary
from segue.writer.category import category
from segue.writer.speech import Speech
from segue.writer.summary import summary
from segue.writer.tags import tags
from segue.writer.title import written_titles

if TYPE_CHECKING:
    from segue.writer.headline import Headlines

REMEMBERED_TITLES = 50_000
# With fewer words, the model has nothing to choose from, and the quotation does as well.
FEWEST_WORDS = 10
_UNSPACED = ("zh", "ja", "th")

log = logging.getLogger(__name__)


class Writer:
    """The embedded writer. With `headlines`, an LLM writes, and the embedded writer stands in if it fails.

    It is not safe to use from two threads at once.
    """

    def __init__(self, headlines: "Headlines | None" = None) -> None:
        self._headlines = headlines
        self._titles: OrderedDict[tuple[str, str, int], str] = OrderedDict()
        self._english = shared_encoder(*MINILM)
        self._multilingual: Encoder | None = None
        if headlines is None:
            shared_writer_model()

    def write(self, excerpts: Sequence[Excerpt]) -> list[Summary]:
        """One summary for each excerpt. Given a stream's in order, no title repeats the one before it."""
        return [self._write(excerpt) for excerpt in excerpts]

    def _write(self, excerpt: Excerpt) -> Summary:
        speech = Speech(excerpt)
        previous = self._titles.get((excerpt.stream, excerpt.session, excerpt.index - 1), "")
        title, text, author, section = excerpt.title, "", "embedded", None
        if speech.sentences:
            encoder = self._encoder(speech)
            vectors = encoder.embed(speech.sentences)
            gist = _gist(speech, vectors)
            answer = None
            if self._headlines is not None and excerpt.kind == "topic":
                answer = self._headlines.write(excerpt, speech, previous)
            if answer is not None:
                title, text, author = title if excerpt.title_given else answer.title, answer.summary, "llm"
                gist = unit_length(gist + encoder.embed([title])[0] / 2)
            else:
                if not excerpt.title_given:
                    titles = _titles(excerpt, speech, gist, encoder)
                    title = next(title for title in titles if title.lower() != previous.lower())
                if excerpt.kind == "topic":
                    gist = unit_length(gist + encoder.embed([title])[0] / 2)
                text = summary(speech, vectors, gist)
            if (
                excerpt.profile == "news"
                and excerpt.kind == "topic"
                and speech.english == (encoder is self._english)
            ):
                section = category(gist, encoder)
        if excerpt.status == "closed":
            self._titles[excerpt.stream, excerpt.session, excerpt.index] = title
            if len(self._titles) > REMEMBERED_TITLES:
                self._titles.popitem(last=False)
        return Summary(
            id=xxh3_128_hexdigest(f"summary {excerpt.id}".encode()),
            stream=excerpt.stream,
            session=excerpt.session,
            index=excerpt.index,
            status=excerpt.status,
            title=title,
            summary=text,
            tags=excerpt.keywords if excerpt.language in _UNSPACED else tags(speech, title),
            category=section,
            writer=author,
        )

    def _encoder(self, speech: Speech) -> Encoder:
        if speech.english:
            return self._english
        if self._multilingual is None:
            try:
                self._multilingual = shared_encoder(*MULTILINGUAL_MINILM)
            except BadModel as error:
                # One stream in another language must not stop a writer that has no network.
                log.warning("Speech that is not English gets rougher summaries and no category: %s", error)
                self._multilingual = self._english
        return self._multilingual


def current(excerpts: Sequence[Excerpt]) -> list[Excerpt]:
    """The excerpts, less each open one that a later one of its segment has outdated."""
    latest = {(excerpt.stream, excerpt.session, excerpt.index): excerpt for excerpt in excerpts}
    return [
        excerpt
        for excerpt in excerpts
        if excerpt.status == "closed" or latest[excerpt.stream, excerpt.session, excerpt.index] is excerpt
    ]


def summarised(
    outputs: Sequence[OutputEvent], writer: Writer | None, wants_open: Callable[[Excerpt], bool]
) -> list[OutputEvent]:
    """An engine's outputs, with a summary in the place of each closed excerpt and each wanted open one."""
    written: list[OutputEvent] = []
    for output in outputs:
        if not isinstance(output, Excerpt):
            written.append(output)
        elif writer is not None and (output.status == "closed" or wants_open(output)):
            written += writer.write([output])
    return written


def _gist(speech: Speech, vectors: Floats) -> Floats:
    """What the speech is about. Short remarks count for little."""
    weights = np.array([min(len(sentence), 120) for sentence in speech.sentences], np.float32)
    return unit_length(weights @ vectors)


def _titles(excerpt: Excerpt, speech: Speech, gist: Floats, encoder: Encoder) -> Iterator[str]:
    """Titles, best first. The model writes only English."""
    names_subject = excerpt.kind in ("topic", "preview", "aside")
    if speech.english and names_subject and len(excerpt.text.split()) >= FEWEST_WORDS:
        for title in written_titles(speech, gist, encoder):
            yield title if excerpt.kind == "topic" else plain_title(excerpt.kind, "en", title, excerpt.text)
    yield excerpt.title
    yield f"{excerpt.title} ({excerpt.index + 1})"
