"""Spoken-style news bulletins, made from written articles.

Plain concatenations flatter a model, which learns what a lead sentence looks like. Here stories also start
midway, are short or related to their neighbours, and come wrapped in what presenters and reporters say.
"""

import random
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from segue.corpora.documents import Document, Line
from segue.schemas import BadOptions
from segue.schemas.words import split_words

Article = Sequence[str]

LONGEST_STORY = 30
_PROPER_NOUN = re.compile(r"(?<=[a-zé,] )[A-ZÉ][a-zà-ÿ]{2,}(?: [A-ZÉ][a-zà-ÿ]{2,})?")
_SLOT = re.compile(r"\{(\w+)\}")


class Phrases(msgspec.Struct):
    """`phrases.toml` says where each kind goes."""

    desks: list[str]
    greetings: list[str]
    closings: list[str]
    farewells: list[str]
    prefixes: list[str]
    links: list[str]
    handovers: list[str]
    replies: list[str]
    sign_offs: list[str]
    idents: list[str]
    attributions: list[str]
    continuations: list[str]
    teasers: list[str]
    leaning: str


def phrase_books() -> dict[str, Phrases]:
    return msgspec.toml.decode(Path(__file__).with_name("phrases.toml").read_bytes(), type=dict[str, Phrases])


def _phrases(language: str) -> Phrases:
    book = phrase_books()
    if language not in book:
        raise BadOptions(f"bulletins can be made in {' and '.join(book)}, not in {language}")
    return book[language]


def phrase_book(language: str) -> Document:
    """Every presenter's phrase, cut at its slots."""
    kinds = [kind for kind in msgspec.structs.astuple(_phrases(language)) if isinstance(kind, list)]
    return Document(
        "", [Line(part) for kind in kinds for phrase in kind for part in _SLOT.split(phrase)[::2]]
    )


class Newsroom:
    """Makes bulletins. `related[i]` lists articles on subjects close to article `i`'s."""

    def __init__(
        self, articles: Sequence[Article], related: Sequence[Sequence[int]], language: str, rng: random.Random
    ) -> None:
        self._phrases = _phrases(language)
        self._leaning = frozenset(self._phrases.leaning.split())
        self._articles, self._related, self._language, self._rng = articles, related, language, rng
        self._nouns = [_PROPER_NOUN.findall(" ".join(article[:6])) for article in articles]
        self._any_noun = [noun for nouns in self._nouns for noun in nouns] or ["it"]

    def bulletin(self, name: str) -> Document:
        """Each bulletin has a house style: how long its stories run, and how much its presenter says."""
        rng = self._rng
        chatter = rng.choice([0, 0.3, 0.6, 1])
        typical = rng.choice([3, 5, 5, 8, 12, 20, 30])
        from_the_top = rng.choice([0.4, 0.7, 1, 1])
        headlines = rng.random() < 0.12
        picks = [rng.randrange(len(self._articles))]
        while len(picks) < 3 + 50 // typical:
            near = self._related[picks[-1]]
            pick = rng.choice(near) if near and rng.random() < 0.3 else rng.randrange(len(self._articles))
            picks.append(pick)
        picks = list(dict.fromkeys(picks))
        stories = [
            self._story(
                pick, round(typical * rng.lognormvariate(0, 0.45)), rng.random() < from_the_top, chatter
            )
            for pick in picks
        ]
        if headlines:
            for pick, story in zip(picks, stories, strict=True):
                story.insert(0, Line(self._headline(story[0].text, pick), "anchor"))
        if chatter:
            stories = self._framed(stories, picks)
        style = rng.choice(["one", "one", "two", "captions", "captions"])
        for number, story in enumerate(stories):
            story[0].boundary = story[0].sub_boundary = True
            for line in story:
                if style == "two" and line.speaker == "anchor":
                    line.speaker = f"anchor {number % 2}"
        lines = [line for story in stories for line in story]
        return Document(name, _captioned(lines) if style == "captions" else lines, "news", self._language)

    def _framed(self, stories: list[list[Line]], picks: list[int]) -> list[list[Line]]:
        rng, phrases = self._rng, self._phrases
        opening = [self._line(phrases.greetings) for _ in range(rng.randint(1, 3))]
        if rng.random() < 0.3:
            opening += self._teaser(picks)
        if rng.random() < 0.15:
            place = rng.randrange(1, len(stories) + 1)
            stories.insert(place, self._teaser(picks[place:] or picks))
        farewell = [self._line(phrases.farewells) for _ in range(rng.randint(1, 3))]
        if rng.random() < 0.4:
            return [opening, *stories, [self._line(phrases.closings), *farewell]]
        stories[-1] += [self._line(phrases.idents) for _ in range(rng.randint(1, 3))]
        return [opening, *stories]

    def _headline(self, lead: str, pick: int) -> str:
        """A few words that name a story, as a newsletter read aloud opens its items."""
        words = lead.split()
        first = self._rng.choice([0, 0, self._rng.randrange(len(words))])
        named = self._rng.choice(
            [" ".join(words[first : first + self._rng.randint(3, 8)]), *self._nouns[pick][:1]]
        )
        return named.rstrip(".,") + "."

    def _teaser(self, picks: list[int]) -> list[Line]:
        trailed = self._rng.sample(picks, min(len(picks), self._rng.randint(1, 3)))
        leads = [" ".join(self._articles[pick][0].split()[:14]).rstrip(".,") + "." for pick in trailed]
        return [self._line(self._phrases.teasers), *(Line(lead, "anchor") for lead in leads)]

    def _story(self, pick: int, length: int, from_the_top: bool, chatter: float) -> list[Line]:
        rng, phrases, article = self._rng, self._phrases, self._articles[pick][:LONGEST_STORY]
        openers = [
            number
            for number, sentence in enumerate(article[:-2])
            if sentence[0].isupper() and sentence.split()[0].lower().rstrip(",") not in self._leaning
        ]
        first = 0 if from_the_top or not openers else rng.choice(openers)
        sentences = article[first:]
        if rng.random() < 0.3:
            # A script keeps the lead and skips about in the rest.
            sentences = [sentences[0], *(sentence for sentence in sentences[1:] if rng.random() < 0.65)]
        sentences = sentences[: max(1, length)]

        speaker, reported = "anchor", False
        lines = []
        for number, sentence in enumerate(sentences):
            lead_in = ""
            if number == 0:
                if rng.random() < 0.25 * chatter:
                    lines.append(self._line(phrases.links, pick))
                elif rng.random() < 0.35 * chatter:
                    lead_in = self._say(phrases.prefixes, pick)
            elif rng.random() < chatter * (0.04 if reported else 0.25 if number < 4 else 0):
                lines.append(self._line(phrases.handovers, pick if rng.random() < 0.3 else None))
                speaker, reported = f"reporter {pick}", True
                lead_in = rng.choice(phrases.replies) if rng.random() < 0.2 else ""
            elif rng.random() < 0.04 * chatter:
                lines.append(self._line(phrases.attributions, pick, speaker))
            elif rng.random() < 0.06 * chatter:
                lead_in = rng.choice(phrases.continuations)
            quoted = number > 0 and sentence[0] in '"“«'
            lines.append(Line(f"{lead_in} {sentence}".strip(), f"clip {pick}" if quoted else speaker))
        if rng.random() < (0.75 if reported else 0.1 * chatter):
            lines.append(self._line(phrases.sign_offs, None, rng.choice([speaker, "anchor"])))
        if rng.random() < 0.08 * chatter:
            lines += [self._line(phrases.idents) for _ in range(rng.randint(1, 2))]
        return lines

    def _line(self, choices: list[str], pick: int | None = None, speaker: str = "anchor") -> Line:
        return Line(self._say(choices, pick), speaker)

    def _say(self, choices: list[str], pick: int | None) -> str:
        rng = self._rng

        def fill(slot: re.Match[str]) -> str:
            if slot[1] == "desk":
                return rng.choice(self._phrases.desks)
            if slot[1] == "subject" and pick is not None:
                return " ".join(self._articles[pick][0].split()[: rng.randint(2, 5)]).rstrip(".,")
            return str(rng.choice((pick is not None and self._nouns[pick]) or self._any_noun))

        return _SLOT.sub(fill, rng.choice(choices))


