"""Sound, as input events. It needs the `audio` extra."""

from segue.schemas.errors import needs_extra

with needs_extra("audio"):
    from segue.audio.transcribe import transcribe

__all__ = ["transcribe"]
