"""Events in and out, and the files that hold them. This package imports nothing else of Segue's."""

from segue.schemas.errors import (
    BadEvent,
    BadModel,
    BadOptions,
    BadSnapshot,
    MissingExtra,
    ModelPending,
    SegueError,
)
from segue.schemas.inputs import Break, End, InputEvent, Speaker, Speech, Start, Tick, Utterance, Word
from segue.schemas.lines import Line
from segue.schemas.outputs import Boundary, Hint, Notice, OutputEvent, Score, Section, Segment
from segue.schemas.summaries import Excerpt, Summary

__all__ = [
    "BadEvent",
    "BadModel",
    "BadOptions",
    "BadSnapshot",
    "Boundary",
    "Break",
    "End",
    "Excerpt",
    "Hint",
    "InputEvent",
    "Line",
    "MissingExtra",
    "ModelPending",
    "Notice",
    "OutputEvent",
    "Score",
    "Section",
    "Segment",
    "SegueError",
    "Speaker",
    "Speech",
    "Start",
    "Summary",
    "Tick",
    "Utterance",
    "Word",
]
