"""The figures of `segue eval`, as rows and as Markdown tables."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import msgspec
import numpy as np

from segue.evaluation.live import Result, delay_seconds
from segue.evaluation.metrics import Tally, correctness, interval, summarise

CONFIDENCE_BANDS = (0.0, 0.3, 0.5, 0.6, 0.7, 0.75, 0.85, 0.95, 1.01)


class Row(msgspec.Struct):
    corpus: str
    run: str
    documents: int
    pk: float
    pk_interval: tuple[float, float]
    window_diff: float
    f1: float
    f1_interval: tuple[float, float]
    count_ratio: float
    floor: float
    delay_median: float | None
    delay_95: float | None


def row(corpus: str, run: str, tallies: Sequence[Tally], delays: Sequence[float] = ()) -> Row:
    summary = summarise(tallies)
    median, high = np.percentile(delays, [50, 95]).tolist() if delays else (None, None)
    return Row(
        corpus,
        run,
        len(tallies),
        summary.pk,
        interval(tallies, lambda resampled: resampled.pk),
        summary.window_diff,
        summary.f1,
        interval(tallies, lambda resampled: resampled.f1),
        summary.count_ratio,
        summary.floor,
        median,
        high,
    )


def live_row(corpus: str, run: str, results: Sequence[Result]) -> Row:
    delays = [delay_seconds(boundary) for result in results for boundary in result.boundaries]
    return row(corpus, run, [result.tally for result in results], delays)


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in (header, ["---"] * len(header), *rows))


def table(rows: Sequence[Row]) -> str:
    return markdown(
        [
            "Corpus",
            "Run",
            "Pk (95% interval)",
            "WD",
            "F1 (95% interval)",
            "Count ratio",
            "No-boundary Pk",
            "Delay: median, 95th",
        ],
        (
            [
                row.corpus,
                row.run,
                "{:.3f} ({:.2f}–{:.2f})".format(row.pk, *row.pk_interval),
                f"{row.window_diff:.3f}",
                "{:.3f} ({:.2f}–{:.2f})".format(row.f1, *row.f1_interval),
                f"{row.count_ratio:.2f}",
                f"{row.floor:.3f}",
                "" if row.delay_median is None else f"{row.delay_median:.0f} s, {row.delay_95:.0f} s",
            ]
            for row in rows
        ),
    )


def calibration_table(results: Sequence[Result], sub_topics: bool = False) -> str:
    """How often the boundaries in each band of confidence are right."""
    confidences = np.array([boundary.confidence for result in results for boundary in result.boundaries])
    right = np.array(
        [
            verdict
            for result in results
            for verdict in correctness(
                result.document, [boundary.offset for boundary in result.boundaries], sub_topics
            )
        ]
    )
    rows = []
    for low, high in pairwise(CONFIDENCE_BANDS):
        band = (confidences >= low) & (confidences < high)
        if band.any():
            rows.append(
                [
                    f"{low:.2f}–{min(high, 1):.2f}",
                    band.sum(),
                    f"{confidences[band].mean():.2f}",
                    f"{right[band].mean():.2f}",
                ]
            )
    return markdown(["Confidence", "Boundaries", "Mean confidence", "Share right"], rows)
