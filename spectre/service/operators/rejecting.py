"""Makes rejects of the events that a stream hands back, each with its place and its text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from spectre.engine.places import PLACE
from spectre.engine.spelling import json_objects
from spectre.files.live.rows import Rows
from spectre.files.text.records import BadRecord
from spectre.service.operators.feeder import Aside
from spectre.service.operators.places import Places
from spectre.stream.ahead.guard import Guard


class Texts:
    """An event that is set aside takes no part in a match, so all its text must be kept.

    One that is only reported may have come long ago. Its text is then made of its columns.
    """

    def __init__(self, doubted: Sequence[Any] = ()) -> None:
        self._doubted = {place: bytes.fromhex(text) for place, text in doubted}
        """Of the events that the guard holds, by place."""

    def save(self) -> list[tuple[int, str]]:
        return [(place, text.hex()) for place, text in self._doubted.items()]

    def rejects(
        self,
        aside: Sequence[Aside],
        events: pa.Table | None,
        rows: Rows,
        places: Places,
        guard: Guard | None,
    ) -> list[BadRecord]:
        """`events` are those of the `rows` in hand."""
        doubted = guard.held[PLACE.name].to_pylist() if guard and guard.runs else []
        wanted = [place for each in aside for place in each.events[PLACE.name].to_pylist()]
        texts = self._doubted
        if events and (wanted or doubted):
            own = events[PLACE.name].to_numpy()
            found = np.flatnonzero(np.isin(own, [x for x in wanted + doubted if x])).tolist()
            texts = texts | {int(own[row]): rows.text(row) for row in found}
        self._doubted = {place: texts[place] for place in doubted if place in texts}
        return [
            BadRecord(
                *places.find(place), reason, texts.get(place) or _text_of(x.events, row), x.kind
            )
            for x in aside
            for row, (place, reason) in enumerate(
                zip(x.events[PLACE.name].to_pylist(), x.reasons, strict=True)
            )
        ]


def _text_of(events: pa.Table, row: int) -> bytes:
    (event,) = events[row : row + 1].drop_columns(PLACE.name).combine_chunks().to_batches()
    return str(json_objects(event.schema.names, event.columns, 1)[0].as_py()).encode()
