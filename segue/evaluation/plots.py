"""Pictures: a transcript's scores, a BiLSTM's activations, and M3Seg's results by δ."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from segue.evaluation.metrics import Tally, summarise
from segue.methods.bilstm.model import Model
from segue.methods.m3seg.mig import DELTA
from segue.schemas import BadEvent, BadOptions, Score
from segue.schemas.errors import needs_extra

with needs_extra("eval"):
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# More than a picture has pixels for.
MOST_COLUMNS = 4000


class Curve(NamedTuple):
    """One stream's result. Positions are word offsets."""

    title: str
    scores: Sequence[Score]
    found: Sequence[int]
    labelled: Sequence[int]


def plot_scores(curve: Curve, path: Path, activations: tuple[Model, Sequence[str]] | None = None) -> None:
    """Draw the score of each gap; under it, given a model and the stream's words, its activations."""
    figure = Figure(figsize=(12, 10 if activations else 4), layout="constrained")
    top, *others = figure.subplots(4 if activations else 1, sharex=True, squeeze=False)[:, 0]
    offsets, scores = [score.offset for score in curve.scores], [score.score for score in curve.scores]
    top.plot(offsets, scores, linewidth=0.8, label="score")
    top.plot(curve.found, np.interp(curve.found, offsets, scores), "v", color="tab:red", label="found")
    _mark(top, curve.labelled, "labelled")
    top.set_title(curve.title, parse_math=False)
    top.set_ylabel("confidence")
    top.legend(loc="upper left", bbox_to_anchor=(1, 1))
    if activations:
        _draw_activations(others, *activations, curve.labelled or curve.found)
    figure.axes[-1].set_xlabel("words")
    _save(figure, path)


def plot_thresholds(
    deltas: Sequence[float], curves: Mapping[str, Sequence[Sequence[Tally]]], path: Path
) -> None:
    """Pk and the mean number of segments at each δ, for each corpus."""
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    errors, counts = figure.subplots(1, 2, sharex=True)
    for name, results in curves.items():
        (line,) = errors.plot(deltas, [summarise(tallies).pk for tallies in results], "o-", label=name)
        errors.axhline(summarise(results[0]).floor, color=line.get_color(), linestyle="--")
        counts.plot(deltas, [np.mean([tally.found + 1 for tally in tallies]) for tallies in results], "o-")
        labelled = np.mean([tally.labelled + 1 for tally in results[0]])
        counts.axhline(labelled, color=line.get_color(), linestyle="--")
    errors.set(xscale="log", xlabel="δ", ylabel="Pk (dashed: no boundary)")
    counts.set(yscale="log", xlabel="δ", ylabel="segments (dashed: labelled)")
    for axes in (errors, counts):
        axes.axvline(DELTA, color="grey", linewidth=0.6)
    if curves:
        errors.legend()
    _save(figure, path)


def _draw_activations(
    panels: Sequence[Axes], model: Model, words: Sequence[str], marks: Sequence[int]
) -> None:
    by_word = [model.lexicon.rows(word) for word in words]
    rows = [row for word in by_word for row in word]
    if not rows:
        raise BadEvent("the transcript has only stop words, so there are no activations to draw")
    layers = {
        "word vectors": model.lexicon.vectors(rows),
        "forward LSTM": model.forward.activations(rows),
        "backward LSTM": model.backward.activations(rows[::-1])[::-1],
    }
    # A stop word shows the content word before it, so that all panels share one axis.
    latest = np.maximum(np.fromiter(accumulate(map(len, by_word)), np.intp) - 1, 0)
    columns = latest[:: 1 + len(words) // MOST_COLUMNS]
    for axes, (name, values) in zip(panels, layers.items(), strict=True):
        limit = float(np.quantile(np.abs(values[columns]), 0.97))
        extent = (0, len(words), 0, values.shape[1])
        axes.imshow(values[columns].T, "RdBu_r", aspect="auto", vmin=-limit, vmax=limit, extent=extent)
        axes.set_ylabel(name)
        _mark(axes, marks)


def _mark(axes: Axes, offsets: Sequence[int], label: str | None = None) -> None:
    if offsets:
        axes.vlines(
            offsets, 0, 1, "black", linewidth=0.9, label=label or "", transform=axes.get_xaxis_transform()
        )


def _save(figure: Figure, path: Path) -> None:
    try:
        figure.savefig(path, dpi=100)
    except (OSError, ValueError) as error:
        raise BadOptions(f"cannot write {path}: {error}") from error
