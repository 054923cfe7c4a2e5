"""CloudEvents 1.0 on Kafka, in binary mode: the attributes are headers, and the value is the event alone."""

from segue.schemas.outputs import Boundary, Score, Segment

_FIXED = [("ce_specversion", b"1.0"), ("ce_source", b"urn:segue"), ("content-type", b"application/json")]
# CloudEvents strings may hold no control characters, and a stream id is a user's text.
_CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], "\ufffd")


def headers(event: Boundary | Segment | Score) -> list[tuple[str, bytes]]:
    """The Kafka headers of an output event. They are the same on a replay."""
    if isinstance(event, Boundary):
        kind, identity, moment = "boundary", event.id, event.wall_time
    elif isinstance(event, Segment):
        kind, identity, moment = f"segment.{event.status}", event.id, event.wall_end or event.wall_start
    else:
        kind, identity, moment = "score", ascii((event.stream, event.session, event.offset)), None
    attributes = [*_FIXED, ("ce_type", f"segue.{kind}".encode()), ("ce_id", identity.encode())]
    if event.stream:
        attributes.append(("ce_subject", event.stream.translate(_CONTROLS).encode()))
    if moment is not None:
        attributes.append(("ce_time", moment.isoformat().encode()))
    return attributes
