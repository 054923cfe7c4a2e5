"""Helpers that read input as users do."""

import io
import json

import pytest
from click.testing import CliRunner

from segue.cli import main
from segue.engine.scribe import Scribe
from segue.schemas import BadEvent, End, Speech
from segue.schemas.files import read_batches
from segue.schemas.lines import splice
from tests.formats.messages import bare


class Trickle(io.RawIOBase):
    """A pipe that gives a few bytes at a time."""

    def __init__(self, data):
        self._data = io.BytesIO(data)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self._data.readinto(memoryview(buffer)[:7])


def read(content, source_format=None):
    """A file's events. They must be the same when it trickles through a pipe."""
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=2)
    data = content.encode() if isinstance(content, str) else content
    whole, trickled = (
        [event for batch in read_batches(source, "file", "s", source_format) for event in batch]
        for source in (io.BytesIO(data), Trickle(data))
    )
    assert whole == trickled
    return whole


def read_damaged(content, message):
    """The events of a file that is reported as damaged once they have all been given."""
    events = []
    with pytest.raises(BadEvent, match=message):
        for batch in read_batches(
            io.BytesIO(content.encode() if isinstance(content, str) else content), "file", "s"
        ):
            events += batch
    assert not events or isinstance(events[-1], End)
    return events


def transcript(events):
    """The lines that count, once the engine has put a stream's events in order."""
    lines = []
    for line in Scribe().process([*events, End(stream="s")]):
        splice(lines, line)
    return lines


def finals(events):
    return [event for event in events if isinstance(event, Speech) and event.final]


def said(events):
    return " ".join(event.text for event in finals(events))


def bare_words(text):
    return " ".join(map(bare, text.split()))


def rows(events):
    return [(event.text, event.start, event.end, event.speaker) for event in finals(events)]


def segue(*arguments, status=0, **settings):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **settings)
    assert result.exit_code == status, result.stderr
    return result


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]
