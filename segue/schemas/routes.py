"""The one table of outputs: each one's topic, id and durability."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple, get_args

from segue.schemas.lines import Line
from segue.schemas.outputs import Boundary, Hint, Notice, OutputEvent, Score, Segment
from segue.schemas.summaries import Excerpt, Summary


class Route(NamedTuple):
    """How one type of output leaves a worker."""

    name: str
    setting: str | None
    """The setting that names its topic. With none, it is never on Kafka."""
    topic: str | None
    """That topic's usual name."""
    durable: Callable[[Any], bool]
    """Whether its stream is saved along with it, so that not even another model takes it back."""
    identity: Callable[[Any], str]


def _always(_: object) -> bool:
    return True


def _never(_: object) -> bool:
    return False


def _closed(output: Excerpt) -> bool:
    return output.status == "closed"


def _place(output: Score | Line) -> str:
    return ascii((output.stream, output.session, output.offset))


def _warning(output: Notice) -> str:
    return ascii((output.stream, output.session, output.code))


_id = attrgetter("id")

ROUTES: dict[type[OutputEvent], Route] = {
    Boundary: Route("boundary", "boundaries", "topic.boundaries", _always, _id),
    Segment: Route("segment", "segments", "topic.segments", _always, _id),
    Summary: Route("summary", "summaries", "topic.summaries", _always, _id),
    Excerpt: Route("excerpt", "excerpts_topic", "<group>.excerpts", _closed, _id),
    Hint: Route("hint", "hints", "topic.hints", _never, _id),
    Score: Route("score", "scores", "topic.scores", _never, _place),
    Line: Route("line", None, None, _never, _place),
    Notice: Route("notice", None, None, _never, _warning),
}

assert ROUTES.keys() == set(get_args(OutputEvent)), "every output needs a route"
