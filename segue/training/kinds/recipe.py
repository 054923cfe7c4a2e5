"""Logistic regression over the labelled chapters and over scripted broadcast speech."""

import random
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from segue.corpora.articles import sentences
from segue.corpora.chapter_labels import Label, labelled_transcripts
from segue.corpora.documents import read_records
from segue.engine.annotate.kinds.classify import KINDS, Outline, outline, signs
from segue.schemas.outputs import Kind

SCRIPTED: dict[Kind, int] = {"topic": 2400, "opening": 400, "preview": 900, "advert": 400, "closing": 300}
SCRIPTED_WEIGHT = 0.4
RARE_KIND_WEIGHT = 2.0
STRENGTH = 0.5
FEWEST_USES = 12
SMALLEST_WEIGHT = 0.04
# The training data has more short topics than broadcasts do. These, by length, were chosen on dev.
TOPIC_LEANS = {0: -2.5, 1: -2.3, 2: -1.3, 3: -1.0, 4: -0.7}
_MARKS = re.compile(r"\.\.\.|[{}]")
_SLOT = re.compile(r"\{(\w+)\}")

Example = tuple[Outline, Kind, float]


def labelled(labels: Path, corpora: Path, rng: random.Random) -> Iterator[Example]:
    for lines, own in labelled_transcripts(labels, corpora, "train"):
        for label in own:
            text = " ".join(line.text for line in lines[label.line : label.end_line])
            after = " ".join(line.text for line in lines[label.end_line :][:30])
            weight = 1.0 if label.kind == "topic" else RARE_KIND_WEIGHT
            for view in _views(text, after, not label.line, not after, rng):
                yield view, label.kind, weight


def scripted(labels: Path, rng: random.Random) -> Iterator[Example]:
    lists: dict[str, list[str]] = tomllib.loads(Path(__file__).with_name("scripts.toml").read_text("utf-8"))
    topics = [label for label in read_records(labels, Label) if label.kind == "topic"]
    articles = [label for label in topics if label.line is None]
    talk = [_MARKS.sub("", label.excerpt) for label in topics if label.line is not None]
    told = [sentences(_MARKS.sub("", label.excerpt)) for label in articles]
    lists |= {
        "subject": [label.title for label in articles],
        "lead": [story[0] for story in told],
        "clause": [" ".join(story[0].split()[: rng.randint(7, 15)]) for story in told],
        "brief": [" ".join(story[: rng.randint(2, 4)]) for story in told],
        "talk": talk,
        "remarks": [" ".join(text.split()[: rng.randint(40, 140)]) for text in talk],
        "story": [" ".join(story) for story in told],
    }

    greetings = tuple(line.partition("{")[0] for line in lists["hello"] + lists["station"])

    def say(name: str) -> str:
        return _SLOT.sub(lambda slot: say(slot[1]), rng.choice(lists[name]))

    for kind, count in SCRIPTED.items():
        for _ in range(count):
            first = rng.random() < {"opening": 0.75, "closing": 0.0}.get(kind, 0.12)
            last = rng.random() < {"closing": 0.7, "opening": 0.0}.get(kind, 0.08)
            text = say(kind)
            greets = kind == "topic" and text.startswith(greetings)
            for view in _views(text, "" if last else say("story"), first or greets, last, rng):
                # Until it closes, nobody can tell a greeting from a story that opens with one.
                yield view, "opening" if greets and not view.whole else kind, SCRIPTED_WEIGHT


def _views(text: str, after: str, first: bool, last: bool, rng: random.Random) -> Iterator[Outline]:
    """A segment as it closes, and as it opens, when the next one's speech may be in view."""
    yield outline(text, first, last, whole=True)
    ahead = f"{text} {after}" if rng.random() < 0.7 else text
    yield outline(" ".join(ahead.split()[: rng.randint(40, 120)]), first, last=False, whole=False)


def train(labels: Path, corpora: Path, out: Path) -> None:
    """Write each sign's weights to the file `out`."""
    rng = random.Random(0)
    views, kinds, weights = zip(*labelled(labels, corpora, rng), *scripted(labels, rng), strict=True)
    rows = [signs(view) for view in views]
    uses = Counter(name for row in rows for name in row)
    columns = DictVectorizer()
    table = columns.fit_transform(
        {name: value for name, value in row.items() if uses[name] >= FEWEST_USES} for row in rows
    )
    model = LogisticRegression(C=STRENGTH, fit_intercept=False, max_iter=300)
    found = model.fit(table, [KINDS.index(kind) for kind in kinds], np.array(weights)).coef_.T
    for length, lean in TOPIC_LEANS.items():
        found[columns.vocabulary_[f"length {length}"], KINDS.index("topic")] += lean
    kept = {
        name: [
            (place, round(weight, 2)) for place, weight in enumerate(row) if abs(weight) >= SMALLEST_WEIGHT
        ]
        for name, row in zip(columns.feature_names_, found.tolist(), strict=True)
    }
    out.write_bytes(msgspec.json.encode({name: row for name, row in kept.items() if row}) + b"\n")
