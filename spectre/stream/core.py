"""What a public stream asks of a query, or of rules."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pyarrow as pa

from spectre.language.plan import Plan
from spectre.stream.clock import Clock
from spectre.stream.holder import Holder
from spectre.stream.skipped import Skip

if TYPE_CHECKING:
    from typing_extensions import Self

    from spectre._core import Time
    from spectre.stream.forecast.forecaster import Forecaster

Found = TypeVar("Found")
"""What a push gives: a query's table, or one for each rule."""


class Core(Holder, ABC, Generic[Found]):
    clock: Clock | None
    skips_errors: bool
    forecaster: Forecaster | None = None
    has_all_keys = True
    """A runtime may keep some elsewhere."""

    @property
    @abstractmethod
    def limit(self) -> int:
        """The bytes that it may hold."""

    @abstractmethod
    def advance(self, watermark: Time, horizon: Time, closes: bool) -> Found: ...

    @abstractmethod
    def nothing(self) -> Found: ...

    def take_skipped(self) -> tuple[pa.Table, list[Skip]]:
        """Of the push in hand: the events on which an evaluation raised, some more than once."""
        pieces, causes = self.native.take_skipped()
        rows = self.own_rows.table(pieces)
        skips = [
            Skip(arrival, self.rule_of(edition), reason.decode(errors="replace"))
            for arrival, (edition, reason) in zip(rows[0].to_pylist(), causes, strict=True)
        ]
        return rows.remove_column(0), skips

    @abstractmethod
    def plan_of(self, rule: str) -> Plan: ...

    def rule_of(self, edition: int) -> str | None:
        return None

    def can_hold(self, beside: int) -> bool:
        """Whether the push in hand stays within the limit, with so many bytes held elsewhere."""
        return self.bytes() + beside <= self.limit

    @abstractmethod
    def described(self) -> dict[str, Any]:
        """For a snapshot's header: what it runs."""

    @abstractmethod
    def reopened(self, schema: pa.Schema) -> Self:
        """One that runs the same on events of this schema, and holds nothing."""
