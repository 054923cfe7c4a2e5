"""The curve of accuracy against delay."""

from collections.abc import Sequence
from pathlib import Path

from segue.evaluation.report import Row
from segue.schemas.errors import needs_extra

with needs_extra("eval"):
    from matplotlib.figure import Figure


def plot_delays(rows: Sequence[Row], path: Path) -> None:
    """One line a corpus, over its rows' runs in order."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, (field, label) in zip(figure.subplots(1, 2), [("f1", "F1"), ("pk", "Pk")], strict=True):
        for corpus in dict.fromkeys(row.corpus for row in rows):
            own = [row for row in rows if row.corpus == corpus]
            axes.plot(
                [row.run for row in own], [getattr(row, field) for row in own], marker="o", label=corpus
            )
        axes.set(xlabel="Delay", ylabel=label)
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    figure.savefig(path, dpi=90)
