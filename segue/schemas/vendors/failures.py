"""A recogniser's own error messages, which would otherwise look like silence."""

from typing import Any

from segue.schemas.errors import BadEvent
from segue.schemas.read.source import printable

_ERROR_TYPES = ("error", "error-response", "stt_error", "configurefailure")
_AZURE_DETAILS = ("errorDetails", "error_details", "ErrorDetails")
_ERROR_KEYS = frozenset(("error", "error_code", "error_message", "err_code", "err_msg", *_AZURE_DETAILS))
_AZURE_ERRORS = ("Error", "BadRequest", "Forbidden", "TooManyRequests")
_CODE_KEYS = (
    *("code", "error_code", "err_code", "message_type"),
    *("RecognitionStatus", "__type", "type", "status"),
)
_TEXT_KEYS = (
    *("error_message", "err_msg", *_AZURE_DETAILS, "description", "reason"),
    *("error", "message", "Message", "FailureReason", "detail"),
)
_SAY_NOTHING = ("error", "")


class VendorError(BadEvent):
    """The message is a recogniser's report of its own failure. The messages after it can still be read."""


def failure(message: dict[str, Any]) -> VendorError | None:
    """The error that a message reports, in any vendor's shape."""
    if _has_speech(message):
        return None
    # Amazon wraps an error in its name.
    if len(message) == 1 and (name := next(iter(message))).endswith("Exception"):
        inner = message[name]
        return reported({"code": name} | (inner if isinstance(inner, dict) else {}))
    if (
        any(
            str(message.get(key))[:20].lower() in _ERROR_TYPES
            for key in ("type", "message", "status")
            if isinstance(message.get(key), str)
        )
        or any(_is_set(message[key]) for key in _ERROR_KEYS.intersection(message))
        or message.keys() in ({"Message"}, {"detail"})
        or message.get("RecognitionStatus") in _AZURE_ERRORS
        or (isinstance(message.get("__type"), str) and message["__type"].endswith("Exception"))
        or "FAILED" in (message.get("JobStatus"), message.get("status"))
    ):
        return reported(message)
    return None


def reported(message: dict[str, Any]) -> VendorError:
    """An error with the vendor's code and words, cut short and with nothing that a terminal would obey."""
    inner: dict[str, Any] = next(
        (message[key] for key in ("error", "data", "detail") if isinstance(message.get(key), dict)), {}
    )
    said = (_first(inner, keys) or _first(message, keys) for keys in (_CODE_KEYS, _TEXT_KEYS))
    details = " ".join(printable(": ".join(filter(None, said))).split())
    return VendorError(f"the recogniser reported an error{': ' * bool(details)}{details}")


def _first(message: dict[str, Any], keys: tuple[str, ...]) -> str:
    values = (str(value)[:200] for key in keys if isinstance(value := message.get(key), str | int))
    return next((value for value in values if value.lower() not in _SAY_NOTHING), "")


def _is_set(error: Any) -> bool:
    """Protobuf writes "no error" as a status of zeros."""
    return any(error.values()) if isinstance(error, dict) else bool(error)


def _has_speech(message: dict[str, Any]) -> bool:
    # OpenAI's reader has to see which turn failed, so that later ones do not wait for it.
    return any(message.get(key) for key in ("text", "tokens", "results", "item_id"))
