"""Asks an OpenAI-compatible API for a JSON answer."""

import os
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlsplit

import msgspec
import openai

from segue.schemas import BadOptions, SegueError

KEY_VARIABLE = "SEGUE_WRITER_KEY"
TIMEOUT_VARIABLE = "SEGUE_WRITER_TIMEOUT"
TIMEOUT = 60.0
# The client retries timeouts, 408, 409, 429 and 5xx, and waits as long as Retry-After says.
RETRIES = 3
MOST_TOKENS = 1000

Answer = TypeVar("Answer", bound=msgspec.Struct)


class CallFailed(SegueError):
    """The API gave no answer. The message holds nothing that the API sent, since that may echo the key."""


class Unreachable(CallFailed):
    """It did not even refuse."""


class BadAnswer(SegueError):
    """The answer is empty, cut short or not what was asked for. Asking again may help."""


class Chat:
    def __init__(self, url: str, model: str | None) -> None:
        key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise BadOptions(f"{KEY_VARIABLE} holds a character that no key has")
        try:
            timeout = float(os.environ.get(TIMEOUT_VARIABLE) or TIMEOUT)
        except ValueError:
            raise BadOptions(f"{TIMEOUT_VARIABLE} must be a number of seconds") from None
        parts = urlsplit(url)
        path = parts.path.rstrip("/").removesuffix("/chat/completions") or "/v1"
        # With no key of ours, the client would send OPENAI_API_KEY to whatever the URL names.
        self._client = openai.OpenAI(
            base_url=parts._replace(path=path, query="", fragment="").geturl(),
            api_key=key or "none",
            default_query=dict(parse_qsl(parts.query)),
            default_headers={"OpenAI-Organization": openai.omit, "OpenAI-Project": openai.omit},  # type: ignore[dict-item]
            timeout=timeout,
            max_retries=RETRIES,
        )
        self._model = model
        self._plain = False
        self._model_name()

    def ask(self, instructions: str, data: str, kind: type[Answer], limits: Any = None) -> Answer:
        """`data` goes in a message of its own. `limits` are JSON Schema keywords for `kind`'s fields."""
        schema = msgspec.json.schema(kind)["$defs"][kind.__name__] | {"additionalProperties": False}
        for name, keywords in (limits or {}).items():
            schema["properties"][name] |= keywords
        request: dict[str, Any] = {
            "model": self._model_name(),
            "messages": [{"role": "system", "content": instructions}, {"role": "user", "content": data}],
        }
        form = {
            "type": "json_schema",
            "json_schema": {"name": kind.__name__, "strict": True, "schema": schema},
        }
        try:
            body = self._complete(
                request, {"response_format": form, "max_tokens": MOST_TOKENS, "temperature": 0.2}
            )
        except openai.APIStatusError as error:
            hint = {401: f": check {KEY_VARIABLE}", 404: ": check the URL and --writer-model"}
            raise CallFailed(
                f"the writer's API answered {error.status_code}{hint.get(error.status_code, '')}"
            ) from None
        except openai.APITimeoutError:
            raise Unreachable(f"the writer's API timed out: see {TIMEOUT_VARIABLE}") from None
        except openai.OpenAIError:
            raise Unreachable("the writer's API cannot be reached") from None
        return _parsed(body, kind)

    def _complete(self, request: dict[str, Any], settings: dict[str, Any]) -> bytes:
        create = self._client.chat.completions.with_raw_response.create
        if not self._plain:
            try:
                return bytes(create(**request, **settings).content)
            except (openai.BadRequestError, openai.UnprocessableEntityError):
                pass  # Some models refuse a schema, and some a temperature or `max_tokens`.
        body = bytes(create(**request).content)
        self._plain = True
        return body

    def _model_name(self) -> str:
        if self._model is None:
            try:
                models = self._client.with_options(max_retries=0, timeout=5).models.with_raw_response.list()
                names = [model.id for model in msgspec.json.decode(models.content, type=_Models).data]
            except (openai.OpenAIError, msgspec.DecodeError):
                return "default"  # A server of one model, such as llama.cpp's, takes any name.
            if len(names) != 1:
                raise BadOptions(f"the writer's API has {len(names)} models: name one with --writer-model")
            self._model = names[0]
        return self._model


class _Model(msgspec.Struct):
    id: str


class _Models(msgspec.Struct):
    data: list[_Model]


class _Message(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(msgspec.Struct):
    choices: list[_Choice]


def _parsed(body: bytes, kind: type[Answer]) -> Answer:
    try:
        (choice,) = msgspec.json.decode(body, type=_Completion).choices
        if choice.finish_reason in ("length", "content_filter"):
            raise BadAnswer("the LLM's answer was cut short")
        # With no schema to hold it, a model may think aloud first, or put its answer in a code fence.
        text = (choice.message.content or "").rpartition("</think>")[2]
        return msgspec.json.decode(text[text.find("{") : text.rfind("}") + 1], type=kind)
    except (msgspec.DecodeError, ValueError):
        raise BadAnswer("the LLM's answer was empty, or not the JSON that was asked for") from None
