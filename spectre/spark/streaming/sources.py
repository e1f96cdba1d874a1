"""Progress by source, such as a Kafka partition: the watermark follows the slowest."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from spectre.engine.arrow import take
from spectre.errors import DataError, QueryError
from spectre.language.diagnostics import listed
from spectre.stream.ahead.verdict import Run
from spectre.stream.clock import NO_CLOCK, Clock

if TYPE_CHECKING:
    from spectre._core import Time

_MOST_SOURCES = 10_000


@dataclass(frozen=True)
class Sources:
    column: str | None = None
    """Without one, all events are of one source."""
    expected: tuple[str, ...] = ()
    """These hold the watermark before their first event, too."""

    @classmethod
    def checked(cls, column: object, names: object, schema: pa.Schema, has_clock: bool) -> Sources:
        if column is None:
            if names is not None:
                raise QueryError("sources are values of a column; name that in source_column=")
            return cls()
        if not has_clock:
            raise QueryError(f"source_column {NO_CLOCK}")
        found = [name for name in schema.names if name.casefold() == str(column).casefold()]
        if not found:
            raise QueryError(f"source_column is one of {listed(schema.names)}, not {column!r}")
        field = schema.field(column if column in found else found[0])
        if not (pa.types.is_integer(field.type) or field.type == pa.string()):
            raise QueryError(f"source_column holds integers or strings, not {field.type}")
        kind = str if field.type == pa.string() else (int, np.integer)
        is_list = isinstance(names, Iterable) and not isinstance(names, str)
        values = list(names) if is_list else []  # type: ignore[call-overload]
        if (names is not None and not is_list) or not all(isinstance(x, kind) for x in values):
            raise QueryError(f"sources is a list of values of {field.name!r}, not {names!r}")
        return cls(field.name, tuple(map(str, values)))

    def runs(self, clock: Clock, events: pa.Table, limit: int | float) -> list[Run]:
        if self.column is None:
            return clock.runs(events, limit, "")
        coded = (
            events[self.column].combine_chunks().cast(pa.string()).fill_null("").dictionary_encode()
        )
        self._check_count(len(coded.dictionary))
        codes = coded.indices.to_numpy()
        grouped = take(events.select(list(clock.columns)), np.argsort(codes, kind="stable"))
        counts = np.bincount(codes)
        shares = zip(coded.dictionary.to_pylist(), counts.cumsum() - counts, counts, strict=True)
        own = (clock.runs(grouped.slice(at, count), limit, name) for name, at, count in shares)
        return list(chain.from_iterable(own))

    def slowest(
        self, known: dict[str, Any], news: Mapping[str, Time], now: int, idle: int | None
    ) -> Time:
        """The latest time of the slowest source that has had an event within `idle`.

        `known` has each source's latest time, and when it was last heard of. It is updated.
        """
        if self.column is None:  # Nothing is kept, so a later run may name a column.
            known = {}
        for name in self.expected:
            known.setdefault(name, [None, now])
        for name, time in news.items():
            times = [x for x in (time, known.get(name, [None])[0]) if x is not None]
            known[name] = [max(times, default=None), now]
        self._check_count(len(known))
        active = [time for time, heard in known.values() if idle is None or now - heard < idle]
        return None if None in active else min(active, default=None)

    def _check_count(self, count: int) -> None:
        if count > _MOST_SOURCES:
            message = f"there are over {_MOST_SOURCES:,} sources; name a partition, and not a key"
            raise DataError(message, column=self.column)
