"""What a bucket keeps between micro-batches. Only the keys that have work are ever unpacked.

Keys lie in compressed pages, which are never changed: a key that is taken out is marked as gone,
and comes back in a new page. Pages are merged like the digits of a counter, so a key is packed a
logarithmic number of times.

Version 1 of a bucket's state was one snapshot. Version 2 is an Arrow IPC stream, with a row for
each page, in the fields of `_Page`, and this metadata:

    version   2
    head      a snapshot without any key, which has the events that wait for the watermark
    waiting   uint32: the hashes of their keys
    sources   JSON: the progress of each source
"""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from spectre.engine.arrow import from_ipc, to_ipc
from spectre.errors import DataError
from spectre.stream.snapshots import is_snapshot

Hashes = npt.NDArray[np.uint32]

OF_RULES = b"rules"
"""How the version of a rule set's state begins. rules.py describes that."""
_VERSION = b"2"
_MOST_KEYS = 1 << 15
_FILTER_BITS = 20


class _Page(NamedTuple):
    hashes: bytes
    """Arrow IPC: `hash`, and `alarm` as in `SavedKeys`."""
    keys: bytes
    """Arrow IPC: `SavedKeys`, a row for each."""
    gone: bytes
    """A bit for each key, the highest first."""
    size: int
    live: int
    alarm: float
    """The earliest among the live keys."""

    @classmethod
    def of(cls, keys: pa.Table, hashes: Hashes) -> _Page:
        index = pa.table({"hash": hashes, "alarm": keys["alarm"]})
        gone, alarm = bytes(math.ceil(len(keys) / 8)), float(keys["alarm"].to_numpy().min())
        body = keys.drop_columns("alarm").combine_chunks()
        return cls(to_ipc(index, "zstd"), to_ipc(body, "zstd"), gone, len(keys), len(keys), alarm)

    def open(self) -> tuple[Hashes, npt.NDArray[np.float64], npt.NDArray[np.bool_]]:
        """The hashes, the alarms, and which keys are live."""
        hashes, alarms = (column.to_numpy() for column in from_ipc(self.hashes).columns)
        return hashes, alarms, np.unpackbits(np.frombuffer(self.gone, np.uint8))[: self.size] == 0

    def picked(self, wanted: npt.NDArray[np.bool_], alarms: npt.NDArray[np.float64]) -> pa.Table:
        return from_ipc(self.keys).append_column("alarm", pa.array(alarms)).filter(wanted)


_SCHEMA = pa.schema(
    dict.fromkeys(["hashes", "keys", "gone"], pa.large_binary())
    | {"size": pa.int64(), "live": pa.int64(), "alarm": pa.float64()}
)


@dataclass
class KeyPages:
    head: bytes | None = None
    waiting: Hashes = field(default_factory=lambda: np.zeros(0, np.uint32))
    sources: dict[str, Any] = field(default_factory=dict)
    pages: list[_Page] = field(default_factory=list)

    @classmethod
    def load(cls, saved: bytes | None) -> KeyPages:
        if saved is None or is_snapshot(saved):  # Version 1 is a head that still has its keys.
            return cls(saved)
        table = from_ipc(saved)
        notes = table.schema.metadata
        if notes[b"version"].startswith(OF_RULES):
            raise DataError("the checkpoint was written for a rule set, and this is one query")
        if notes[b"version"] != _VERSION:
            raise DataError("the checkpoint was written by a later release")
        waiting, pages = np.frombuffer(notes[b"waiting"], "<u4"), table.to_pylist()
        return cls(
            notes[b"head"], waiting, json.loads(notes[b"sources"]), [_Page(**x) for x in pages]
        )

    def save(self) -> bytes:
        notes = {"version": _VERSION, "head": self.head, "sources": json.dumps(self.sources)}
        schema = _SCHEMA.with_metadata(notes | {"waiting": self.waiting.astype("<u4").tobytes()})
        return to_ipc(pa.Table.from_pylist([page._asdict() for page in self.pages], schema))

    @property
    def has_alarms(self) -> bool:
        return any(page.alarm < math.inf for page in self.pages)

    def take(self, arriving: Hashes, watermark: float) -> list[pa.Table]:
        """Takes out the keys that get an event, or whose alarm is due, and perhaps a few more."""
        wanted = np.unique(np.concatenate([arriving, self.waiting])) if self.pages else arriving
        low_bits, taken = np.uint32((1 << _FILTER_BITS) - 1), []
        may_be_wanted = np.zeros(1 << _FILTER_BITS, np.bool_)
        may_be_wanted[wanted & low_bits] = True
        for number, page in enumerate(self.pages):
            if not len(wanted) and page.alarm > watermark:
                continue
            hashes, alarms, is_live = page.open()
            is_hit = may_be_wanted[hashes & low_bits]
            likely = hashes[is_hit]
            is_hit[is_hit] = wanted.take(np.searchsorted(wanted, likely), mode="clip") == likely
            if not (is_taken := is_live & (is_hit | (alarms <= watermark))).any():
                continue
            taken.append(page.picked(is_taken, alarms))
            is_live &= ~is_taken
            self.pages[number] = page._replace(
                gone=np.packbits(~is_live).tobytes(),
                live=int(is_live.sum()),
                alarm=float(alarms[is_live].min(initial=math.inf)),
            )
        return taken

    def take_all(self) -> list[pa.Table]:
        return self.take(np.zeros(0, np.uint32), math.inf)

    def put(self, keys: pa.Table, hashes: Hashes) -> None:
        """Pages that are mostly gone are rewritten with these, and so are the last small ones."""
        sparse = [page for page in self.pages if 0 < 2 * page.live < page.size]
        self.pages = [page for page in self.pages if 2 * page.live >= page.size]
        count = len(keys) + sum(page.live for page in sparse)
        while self.pages and self.pages[-1].live < min(2 * count, _MOST_KEYS - count):
            sparse.append(self.pages.pop())
            count += sparse[-1].live
        for page in sparse:
            own, alarms, is_live = page.open()
            keys = pa.concat_tables([page.picked(is_live, alarms), keys])
            hashes = np.concatenate([own[is_live], hashes])
        for start in range(0, count, _MOST_KEYS):
            rows = slice(start, start + _MOST_KEYS)
            self.pages.append(_Page.of(keys[rows], hashes[rows]))
