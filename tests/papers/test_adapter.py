import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from segue.engine.vectors import unit_length
from segue.methods.adapter import (
    BUFFER_PASSAGES,
    TEMPERATURE,
    AdapterState,
    Feed,
    adapt,
    draw_spans,
    info_nce_gradient,
)
from segue.schemas import BadSnapshot

WIDTH = 32
TOPICAL = 8


def talk(seed, units=300):
    """Vectors whose first dimensions follow a topic, while the others are noise."""
    rng = np.random.default_rng(seed)
    vectors = rng.standard_normal((units, WIDTH), np.float32)
    vectors[:, :TOPICAL] = rng.standard_normal((units // 20, TOPICAL)).repeat(20, axis=0) / 2
    return unit_length(vectors), rng.integers(1, 21, units).tolist()


@pytest.mark.parametrize("filled", [12, BUFFER_PASSAGES])
def test_the_gradient_is_autograds(filled):
    rng = np.random.default_rng(0)
    passages = rng.standard_normal((BUFFER_PASSAGES, WIDTH), np.float32)
    passages[filled:] = 0
    weights = rng.uniform(0.5, 1.5, WIDTH).astype(np.float32)
    spans, positives = draw_spans(filled, 3)

    learnt = torch.tensor(weights, requires_grad=True)
    encoded = torch.nn.functional.normalize(torch.tensor(passages[:filled]) * learnt)
    inside = torch.tensor(spans[:, :filled])
    logits = torch.nn.functional.normalize(inside @ encoded) @ encoded.T / TEMPERATURE
    targets = torch.tensor(positives.argmax(axis=1))
    torch.nn.functional.cross_entropy(logits.masked_fill(inside > 0, -torch.inf), targets).backward()

    (gradient,) = info_nce_gradient(passages[None], weights[None], spans[None], positives[None])
    np.testing.assert_allclose(gradient, learnt.grad, atol=1e-5)


def test_it_learns_which_dimensions_carry_the_topic():
    learning, frozen = AdapterState.new(WIDTH), AdapterState.new(WIDTH)
    adapt([Feed(learning, *talk(0))])
    adapt([Feed(frozen, *talk(0))], learn=False)
    assert learning.weights[:TOPICAL].min() > learning.weights[TOPICAL:].max()
    assert (frozen.weights == 1).all()


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.lists(st.integers(0, 300), max_size=6))
def test_outputs_do_not_depend_on_cuts_neighbours_or_a_restore(cuts):
    streams = [talk(seed) for seed in range(3)]
    alone = [adapt([Feed(AdapterState.new(WIDTH), *stream)])[0] for stream in streams]
    states, parts = [AdapterState.new(WIDTH) for _ in streams], []
    for first, end in zip([0, *sorted(cuts)], [*sorted(cuts), 300], strict=True):
        states = [AdapterState.load(state.dump()) for state in states]
        pairs = zip(states, streams, strict=True)
        parts.append(
            adapt([Feed(state, vectors[first:end], words[first:end]) for state, (vectors, words) in pairs])
        )
    np.testing.assert_array_equal(np.concatenate(parts, axis=1), alone)


def test_speech_that_only_repeats_itself_leaves_it_finite_and_small():
    state = AdapterState.new(384)
    (outputs,) = adapt([Feed(state, unit_length(np.ones((400, 384), np.float32)), [12] * 400)])
    assert np.isfinite(outputs).all()
    assert len(state.dump()) < 25_000


def test_a_damaged_state_is_refused():
    with pytest.raises(BadSnapshot):
        AdapterState.load(AdapterState.new(WIDTH).dump()[:-3])
