"""A clock for silence, which runs only while the worker can be sure that it is hearing the partition."""

# A longer gap between answers from the broker is an outage or a backlog, and does not count in full.
LONGEST_STEP = 1.0


class Hearing:
    """Seconds for which a partition has been read as it was written."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._mark: tuple[int, float] | None = None

    def advance(self, position: int, end: int, fetched_at: float) -> None:
        """Note that the reader is at `position`, and that the partition ended at `end` at `fetched_at`."""
        if self._mark is not None:
            marked_end, marked_at = self._mark
            if position < marked_end:
                return
            self.seconds += min(max(fetched_at - marked_at, 0.0), LONGEST_STEP)
        self._mark = (end, fetched_at)

    def lose_place(self) -> None:
        """The reader has moved, perhaps to a topic whose offsets are lower."""
        self._mark = None
