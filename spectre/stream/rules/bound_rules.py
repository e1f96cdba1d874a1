"""A rule list, bound to a stream: what a push looks up. Each part is worked out once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

import pyarrow as pa

import spectre._core as _core
from spectre.errors import SpectreError
from spectre.stream.result_columns import ResultColumns
from spectre.stream.rules.rule_list import RuleList


class BoundEdition(NamedTuple):
    """An edition."""

    rule: str
    schema: pa.Schema
    results: ResultColumns
    native: _core.Edition


@dataclass(frozen=True)
class BoundRules:
    rule_list: RuleList = field(default_factory=RuleList)
    editions: Mapping[int, BoundEdition] = field(default_factory=dict)

    @cached_property
    def places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.rule_list.rules)}

    @cached_property
    def schemas(self) -> dict[str, pa.Schema]:
        rules = self.rule_list.rules.items()
        return {name: self.editions[rule.editions[-1].number].schema for name, rule in rules}

    @cached_property
    def indirect(self) -> set[int]:
        """The editions with a column that Python converts."""
        return {number for number, each in self.editions.items() if not each.results.is_direct}

    @cached_property
    def suspended(self) -> Mapping[str, SpectreError]:
        return MappingProxyType(
            {name: x.fault for name, x in self.rule_list.rules.items() if x.fault}
        )

    @cached_property
    def limits(self) -> dict[str, int]:
        """Each rule's `stream_memory`."""
        return {
            name: x.query.checked.limits.stream_memory for name, x in self.rule_list.rules.items()
        }

    @cached_property
    def limit(self) -> int:
        """That of the stream."""
        return max(self.limits.values())

    @cached_property
    def least_limit(self) -> int:
        return min(self.limits.values())
