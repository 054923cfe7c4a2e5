import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from msgspec.structs import replace

from segue import Boundary, Engine, Options, Start, Utterance
from segue.corpora.documents import Document, Line
from segue.corpora.feeds import without_punctuation, word_events
from segue.evaluation.live import run_live
from segue.methods import bilstm
from segue.methods.bilstm.scorer import MID_SENTENCE_HANDICAP
from segue.schemas import BadModel, BadOptions, Notice
from segue.training.bilstm.network import read_network
from segue.training.bilstm.reference import stepped_dots
from segue.training.fused.recording import record
from tests.speech import newscast

NEWS = Options(method="bilstm", profile="news")
FRENCH = [
    "De fortes pluies ont provoqué mardi des inondations dans plusieurs villes de la vallée.",
    "La rivière est sortie de son lit pendant la nuit après une semaine d'orages.",
    "Les pompiers ont utilisé des bateaux pour évacuer les familles bloquées par la crue.",
    "Ils estiment que l'eau continue de monter dans les quartiers inondés.",
    "De nouvelles pluies sont attendues et l'alerte aux inondations reste en vigueur.",
    "Le club de football de Lyon a remporté hier soir la finale de la coupe de France.",
    "Le seul but du match a été marqué sur penalty à la dernière minute.",
    "Son entraîneur a félicité les joueurs pour cette victoire après une saison difficile.",
    "Les supporters ont envahi la pelouse du stade au coup de sifflet final.",
]


def served_dots(document, options):
    scorer = bilstm.load(options)
    recording = record(document.events(), options, scorer)
    ahead = np.concatenate([ratings.topic.ahead[:, 0] for ratings in recording.ratings])
    return recording, -ahead - scorer.model.calibration.offset


@pytest.mark.parametrize(("variant", "least"), [("fsig", 3), ("smin", 2)])
def test_it_finds_the_stories_of_a_newscast(variant, least):
    (result,) = run_live([newscast()], replace(NEWS, variant=variant))
    assert result.tally.matched >= least
    assert result.tally.found <= 5


def test_it_finds_stories_in_bare_words():
    (result,) = run_live([without_punctuation(newscast(timed=False))], NEWS, word_events)
    assert result.tally.matched >= 3


def test_a_streams_language_picks_its_model():
    document = Document("fr", [Line(text) for text in FRENCH])
    outputs = Engine(NEWS).process([Start(stream="fr", language="fr-CA"), *document.events()])
    assert [output.offset for output in outputs if isinstance(output, Boundary)] == [document.offsets()[5]]
    assert not any(isinstance(output, Notice) for output in outputs)


def test_a_language_with_no_model_gets_a_notice():
    outputs = Engine(NEWS).process([Start(stream="news", language="de"), *newscast().events()])
    assert any(isinstance(output, Notice) for output in outputs)


@pytest.mark.parametrize("delay", [8, 60])
def test_live_it_is_the_torch_network_stepped(delay):
    options = replace(NEWS, delay=delay)
    recording, dots = served_dots(newscast(), options)
    network, lexicon = read_network(bilstm.model_folder(options), "fsig"), bilstm.load(options).model.lexicon
    expected = stepped_dots(network, lexicon, [unit.text for unit in recording.units], recording.horizons)
    handicaps = [0 if unit.opens else MID_SENTENCE_HANDICAP for unit in recording.units]
    np.testing.assert_allclose(dots, np.add(expected, handicaps), atol=1e-3)


def test_offline_it_is_the_papers_network_on_the_whole_text():
    options = replace(NEWS, offline=True)
    document, scorer = newscast([*range(5)] * 3), bilstm.load(options)
    recording = record(document.events(), options)
    outputs = Engine(options, scores=True).process(document.events())
    rows = [scorer.model.lexicon.rows(unit.text) for unit in recording.units]
    vectors = torch.from_numpy(scorer.model.lexicon.vectors(np.concatenate(rows)))
    with torch.no_grad():
        dots, _ = read_network(bilstm.model_folder(options), "fsig")(vectors[:, None])
    last_words = np.cumsum([len(unit) for unit in rows[:-1]]) - 1
    expected = 1 - torch.sigmoid(dots[last_words, 0] + scorer.model.calibration.offset)
    np.testing.assert_allclose([out.score for out in outputs if hasattr(out, "score")], expected, atol=1e-3)


def test_the_rolling_state_does_not_drift():
    """Two hours on, the same stories get the same scores."""
    _, dots = served_dots(newscast([*range(5)] * 45), replace(NEWS, delay=10))
    rounds = dots.reshape(45, -1)
    np.testing.assert_allclose(rounds[-2], rounds[3], atol=0.2)


def test_text_is_read_as_a_recogniser_gives_it():
    lexicon = bilstm.load(NEWS).model.lexicon
    assert lexicon.rows('"FLOODS," in the river-valley!') == lexicon.rows("floods river valley")
    assert lexicon.rows("the of and ...") == []
    assert lexicon.rows("Qzxwv") == lexicon.rows("qzxwv") != lexicon.rows("vwxzq")
    assert lexicon.rows("earthquakeish")[0] < len(lexicon.words)


def test_stop_words_alone_make_no_boundary():
    events = [Utterance(text, stream="s") for text in ["of the", "and it", "to the", "in a", "..."] * 40]
    engine = Engine(replace(NEWS, threshold=0.01))
    assert not any(isinstance(output, Boundary) for output in engine.process(events) + engine.finish())


def test_both_methods_run_live_without_torch():
    script = """if True:
        import sys
        from segue import Engine, Options, Utterance
        for method in ("bilstm", "m3seg"):
            engine = Engine(Options(method=method))
            engine.process([Utterance(f"rain floods town {n}", stream="s") for n in range(200)])
            engine.finish()
        assert "torch" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    "change", [{"variant": "wide"}, {"model": "fast"}, {"adapt": True}, {"encoder": "x"}]
)
def test_options_of_other_methods_are_refused(change):
    with pytest.raises(BadOptions):
        Engine(replace(NEWS, **change))


@pytest.mark.parametrize("name", ["model.json", "vectors.npz", "fsig-backward.onnx"])
def test_a_damaged_model_is_refused(tmp_path, name):
    folder = shutil.copytree(bilstm.model_folder(NEWS), tmp_path / "model")
    (folder / name).write_bytes((folder / name).read_bytes()[:40])
    with pytest.raises(BadModel):
        Engine(replace(NEWS, model=str(folder)))
