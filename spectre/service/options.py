"""What a user can say of a service. docs/service.md explains each, as an option of the command."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import pyarrow as pa

from spectre.errors import QueryError
from spectre.files.options import ReadOptions
from spectre.service.operators.matcher import Matching
from spectre.service.runtime import Pace
from spectre.stream.clock import read_length
from spectre.stream.forecast.early import Early
from spectre.stream.hosted import Hosting
from spectre.stream.progress import Lateness, LatePolicy
from spectre.stream.rules.core import ErrorPolicy

AUTO, OFF = "auto", "off"


class Port(NamedTuple):
    host: str
    number: int

    @classmethod
    def parse(cls, given: str | int) -> Port | None:
        host, _, port = str(given).rpartition(":")
        is_valid = port.isascii() and port.isdigit() and int(port) < 1 << 16
        return cls(host.strip("[]") or "127.0.0.1", int(port)) if is_valid else None


class Terminal(NamedTuple):
    """Standard output, or what stands for it."""

    emit: Callable[[bytes], None]


SourceChoice: TypeAlias = str | Port | None
"""A Kafka address or a folder, a port to listen on, or standard input."""
SinkChoice: TypeAlias = str | Terminal | Callable[[pa.Table], object]


@dataclass(frozen=True, kw_only=True)
class Options:
    checkpoint: str | None = None
    rejects: str | None = None
    format: str | None = None
    spreadsheet_safe: bool = False
    reading: ReadOptions = field(default_factory=ReadOptions)
    longest_line: int = 1 << 20
    lateness: object = 0
    late: LatePolicy = "set_aside"
    retention: object = None
    max_ahead: object = AUTO
    on_error: ErrorPolicy | None = None
    retune: bool = False
    early: float | None = None
    learn: Sequence[str] = ()
    workers: int | None = None
    idle: object = None
    until_idle: float | None = None
    keep_open: bool = False
    kafka_config: str | Mapping[str, object] | None = field(default=None, repr=False)
    partition_idle: float = 2
    accept_loss: bool = False
    transactions: bool = True
    metrics: Port | None = None

    def pace(self) -> Pace:
        seconds = None
        if self.idle is not None:
            seconds, is_duration = read_length(self.idle, "idle")
            if not is_duration:
                raise QueryError(f"idle is a duration, such as '30 seconds', not {self.idle!r}")
        return Pace(None if seconds is None else float(seconds), self.until_idle, self.keep_open)

    def matching(self, *, has_rules: bool) -> Matching:
        """The lengths are checked as far as they can be before the first event."""
        max_ahead = None if self.max_ahead in (AUTO, OFF, None) else self.max_ahead
        lengths = {"lateness": self.lateness, "retention": self.retention, "max_ahead": max_ahead}
        for name, length in lengths.items():
            read_length(length or 0, name)
        if self.on_error == "suspend" and not has_rules:
            raise QueryError("only one of several rules can be suspended; a query can skip")
        lateness = Lateness(self.lateness, self.late, self.retention, max_ahead)
        on_error = self.on_error or ("suspend" if has_rules else "raise")
        early = Early.checked(self.early, self.learn, self.late)
        hosting = Hosting(lateness, self.workers, "auto", on_error, self.retune, early=early)
        return Matching(hosting, self.max_ahead == AUTO, self.idle is not None)
