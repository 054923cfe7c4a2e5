"""A session is one use of a stream's id. These rules say where one begins."""

from segue.schemas import InputEvent, Speaker, Speech, Start


def opens_session(event: InputEvent) -> bool:
    """Whether an event opens a session, if its stream has none."""
    return isinstance(event, Speech | Start | Speaker)


def session_name(start: Start | None, position: object) -> str:
    return str(position) if start is None or start.session is None else start.session


def repeats_start(start: Start, opened_by: Start | None, session: str) -> bool:
    """Whether a `start` is a resent copy of the one that opened a session."""
    if start.session is not None:
        return start.session == session
    return start.id is not None and start == opened_by
