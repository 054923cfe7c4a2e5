import numpy as np
import pytest

from segue.corpora.documents import Document, Line
from segue.evaluation.titles import overlap, report, topics
from tests.titles.stories import STORIES


def document(language, title):
    lines = [
        Line("Good evening, and welcome.", title="(opening)"),
        Line(STORIES[language], boundary=True, title=title),
    ]
    return Document("bulletin", lines, "news", language)


def test_overlap_is_f1_over_stems():
    assert overlap("The dock strikes", "Strike at the dock", "en") == 1
    assert overlap("Dock strike", "Rail strike", "en") == 0.5
    assert overlap("", "Rail strike", "en") == 0


def test_the_report_rates_each_method_on_the_titled_segments():
    rows = [row.split(" | ") for row in report([document("en", "Dock workers' strike")]).splitlines()[2:]]
    assert [(row[0], row[1]) for row in rows] == [("| First words", "1"), ("| YAKE", "1"), ("| Segue", "1")]
    assert float(rows[2][2]) > float(rows[0][2])
    assert "no titles" in report([document("en", None)])


def test_training_writes_a_model_that_rates_phrases_as_torch_does(tmp_path):
    torch = pytest.importorskip("torch")
    from segue.engine.annotate.titles.digest import Digest
    from segue.engine.annotate.titles.phrases import MOST_WORDS, list_phrases, rate
    from segue.models.title_model import read_titles
    from segue.training.titles.examples import Example
    from segue.training.titles.network import NEVER, padded
    from segue.training.titles.recipe import Source, train

    documents = [document("en", "Dock workers' strike")] * 6
    rater = train([Source(documents, "en", 1.0)], tmp_path, epochs=3)
    model, digest = read_titles(tmp_path), Digest()
    digest.add(list(topics(documents[0]))[1].units, "en", model)
    evidence = digest.evidence("en", model, whole=True)
    phrases = list_phrases(evidence, ())
    lengths = np.minimum(phrases.lengths, MOST_WORDS)
    batch = padded([Example(phrases.context, phrases.signs, lengths, np.zeros(lengths.shape), 1.0)])
    with torch.no_grad():
        expected = rater(*batch[:3])[0].numpy()
    possible = expected > NEVER / 2
    assert possible.sum() > 20
    scores = rate(phrases, evidence.lexicon.vectors, model.network)
    np.testing.assert_allclose(scores[possible], expected[possible], atol=0.01)
