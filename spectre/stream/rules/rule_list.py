"""The rules of a live stream. native/stream/rules/pool.hpp explains editions, pools and cuts."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import spectre._core as _core
from spectre.engine.compiled import Compiled
from spectre.errors import SpectreError

if TYPE_CHECKING:
    from spectre._core import Time


class Cut(NamedTuple):
    """Where a stream stands at an update."""

    watermark: Time = None
    arrived: int = 0


class Edition(NamedTuple):
    number: int
    query: Compiled
    since: Cut
    until: Cut | None = None


@dataclass(frozen=True, eq=False)
class Rule:
    """From one fresh start on."""

    group: tuple[str, ...]
    """Its share group, or just itself."""
    pool: int
    keying: int
    start: Cut
    editions: tuple[Edition, ...]
    """The last is the present one. A stored rule that is to go or to restart may have none."""
    fault: SpectreError | None = None
    """Why it is suspended."""
    cost: _core.Cost = field(default_factory=_core.Cost)

    @property
    def query(self) -> Compiled:
        return self.editions[-1].query

    def retuned(self, query: Compiled, number: int, cut: Cut) -> Rule:
        *earlier, last = self.editions
        if last.since != cut:
            earlier.append(last._replace(until=cut))
        return replace(self, editions=(*earlier, Edition(number, query, cut)))


@dataclass(frozen=True)
class RuleList:
    """A value, so that an update which fails leaves the old one."""

    rules: Mapping[str, Rule] = field(default_factory=dict)
    """In the order of the set."""
    clock: str | None = None
    """The first ORDER BY column of all, in words. `None` until it has had a rule."""
    keyings: Mapping[str, int] = field(default_factory=dict)
    """By PARTITION BY and ORDER BY."""
    numbers: int = 0
    """So many have been given to editions, pools and keyings."""

    def pool_of(self, rule: Rule) -> list[str]:
        """The rules that run as one with it, in their order."""
        return [name for name in rule.group if self.rules[name].pool == rule.pool]

    def superseded(self) -> Iterator[Edition]:
        return (each for rule in self.rules.values() for each in rule.editions[:-1])

    def suspending(self, faults: Mapping[str, SpectreError]) -> RuleList:
        """Each of these rules takes its share group along."""
        rules = dict(self.rules)
        for name, fault in faults.items():
            for member in rules[name].group:
                rule = rules[member]
                cause = rule.fault or faults.get(member, fault)
                rules[member] = replace(rule, fault=cause, editions=rule.editions[-1:])
        return replace(self, rules=rules)

    def without(self, numbers: Container[int]) -> RuleList:
        """Without these superseded editions."""
        rules = dict(self.rules)
        for name, rule in self.rules.items():
            if len(rule.editions) > 1:
                kept = tuple(each for each in rule.editions if each.number not in numbers)
                rules[name] = rule if kept == rule.editions else replace(rule, editions=kept)
        return replace(self, rules=rules)
