"""The names of the input formats."""

from segue.schemas.errors import BadOptions

VENDORS = (
    *("deepgram", "aws", "google", "azure", "assemblyai", "speechmatics", "openai", "vosk", "whisper"),
    *("elevenlabs", "gladia", "soniox", "whisperlive", "pipecat", "livekit"),
)
FEED_FORMATS = ("events", *VENDORS, "json")
"""Formats made of JSON messages, which Kafka and the WebSocket can carry too."""
FILE_FORMATS = (
    *FEED_FORMATS,
    *("vtt", "srt", "sbv", "ass", "ttml", "sami", "scc", "youtube", "ctm", "csv", "docx", "html", "text"),
)


def check_format(name: str | None, choices: tuple[str, ...]) -> None:
    if name is not None and name not in choices:
        raise BadOptions(f"unknown input format {name!r}: the choices are {', '.join(choices)}")