def spliced_talk(documents: Sequence[Document], name: str, rng: random.Random) -> Document:
    """The openings of topics from different talks: changes of story, in the language of real speech."""
    lines: list[Line] = []
    for _ in range(rng.randint(4, 8)):
        document = rng.choice(documents)
        edges = [0, *document.boundaries(), len(document.lines)]
        topic = rng.randrange(len(edges) - 1)
        budget = rng.choice([80, 150, 250, 500])
        for number, line in enumerate(document.lines[edges[topic] : edges[topic + 1]]):
            lines.append(Line(line.text, line.speaker, boundary=number == 0, sub_boundary=number == 0))
            budget -= len(split_words(line.text))
            if budget < 0:
                break
    return Document(name, _captioned(lines) if rng.random() < 0.4 else lines, "news", documents[0].language)


def _captioned(lines: list[Line]) -> list[Line]:
    """Captions mark each turn and each story, but name no one."""
    turns, previous = 0, None
    for line in lines:
        turns += line.speaker != previous or line.boundary
        previous, line.speaker = line.speaker, turns
    return lines


def on_air(document: Document, rng: random.Random) -> Document:
    """Give a bulletin times. Feeds differ in how much longer the pause between stories is, if at all."""
    pace, between = rng.uniform(2.3, 3.2), rng.choice([1, 1.5, 2.5, 4])
    usual_pause = rng.choice([0.15, 0.4, 0.6])
    clock, speaker = 0.0, None
    for line in document.lines:
        longer = between if line.boundary else between**0.7 if line.speaker != speaker else 1
        line.start = clock + usual_pause * longer * rng.lognormvariate(0, 0.7) * (rng.random() > 0.1)
        clock = line.end = line.start + len(line.text.split()) / pace
        speaker = line.speaker
    return document


def recut(document: Document, rng: random.Random) -> list[Line]:
    """Lines cut with no regard for sentences, as Whisper and captions cut them."""
    lines: list[Line] = []
    room = 0
    for line in document.lines:
        words = line.text.split()
        start, end = line.start or 0.0, line.end or 0.0
        step = (end - start) / len(words)
        if rng.random() < 0.5:
            room = 0
        while words:
            if room == 0:
                room = rng.randint(10, 20)
                lines.append(Line("", start=start))
            taken, words = words[:room], words[room:]
            room -= len(taken)
            start += len(taken) * step
            lines[-1].text, lines[-1].end = " ".join([lines[-1].text, *taken]).strip(), start
    return lines
