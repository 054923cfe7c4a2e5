from pathlib import Path

import pytest

from segue import Boundary, Engine, Options, Segment, Start
from segue.engine.snapshot import FORMAT_VERSION
from segue.schemas import BadSnapshot
from tests.speech import newscast, story_offsets

STORED = Path(__file__).with_name("snapshots")
CUT = 15


def opening():
    """What the stored snapshots had read."""
    return [
        Start(stream="news", session="stored", profile="news", metadata={"desk": 4}),
        *newscast().events()[:CUT],
    ]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_snapshot_of_each_format_version_opens_whole(version):
    document, engine = newscast(), Engine()
    assert engine.restore((STORED / f"version-{version}.bin").read_bytes()) == "news"
    outputs = engine.process(document.events()[CUT:])
    boundaries = [output for output in outputs if isinstance(output, Boundary)]
    assert [(found.index, found.offset) for found in boundaries] == list(
        enumerate(story_offsets(document), 1)
    )[1:]
    assert (outputs[-1].session, outputs[-1].metadata) == ("stored", {"desk": 4})
    assert outputs[-1].end_offset == document.offsets()[-1]


@pytest.mark.parametrize(
    "later",
    [
        Options(model="fast"),
        Options(method="bilstm"),
        Options(method="m3seg"),
        Options(delay=5),
        Options(adapt=True),
    ],
)
def test_a_restore_under_other_options_loses_no_text_and_repeats_no_boundary(later):
    document, first, second = newscast(), Engine(), Engine(later)
    outputs = first.process(opening())
    second.restore(first.snapshot("news"))
    outputs += second.process(document.events()[CUT:])
    closed = [output for output in outputs if isinstance(output, Segment) and output.status == "closed"]
    assert [segment.offset for segment in closed] == [0, *(segment.end_offset for segment in closed[:-1])]
    assert closed[-1].end_offset == document.offsets()[-1]
    assert [output.index for output in outputs if isinstance(output, Boundary)] == list(range(1, len(closed)))
    assert len(closed) > 2


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "version"),
        (lambda data: b"\x09" + data[1:], "later"),
        (lambda data: data[:-50], "damaged"),
    ],
)
def test_a_bad_snapshot_is_refused(spoil, cause):
    engine = Engine()
    engine.process(opening())
    with pytest.raises(BadSnapshot, match=cause):
        engine.restore(spoil(engine.snapshot("news")))
