"""CloudEvents 1.0 on Kafka, in binary mode: the attributes are headers, and the value is the event alone."""

from segue.schemas.outputs import Boundary, OutputEvent, Segment
from segue.schemas.routes import ROUTES
from segue.schemas.summaries import Excerpt, Summary

JSON = b"application/json"
_FIXED = [("ce_specversion", b"1.0"), ("ce_source", b"urn:segue")]
# CloudEvents strings may hold no control characters, and a stream id is a user's text.
_CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], "\ufffd")


def headers(event: OutputEvent, content_type: bytes = JSON) -> list[tuple[str, bytes]]:
    """The Kafka headers of an output event. They are the same on a replay."""
    route = ROUTES[type(event)]
    kind = f"{route.name}.{event.status}" if isinstance(event, Segment | Summary | Excerpt) else route.name
    attributes = [
        *_FIXED,
        ("content-type", content_type),
        ("ce_type", f"segue.{kind}".encode()),
        ("ce_id", route.identity(event).encode()),
    ]
    if event.stream:
        attributes.append(("ce_subject", event.stream.translate(_CONTROLS).encode()))
    moment = event.wall_time if isinstance(event, Boundary) else None
    if isinstance(event, Segment):
        moment = event.wall_end or event.wall_start
    if moment is not None:
        attributes.append(("ce_time", moment.isoformat().encode()))
    return attributes
