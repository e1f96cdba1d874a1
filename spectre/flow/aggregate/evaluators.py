"""What the sweep computes for each window, told only which events entered and which left.

Events go by their numbers, which follow their order.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Context, Decimal
from typing import Any

from spectre.flow.aggregate.holistic import Bag, Distinct
from spectre.flow.aggregate.modules import UserAggregate, UserOperator
from spectre.flow.aggregate.monoids import Algebra
from spectre.flow.aggregate.plain import decode
from spectre.flow.runtime.axis import Axis
from spectre.flow.runtime.events import Event, Item, Span, rank

Bounds = tuple[int, int]
_WIDE = Context(prec=80)


@dataclass(frozen=True)
class Native:
    """One of Spark's reductions, as an algebra."""

    function: str

    def fold(self, values: Sequence[Any], signs: Sequence[int]) -> Any:
        return self.merge(values)

    def merge(self, partials: Sequence[Any]) -> Any:
        whole = None
        for each in partials:
            if whole is None or each is None:
                whole = each if whole is None else whole
            elif self.function == "sum":
                whole = _WIDE.add(whole, each) if isinstance(each, Decimal) else whole + each
            else:
                whole = (min if self.function == "min" else max)(whole, each, key=rank)
        return whole

    def finish(self, partial: Any) -> Any:
        return partial


@dataclass
class _Stacks:
    """Checkpoints store these fields by name."""

    own: dict[int, Any] = field(default_factory=dict)
    suffixes: list[tuple[int, Any]] = field(default_factory=list)
    """The older events, oldest last, each merged with those below it."""
    rest: list[Any] = field(default_factory=list)
    """The merge of all the newer ones, if there are any."""


@dataclass(frozen=True)
class Reducing:
    """A queue of two stacks: a few merges an event, while events leave in the order they came."""

    name: str
    algebra: Algebra
    are_partials: bool
    evicts: bool

    def begin(self) -> _Stacks:
        return _Stacks()

    def evaluate(
        self, state: _Stacks, entered: Mapping[int, Item], left: Sequence[int], window: Bounds
    ) -> Any:
        merge, is_stale = self.algebra.merge, False
        for number in sorted(left):
            del state.own[number]
            if state.suffixes and state.suffixes[-1][0] == number:
                state.suffixes.pop()
            else:
                is_stale = True
        # Suffixes of holistic partials would take room by the square.
        if is_stale and isinstance(self.algebra, Bag | Distinct):
            state.rest = [merge(list(state.own.values()))]
        elif is_stale:
            state.suffixes, state.rest = [], []
            for number, own in reversed(state.own.items()):
                state.suffixes.append((number, merge([own, *self._oldest(state)])))
        new = {number: self._partial(item.parts[self.name]) for number, item in entered.items()}
        if new:
            state.rest = [merge([*state.rest, *new.values()])]
        if self.evicts:
            state.own |= new
        return self.algebra.finish(merge([*self._oldest(state), *state.rest]))

    def stored(self, state: _Stacks) -> Any:
        return vars(state)

    def restored(self, stored: Any) -> _Stacks:
        return _Stacks(**stored)

    def _partial(self, value: Any) -> Any:
        if self.are_partials and not isinstance(self.algebra, Native):
            return decode(value)
        return self.algebra.fold([value], [1])

    @staticmethod
    def _oldest(state: _Stacks) -> list[Any]:
        return [merged for _, merged in state.suffixes[-1:]]


@dataclass(frozen=True)
class Calling:
    """A user's module. An incremental one is told of a clipped lifetime that changes, too."""

    module: UserAggregate | UserOperator
    axis: Axis
    has_lifetimes: bool
    evicts: bool

    def begin(self) -> tuple[dict[int, tuple[Item, Any]], Any]:
        code: Callable[..., Any] = self.module.code
        return {}, code() if isinstance(code, type) else None

    def evaluate(
        self, state: Any, entered: Mapping[int, Item], left: Sequence[int], window: Bounds
    ) -> Any:
        held, running = state
        gone, new = [held.pop(number)[1] for number in sorted(left)], []
        clips = self.has_lifetimes and self.module.clip != "none"
        for number, (item, shown) in held.items() if clips else ():
            if (now := self._shown(item, window))[1:] != shown[1:]:
                held[number] = item, now
                gone.append(shown)
                new.append(now)
        for number, item in entered.items():
            new.append(self._shown(item, window))
            if running is None or self.evicts or clips:
                held[number] = item, new[-1]
        span = [Span(*map(self.axis.value, window))] if self.module.timed else []
        if running is None:
            return self.module.code([shown for _, shown in held.values()], *span)
        for shown in gone:
            running.remove(shown)
        for shown in new:
            running.add(shown)
        return running.result(*span)

    def stored(self, state: Any) -> Any:
        return {n: (tuple(item), shown) for n, (item, shown) in state[0].items()}, state[1]

    def restored(self, stored: Any) -> Any:
        return {n: (Item._make(item), shown) for n, (item, shown) in stored[0].items()}, stored[1]

    def _shown(self, item: Item, window: Bounds) -> Any:
        if not self.module.timed:
            return item.row
        start = max(item.start, window[0]) if self.module.clip in ("left", "full") else item.start
        end = min(item.end, window[1]) if self.module.clip in ("right", "full") else item.end
        return Event(item.row, self.axis.value(start), self.axis.value(end))


Evaluator = Reducing | Calling
