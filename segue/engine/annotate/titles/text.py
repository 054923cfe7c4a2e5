"""Tells a text's language, and sets its words and punctuation apart."""

import re
from collections import Counter
from functools import cache

from segue.engine.annotate.titles.grammar import LANGUAGES, STOP, Role, roles
from segue.engine.annotate.titles.model import TitleModel
from segue.schemas.words import close_up

_SPACED_STOP = f" {STOP} "
_SAMPLE_CHARACTERS = 400
_LEAST_MARKER_SHARE = 0.08
_CHARACTERS_PER_SENTENCE = 400

# A full stop inside a word ("3.5"), or after an abbreviation ("U.S.", "Dr."), stops nothing.
_FULL_STOP = re.compile(
    r"\. (?<!\.[^\W\d]\. )(?<!\b(?i:[mds][rt]|ms)\. )(?<!\b(?i:mrs)\. )(?<!\b[A-HJ-Z]\. )"
)
_OTHER_STOPS = ("?", "!", ";", '"', "(", ")", "[", "]", "*", ">", ": ", "- ", "..")
_WIDE_STOPS = re.compile("[…“”„«»¿¡—–♪。，、？！：；「」『』（）《》؟،।]")
_LETTERS = re.compile(r"[^\W_]+")
_KANA = "[\u3041-\u30ff]"
_HAN = "[\u3400-\u9fff]"


def clip(text: str, size: int) -> str:
    """At most `size` bytes of a text, cut between words where there are any."""
    if len(text) <= size // 4:
        return text
    data = text.encode(errors="replace")
    if len(data) <= size:
        return text
    head = data[:size].decode(errors="ignore")
    return head.rpartition(" ")[0] or head


def detect(text: str, declared: str | None, earlier: str) -> str:
    """One of `LANGUAGES`, or "" for any other. A text that gives no sign stays in the earlier one."""
    if declared is not None:
        return declared if declared in LANGUAGES else ""
    sample = text[:_SAMPLE_CHARACTERS].lower()
    words = sample.split()
    if not sample.isascii():
        if len(re.findall(_KANA, sample)) * 8 > len(words):
            return "ja"
        if len(re.findall(_HAN, sample)) * 3 > len(words):
            return "zh"
    # No other language has a third of its words in this one's list, so most texts need no vote.
    if earlier and sum(map(roles(earlier).__contains__, words)) * 2.5 > len(words) + sample.count(STOP):
        return earlier
    votes = Counter(language for word in words for language in _markers().get(word, ()))
    language, count = max(votes.items(), key=lambda vote: (vote[1], vote[0] == earlier), default=("", 0))
    if count >= 2 * _LEAST_MARKER_SHARE * len(words):
        return language
    return earlier if len(words) < 20 or votes[earlier] >= _LEAST_MARKER_SHARE * len(words) else ""


def language_of(text: str, declared: str | None, earlier: str, model: TitleModel) -> str:
    """As `detect`, but a few words with no small one among them are English if English has most of them."""
    language = detect(text, declared, earlier)
    if language or declared:
        return language
    words = _LETTERS.findall(text[:_SAMPLE_CHARACTERS].lower())
    return "en" if 2 * sum(map(model.lexicon("en").__contains__, words)) > len(words) else ""


def squeezed(text: str) -> str:
    """The letters and digits alone, in lower case: "D.U.I." and "dui" are one term."""
    return "".join(_LETTERS.findall(text.lower()))


def spaced(text: str, language: str) -> str:
    """The text with spaces around each word, each comma, and a `STOP` for all other punctuation."""
    # Captions break lines anywhere. Only where punctuation is missing is a new line the best sign of a stop.
    punctuated = text.count(".") * _CHARACTERS_PER_SENTENCE > len(text)
    text = text.replace("\n", " " if punctuated else _SPACED_STOP) + " "
    if language in ("ja", "zh"):
        text = _word_pattern(language).sub(r" \g<0> ", close_up(text))
    if not text.isascii():
        text = _WIDE_STOPS.sub(_SPACED_STOP, text).replace("’", "'")
    # Several plain searches are four times as fast as one pattern.
    for stop in _OTHER_STOPS:
        if stop[0] in text:
            text = text.replace(stop, _SPACED_STOP)
    if "%" in text:
        text = text.replace(" %", "%").replace("\xa0%", "%").replace("\u202f%", "%")
    text = _FULL_STOP.sub(_SPACED_STOP, text.replace(", ", " , "))
    return text.replace("'", "' ") if language in ("fr", "it") else text.replace(" '", " ")


@cache
def _markers() -> dict[str, list[str]]:
    markers: dict[str, list[str]] = {}
    for language in LANGUAGES:
        for word, role in roles(language).items():
            if role not in (Role.FILLER, Role.COMMA, Role.STOP) and language not in ("ja", "zh"):
                markers.setdefault(word, []).append(language)
    return markers


@cache
def _word_pattern(language: str) -> re.Pattern[str]:
    """With no dictionary, a word is what lies between small words: for Japanese, between runs of hiragana."""
    if language == "ja":
        return re.compile("[\u3041-\u309f][\u3041-\u309fー]*")
    small = sorted((word for word in roles(language) if not word.isascii()), key=len, reverse=True)
    # Common words that hold a small word's character come first, so that they stay whole.
    whole = (
        "目的 的确 存在 和平 共和国 共和國 参与 參與 方向 反对 反對 绝对 针对 对话 了解 涉及 埃及 普及 将军"
    )
    return re.compile("|".join([*whole.split(), *small]))
