"""A segment of several rules. Its state holds the seam of each, and its output is combined."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from spectre.engine.execution import Found, Seam, Strategy
from spectre.engine.rules.indexed import blaming
from spectre.engine.rules.matches import Matches, Schemas
from spectre.engine.rules.ranges import PreparedRules
from spectre.spark.ranges.attempts import NO_STATE, Count, decode_seam, encode_seam, moved_seam
from spectre.spark.results import summed

_HEAD = struct.Struct("qq")
"""Before a seam: the number of its rule, and its length."""


class FoundRules:
    def __init__(self, prepared: PreparedRules, found: Sequence[Found]) -> None:
        self._engines, self._found = prepared.rules.engines, found
        counts = np.array([each.counters["matches"] for each in found], np.int64)
        self.counters = summed([each.counters for each in found]) | {"matches_by_rule": counts}

    def table(self, matches_before: Count) -> pa.Table:
        tables = {}
        earlier = np.broadcast_to(matches_before, len(self._found)).tolist()
        for name, found, before in zip(self._engines, self._found, earlier, strict=True):
            has_unmatched = self._engines[name].core_plan.rows == "all_with_unmatched"
            if found.counters["matches"] or has_unmatched:
                with blaming((name,)):
                    tables[name] = found.table(before)
        return Matches(Schemas(self._engines), tables).combined()


def match_rules_from(
    entry: bytes, prepared: PreparedRules, rows: range, strategy: Strategy
) -> tuple[FoundRules, bytes]:
    """As `match_from`. Most rules hand nothing on, and only the others are encoded."""
    entries = [Seam()] * len(prepared.rules.engines)
    for number, seam in _decoded(entry):
        entries[number] = moved_seam(seam, rows.start)
    found = prepared.match(strategy, rows, entries)
    exits = [(n, moved_seam(x.exit, -rows.stop)) for n, x in enumerate(found) if x.exit != Seam()]
    return FoundRules(prepared, found), _encoded(exits)


def _encoded(seams: Sequence[tuple[int, Seam]]) -> bytes:
    parts = [(number, encode_seam(seam)) for number, seam in seams]
    return b"".join(_HEAD.pack(number, len(part)) + part for number, part in parts) or NO_STATE


def _decoded(state: bytes) -> Iterator[tuple[int, Seam]]:
    at = len(state) if state == NO_STATE else 0
    while at < len(state):
        number, length = _HEAD.unpack_from(state, at)
        at += _HEAD.size + length
        yield number, decode_seam(state[at - length : at])
