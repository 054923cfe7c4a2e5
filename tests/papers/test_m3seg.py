import numpy as np
import pytest
import torch
from msgspec.structs import replace

from segue import Boundary, Engine, Options, Utterance
from segue.engine.vectors import unit_length
from segue.evaluation.live import run_live
from segue.methods import m3seg
from segue.methods.m3seg.learner import Learner, SegmentEncoder
from segue.methods.m3seg.offline import UNITS_AFTER, MaxPooling, mig_scores
from segue.methods.m3seg.tiling import depth_scores
from segue.models.encoder import MINILM
from segue.models.torch_encoder import Pretrained, own_pooling
from segue.schemas import BadModel, BadOptions, Score
from tests.speech import newscast

LIVE = Options(method="m3seg", profile="news")
OFFLINE = replace(LIVE, offline=True, encoder=MINILM[0])


def scores(options, document, step=None):
    engine, events = Engine(options, scores=True), document.events()
    outputs = []
    for first in range(0, len(events), step or len(events)):
        if first:
            engine.restore(engine.snapshot(document.name))
        outputs += engine.process(events[first : first + (step or len(events))])
    return [output.score for output in outputs if isinstance(output, Score)]


def topics(count=6, length=20):
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((count, 32), np.float32).repeat(length, axis=0)
    return unit_length(centres + rng.standard_normal(centres.shape, np.float32) / 2)


@pytest.mark.parametrize("change", [{}, {"adapt": False}, {"offline": True, "variant": "wide"}])
def test_it_finds_the_stories_of_a_newscast(change):
    (result,) = run_live([newscast()], replace(LIVE, **change))
    assert result.tally.matched >= 3
    assert result.tally.found <= 5


@pytest.mark.parametrize("variant", ["wide", "paper"])
def test_what_a_stream_learns_survives_a_restart(variant):
    options, document = replace(LIVE, variant=variant), newscast([*range(5)] * 3)
    learning = scores(options, document)
    assert scores(options, document, step=7) == learning
    frozen = scores(replace(options, adapt=False), document)
    assert frozen[:10] == learning[:10]
    assert frozen != learning


def test_any_encoder_runs_live_whatever_the_batches():
    options = replace(LIVE, pooling="cls")
    assert (
        scores(options, newscast([0, 1]), step=3)
        == scores(options, newscast([0, 1]))
        != scores(LIVE, newscast([0, 1]))
    )


def test_a_meetings_snapshot_is_small():
    engine = Engine(replace(LIVE, profile="meeting"))
    engine.process([Utterance(f"item {n}", n, n + 0.5, stream="s") for n in range(700)])
    assert len(engine.snapshot("s")) < 64_000


def test_offline_every_gap_over_delta_is_a_boundary():
    outputs = Engine(OFFLINE, scores=True).process(newscast([0, 1, 2]).events())
    over = [output.offset for output in outputs if isinstance(output, Score) and output.score >= 0.01]
    assert over
    assert [output.offset for output in outputs if isinstance(output, Boundary)] == over


@pytest.mark.parametrize("lines", [1, 2, 3, 4])
@pytest.mark.parametrize("change", [{}, {"variant": "tiling"}, {"adapt": False, "pooling": "sentence"}])
def test_offline_takes_the_shortest_transcripts(lines, change):
    document = newscast([0])
    del document.lines[lines:]
    assert len(scores(replace(OFFLINE, **change), document)) == lines - 1


def test_mig_is_equation_2():
    vectors = topics()
    model = Learner(vectors, steps=2)

    def y(first, last):
        """The paper counts from 1, and includes the last."""
        return model.spans(np.array([first - 1]), np.array([last]))[0]

    for i in (3, 21, 119):
        j = min(i - 1 + UNITS_AFTER, len(vectors))
        expected = y(1, i) @ y(i + 1, j) + y(1, i - 2) @ y(i - 1, j) - 2 * y(1, i - 1) @ y(i, j)
        assert mig_scores(model, len(vectors))[i - 1] == pytest.approx(expected, abs=1e-5)


def test_mig_peaks_where_the_topic_changes():
    assert mig_scores(Learner(topics(2, 30)), 60).argmax() == 30
    assert mig_scores(MaxPooling(topics(2, 30)), 60).argmax() == 30


def test_the_segment_encoder_is_a_transformer_layer():
    encoder, vectors = SegmentEncoder(32), torch.from_numpy(topics())
    span = vectors[5:17]
    whole = encoder.layer(
        torch.cat([span.mean(0, keepdim=True), span])[None], torch.arange(13).eq(0).expand(13, 13)
    )
    summary = encoder(vectors, torch.tensor([5]), torch.tensor([17]))
    torch.testing.assert_close(summary, torch.nn.functional.normalize(whole[:, 0]), atol=1e-5, rtol=0)


def test_info_nce_falls_as_it_learns():
    losses = Learner(topics(), steps=150).losses
    assert np.mean(losses[-20:]) < 0.9 * np.mean(losses[:20])


def test_only_valleys_have_a_depth():
    depths = depth_scores(np.array([5, 9, 1, 1, 8, 7, 9, 2], np.float32))
    assert np.flatnonzero(np.isfinite(depths)).tolist() == [2, 5]
    assert depths[2] > 0 > depths[5]
    assert not np.isfinite(depth_scores(np.ones(9, np.float32), 2)).any()


def test_poolings_are_those_of_the_last_layer():
    from transformers import AutoModel, AutoTokenizer

    text = "The river burst its banks."
    tokens = AutoTokenizer.from_pretrained(MINILM[0])(text, return_tensors="pt")
    states = AutoModel.from_pretrained(MINILM[0])(**tokens).last_hidden_state[0].detach()
    encoder = Pretrained(MINILM[0])
    for pooling, expected in {"mean": states.mean(0), "max": states.amax(0), "cls": states[0]}.items():
        np.testing.assert_allclose(encoder.embed(["Yes.", text], pooling)[1], expected, atol=1e-4)
    assert own_pooling(MINILM[0]) == "mean"


@pytest.mark.parametrize("change", [{"variant": "fsig"}, {"variant": "tiling"}, {"model": "fast"}])
def test_options_that_do_not_fit_are_refused(change):
    with pytest.raises(BadOptions):
        m3seg.load(replace(LIVE, **change))


def test_a_folder_that_holds_no_encoder_is_refused(tmp_path):
    with pytest.raises(BadModel, match="cannot load"):
        m3seg.load(replace(OFFLINE, encoder=str(tmp_path)))
    with pytest.raises(BadOptions, match="Sentence-BERT"):
        own_pooling(str(tmp_path))
