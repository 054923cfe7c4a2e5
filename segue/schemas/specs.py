"""JSON Schemas, AsyncAPI and OpenAPI, made from the event types: `python -m segue.schemas.specs FOLDER`."""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

import msgspec

from segue.schemas import api
from segue.schemas.chapters import FORMATS
from segue.schemas.formats import FILE_FORMATS
from segue.schemas.inputs import Granularity, InputEvent, Profile, Speaker
from segue.schemas.lines import Line
from segue.schemas.outputs import Boundary, Hint, Kind, Notice, Score, Segment
from segue.schemas.summaries import Summary

Json = dict[str, Any]

VERSION = "1"
_DIALECT = "https://json-schema.org/draft/2020-12/schema"
_COMPONENT = "#/components/schemas/{name}"
_TEXT = {"type": "string"}
_NUMBER = {"type": "integer", "minimum": 0}
_EVENTS = {
    "input": InputEvent,
    "boundary": Boundary,
    "segment": Segment,
    "hint": Hint,
    "summary": Summary,
    "score": Score,
}
_CLOUDEVENTS = {
    "type": "object",
    "description": "CloudEvents 1.0, in binary mode.",
    "required": ["ce_specversion", "ce_id", "ce_source", "ce_type", "content-type"],
    "properties": dict.fromkeys(
        ["ce_specversion", "ce_id", "ce_source", "ce_type", "ce_subject", "ce_time", "content-type"], _TEXT
    ),
}


def _schemas(types: Mapping[str, Any], template: str) -> tuple[Json, Json]:
    """Each type's schema, and the definitions that they refer to."""
    schemas, definitions = msgspec.json.schema_components(list(types.values()), ref_template=template)
    if "Utterance" in definitions:
        # It is the default, and msgspec's schemas cannot say so.
        definitions["Utterance"]["required"].remove("type")
    for schema in schemas:
        schema.pop("discriminator", None)
    return dict(zip(types, schemas, strict=True)), definitions


def _listing(choices: Iterable[str]) -> Json:
    return {"type": "array", "items": {"enum": list(choices)}}


def json_schema(kind: Any) -> Json:
    schemas, definitions = _schemas({"event": kind}, "#/$defs/{name}")
    return {"$schema": _DIALECT, **schemas["event"], "$defs": definitions}


def asyncapi() -> Json:
    others = {"notice": Notice, "line": Line, "speaker": Speaker, "error": api.Problem}
    payloads, definitions = _schemas(_EVENTS | others, _COMPONENT)
    viewed = [*api.USUAL_TYPES, *api.EXTRA_TYPES.values()]
    # name: (address, server, the messages that Segue receives, those that it sends)
    channels: dict[str, tuple[str, str, list[str], list[str]]] = {
        "events": ("asr.events", "kafka", ["input"], []),
        "boundaries": ("topic.boundaries", "kafka", [], ["boundary"]),
        "segments": ("topic.segments", "kafka", [], ["segment"]),
        "hints": ("topic.hints", "kafka", [], ["hint"]),
        "summaries": ("topic.summaries", "kafka", [], ["summary"]),
        "scores": ("topic.scores", "kafka", [], ["score"]),
        "live": ("/api/live", "web", ["input"], [*(name for name in viewed if name != "speaker"), "error"]),
        "viewer": ("/api/streams/{stream}/events", "web", [], viewed),
    }

    def message(name: str, server: str) -> Json:
        described: Json = {"payload": payloads[name]}
        if server == "kafka":
            described["bindings"] = {"kafka": {"key": _TEXT | {"description": "The stream's id."}}}
        return described | {"headers": _CLOUDEVENTS} if server == "kafka" and name != "input" else described

    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Segue", "version": VERSION, "description": "Topic changes in live speech."},
        "defaultContentType": "application/json",
        "servers": {
            "kafka": {"host": "localhost:9092", "protocol": "kafka"},
            "web": {"host": "localhost:8765", "protocol": "ws"},
        },
        "channels": {
            channel: {
                "address": address,
                "servers": [{"$ref": f"#/servers/{server}"}],
                "messages": {name: message(name, server) for name in received + sent},
                **({"parameters": {"stream": {"description": "The stream's id."}}} if "{" in address else {}),
            }
            for channel, (address, server, received, sent) in channels.items()
        },
        "operations": {
            f"{action}-{channel}": {
                "action": action,
                "channel": {"$ref": f"#/channels/{channel}"},
                "messages": [{"$ref": f"#/channels/{channel}/messages/{name}"} for name in names],
            }
            for channel, (_, _, received, sent) in channels.items()
            for action, names in (("receive", received), ("send", sent))
            if names
        },
        "components": {"schemas": definitions},
    }


