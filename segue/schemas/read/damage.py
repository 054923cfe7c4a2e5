"""Faults that a reader can step over. They are reported once all the speech around them is read."""

from collections.abc import Callable

from segue.schemas.errors import BadEvent


class Damage:
    """The faults met in one input. `notify` hears of each at once, for inputs that may never end."""

    def __init__(self, notify: Callable[[str], None] | None = None) -> None:
        self._notify = notify
        self._shown: list[str] = []
        self._count = 0

    def note(self, cause: object, line: int | None = None, quietly: bool = False) -> None:
        message = str(cause) if line is None else f"line {line}: {cause}"
        # The last may be the one that stopped the reading.
        self._shown[1:] = [message]
        self._count += 1
        if self._notify is not None and not quietly:
            self._notify(message)

    def report(self) -> None:
        if self._count:
            more = f" ({self._count - 2} more in between)" if self._count > 2 else ""
            raise BadEvent("; ".join(self._shown) + more)
