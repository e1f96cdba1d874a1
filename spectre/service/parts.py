"""What the runtime needs of its parts.

A checkpoint is taken in two steps. First each part gives its state, which is anything that JSON
can hold. Once all of that is stored, the sinks and then the source hear of it by `commit`. A crash
may come between the two, so the next run's `open` must finish what was not committed.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from spectre.files.text.records import BadRecord, Records

State = dict[str, Any]

READ_BYTES = 1 << 20
"""About what a source gives at once."""


class Source(ABC):
    """Nothing is read before the last records have been matched, so a fast sender has to wait."""

    has_ended = False

    def open(self, position: State | None) -> None:  # noqa: B027
        """Goes on from the last checkpoint, if there is one and it can be read again."""

    @abstractmethod
    def read(self, seconds: float) -> list[Records]:
        """It waits no longer than this for the first."""

    def rest(self) -> list[Records]:
        """At the end of the input: what waited for more, such as a line without its break."""
        return []

    def position(self) -> State:
        """Just after what it has given."""
        return {}

    def commit(self, position: State) -> None:  # noqa: B027
        """What lies before this position will never be asked for again."""


class Sink(ABC):
    def open(self, state: State | None) -> None:  # noqa: B027
        """Undoes, if it can, what was written after the checkpoint that holds `state`."""

    @abstractmethod
    def write(self, rows: pa.Table) -> None:
        """There may be none. From one call to the next, a column's type may widen."""

    def prepare(self) -> State:
        """Returns once all that was written would outlast a crash."""
        return {}

    def commit(self) -> None:  # noqa: B027
        """What was prepared will never be written again."""


class Outcome(NamedTuple):
    matches: pa.Table | None
    """`None` until the columns are known."""
    rejected: list[BadRecord]


class Operator(Protocol):
    @property
    def is_holding(self) -> bool:
        """Whether it has records that `save` would lose."""

    def process(self, records: Sequence[Records], *, is_last: bool = False) -> Outcome:
        """After `is_last`, it holds nothing."""

    def close(self) -> pa.Table | None:
        """Ends every window."""

    def save(self) -> tuple[State, bytes]: ...

    def load(self, state: State, snapshot: bytes) -> None: ...


class Checkpoint(NamedTuple):
    source: State
    operator: State
    sinks: dict[str, State]
    is_closed: bool
    snapshot: bytes


class CheckpointStore(Protocol):
    name: str
    """As messages give it."""

    def read(self) -> Checkpoint | None: ...

    def write(self, checkpoint: Checkpoint) -> None:
        """Whole or not at all. Returns once it would outlast a crash."""
