"""The threshold that follows a stream, and `pace`, on ratings of known shape."""

import numpy as np
import pytest

from segue import Boundary, Engine, Options, Start
from segue.engine.decide import MEAN_OVER_USUAL, Course, Gaps, cuts
from segue.engine.scorer import Head, Tuning
from segue.engine.transcript.units import Unit
from segue.engine.vectors import sigmoid
from tests.evaluation.test_accuracy import show

TUNING = Tuning(threshold=0.35, reach=40, shortest=30, usual=300, give=1.0, firm=1.5)
SECONDS_A_UNIT = 5


def boundaries(logits, options=Options(), batch=None):  # noqa: B008
    times = [SECONDS_A_UNIT * number for number in range(len(logits))]
    units = [
        Unit("words", 12, 12 * n, time, time + 4, True, None, None, True) for n, time in enumerate(times)
    ]
    ahead = np.lib.stride_tricks.sliding_window_view(np.append(logits, [-np.inf] * 7), 8)
    horizons = [min(gap + 8, len(units)) for gap in range(len(units))]
    head, course, found = Head(sigmoid(logits), ahead), Course(), []
    for first in range(0, len(units), batch or len(units)):
        end = min(len(units), first + (batch or len(units)))
        gaps = Gaps(units, first, horizons[first:end], head.rows(first, end), [TUNING] * (end - first))
        more, course = cuts(gaps, course, options)
        found += [cut.gap for cut in more]
    return found


def noise(level, hours=3):
    return np.random.default_rng(0).normal(level, 1.2, hours * 3600 // SECONDS_A_UNIT)


def test_a_show_that_marks_its_changes_faintly_still_gets_chapters():
    logits = np.full(720, -5.0)
    logits[60::60] = -1.2
    assert len(boundaries(logits)) >= 7
    assert boundaries(logits, Options(threshold=TUNING.threshold)) == []


def test_hours_with_no_sign_of_a_change_stay_whole():
    assert boundaries(noise(-5).clip(max=-2)) == []


@pytest.mark.parametrize("level", [-4, -2.5, -1])
@pytest.mark.parametrize("pace", [120, 300, 900])
def test_pace_sets_the_count_however_sure_the_model_is(level, pace):
    count = len(boundaries(noise(level, hours=6), Options(pace=pace)))
    assert 0.75 <= count / (6 * 3600 / pace / MEAN_OVER_USUAL) <= 1.3


@pytest.mark.parametrize("options", [Options(), Options(pace=200)])
def test_batching_changes_no_cut(options):
    logits = noise(-2.5, hours=1)
    assert boundaries(logits, options, batch=7) == boundaries(logits, options) != []


def test_a_streams_own_pace_reaches_the_decision():
    def count(pace):
        outputs = Engine(Options(model="fast")).process(
            [Start(stream="interview", pace=pace), *show("interview").events()]
        )
        return sum(isinstance(output, Boundary) for output in outputs)

    assert count(30) > count(120) > count(3000)
