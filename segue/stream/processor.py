"""What the runner needs of a job, and of the job's work on one partition."""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from typing import Protocol

from aiokafka import ConsumerRecord

from segue.schemas import SegueError
from segue.stream.journal import Commit, Journal
from segue.stream.layout import Layout, Plan


class Postponed(SegueError):
    """Raised before records have had any effect, to be given them again later."""


class Processor(Protocol):
    """One input partition in memory: records in, transactions out. All calls come from one thread."""

    journal: Journal

    @property
    def busy(self) -> bool:
        """Whether it has work to do even with no new records."""

    @property
    def swamped(self) -> bool:
        """Whether it should get no new records for now."""

    def apply(self, records: Sequence[ConsumerRecord], position: int, now: float) -> None:
        """Work on records. `position` is the offset of the next one, and `now` is the `Hearing` clock."""

    def tend(self, now: float) -> None:
        """Called a few times a second."""

    def rewind(self) -> None:
        """Records will come again from the journal's position: drop any that are not yet worked on."""

    def commit(self, full: bool) -> Commit:
        """Take all that must be written in the next transaction."""

    def rewrite(self) -> None:
        """The state topic has been deleted: have the next full commit write everything."""


class Job(Protocol):
    """A kind of work that a group of runners shares out by partition."""

    plan: Plan
    labels: tuple[str, str]
    """The workers' group, and the job's role, on its lag metric."""
    turn_bytes: int
    """The input that a processor gets in a turn, unless it has shown that it is quicker."""

    async def start(self, layout: Layout, stack: AsyncExitStack) -> None:
        """Connect whatever else it needs, before any partition is opened."""

    def open(self, journal: Journal, state: Mapping[bytes, bytes], careful_until: int) -> Processor:
        """Take up a partition, on a thread. Its last processor raised on a record before `careful_until`."""

    async def between_turns(self, processors: Mapping[int, Processor], tend: bool) -> None:
        """Given the live partitions before each round of turns. `tend` is true a few times a second."""
