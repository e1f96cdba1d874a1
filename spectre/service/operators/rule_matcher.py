"""The operator for a rule set, which can be replaced while it runs. Its matches are combined."""

from __future__ import annotations

from collections.abc import Iterable
from typing import cast

import pyarrow as pa

from spectre.engine.rules.compiled import CompiledRules
from spectre.errors import DataError, SpectreError
from spectre.files.live.specimens import Specimens
from spectre.files.live.types import LiveTypes
from spectre.files.needs import Needs
from spectre.files.queries import checked_in
from spectre.files.text.reader import Setup
from spectre.language.diagnostics import listed
from spectre.service.operators.matcher import Matcher, Matching, with_place
from spectre.service.parts import Delivery, Figures, Outcome, Silence, State, Voice
from spectre.stream.hosted import HostedRuleStream, Hosting, KeyChanges, Stored
from spectre.stream.rules.updating import Changes

_KINDS_OF_CHANGE = ("added", "removed", "retuned", "restarted")


def in_words(changes: Changes) -> str:
    named = ((kind, getattr(changes, kind)) for kind in _KINDS_OF_CHANGE)
    return "; ".join(f"{kind} {listed(names)}" for kind, names in named if names)


def needs_of_live(rules: CompiledRules) -> Needs:
    """Every field is parsed, since the next edit may read any."""
    return Needs(Needs.of_all(checked_in(rules)).required)


class RuleMatcher(Matcher):
    _query: CompiledRules

    def __init__(
        self, rules: CompiledRules, setup: Setup, matching: Matching, voice: Voice
    ) -> None:
        super().__init__(rules, setup, matching)
        self._voice = voice
        self._specimens = Specimens()
        self.suspended: dict[str, SpectreError] = {}

    @property
    def _stream(self) -> HostedRuleStream | None:
        return cast(HostedRuleStream, self._feeder.stream) if self._feeder else None

    def names(self) -> Iterable[str]:
        return self._query.rules

    def process(self, delivery: Delivery, silence: Silence, *, is_last: bool = False) -> Outcome:
        for each in delivery.records:
            self._specimens.add(each)
        return super().process(delivery, silence, is_last=is_last)

    def update(self, rules: CompiledRules) -> Changes | None:
        """`None` if no event has been matched yet. If it raises, the old rules go on."""
        if self._types is None or self._feeder is None:
            self._query = rules
            return None
        types, feeder = self._types.for_rules(rules, self._specimens), self._feeder
        if types.schema != self._types.schema:
            feeder = feeder.widened(with_place(types))
        changes = cast(HostedRuleStream, feeder.stream).update(rules)
        self._tell_of_columns(self._types, types)
        # To begin anew would now show the new rules events from before their time.
        self._query, self._types, self._feeder, self._first = rules, types, feeder, None
        self._notice_suspended()
        return changes

    def stats(self) -> pa.Table | None:
        return self._stream.stats() if self._stream else None

    def figures(self) -> Figures:
        return super().figures()._replace(suspended=len(self.suspended))

    def save(self) -> tuple[State, KeyChanges | None]:
        state, keys = super().save()
        return state and {**state, "specimens": self._specimens.save()}, keys

    def load(self, state: State, keys: KeyChanges | None) -> None:
        super().load(state, keys)
        if self._stream:
            if words := in_words(self._stream.changes):
                self._voice.note(f"the rules differ from the checkpoint's: {words}")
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
        self, schema: pa.Schema, stored: Stored | None, hosting: Hosting
    ) -> HostedRuleStream:
        return HostedRuleStream.resumed(self._query, schema, stored, hosting)

    def _after_step(self) -> None:
        self._notice_suspended()

    def _notice_suspended(self) -> None:
        assert self._stream
        before, self.suspended = self.suspended, dict(self._stream.suspended)
        for name, error in self.suspended.items():
            if name not in before:
                self._voice.warn(f"suspended {name} until it is edited: {error}")

    def _tell_of_columns(self, before: LiveTypes, after: LiveTypes) -> None:
        for name in after.schema.names[len(before.schema) :]:
            self._setup.note(f"the column {name!r} is read from now on; earlier events lack it")
