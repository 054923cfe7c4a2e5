import pytest
import segeval
from hypothesis import given, settings
from hypothesis import strategies as st

from segue.corpora.documents import Document, Line
from segue.evaluation.metrics import summarise, tally, window_errors


def masses(boundaries, lines):
    return [end - start for start, end in zip([0, *boundaries], [*boundaries, lines], strict=True)]


@settings(max_examples=200, derandomize=True, database=None)
@given(st.integers(12, 90), st.data())
def test_pk_and_window_diff_equal_segevals(lines, data):
    reference, found = (sorted(data.draw(st.sets(st.integers(1, lines - 1), max_size=8))) for _ in range(2))
    expected = [
        float(metric(masses(found, lines), masses(reference, lines)))
        for metric in (segeval.pk, segeval.window_diff)
    ]
    assert window_errors(reference, found, lines) == pytest.approx(expected)


def document(profile, timed=False):
    """Forty lines of ten words and ten seconds, with new topics on lines 10 and 30."""
    lines = [
        Line("word " * 10, start=10.0 * n if timed else None, boundary=n in (0, 10, 30)) for n in range(40)
    ]
    return Document("d", lines, profile)


@pytest.mark.parametrize(
    ("profile", "timed", "found", "matched"),
    [
        ("news", False, [124], 1),
        ("news", False, [126], 0),
        ("news", False, [90, 110], 1),
        ("meeting", True, [130, 340], 1),
        ("podcast", False, [170, 380], 1),
    ],
)
def test_matches_are_one_to_one_within_the_tolerance(profile, timed, found, matched):
    assert tally(document(profile, timed), found).matched == matched


def test_f1_and_the_count_ratio_are_pooled_over_documents():
    summary = summarise([tally(document("news"), [100, 300]), tally(document("news"), [])])
    assert (summary.f1, summary.count_ratio) == (pytest.approx(2 / 3), 0.5)
    assert summary.pk == summary.floor / 2
