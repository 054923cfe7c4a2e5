"""Recordings, and their words. It needs the `audio` extra."""

from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from segue.schemas import BadEvent, InputEvent, MissingExtra
from segue.schemas.errors import needs_extra
from segue.web.desk.store import UNFINISHED
from segue.web.threads import in_background

# FFmpeg also reads playlists, which would let an upload name other files and hosts.
_CONTAINERS = "aac,ac3,aiff,amr,asf,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,mxf,ogg,w64,wav,wv"


class Sound(NamedTuple):
    source: str | BinaryIO
    demuxer: str
    seconds: float | None = None
    """None for live sound."""


def probe(path: Path, label: str) -> tuple[str, float]:
    """A recording's demuxer and length. The length is 0 if it is not known."""
    try:
        with needs_extra("audio"):
            import av
    except MissingExtra as error:
        raise BadEvent(f"{label}: this is not text. If it is sound or video, {error}") from error
    try:
        with av.open(
            f"file:{path}", options={"format_whitelist": _CONTAINERS}, metadata_errors="ignore"
        ) as file:
            if not file.streams.audio:
                raise BadEvent(f"{label}: it has no sound")
            return file.format.name.partition(",")[0], (file.duration or 0) / av.time_base
    except av.FFmpegError as error:
        raise BadEvent(f"{label}: this is no transcript, sound or video that can be read") from error


async def heard(
    sound: Sound, stream: str, whisper: str, language: str | None
) -> AsyncIterator[list[InputEvent]]:
    """Each piece's words and a tick, and at last the stream's end."""

    def first() -> Iterator[list[InputEvent]]:
        from segue.audio.transcribe import LIVE_PIECE, RECORDED_PIECE, transcribe

        piece = LIVE_PIECE if sound.seconds is None else RECORDED_PIECE
        return transcribe(sound.source, stream, whisper, language, piece, sound.demuxer)

    pieces = await in_background(first)
    while (events := await in_background(lambda: next(pieces, None))) is not None:
        yield events


def make_seekable(path: Path, demuxer: str) -> None:
    """Give a browser's recording the length and the index that it was sent without."""
    import av

    draft = path.with_suffix(UNFINISHED)
    draft.touch(0o600)
    try:
        with (
            av.open(f"file:{path}", format=demuxer) as source,
            av.open(f"file:{draft}", "w", format=path.suffix[1:]) as target,
        ):
            copy = target.add_stream_from_template(source.streams.audio[0])
            for packet in source.demux(audio=0):
                if packet.dts is not None:
                    packet.stream = copy
                    target.mux(packet)
        draft.replace(path)
    except (av.FFmpegError, IndexError):
        draft.unlink()
