"""A node of the graph: a DataFrame, and what is known of it before anything runs.

Progress is Spark's watermark. No watermarked column travels with the rows: a step with state makes
its own clock from the time and the `lag`. The invariant: if its source's rows kept their lateness,
a row reaches a step before the watermark has passed its time plus the lag.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sf

from spectre.errors import QueryError
from spectre.flow.runtime.axis import Axis
from spectre.flow.runtime.columns import CHANGE, CLOCK, END, HIDDEN


@dataclass(frozen=True)
class Node:
    frame: DataFrame
    """The user's columns, TIME unless there is no axis, and END, TIE and CHANGE where needed."""
    axis: Axis | None
    times: Mapping[str, int | None]
    """The columns that show the time, with their fixed distance from TIME if there is one."""
    keys: tuple[str, ...] = ()
    lag: int | str = 0
    """A text says why there is no bound."""
    mark: Mapping[str, Any] | None = None
    """The metadata by which Spark knows a column that follows the watermark."""

    @property
    def names(self) -> list[str]:
        return [name for name in self.frame.columns if not name.startswith(HIDDEN)]

    @property
    def hidden(self) -> list[str]:
        return [name for name in self.frame.columns if name.startswith(HIDDEN)]

    @property
    def kept(self) -> list[str]:
        """The columns that a step hands on by itself."""
        return list(dict.fromkeys([*self.keys, *self.times]))

    @property
    def has_lifetimes(self) -> bool:
        return END in self.frame.columns

    @property
    def has_changes(self) -> bool:
        return CHANGE in self.frame.columns

    def timed(self, step: str) -> Axis:
        if self.axis is None:
            raise QueryError(f"{step} needs a time; name the matches' own with match(time=...)")
        return self.axis

    def bounded_lag(self, step: str) -> int:
        if not self.frame.isStreaming:
            return 0
        if isinstance(self.lag, str):
            raise QueryError(f"Spark cannot stream {step} here: {self.lag}")
        return self.lag

    def refuse_changes(self, step: str) -> None:
        if self.has_changes:
            raise QueryError(f"{step} cannot take retractions; aggregate them in windows first")

    def clock(self, ticks: Column, step: str) -> Column:
        """For a step with state. The watermark starts at the epoch, so earlier rows wait there."""
        # Spark 4.3 carries no watermark through a shuffle that two branches share.
        self.frame.sparkSession.conf.set("spark.sql.exchange.reuse", "false")
        micros = (ticks + self.bounded_lag(step)) * self.timed(step).micros
        clock = sf.timestamp_micros(sf.greatest(micros, sf.lit(1)))
        return clock.alias(CLOCK, metadata=dict(self.mark or {}))
