"""Articles as a newsreader would deliver them, so that the model learns to pass over links and sign-offs."""

import random
import re
from collections.abc import Sequence

from msgspec.structs import replace

from segue.corpora.documents import Document, Line

_NAME = re.compile(r"(?<=[a-z] )[A-Z][a-z]+ [A-Z][a-z]+\b")
_PLACE = re.compile(r"(?:(?<= in )|(?<= à ))[A-Z][a-z]+\b")
_SIGN_OFFS = {
    "en": [
        "{name} reporting.",
        "{name} reporting from {place}.",
        "{name} in {place}.",
        "{name}.",
        "{name}, {station} News, {place}.",
        "I'm {name}, {station} News.",
        "Our correspondent {name} reports.",
        "That was {name} with that report.",
        "{name} has more on the story.",
        "Thank you, {name}.",
    ],
    "fr": [
        "{name}, {place}, {station}.",
        "Un reportage de {name}.",
        "Les précisions de {name}.",
        "À {place}, notre correspondant {name}.",
        "Merci {name}.",
    ],
}
_LINKS = {
    "en": ["In other news.", "Turning now to {place}.", "And finally.", "Now to our next story."],
    "fr": [
        "Direction {place}.",
        "Dans le reste de l'actualité.",
        "On passe à l'étranger.",
        "Un mot pour finir.",
    ],
}


def as_broadcast(articles: Sequence[Document], language: str, rng: random.Random) -> list[Document]:
    """Short stories, some of which start with the end of another, as they do when a boundary is early."""
    text = " ".join(line.text for article in articles for line in article.lines)
    names, places = _NAME.findall(text), _PLACE.findall(text)
    if not names or not places:
        return []

    def said(templates: Sequence[str]) -> str:
        station = "".join(rng.choices("ABCNRTV", k=3))
        return rng.choice(templates).format(name=rng.choice(names), place=rng.choice(places), station=station)

    stories = []
    for article in articles:
        if article.lines and (title := article.lines[0].title):
            texts = [rng.choice(articles).lines[-1].text] if rng.random() < 0.15 else []
            texts += [said(lines[language]) for lines in (_SIGN_OFFS, _LINKS) if rng.random() < 0.4]
            texts += [line.text for line in article.lines[: rng.randint(2, 8)]]
            texts.append(said(_SIGN_OFFS[language]))
            stories.append(replace(article, lines=[Line(text, title=title) for text in texts]))
    return stories
