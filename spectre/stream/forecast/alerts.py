"""The windows that were given out early, until each has had its verdict and is closed.

Stored, they are an Arrow IPC stream: the columns of their rows, and then `code` and `stage`. Its
metadata has `given`, the number of alerts so far.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from spectre.engine.arrow import from_ipc, take, to_ipc
from spectre.stream.forecast.sightings import Codes, Records, is_among, joined
from spectre.stream.storage import with_schema

STATUS, ID = "early", "early_id"
_AWAITED, _MATCHED, _CONFIRMED = range(3)


def codes_of(serial: int, windows: Records) -> Codes:
    """They tell apart the windows of all rules."""
    return joined(serial, windows)


@dataclass
class Alerts:
    rows: pa.Table = field(default_factory=lambda: pa.table({}))
    """Some of the output's columns."""
    codes: Codes = field(default_factory=lambda: np.zeros(0, np.uint64))
    stages: Records = field(default_factory=lambda: np.zeros(0, np.uint8))
    given: int = 0

    @classmethod
    def load(cls, stored: bytes | None) -> Alerts:
        if stored is None:
            return cls()
        table = from_ipc(stored)
        codes, stages = (column.to_numpy() for column in table.columns[-2:])
        rows = table.select(range(table.num_columns - 2)).replace_schema_metadata()
        return cls(rows, codes, stages, int(table.schema.metadata[b"given"]))

    def save(self) -> bytes | None:
        if not self.given:
            return None
        table = self.rows.append_column("code", [self.codes]).append_column("stage", [self.stages])
        return to_ipc(table.replace_schema_metadata({"given": str(self.given)}), "zstd")

    def hear(self, serial: int, matched: Records) -> None:
        if len(self.codes) and len(matched):
            is_hit = is_among(self.codes, codes_of(serial, matched))
            self.stages = np.maximum(self.stages, is_hit * np.uint8(_MATCHED))

    def settle(self, undecided: Codes) -> list[pa.Table]:
        """The verdicts. A confirmed window stays while it is open, so that it goes out once."""
        if not len(self.codes):
            return []
        is_open = is_among(self.codes, undecided)
        verdicts = {
            "confirmed": self.stages == _MATCHED,
            "withdrawn": (self.stages == _AWAITED) & ~is_open,
        }
        found = [
            _with_status(take(self.rows, np.flatnonzero(applies)), status)
            for status, applies in verdicts.items()
            if applies.any()
        ]
        stages = np.where(self.stages == _MATCHED, np.uint8(_CONFIRMED), self.stages)
        self.rows = take(self.rows, np.flatnonzero(is_open))
        self.codes, self.stages = self.codes[is_open], stages[is_open]
        return found

    def add(self, rows: pa.Table, codes: Codes) -> pa.Table:
        """Gives the rows as they go out."""
        rows = rows.append_column(ID, [np.arange(self.given, self.given + len(rows)) + 1])
        earlier = [with_schema(self.rows, rows.schema)] if len(self.codes) else []
        self.rows = pa.concat_tables([*earlier, rows])
        self.codes = np.append(self.codes, codes)
        self.stages = np.append(self.stages, np.full(len(rows), _AWAITED, np.uint8))
        self.given += len(rows)
        return _with_status(rows, "likely")


def _with_status(rows: pa.Table, status: str) -> pa.Table:
    return rows.append_column(STATUS, pa.repeat(status, len(rows)))
