"""Open windows at some moments, as native/stream/forecast/sighting.hpp describes them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

if TYPE_CHECKING:
    from spectre._core import Bytes

Records = npt.NDArray[Any]
Codes = npt.NDArray[np.uint64]
Floats = npt.NDArray[np.float64]

_SIGHTING = np.dtype(
    [
        *[(name, "<i8") for name in ("window", "start", "moment")],
        ("closing", "<f8"),
        *[(name, "<f4") for name in ("left", "idle")],
        *[(name, "<i4") for name in ("variable", "needed")],
        ("rivals", "<f4"),
        ("shares_rows", "<i4"),
    ]
)
MATCH = np.dtype([("window", "<i8"), ("start", "<i8")])
ORDINAL_BITS = 8
LEFT_BINS = 32


def record_type(columns: int) -> np.dtype[Any]:
    """What is kept of a sighting. Snapshots have this layout."""
    return np.dtype(
        [
            *[(name, "<i8") for name in ("window", "start", "moment")],
            ("closing", "<f8"),
            ("step", "<u4"),
            *[(name, "u1") for name in ("rivals", "left", "idle", "matched")],
            ("codes", "<u8", (columns, 2)),
        ]
    )


def records_of(sightings: Bytes, codes: Bytes, columns: int) -> Records:
    """A *step* is a place in the pattern: the last variable, and the rows still needed."""
    seen = np.frombuffer(memoryview(sightings), _SIGHTING)
    records = np.zeros(len(seen), record_type(columns))
    for name in ("window", "start", "moment", "closing"):
        records[name] = seen[name]
    records["step"] = seen["variable"] << 8 | _binned(seen["needed"] + 1, 16, 6)
    records["rivals"] = (
        _binned(np.ceil(4 * seen["rivals"]).astype(np.int64), 12, 4) << 1 | seen["shares_rows"]
    )
    has_length, idle = seen["left"] >= 0, seen["idle"]
    records["left"] = np.clip(seen["left"] * LEFT_BINS, 0, LEFT_BINS - 1)
    records["idle"] = np.log2(1 + np.maximum(idle, 0) * np.where(has_length, 64, 1))
    records["codes"] = np.frombuffer(memoryview(codes), np.uint64).reshape(len(seen), columns, 2)
    return records


def came_true(seen: Records, matches: Records) -> Records:
    """Whether each one's window has matched, from the start of that partial match on."""
    if not len(matches):
        return np.zeros(len(seen), bool)
    matches = matches[np.argsort(matches["window"], kind="stable")]
    last = matches[np.searchsorted(matches["window"], seen["window"], "right") - 1]
    is_own: Records = (last["window"] == seen["window"]) & (last["start"] >= seen["start"])
    return is_own


def variables_of(records: Records) -> Records:
    variables: Records = records["step"] >> 8
    return variables


def joined(*parts: Records | int) -> Codes:
    """A code for each combination of values."""
    code = np.zeros(1, np.uint64)
    for part in parts:
        code = (code ^ np.asarray(part).astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        code ^= code >> np.uint64(29)
    return code


def grouped(codes: Records) -> tuple[Records, Records]:
    """A row of each distinct code, and each row's group. Hashing is far faster than `np.unique`."""
    encoded = pa.array(codes).dictionary_encode()
    groups, rows = (
        encoded.indices.to_numpy().astype(np.intp),
        np.zeros(len(encoded.dictionary), np.intp),
    )
    rows[groups] = np.arange(len(codes))
    return rows, groups


def is_among(values: Records, others: Records) -> Records:
    """As `np.isin`, which sorts."""
    found: Records = pc.is_in(pa.array(values), pa.array(others)).to_numpy(zero_copy_only=False)
    return found


def _binned(counts: Records, exact: int, per_octave: int) -> Records:
    beyond = per_octave * np.log2(np.maximum(counts, exact) / exact)
    bins: Records = np.minimum(counts, exact) + beyond.astype(np.int32)
    return bins
