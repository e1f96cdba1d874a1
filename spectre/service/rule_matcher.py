"""The operator for a rule set, which can be replaced while it runs. Its matches are combined."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import pyarrow as pa

from spectre.engine.rules.compiled import CompiledRules
from spectre.engine.rules.matches import Matches
from spectre.errors import DataError, SpectreError
from spectre.files.live.specimens import Specimens
from spectre.files.live.types import LiveTypes
from spectre.files.needs import Needs
from spectre.files.queries import checked_in
from spectre.files.text.reader import Setup
from spectre.files.text.records import Records
from spectre.service.matcher import Matcher
from spectre.service.parts import Outcome, State
from spectre.stream.hosted import HostedRuleStream, Lateness
from spectre.stream.rules.core import ErrorPolicy
from spectre.stream.rules.updating import Changes


def needs_of_live(rules: CompiledRules) -> Needs:
    """Every field is parsed, since the next edit may read any."""
    return Needs(Needs.of_all(checked_in(rules)).required)


class RuleMatcher(Matcher):
    _query: CompiledRules
    _stream: HostedRuleStream | None

    def __init__(
        self,
        rules: CompiledRules,
        setup: Setup,
        lateness: Lateness,
        workers: int | None = None,
        *,
        on_error: ErrorPolicy = "suspend",
        on_restore: Callable[[Changes], None] = lambda _: None,
        on_suspend: Callable[[str, SpectreError], None] = lambda *_: None,
    ) -> None:
        super().__init__(rules, setup, lateness, workers)
        self._on_error, self._on_restore, self._on_suspend = on_error, on_restore, on_suspend
        self._specimens = Specimens()
        self.suspended: dict[str, SpectreError] = {}

    def process(self, records: Sequence[Records], *, is_last: bool = False) -> Outcome:
        for each in records:
            self._specimens.add(each)
        return super().process(records, is_last=is_last)

    def update(self, rules: CompiledRules) -> Changes | None:
        """`None` if no event has been matched yet. If it raises, the old rules go on."""
        if self._types is None or self._stream is None:
            self._query = rules
            return None
        types, stream = self._types.for_rules(rules, self._specimens), self._stream
        if types.schema != self._types.schema:
            stream = stream.widened(types.schema)
        changes = stream.update(rules)
        self._tell_of_columns(self._types, types)
        # To begin anew would now show the new rules events from before their time.
        self._query, self._types, self._stream, self._first = rules, types, stream, None
        self._notice_suspended()
        return changes

    def stats(self) -> pa.Table | None:
        return self._stream.stats() if self._stream else None

    def save(self) -> tuple[State, bytes]:
        state, snapshot = super().save()
        return state and {**state, "specimens": self._specimens.save()}, snapshot

    def load(self, state: State, snapshot: bytes) -> None:
        super().load(state, snapshot)
        if self._stream:
            self._on_restore(self._stream.changes)
            self._notice_suspended()

    def _loaded_types(self, state: State) -> LiveTypes:
        if "specimens" not in state:
            raise DataError("it was taken with one query, and not with rules")
        self._specimens = Specimens(**state["specimens"])
        stored = LiveTypes.load(self._query, self._setup, state)
        types = stored.for_rules(self._query, self._specimens)
        self._tell_of_columns(stored, types)
        return types

    def _started(
        self, schema: pa.Schema, snapshot: bytes | None, options: Lateness
    ) -> HostedRuleStream:
        return HostedRuleStream.resumed(
            self._query, schema, snapshot, options, self._workers, on_error=self._on_error
        )

    def _as_table(self, matches: Matches) -> pa.Table:
        self._notice_suspended()
        return matches.combined()

    def _notice_suspended(self) -> None:
        assert self._stream
        before, self.suspended = self.suspended, dict(self._stream.suspended)
        for name, error in self.suspended.items():
            if name not in before:
                self._on_suspend(name, error)

    def _tell_of_columns(self, before: LiveTypes, after: LiveTypes) -> None:
        for name in after.schema.names[len(before.schema) :]:
            self._setup.note(f"the column {name!r} is read from now on; earlier events lack it")
