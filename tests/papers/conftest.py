import json
import random

import pytest
from msgspec import to_builtins

from tests.speech import STORIES, newscast


@pytest.fixture(scope="session")
def articles():
    """Sixty articles: each of them one of five stories, with its sentences in a new order."""
    rng = random.Random(0)
    return [rng.sample(story, len(story)) for _ in range(12) for story in rng.sample(STORIES, len(STORIES))]


@pytest.fixture(scope="session")
def corpora(tmp_path_factory, articles):
    """A folder laid out as the public corpora are."""
    root = tmp_path_factory.mktemp("corpora")
    for corpus in ("ami", "voa_newscasts"):
        for split, orders in {"train": [range(5)], "dev": [(2, 0, 4, 1), (3, 1, 0)]}.items():
            (root / corpus / split).mkdir(parents=True)
            for number, order in enumerate(orders):
                lines = [json.dumps(to_builtins(line)) for line in newscast(order).lines]
                (root / corpus / split / f"{number}.jsonl").write_text("\n".join(lines))
    return root
