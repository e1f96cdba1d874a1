"""Keyed, ordered operators, and the sort that feeds them as progress moves on. No Spark."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from spectre.flow.runtime.events import Item, rank

END_OF_TIME = 2**100


class Operator(ABC):
    """It holds the user's code, and a state only data, so a checkpoint outlives a bug fix."""

    @property
    def classes(self) -> Sequence[type]:
        """The user's, of which a state may hold instances."""
        return ()

    @abstractmethod
    def begin(self) -> Any:
        """The state of a new key."""

    @abstractmethod
    def advance(self, state: Any, items: Sequence[Item], progress: int) -> Iterator[Sequence[Any]]:
        """Takes a key's next items, in order. All that start up to `progress` are then known."""

    def is_spent(self, state: Any, progress: int) -> bool:
        """Whether a new state would do as well."""
        return False

    def stored(self, state: Any) -> Any:
        """The state in the layout of checkpoints.py, which has no class of ours."""
        return state

    def restored(self, stored: Any) -> Any:
        return stored


@dataclass
class Bucket:
    """Some keys of a stream."""

    waiting: list[Item] = field(default_factory=list)
    states: dict[Any, tuple[Any, Any]] = field(default_factory=dict)
    """By the key's `rank`: the key, and its state."""
    progress: int = -END_OF_TIME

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
