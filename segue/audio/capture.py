"""Anything that FFmpeg opens, as mono samples."""

import sys
import threading
from collections.abc import Iterator
from queue import Queue
from typing import BinaryIO

import av
import numpy as np
from numpy.typing import NDArray

from segue.schemas import BadEvent
from segue.schemas.files import shown_name

RATE = 16000
Samples = NDArray[np.float32]

# A live source does not wait, so it is read on while Whisper works, up to this far ahead.
BUFFER_SECONDS = 600
_BLOCKS_PER_SECOND = 4
_TIMEOUT_SECONDS = 30.0


def capture(source: str | BinaryIO, demuxer: str | None = None) -> Iterator[Samples]:
    """Yield a source's sound as it arrives. `-` is standard input."""
    blocks: Queue[Samples | Exception | None] = Queue(BUFFER_SECONDS * _BLOCKS_PER_SECOND)
    abandoned = threading.Event()

    def pump() -> None:
        try:
            for block in _decode(source, demuxer):
                if abandoned.is_set():
                    return
                blocks.put(block)
            blocks.put(None)
        except Exception as error:  # It is raised again on the reader's thread.
            blocks.put(error)

    threading.Thread(target=pump, daemon=True).start()
    try:
        while (block := blocks.get()) is not None:
            if isinstance(block, av.FFmpegError | OSError | ValueError):
                cause = getattr(block, "strerror", block)
                raise BadEvent(
                    f"{_name(source)} is no transcript or sound that can be read: {cause}"
                ) from None
            if isinstance(block, Exception):
                raise block
            yield block
    finally:
        abandoned.set()
        # This frees the pump, if it waits for room.
        while not blocks.empty():
            blocks.get()


def _name(source: str | BinaryIO) -> str:
    if not isinstance(source, str):
        return "the sound"
    # A URL may hold a password, so only a file is named.
    return "the source" if "://" in source else shown_name(source.removeprefix("file:"))


def _decode(source: str | BinaryIO, demuxer: str | None) -> Iterator[Samples]:
    resampler = av.AudioResampler("flt", "mono", RATE, frame_size=RATE // _BLOCKS_PER_SECOND)
    location = f"pipe:{sys.stdin.fileno()}" if source == "-" else source
    timeout = _TIMEOUT_SECONDS if isinstance(source, str) and "://" in source else None
    with av.open(location, "r", format=demuxer, timeout=timeout, metadata_errors="ignore") as container:
        if not container.streams.audio:
            raise ValueError("it has no audio track")
        for packet in container.demux(container.streams.audio[0]):
            try:
                frames = packet.decode()
            except av.InvalidDataError:
                # Broadcasts lose a packet now and then.
                continue
            for frame in frames:
                frame.pts = None
                yield from map(_samples, resampler.resample(frame))
    yield from map(_samples, resampler.resample(None))


def _samples(frame: av.AudioFrame) -> Samples:
    return np.asarray(frame.to_ndarray()[0], np.float32)
