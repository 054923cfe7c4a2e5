"""Made-up chapters, and what the engine makes of them."""

from segue import Break, End, Engine, Options, Segment, Start, Utterance
from segue.schemas.summaries import Excerpt

OPENING = "Good evening and welcome to the late news. I'm Rosa Lindqvist."
PREVIEW = "Still to come, the bridge that nobody wants to pay for. And later, a rare bird. Stay with us."
ADVERT = (
    "This hour is sponsored by Calloway Mattresses. Wake up rested, every single day. "
    "Visit calloway dot com and use the promo code NIGHT for 15 percent off."
)
CLOSING = "That is all from us this evening. Thank you for watching, and good night."
FRENCH = (
    "L'incendie de l'entrepôt de Nantes est maîtrisé depuis ce matin. Les pompiers ont, euh, lutté toute la "
    "nuit contre les flammes. L'entrepôt restera fermé pendant les travaux, qui dureront trois ans."
)


def events(*chapters, stream="news", **start):
    """Each chapter is a text or a list of lines. A `break` parts them."""
    found, clock = [Start(stream=stream, profile=start.pop("profile", "news"), **start)], 0.0
    for number, chapter in enumerate(chapters):
        found += [Break(stream=stream)] if number else []
        for line in [chapter] if isinstance(chapter, str) else chapter:
            end = clock + len(line.split()) / 2.7
            found.append(Utterance(line, round(clock, 2), round(end, 2), stream=stream))
            clock = end + 1
    return [*found, End(stream=stream)]


def engine():
    return Engine(Options(model="fast", threshold=1), excerpts=True)


def outputs(kind, status, *chapters, **start):
    found = engine().process(events(*chapters, **start))
    return [output for output in found if isinstance(output, kind) and output.status == status]


def excerpts(*chapters, **start):
    return outputs(Excerpt, "closed", *chapters, **start)


def segments(*chapters, status="closed", **start):
    return outputs(Segment, status, *chapters, **start)
