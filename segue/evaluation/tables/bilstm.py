"""Tables 1 and 2 of Sheikh et al., on the data that is to hand, and a stream's quality by the hour."""

from collections.abc import Iterator, Sequence
from itertools import cycle

from msgspec.structs import replace

from segue.corpora.documents import Document
from segue.corpora.feeds import with_word_errors
from segue.engine import Options
from segue.evaluation.live import options_for, run_live
from segue.evaluation.metrics import Tally, tally
from segue.evaluation.tables.layout import Entry, Settings, table
from segue.schemas.words import WORDS_PER_SECOND

ARTICLES = {"English": "articles/wikinews_en.jsonl.gz", "French": "articles/wikinews_fr.jsonl.gz"}
BROADCASTS = ("voa_newscasts", "bbc_asr", "ucla_captions", "changelog_news", "rfi_journal")
CORPORA = (*ARTICLES.values(), *BROADCASTS)
WORD_ERROR_RATE = 0.16
HOURS = 10

# The paper's Pk / WD / F1 on Euronews's reference text, on its ASR, and on TV5's ASR.
_PUBLISHED = {
    "topictiling": (".44 / .49 / .55", ".45 / .49 / .54", ".38 / .45 / .53"),
    "c99-lsa": (".21 / .25 / .75", ".22 / .26 / .73", ".29 / .35 / .60"),
    "smin": (".24 / .32 / .69", ".25 / .32 / .66", ".26 / .34 / .66"),
    "fsig": (".21 / .26 / .79", ".24 / .28 / .78", ".26 / .34 / .64"),
}
_PAPER = "Pk / WD / F1"


def articles(settings: Settings) -> str:
    entries: list[Entry] = []
    for language, name in ARTICLES.items():
        clean = settings.read(name)
        misheard = [with_word_errors(document, WORD_ERROR_RATE) for document in clean]
        entries += _entries(settings, name, language, clean, 0)
        entries += _entries(settings, name, f"{language}, {WORD_ERROR_RATE:.0%} errors", misheard, 1)
    return table("Concatenated articles (Table 1)", _PAPER, entries)


def broadcasts(settings: Settings) -> str:
    entries = [
        entry for name in BROADCASTS for entry in _entries(settings, name, name, settings.read(name), 2)
    ]
    return table("Real broadcasts (Table 2)", _PAPER, entries)


def hours(settings: Settings) -> str:
    """One hour of articles, played ten times over in one stream."""
    entries = []
    for language, name in ARTICLES.items():
        if documents := settings.read(name):
            results = _by_the_hour(_an_hour(documents))
            entries += [Entry(language, f"hour {hour}", results[hour - 1]) for hour in (1, HOURS)]
    return table("RNN-FSIG, live, in one ten-hour stream", "", entries)


def _entries(
    settings: Settings, name: str, label: str, documents: list[Document], column: int
) -> Iterator[Entry]:
    if not documents:
        return
    for baseline in ("topictiling", "c99-lsa"):
        yield Entry(
            label, baseline, settings.baseline(baseline, name, documents), _PUBLISHED[baseline][column]
        )
    for head, offline in (("smin", True), ("fsig", True), ("smin", False), ("fsig", False)):
        options = options_for(documents[0], Options(method="bilstm", variant=head, offline=offline))
        tallies = [result.tally for result in run_live(documents, options)]
        method = f"RNN-{head.upper()}, {'offline' if offline else 'live'}"
        yield Entry(label, method, tallies, _PUBLISHED[head][column] if offline else "")


def _an_hour(documents: Sequence[Document]) -> list[Document]:
    hour, words = [], 0
    for document in cycle(documents):
        hour.append(document)
        words += document.offsets()[-1]
        if words >= 3600 * WORDS_PER_SECOND:
            break
    return hour


def _by_the_hour(hour: list[Document]) -> list[list[Tally]]:
    stream = replace(hour[0], lines=[line for document in hour for line in document.lines] * HOURS)
    (result,) = run_live([stream], options_for(stream, Options(method="bilstm")))
    tallies, first = [], 0
    for document in hour * HOURS:
        words = document.offsets()[-1]
        inside = [found.offset - first for found in result.boundaries if first < found.offset < first + words]
        tallies.append(tally(document, inside))
        first += words
    return [tallies[number * len(hour) : (number + 1) * len(hour)] for number in range(HOURS)]