def openapi() -> Json:
    answers, definitions = _schemas(
        {
            "streams": list[api.StreamSummary],
            "stream": api.StreamDetail,
            "chapters": list[Segment],
            "transcript": api.Progress,
            "upload": list[api.StreamDetail],
            "edit": api.StreamDetail,
            "undo": api.StreamDetail,
            "change": api.Edit,
            "error": api.Problem,
        },
        _COMPONENT,
    )

    def operation(name: str, summary: str, query: Json, status: str = "200", in_stream: bool = True) -> Json:
        parameters = [{"name": key, "in": "query", "schema": schema} for key, schema in query.items()]
        path = [{"name": "stream", "in": "path", "required": True, "schema": _TEXT}] if in_stream else []
        responses: Json = {status: {"description": summary}, "4XX": {"description": "A refusal."}}
        for code, answer in ((status, name), ("4XX", "error")):
            if answer in answers:
                responses[code]["content"] = {"application/json": {"schema": answers[answer]}}
        return {
            "operationId": name,
            "summary": summary,
            "parameters": path + parameters,
            "responses": responses,
        }

    chapters = operation(
        "chapters",
        "The chapters so far: segments, or a file of a `format`.",
        {"format": {"enum": [*FORMATS, api.TRAINING]}, "skip": _listing(get_args(Kind))},
    )
    chapters["responses"]["200"]["content"] |= {
        form.media_type: {"schema": _TEXT} for form in FORMATS.values()
    } | {"application/jsonl": {"schema": _TEXT}}
    upload_query = {
        "name": _TEXT,
        "from": {"enum": [*FILE_FORMATS, "audio"]},
        "wait": {"type": "boolean", "default": True},
        "profile": {"enum": list(get_args(Profile))},
        "granularity": {"enum": list(get_args(Granularity))},
        "language": _TEXT,
        "pace": {"type": "number", "minimum": 1},
        "agenda": {"type": "array", "items": _TEXT},
        "glossary": {"type": "array", "items": _TEXT},
    }
    upload = operation(
        "upload",
        "Chapter a transcript or a recording. It shows as an ended stream.",
        upload_query,
        "201",
        False,
    )
    upload["requestBody"] = {"required": True, "content": {"application/octet-stream": {}}}
    upload["responses"]["202"] = upload["responses"]["201"] | {
        "description": "With `wait=false`: it has begun."
    }
    edit = operation("edit", "Change the chapters.", {"epoch": _NUMBER})
    edit["requestBody"] = {"required": True, "content": {"application/json": {"schema": answers["change"]}}}
    events = operation(
        "events",
        "Follow a stream. AsyncAPI describes the events.",
        {"with": _listing(api.EXTRA_TYPES), "after": _TEXT},
    )
    events["responses"]["200"]["content"] = {"text/event-stream": {}}
    corrections = operation("corrections", "Every edited stream, for `segue train`.", {}, in_stream=False)
    corrections["responses"]["200"]["content"] = {"application/zip": {}}
    offsets = {"lines_from": _NUMBER, "scores_from": _NUMBER}
    listing = {"search": _TEXT, "limit": _NUMBER}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Segue",
            "version": VERSION,
            "description": "AsyncAPI describes the WebSocket, /api/live.",
        },
        "security": [{}, {"token": []}],
        "paths": {
            "/api/streams": {
                "get": operation("streams", "The streams, open ones first.", listing, in_stream=False)
            },
            "/api/streams/{stream}": {
                "get": operation("stream", "The current topic, the chapters and a recap.", {}),
                "delete": operation(
                    "delete", "Delete a stream, with its edits and its recording.", {}, "204"
                ),
            },
            "/api/streams/{stream}/events": {"get": events},
            "/api/streams/{stream}/edits": {"post": edit},
            "/api/streams/{stream}/edits/last": {
                "delete": operation("undo", "Undo an edit.", {"epoch": _NUMBER})
            },
            "/api/streams/{stream}/chapters": {"get": chapters},
            "/api/streams/{stream}/transcript": {
                "get": operation("transcript", "Speech and scores.", offsets)
            },
            "/api/transcripts": {"post": upload},
            "/api/corrections": {"get": corrections},
        },
        "components": {
            "schemas": definitions,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def documents() -> dict[str, bytes]:
    """Each file's name and content."""
    specs = {f"{name}.schema.json": json_schema(kind) for name, kind in _EVENTS.items()}
    specs |= {"asyncapi.json": asyncapi(), "openapi.json": openapi()}
    return {name: msgspec.json.format(msgspec.json.encode(spec)) + b"\n" for name, spec in specs.items()}


if __name__ == "__main__":
    for file, content in documents().items():
        Path(sys.argv[1], file).write_bytes(content)
