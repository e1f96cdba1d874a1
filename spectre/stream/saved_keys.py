"""A stream's keys one by one, so that a runtime can store them apart, and load only some.

`SavedKeys` is a table with a row for each key:

    words  its state, as native/stream/saved_keys.hpp describes it
    rows   its events, at least one: `arrival`, and `event` with the columns that the query reads
    alarm  no lesser watermark gives it work; infinite if none does
    name   only in checkpoints: tells it from the others. A key without words is gone.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spectre.engine.arrow import take
from spectre.stream.holder import Held, KeyIndex

SavedKeys: TypeAlias = pa.Table


def taken_apart(held: Held, index: KeyIndex, *, is_named: bool = False) -> tuple[SavedKeys, Held]:
    """What is left are the events that wait for the watermark. The query must read a column."""
    count = int(index.row_ends[-1]) if len(index.row_ends) else 0
    own = held.events[:count]
    event = pa.StructArray.from_arrays([x.combine_chunks() for x in own.columns], own.schema.names)
    arrivals = pa.array(np.frombuffer(held.arrivals, np.int64, count))
    rows = pa.StructArray.from_arrays([arrivals, event], ["arrival", "event"])
    words = pa.array(np.frombuffer(held.words, np.int64))
    keys = {
        "words": pa.LargeListArray.from_arrays(np.append(0, index.word_ends), words),
        "rows": pa.LargeListArray.from_arrays(np.append(0, index.row_ends), rows),
        "alarm": index.alarms,
    }
    if is_named:
        keys["name"] = index.names
    return pa.table(keys), Held(held.events[count:], held.arrivals[8 * count :], b"", held.arrived)


def put_together(parts: Sequence[SavedKeys], rest: Held) -> Held:
    if not any(map(len, parts)):
        return rest
    words, rows = (
        pa.concat_arrays([chunk.flatten() for keys in parts for chunk in keys[name].chunks])
        for name in ("words", "rows")
    )
    arrivals, event = rows.flatten()
    events = pa.Table.from_arrays(event.flatten(), schema=rest.events.schema)
    return Held(
        pa.concat_tables([events, rest.events]),
        arrivals.to_numpy().tobytes() + rest.arrivals,
        words.to_numpy().tobytes(),
        rest.arrived,
    )


def latest_of(parts: Sequence[SavedKeys], *, keeps_gone: bool) -> SavedKeys:
    """Of named keys, the last row of each."""
    keys = pa.concat_tables(parts)
    numbers = keys["name"].combine_chunks().dictionary_encode()
    last = np.zeros(len(numbers.dictionary), np.int64)
    np.maximum.at(last, numbers.indices.to_numpy(), np.arange(len(keys)))
    is_kept = np.zeros(len(keys), np.bool_)
    is_kept[last] = True
    if not keeps_gone:
        is_kept &= pc.list_value_length(keys["words"]).to_numpy() > 0
    return keys if is_kept.all() else take(keys, np.flatnonzero(is_kept))


def first_events(keys: SavedKeys) -> pa.Table:
    """They name the keys."""
    rows = keys["rows"].combine_chunks()
    event = rows.values.field("event").take(rows.offsets[:-1])
    return pa.Table.from_arrays(event.flatten(), [field.name for field in event.type])
