"""Google Cloud Speech, v1 and v2: streaming responses, and batch responses."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta, convert

from segue.schemas.errors import BadEvent
from segue.schemas.feed_state import FeedState
from segue.schemas.vendors.failures import failure
from segue.schemas.vendors.phrases import (
    Flattened,
    Label,
    Phrase,
    Time,
    Token,
    flatten_keys,
    in_time_order,
    letters,
)


class _Parts(Flattened):
    seconds: Time = 0.0
    nanos: Time = 0.0


_Duration = Annotated[str, Meta(pattern=r"^\d{1,9}(\.\d{1,9})?s$")] | _Parts | None
_NO_SPEECH_KEYS = ("speechEventType", "speech_event_type", "totalBilledTime", "total_billed_time")
_RESULT_KEYS = ("alternatives", "isfinal", "resultendtime", "resultendoffset", "languagecode")
_FILE_KEYS = ("inlineresult", "cloudstorageresult", "transcript", "uri", "error")


class _Word(Flattened):
    word: str = ""
    start_time: _Duration = None
    end_time: _Duration = None
    start_offset: _Duration = None
    end_offset: _Duration = None
    speaker_label: Label = None
    speaker_tag: int = 0


class _Alternative(Flattened):
    transcript: str = ""
    confidence: float | None = None
    words: Sequence[_Word] = ()


class _Result(Flattened):
    alternatives: Sequence[_Alternative] = ()
    is_final: bool | None = None
    stability: float | None = None
    result_end_time: _Duration = None
    result_end_offset: _Duration = None
    channel_tag: int = 0

    @property
    def best(self) -> _Alternative:
        return self.alternatives[0] if self.alternatives else _Alternative()

    @property
    def end(self) -> float | None:
        return _seconds(self.result_end_time or self.result_end_offset)


class _Response(Flattened):
    results: Sequence[_Result] = ()


def recognises(message: dict[str, Any]) -> bool:
    results = message.get("results")
    if "text" in message:
        return False
    if isinstance(results, dict):
        return bool(results) and all(
            "://" in uri and _has_any(file, _FILE_KEYS) for uri, file in results.items()
        )
    if isinstance(results, list) and (not results or results[0] == {} or _has_any(results[0], _RESULT_KEYS)):
        return True
    return any(key in message for key in _NO_SPEECH_KEYS)


def read(message: dict[str, Any], state: FeedState) -> list[Phrase]:
    if isinstance(files := message.get("results"), dict):
        return _read_files([flatten_keys(file) for file in files.values()])
    results = convert(flatten_keys(message), _Response, strict=False).results
    if any(result.is_final is not None or result.stability is not None for result in results):
        state.flags_finals = True
    elif results and not state.flags_finals and _is_batch(results, message):
        return _read_batch(results)
    phrases = [_final(result) for result in results if result.is_final]
    if interim := [result for result in results if not result.is_final]:
        text = "".join(result.best.transcript for result in interim)
        phrases.append(Phrase(text, end=interim[-1].end, final=False, channel=_channel(interim[-1])))
    return phrases


def _has_any(value: Any, keys: tuple[str, ...]) -> bool:
    return isinstance(value, dict) and any(key.replace("_", "").lower() in keys for key in value)


def _is_batch(results: Sequence[_Result], message: dict[str, Any]) -> bool:
    """Protobuf leaves out a false `isFinal`, so a partial is told by what it lacks.

    It has no words and no confidence, not even one of zero, and its pieces all end at one time.
    """
    ends = {result.end for result in results}
    billed = _has_any(message, ("totalbilledtime",)) or _has_any(
        message.get("metadata"), ("totalbilledduration",)
    )
    detailed = any(result.best.words or result.best.confidence is not None for result in results)
    return detailed or billed or len(ends) > 1 or (len(results) > 1 and ends == {None})


def _read_files(files: list[dict[str, Any]]) -> list[Phrase]:
    """The recordings of a `BatchRecognizeResponse`, one after the other."""
    phrases: list[Phrase] = []
    for file in files:
        inline = file.get("inlineresult")
        transcript = (inline.get("transcript") if isinstance(inline, dict) else None) or file.get(
            "transcript"
        )
        results = convert(transcript or {}, _Response, strict=False).results
        shift = max((phrase.end or 0.0 for phrase in phrases), default=0.0)
        phrases += [phrase.later_by(shift) for phrase in (_read_batch(results) if results else ())]
    if not phrases:
        if error := next(filter(None, map(failure, files)), None):
            raise error
        if any(file.get("cloudstorageresult") or file.get("uri") for file in files):
            raise BadEvent("google: the transcript is in Cloud Storage: fetch the file that `uri` names")
    return phrases


def _read_batch(results: Sequence[_Result]) -> list[Phrase]:
    # With diarization, the last result lists every word of the recording again, now with its speaker.
    last = results[-1].best
    tokens = _tokens(last.words)
    if len(letters("".join(token.text for token in tokens))) > len(letters(last.transcript)):
        return [Phrase(" ".join(token.text for token in tokens), tokens=tokens)]
    return in_time_order([_final(result) for result in results if result.best.transcript])


def _final(result: _Result) -> Phrase:
    # With diarization, `words` starts again from the beginning, so take only those of the new text.
    words = result.best.words
    first, wanted = len(words), len(letters(result.best.transcript))
    while first and wanted > 0:
        first -= 1
        wanted -= len(letters(_spelling(words[first])))
    return Phrase(
        result.best.transcript, end=result.end, tokens=_tokens(words[first:]), channel=_channel(result)
    )


def _tokens(words: Sequence[_Word]) -> list[Token]:
    tokens = []
    for word in words:
        start, end = (
            _seconds(word.start_time or word.start_offset),
            _seconds(word.end_time or word.end_offset),
        )
        if start is None and end is not None:
            start = 0.0
        tokens.append(Token(_spelling(word), start, end, word.speaker_label or word.speaker_tag or None))
    return tokens


def _spelling(word: _Word) -> str:
    """Japanese words come with their reading, after a bar."""
    return word.word.partition("|")[0]


def _channel(result: _Result) -> str:
    return str(result.channel_tag) if result.channel_tag else ""


def _seconds(duration: _Duration) -> float | None:
    if isinstance(duration, _Parts):
        return duration.seconds + duration.nanos / 1e9
    return None if duration is None else float(duration.removesuffix("s"))
