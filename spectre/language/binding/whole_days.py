"""Finds a window that is shorter than its clock, a DATE, can tell."""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa

from spectre.language.binding.columns import as_written
from spectre.language.plan import Plan
from spectre.language.types import type_of

_MILLISECONDS_A_DAY = 86_400_000


def window_within_a_day(plan: Plan) -> Iterator[str]:
    window, keys = plan.window, [key.input for key in plan.order_by]
    if window.measure != "distance" or type_of(keys[0].type).family != "date":
        return
    day = _MILLISECONDS_A_DAY if pa.types.is_date64(keys[0].type) else 1
    if window.size < day * window.scale:
        date, clock = (as_written(key.name) for key in (keys * 2)[:2])
        time = f"CAST({clock if len(keys) > 1 else 'time_of_day'} AS TIME)"
        yield (
            f"WITHIN is measured on {date} alone, which is a DATE, so this window is a whole day; "
            f"to add the time, write\nORDER BY {date} + {time}"
        )
