"""Labelled transcripts, laid out as `<corpus>/<split>/<id>.jsonl[.gz]` or beside their chapter files."""

import gzip
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import TypeVar

import msgspec

from segue.corpora import published
from segue.schemas import BadEvent, End, InputEvent, Utterance
from segue.schemas.inputs import Profile, Seconds
from segue.schemas.words import split_words

Record = TypeVar("Record")

# The kind of speech in each public corpus, and its language. They choose the profile and nothing else.
KNOWN_CORPORA: dict[str, tuple[Profile, str | None]] = {
    "ami": ("meeting", "en"),
    "ami_asr": ("meeting", "en"),
    "icsi": ("meeting", "en"),
    "qmsum_committee": ("meeting", "en"),
    "voa_newscasts": ("news", "en"),
    "changelog_news": ("news", "en"),
    "bbc_asr": ("news", "en"),
    "ucla_captions": ("news", "en"),
    "rfi_journal": ("news", "fr"),
    "syntax_podcast": ("podcast", "en"),
    "optech_podcast": ("podcast", "en"),
    "open_shows": ("podcast", "en"),
    "bitcoin_talks": ("podcast", "en"),
    "president_pressers": ("podcast", "en"),
    "ethereum_calls": ("meeting", "en"),
    "tc39_plenary": ("meeting", "en"),
    "bundestag": ("meeting", "de"),
    "congreso_es": ("meeting", "es"),
    "vcsum": ("meeting", "zh"),
    "pensieri_it": ("podcast", "it"),
    "techologie_fr": ("podcast", "fr"),
    "cctv_news_zh": ("news", "zh"),
    # These stand for a new user's show, so they get no option.
    "long_interviews": ("auto", None),
    "chat_shows": ("auto", None),
    "solo_lectures": ("auto", None),
    "hope_in_source": ("auto", None),
    "coderefinery_lessons": ("auto", None),
    "open_source_stories": ("auto", None),
}


class Line(msgspec.Struct, gc=False):
    """An utterance and its labels."""

    text: str
    speaker: str | int | None = None
    start: Seconds | None = None
    end: Seconds | None = None
    boundary: bool = False
    sub_boundary: bool = False
    title: str | None = None
    words: list[tuple[str, float, float]] | None = None


class Document(msgspec.Struct):
    """A labelled transcript."""

    name: str
    lines: list[Line]
    profile: Profile = "auto"
    language: str | None = None

    def events(self) -> list[InputEvent]:
        """The speech as a detector may see it: with no labels or titles."""
        speech = [
            Utterance(line.text, line.start, line.end, line.speaker, stream=self.name) for line in self.lines
        ]
        return [*speech, End(stream=self.name)]

    def offsets(self) -> list[int]:
        """The words before each line, and last the words in all."""
        return list(accumulate((len(split_words(line.text)) for line in self.lines), initial=0))

    def boundaries(self, sub_topics: bool = False) -> list[int]:
        """The lines that start a topic. The first line is no boundary."""
        return [
            number
            for number, line in enumerate(self.lines)
            if number and (line.boundary or (sub_topics and line.sub_boundary))
        ]


def read_records(path: Path, kind: type[Record]) -> Iterator[Record]:
    """Read JSON Lines, compressed or not."""
    decoder = msgspec.json.Decoder(kind)
    number = 0
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):  # noqa: B007
                if not line.isspace():
                    yield decoder.decode(line)
    except msgspec.DecodeError as error:
        raise BadEvent(f"{path}, line {number}: {error}") from error
    except (OSError, EOFError, UnicodeError) as error:
        raise BadEvent(f"{path}: {error}") from error


def read_split(corpus: Path, split: str) -> list[Document]:
    """Read `corpus/split`, or `corpus` itself if it holds the transcripts and has no splits."""
    folder = corpus / split if (corpus / split).is_dir() else corpus
    files = sorted(path for path in folder.glob("*") if path.is_file() and not path.name.startswith("."))
    episodes = published.episodes(files)
    # Beside episodes, a transcript with no chapter file is unlabelled, whatever its format.
    paths = sorted(episodes) or [
        path for path in files if path.name.lower().endswith((".jsonl", ".jsonl.gz"))
    ]
    if not paths:
        raise BadEvent(
            f"no labelled transcripts in {corpus} or {corpus / split}: put each one's chapters beside it, "
            "as NAME.chapters.json, NAME.chapters.vtt or NAME.youtube.txt, or give .jsonl files with labels"
        )
    known = KNOWN_CORPORA.get(corpus.name) or KNOWN_CORPORA.get(corpus.parent.name)
    profile, language = known or ("auto", None)
    return [Document(path.name, _lines(path, episodes.get(path)), profile, language) for path in paths]


def _lines(path: Path, chapters: Path | None) -> list[Line]:
    if chapters is None:
        return list(read_records(path, Line))
    said, titles = published.read_episode(path, chapters)
    return [
        Line(line.text, line.speaker, line.start, line.end, number in titles, title=titles.get(number))
        for number, line in enumerate(said)
    ]
