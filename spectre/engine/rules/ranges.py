"""Runs rules over one range of a longer partition, from a seam to a seam."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import pyarrow as pa

import spectre._core as _core
from spectre.engine.execution import Found, Prepared, Seam, Strategy, match_group
from spectre.engine.rules.indexed import Group, IndexedRules, blaming

# The gates of the groups that were used last are kept, up to about so many bytes.
_KEPT_BYTES = 256 << 20


class PreparedRules:
    """As `Prepared`, for rules with one PARTITION BY and ORDER BY."""

    def __init__(
        self,
        rules: IndexedRules,
        events: pa.Table,
        *,
        workers: int,
        offset: int = 0,
        is_open: bool = False,
    ) -> None:
        (self._groups,) = rules.arrangements.values()
        self.rules, self.events = rules, events
        self.workers, self.offset, self.is_open = workers, offset, is_open
        arrangement = _core.Arrangement(
            rules.read(events, workers, offset=offset, is_open=is_open), 0, workers
        )
        gates = sum(len(engine.core_plan.conditions) for engine in rules.engines.values())
        usual_bytes = (events.num_rows // 4 + 4096) * gates // len(self._groups) + 1

        @lru_cache(max(1, _KEPT_BYTES // usual_bytes))
        def prepared(group: Group) -> _core.PreparedGroup:
            return _core.PreparedGroup(arrangement, rules.numbered(group), workers)

        self.prepared = prepared

    def match(
        self, strategy: Strategy, rows: range | None = None, entries: Sequence[Seam] | None = None
    ) -> list[Found]:
        """There is an entry and a result for each rule, in the order of the set.

        The rules of a share group leave equal `consumed` rows, and any of them may bring those in.
        """
        entries = entries or [Seam()] * len(self.rules.engines)
        found: dict[str, Found] = {}
        for group in self._groups:
            members = [_Member(self, group, index) for index in range(len(group))]
            own = [entries[number] for number in self.rules.numbered(group)]
            with blaming(group):
                found.update(zip(group, match_group(members, strategy, rows, own), strict=True))
        return [found[name] for name in self.rules.engines]


class _Member(Prepared):
    """It holds no gates itself, so that matches can be kept for any number of rules."""

    def __init__(self, whole: PreparedRules, group: Group, index: int) -> None:
        self.engine, self.events = whole.rules.engines[group[index]], whole.events
        self.workers, self.offset, self.is_open = whole.workers, whole.offset, whole.is_open
        self._whole, self._group, self._index = whole, group, index

    @property
    def native(self) -> _core.Prepared:
        return self._whole.prepared(self._group).member(self._index)
