"""The generated specifications, and the CloudEvents headers."""

import json
from datetime import UTC, datetime
from pathlib import Path

import jsonschema
import msgspec
import openapi_spec_validator
from cloudevents.v1.kafka import KafkaMessage, from_binary

from segue import Engine, Options, Start
from segue.schemas import Notice
from segue.schemas.specs import documents
from segue.schemas.write import cloudevents
from tests.speech import messy_stream, newscast

SPECS = Path(__file__).parents[2] / "docs" / "specs"


def spec(name):
    return json.loads((SPECS / name).read_bytes())


def outputs():
    start = Start(stream="télé\n5", started_at=datetime(2030, 1, 1, tzinfo=UTC))
    events = [start, *newscast(name=start.stream).events()]
    made = Engine(Options(model="fast", longest=60), scores=True).process(events)
    return [output for output in made if not isinstance(output, Notice)]


def test_the_specs_are_not_stale():
    committed = {path.name: path.read_bytes() for path in SPECS.iterdir()}
    assert committed == documents(), "run: python -m segue.schemas.specs docs/specs"


def test_real_events_fit_their_schemas():
    inputs = jsonschema.Draft202012Validator(spec("input.schema.json"))
    for event in [{"text": "no type"}, *json.loads(msgspec.json.encode(messy_stream("s", 1)))]:
        inputs.validate(event)
    assert not inputs.is_valid({"type": "word"}) and not inputs.is_valid({"text": "a", "start": -1})
    for event in json.loads(msgspec.json.encode(outputs())):
        jsonschema.Draft202012Validator(spec(f"{event['type']}.schema.json")).validate(event)


def test_openapi_is_valid():
    openapi_spec_validator.validate(spec("openapi.json"))


def test_every_asyncapi_reference_resolves():
    document, references = spec("asyncapi.json"), []
    json.loads(json.dumps(document), object_hook=lambda node: references.append(node.get("$ref")))
    assert any(references)
    for reference in filter(None, references):
        node = document
        for key in reference.split("/")[1:]:
            node = node[key]


def test_the_cloudevents_sdk_reads_the_headers():
    made = outputs()
    events = [
        from_binary(KafkaMessage(dict(cloudevents.headers(out)), None, msgspec.json.encode(out)))
        for out in made
    ]
    assert len({event["id"] for event in events}) == len(made)
    assert {event["type"] for event in events} == {
        f"segue.{kind}" for kind in ("boundary", "segment.open", "segment.closed", "score")
    }
    boundary = next(event for event in events if event["type"] == "segue.boundary")
    assert (boundary["id"], boundary["subject"]) == (boundary.data["id"], "télé\ufffd5")
    assert datetime.fromisoformat(boundary["time"]) == datetime.fromisoformat(boundary.data["wall_time"])
