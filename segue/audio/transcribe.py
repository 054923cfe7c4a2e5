"""Transcribes sound with Whisper, a piece at a time, cutting at pauses."""

from collections.abc import Iterator
from functools import lru_cache
from typing import BinaryIO

import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.vad import VadOptions, get_speech_timestamps

from segue.audio.capture import RATE, Samples, capture
from segue.audio.models import whisper_folder
from segue.schemas import BadOptions, End, InputEvent, SegueError, Tick, Word
from segue.schemas.read.sounds import without_sounds

# Whisper takes as long over a short piece as over its full 30 s, so only live sound is cut shorter.
RECORDED_PIECE = 28.0
LIVE_PIECE = 10.0
SURE_OF_LANGUAGE = 0.8
_PAUSES = VadOptions(min_silence_duration_ms=120, speech_pad_ms=50)


def transcribe(
    source: str | BinaryIO,
    stream: str,
    model: str = "base",
    language: str | None = None,
    piece_seconds: float = RECORDED_PIECE,
    demuxer: str | None = None,
) -> Iterator[list[InputEvent]]:
    """Yield each piece's words and a tick, and at last the stream's end."""
    language = language and language.replace("_", "-").partition("-")[0].lower()
    clock = 0.0
    try:
        for piece, has_speech in _pieces(capture(source, demuxer), int(piece_seconds * RATE)):
            words: list[InputEvent] = []
            # Whisper makes up text for silence and music.
            if has_speech:
                words, language = _recognise(_load(model), piece, clock, stream, language)
            clock += len(piece) / RATE
            yield [*words, Tick(round(clock, 3), stream=stream)]
    except SegueError:
        if clock:
            yield [End(stream=stream)]
        raise
    yield [End(stream=stream)]


@lru_cache(maxsize=1)
def _load(model: str) -> WhisperModel:
    return WhisperModel(str(whisper_folder(model)), device="cpu", compute_type="int8")


def _recognise(
    whisper: WhisperModel, piece: Samples, clock: float, stream: str, language: str | None
) -> tuple[list[InputEvent], str | None]:
    """A piece's words, and the language to go on with."""
    if language is not None and language not in whisper.supported_languages:
        raise BadOptions(f"this Whisper model does not know the language {language!r}")
    segments, found = whisper.transcribe(
        piece, language, beam_size=1, word_timestamps=True, condition_on_previous_text=False
    )
    words: list[Word] = []
    for heard in (word for segment in segments for word in segment.words):
        start, end = (
            round(clock + min(float(time), len(piece) / RATE), 3) for time in (heard.start, heard.end)
        )
        if words and heard.word.isascii() and not heard.word.startswith(" "):
            # The rest of a word, as in "twenty" and "-five".
            words[-1].text += heard.word
            words[-1].end = end
        elif text := without_sounds(heard.word):
            words.append(Word(text, start, max(start, end), stream=stream))
    return [*words], found.language if found.language_probability >= SURE_OF_LANGUAGE else language


def _pieces(blocks: Iterator[Samples], length: int) -> Iterator[tuple[Samples, bool]]:
    """Pieces of about `length` samples at most, and whether each holds speech."""
    held = np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        if len(held) >= length:
            speech = get_speech_timestamps(held, _PAUSES)
            # Speech that runs to the end may stop in mid-word, so it goes with the next piece.
            cut = len(held)
            if speech and speech[-1]["end"] > len(held) - RATE // 4 and speech[-1]["start"] > length // 4:
                cut = speech.pop()["start"]
            yield held[:cut], bool(speech)
            held = held[cut:]
    if len(held):
        yield held, bool(get_speech_timestamps(held, _PAUSES))
