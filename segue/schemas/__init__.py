"""Events in and out, and the files that hold them. This package imports nothing else of Segue's."""

from segue.schemas.errors import BadEvent, BadModel, BadOptions, BadSnapshot, MissingExtra, SegueError
from segue.schemas.inputs import Break, End, InputEvent, Speech, Start, Tick, Utterance, Word
from segue.schemas.outputs import Boundary, Notice, OutputEvent, Score, Segment

__all__ = [
    "BadEvent",
    "BadModel",
    "BadOptions",
    "BadSnapshot",
    "Boundary",
    "Break",
    "End",
    "InputEvent",
    "MissingExtra",
    "Notice",
    "OutputEvent",
    "Score",
    "Segment",
    "SegueError",
    "Speech",
    "Start",
    "Tick",
    "Utterance",
    "Word",
]
