"""Errors that a user can act on. No message holds transcript text, so all of them may be logged."""

from collections.abc import Iterator
from contextlib import contextmanager


class SegueError(Exception):
    """The base of every error that commands print as one line."""


class BadEvent(SegueError):
    """An input event or file cannot be read."""


class BadOptions(SegueError):
    """Options are out of range, or contradict each other."""


class BadModel(SegueError):
    """A model is missing, or this version cannot open it."""


class ModelPending(SegueError):
    """A model is not there yet. If an attempt has `failed`, the message says why, and another will follow."""

    def __init__(self, message: str, failed: bool = False) -> None:
        super().__init__(message)
        self.failed = failed


class BadSnapshot(SegueError):
    """A snapshot is damaged, or comes from a later version."""


class MissingExtra(SegueError):
    """A feature needs packages that the base install leaves out."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into a message that names the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"this needs the '{extra}' extra ({error.name} is missing): pip install '.[{extra}]' in a clone"
        ) from error
