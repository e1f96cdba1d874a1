"""The column in which a runtime keeps where each event came from. No query can see it."""

from __future__ import annotations

import pyarrow as pa

PLACE = pa.field("\x1fplace", pa.int64())


def without_place(schema: pa.Schema) -> pa.Schema:
    at = schema.get_field_index(PLACE.name)
    return schema if at < 0 else schema.remove(at)
