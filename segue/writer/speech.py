"""An excerpt as a reader expects it: in sentences, with no hesitations, and with its capitals."""

import re
from collections import Counter
from collections.abc import Sequence

from segue.engine.annotate.titles.glossary import with_glossary
from segue.engine.annotate.titles.grammar import LANGUAGES
from segue.engine.annotate.titles.model import Lexicon
from segue.models.title_model import shipped_titles
from segue.schemas.summaries import CUT, Excerpt

WORD = re.compile(r"(?:[^\W\d_]\.){2,}|\d+(?:[.,:]\d+)+|[^\W_]+(?:['’&.][^\W_]+)*")

_NOISE = re.compile(r"\[[^\]]{0,40}\]|\{[^}]{0,40}\}|<[^>]{0,40}>|>>+|♪+")
_BROKEN_OFF = re.compile(r"(?<![\w-])[^\W\d_]{1,8}- (?!and |or |to )")
_REPEAT = re.compile(r"(?i)(?<![\w'’-])((?:[^\W\d_]+(?:['’][^\W\d_]+)?,? ){1,4}?)(?:\1)+")
_PADDING = re.compile(r"(?i),? (?:you know|i mean), |, like, |, you know(?=[.?!]$)")
_LEAD_IN = re.compile(
    r"(?i)^(?:(?:and|so(?! (?:far|many|much|few|long|that)\b)|okay|ok|yeah|alright|all right|anyway"
    r"|basically),? |(?:well|right|now|like|look|you know|i mean|also), )+"
)
# Said twice, these may be meant twice.
_DOUBLES = frozenset(("had", "that", "no", "not", "very", "many", "nous", "vous", "die", "das", "sie"))
_ALSO_WORDS = frozenset(("er", "um", "mm", "em"))


class Speech:
    """`sentences` are the excerpt's, cleaned. `cased` is whether their capitals are the feed's own."""

    def __init__(self, excerpt: Excerpt) -> None:
        self.lexicon = shipped_titles().lexicon(excerpt.language if excerpt.language in LANGUAGES else "")
        self.english = excerpt.language == "en"
        self.glossary = excerpt.glossary
        spoken = [line for line in excerpt.text.splitlines() if line]
        self.cased = _has_capitals(spoken)
        self.spoken = [
            cleaned
            for line in spoken
            if WORD.search(
                cleaned := self._cleaned(line.lower() if not self.cased or _shouts(line) else line)
            )
        ]
        """The sentences before any capitals were put back."""
        self.sentences = [self._written(sentence) for sentence in self.spoken]
        uses = Counter(word for sentence in self.sentences for word in WORD.findall(sentence)[1:])
        self._forms = {word.lower(): word for word, _ in reversed(uses.most_common())}

    def form(self, word: str) -> str | None:
        """How the speech writes a word in the middle of a sentence, if it has it there."""
        return self._forms.get(word.lower())

    def _cleaned(self, sentence: str) -> str:
        words = _NOISE.sub(" ", sentence).split()
        kept: list[str] = []
        for before, word in zip(["", *words], words, strict=False):
            if not self._hesitates(word, before):
                kept.append(word)
            elif kept and word[-1] in ",.?!":
                kept[-1] = kept[-1].rstrip(",") + word[-1].strip(",")
        sentence = _BROKEN_OFF.sub("", " ".join(kept)) if self.english else " ".join(kept)
        sentence = _REPEAT.sub(self._once, sentence)
        return _LEAD_IN.sub("", _PADDING.sub(_without_padding, sentence)) if self.english else sentence

    def _hesitates(self, word: str, before: str) -> bool:
        bare = word.rstrip(",.?!")
        if bare.lower() not in self.lexicon.fillers or (len(bare) > 1 and bare.isupper()):
            return False
        # "Er" and "um" are words in German and Portuguese, and "mm" is one after a number.
        return bare.lower() not in _ALSO_WORDS or (self.english and not before[-1:].isdigit())

    def _once(self, repeat: re.Match[str]) -> str:
        words = repeat[1].lower().replace(",", "").split()
        small = any(word in self.lexicon.small for word in words)
        return repeat[1] if small and " ".join(words) not in _DOUBLES and not _counts(words) else repeat[0]

    def _written(self, sentence: str) -> str:
        if sentence.islower():
            sentence = recased(sentence, self.lexicon) if not self.cased or len(sentence) > 80 else sentence
        if self.english:
            sentence = re.sub(r"\bi\b(?![.-]\w)", "I", sentence)
        sentence = with_glossary(sentence, self.glossary)
        return sentence if sentence.startswith(CUT) else capitalised(sentence)


def capitalised(text: str) -> str:
    """With a capital first letter, but for the likes of "iPhone"."""
    first = text.partition(" ")[0]
    return text[:1].upper() + text[1:] if first[1:].islower() or not first[1:].isalpha() else text


def recased(text: str, lexicon: Lexicon) -> str:
    """Lower-case text with the capitals that its words, and its pairs of words, usually have."""
    written = iter(lexicon.usual_forms(WORD.findall(text.replace("’", "'"))))
    return WORD.sub(lambda _: next(written), text)


def _shouts(text: str) -> bool:
    """Captions in capitals still hold a few small letters, as in "McCAIN"."""
    return sum(map(str.isupper, text)) > 3 * sum(map(str.islower, text)) + 3


def _has_capitals(sentences: Sequence[str]) -> bool:
    quiet = [sentence for sentence in sentences if not _shouts(sentence)]
    return 2 * len(quiet) > len(sentences) and not all(sentence.islower() for sentence in quiet)


def _without_padding(padding: re.Match[str]) -> str:
    """ "As you know," and "what I mean," are part of the sentence."""
    before = padding.string[: padding.start()].rpartition(" ")[2].lower()
    if not padding[0].startswith(",") and before in ("as", "if", "do", "did", "what", "than", "let"):
        return padding[0]
    return " " if padding[0].endswith(" ") else ""


def _counts(words: Sequence[str]) -> bool:
    """ "Twenty twenty" is a year, and "five five five" a number."""
    return any(map(_NUMBERS.fullmatch, words))


_NUMBERS = re.compile("one|two|three|four|five|six|seven|eight|nine|ten|twenty|thirty|forty|fifty")
