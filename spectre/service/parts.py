"""What the runtime needs of its parts.

A checkpoint is taken in two steps. First each part gives its state. Once all of that is stored, the
sinks and then the source hear of it by `commit`. A crash may come between the two, so the next
run's `open` must finish what was not committed. Storing and committing run beside the loop, on
another thread, for one checkpoint at a time.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.text.records import BadRecord, Records
from spectre.stream.hosted import KeyChanges

State = dict[str, Any]
"""Each value is bytes, or anything that JSON can hold."""

READ_BYTES = 16 << 20
"""About the most that a source gives at once. It is large, since a push costs by its keys."""


class Voice(NamedTuple):
    note: Callable[[str], None]
    warn: Callable[[str], None]


class Delivery(NamedTuple):
    records: Sequence[Records] = ()
    positions: Mapping[str, State | None] = MappingProxyType({})
    """Of the inputs that have moved, or are gone: how to go on after these records."""
    inputs: Mapping[str, bool] | None = None
    """If each has its own progress: all of them, and whether it holds the watermark."""
    is_exhausted: bool = True
    """If there are no records: whether it is certain that there were none to be had."""
    is_current: bool = True
    """Likewise: whether none is known to be on its way."""


class Source(ABC):
    """It is read one delivery ahead at most, so a fast sender has to wait."""

    kind: str
    """Checkpoints keep the positions of each kind apart."""
    unit = "line"
    """What the numbers of its records count."""
    has_ended = False
    trouble: str | None = None
    """Why it cannot be read just now."""
    lag: Mapping[str, int] = MappingProxyType({})
    """The records that are still to be read, by input, where that is known."""

    def open(self, positions: Mapping[str, State]) -> None:  # noqa: B027
        """Goes on from the last checkpoint, if it can be read again."""

    @abstractmethod
    def read(self, seconds: float) -> Delivery:
        """It waits about so long for the first record."""

    def rest(self) -> Delivery:
        """At the end of the input: what waited for more, such as a line without its break."""
        return Delivery()

    def pause(self, inputs: Collection[str]) -> None:  # noqa: B027
        """These are far ahead of the others, and need not be read until the next call."""

    def commit(self, positions: Mapping[str, State]) -> None:  # noqa: B027
        """What lies before these will never be asked for again."""


class Sink(ABC):
    """One that writes *ahead* keeps its rows for the next checkpoint, and delivers them only when
    that is stored. So it never has to take any back.
    """

    kind = "direct"
    trouble: str | None = None
    """Why it cannot be written just now."""
    undelivered = 0
    """If it writes ahead: about the bytes that wait for the next checkpoint."""

    def open(self, state: State | None) -> None:
        """`state` is `None` if there was no checkpoint."""
        if state and state.get("pending") and state["kind"] != self.kind:
            raise DataError(
                f"the last run may have left rows undelivered to its {state['kind']}; start it "
                "once more with that output, and stop it by SIGTERM"
            )

    @abstractmethod
    def write(self, rows: pa.Table) -> None:
        """There may be none. From one call to the next, a column's type may widen."""

    def prepare(self) -> State:
        """What it has to deliver is under "pending"."""
        return {}

    def flush(self) -> None:  # noqa: B027
        """Returns once what it has delivered would outlast a crash."""

    def commit(self) -> None:  # noqa: B027
        """What was prepared is stored."""


class Silence(NamedTuple):
    """Of a source that is current."""

    seconds: float = 0
    passed: float = 0
    """How far time is to move on without events."""


class Outcome(NamedTuple):
    matches: pa.Table | None = None
    """`None` if nothing was matched on, as before the columns are known."""
    rejected: Sequence[BadRecord] = ()


class Figures(NamedTuple):
    watermark: float | None = None
    """In Unix seconds, if the events have times."""
    open_windows: int = 0
    memory: int = 0
    suspended: int = 0


class Operator(Protocol):
    @property
    def is_holding(self) -> bool:
        """Whether it has records that `save` would lose."""

    def process(self, delivery: Delivery, silence: Silence, *, is_last: bool = False) -> Outcome:
        """After `is_last`, it holds nothing. If it raises, it is as it was."""

    def close(self) -> Outcome:
        """Ends every window."""

    def far_ahead(self) -> Collection[str]:
        """The inputs that should pause."""

    def figures(self) -> Figures: ...

    def save(self) -> tuple[State, KeyChanges | None]:
        """Each call's changes must be stored."""

    def load(self, state: State, keys: KeyChanges | None) -> None: ...


class Checkpoint(NamedTuple):
    sources: dict[str, dict[str, State]]
    """By kind, the position of each input."""
    operator: State
    sinks: dict[str, State]
    is_closed: bool
    keys: KeyChanges | None = None


class CheckpointStore(Protocol):
    name: str
    """As messages give it."""

    def read(self) -> Checkpoint | None:
        """With all its keys."""

    def write(self, checkpoint: Checkpoint) -> None:
        """Whole or not at all. Returns once it would outlast a crash."""
