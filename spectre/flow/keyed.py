"""Keyed, ordered operators, and the sort between progress markers that feeds them. No Spark."""

from __future__ import annotations

import io
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from cloudpickle import CloudPickler

from spectre.flow.holistic import rank

END_OF_TIME = 2**100


class Item(NamedTuple):
    """An event. Those of a key are ordered by these fields, from the left."""

    key: Any
    start: int
    tie: Any
    row: Any
    end: int
    parts: Any


class Operator(Protocol):
    """It holds the user's code, and a state only data, so a checkpoint outlives a bug fix."""

    @property
    def classes(self) -> Sequence[type]:
        """The user's, of which a state may hold instances."""

    def begin(self) -> Any:
        """The state of a new key."""

    def advance(self, state: Any, items: Sequence[Item], progress: int) -> Iterator[Sequence[Any]]:
        """Takes a key's next items, in order. All that start up to `progress` are then known."""

    def is_spent(self, state: Any, progress: int) -> bool:
        """Whether a new state would do as well."""


@dataclass
class Bucket:
    """Some keys of a stream.

    A checkpoint holds it pickled, with the states of its operator. So the names and fields of those
    classes are a stored format, of which tests/flow/states keeps every version.
    """

    waiting: list[Item] = field(default_factory=list)
    states: dict[Any, tuple[Any, Any]] = field(default_factory=dict)
    progress: int = -END_OF_TIME

    def save(self, operator: Operator) -> bytes:
        """The operator's classes are only numbered, so that a restart runs their new code."""
        numbers = {id(each): number for number, each in enumerate(operator.classes)}

        class Writer(CloudPickler):  # type: ignore[misc]
            def persistent_id(self, value: object) -> int | None:
                return numbers.get(id(value))

        # Asking that of every value is slow.
        (Writer if numbers else CloudPickler)(sink := io.BytesIO(), protocol=5).dump(self)
        return sink.getvalue()

    @staticmethod
    def load(saved: bytes, operator: Operator) -> Bucket:
        class Reader(pickle.Unpickler):
            def persistent_load(self, number: int) -> type:
                return operator.classes[number]

        bucket: Bucket = Reader(io.BytesIO(saved)).load()
        return bucket

    def advance(
        self, operator: Operator, items: Iterable[Item], progress: int
    ) -> Iterator[tuple[Any, ...]]:
        self.waiting += items
        if progress <= self.progress:
            return
        self.progress, due = progress, defaultdict(list)
        for item in sorted((x for x in self.waiting if x.start <= progress), key=_place):
            due[rank(item.key)].append(item)
        self.waiting = [item for item in self.waiting if item.start > progress]
        for code, own in due.items():
            if code not in self.states:
                self.states[code] = own[0].key, operator.begin()
        for code, (key, state) in list(self.states.items()):
            for output in operator.advance(state, due.get(code, ()), progress):
                yield (key, *output)
            if operator.is_spent(state, progress):
                del self.states[code]


def _place(item: Item) -> Any:
    return item.start, rank(item.tie), rank(item.row), item.end, rank(item.parts)


def run_sorted(
    operator: Operator, items: Iterable[Item], *, chunk: int = 4096
) -> Iterator[tuple[Any, ...]]:
    """All items, key after key and in order. Only a chunk of them is held at a time."""
    held: list[Item] = []
    code = key = state = None

    def flush(progress: int) -> Iterator[tuple[Any, ...]]:
        for output in operator.advance(state, held, progress):
            yield (key, *output)
        held.clear()

    for item in items:
        if code is None or (item.key != key and rank(item.key) != code):
            if code is not None:
                yield from flush(END_OF_TIME)
            code, key, state = rank(item.key), item.key, operator.begin()
        elif len(held) >= chunk and item.start > held[-1].start:
            yield from flush(item.start - 1)
        held.append(item)
    if code is not None:
        yield from flush(END_OF_TIME)
