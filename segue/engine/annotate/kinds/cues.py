"""Stock phrases of presenters and advertisers, by what they signal. They come from no transcript."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)?|[?%$]")

# A comma parts the phrases, and a slash parts the words that may stand in one place.
_CUES = {
    "greeting": """hello, hi everyone/everybody/all/there/folks, hey everyone/everybody/folks/guys/friends,
        good morning/afternoon/evening/day, welcome to/everyone/everybody/all, and welcome, greetings,
        thanks for joining/coming/tuning, thank you for joining/coming/tuning, thank you all for,
        glad you're, what's up, bonjour, bonsoir, bienvenue, hallo, willkommen, guten morgen/tag/abend,
        hola, bienvenidos, buenos días, buenas tardes/noches, buongiorno, buonasera, benvenuti""",
    "host": """my name is, my name's, i'm your, your host/hosts, with me, joined by, joining me, our guest,
        today's guest/episode/show/meeting/session, this episode, another episode,
        you're listening/watching, you are listening/watching, this is the/a podcast, live from,
        introduce yourself/ourselves/myself/yourselves, get started, let's start/begin,
        shall we start/begin, call to order, meeting to order, kick off, kickoff, are we recording,
        here is/are the news/latest, je suis, je m'appelle, vous écoutez, mein name, me llamo, mi chiamo""",
    "teaser": """coming up, up next, still ahead, just ahead, straight ahead, also ahead,
        ahead this/tonight/on, still to come, to come this/on, when we come/return/continue, we come back,
        after the/this break, after this/these, in a moment, in just a, in a few minutes,
        later in/on the/this, later this hour, and later, stay with us, stay tuned, don't go away,
        stick around, right back, be back, back in a, that's next, is next, next on/at, tonight at/on,
        at eleven/11, à suivre, dans un instant, restez avec nous, bleiben sie dran, nach der pause,
        a continuación, tras la pausa, tra poco""",
    "promise": """we'll tell/show/have/explain/take/look/hear/meet/see/talk/bring/ask/go/check/find/introduce,
        we will tell/show/have/explain/take/look/hear/meet/bring, i'll tell/show/have/explain, find out,
        you'll see/hear/meet, you won't believe, wait until/till you, need to know, want to miss,
        the details, full story/forecast/report, that story, those stories, live report, and much more""",
    "headlines": """headlines, top stories, main stories/news/points, on the/today's/tonight's program,
        on the/today's/tonight's programme, also tonight/today, this hour, half hour, the agenda,
        agenda for/is/today, today's agenda, our agenda, outline, les titres, au sommaire, schlagzeilen,
        tagesordnung, titulares, i titoli""",
    "sponsor": """sponsor, sponsors, sponsored, sponsoring, brought to you, supported by, support for this,
        support comes, comes from our, our friends at/over, our partner/partners, made possible by,
        paid for by, presented by, a word from, advertisement, publicité, sponsorisé, werbung,
        präsentiert von, patrocinado, patrocinador, sponsorizzato""",
    "offer": """promo code, coupon, discount, use code, use the code, percent off, % off, free trial,
        for free, free shipping/delivery, no credit card, money back, limited time, on sale, sale ends,
        offer, a month, per month, save up, terms apply, restrictions apply, guarantee, guaranteed,
        side effects, ask your doctor, financing, in stores, code promo, rabatt, gutschein, descuento""",
    "call": """dot com/io/org/net/dev, com, io, sign up, call now/today, visit, head to/over/on,
        check out/it/them, learn more, try it, order now/today, download the, get yours/your, near you,
        subscribe, only on, available at/now/on, wherever you get, join us/me, don't miss, rendez vous sur,
        visita""",
    "farewell": """goodbye, bye, good night, goodnight, thanks for listening/watching, see you,
        thank you for listening/watching, that's all/it for/from, that is all/it, that does it, next time,
        have a good/great/nice/wonderful, take care, wrap up/it/things, wraps up, out of time, adjourned,
        we're done/finished, we are done/finished, end of the/this meeting/show/episode, close the meeting,
        thanks everyone/everybody/all, thank you everyone/everybody, talk to you, signing off, au revoir,
        à demain, à bientôt, bonne soirée, tschüss, auf wiedersehen, bis morgen, adiós,
        hasta mañana/luego/pronto, arrivederci, alla prossima""",
    "list": "plus, and then, also, ahead, next, later, tonight, ?",
    "housekeeping": """microphone, microphones, mic, mike, mute, muted, can you hear/see, share my screen,
        my screen, plug, cable, projector, laptop, powerpoint, coffee, lunch, short/quick break,
        minute break, off topic, by the way, anyway, sorry, oops, hang on, hold on""",
    "report": """said, says, told, according to, police, officials, authorities, reports, reporting,
        spokesman, spokeswoman, yesterday""",
}


def plain_words(text: str) -> list[str]:
    """Lower case, with no punctuation but what asks or prices, so that every feed reads much the same."""
    return _WORD.findall(text.lower().replace("’", "'"))


def cues_in(words: Sequence[str]) -> Iterator[tuple[int, str]]:
    """The place and the group of each cue."""
    phrases = _phrases()
    for place, word in enumerate(words):
        for rest, group in phrases.get(word, ()):
            following = words[place + 1 : place + 1 + len(rest)]
            if len(following) == len(rest) and all(map(frozenset.__contains__, rest, following)):
                yield place, group
                break


@cache
def _phrases() -> dict[str, list[tuple[list[frozenset[str]], str]]]:
    phrases: dict[str, list[tuple[list[frozenset[str]], str]]] = {}
    for group, listed in _CUES.items():
        for phrase in listed.split(","):
            first, *rest = (frozenset(slot.split("/")) for slot in phrase.split())
            for word in first:
                phrases.setdefault(word, []).append((rest, group))
    return phrases
