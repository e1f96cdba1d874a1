"""A rule set on one bucket: a *lane* for each distinct PARTITION BY, which is matched like a query.

An event goes to one bucket in each lane. Every bucket hears of every micro-batch, and so sees at
once which lanes a restart has added or removed. Its state is an Arrow IPC stream with a row for
each lane, in the columns `lane` and `pages` (see key_pages.py), and this metadata:

    version   rules 1
    progress  JSON: the `sources`, and the `watermark`
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from spectre.engine.arrow import from_ipc, to_ipc
from spectre.engine.rules.compiled import CompiledRules
from spectre.engine.rules.matches import Matches
from spectre.errors import DataError
from spectre.language.plan import Plan
from spectre.spark.streaming.key_pages import OF_RULES, KeyPages
from spectre.spark.streaming.matcher import Advanced, Matcher, News, SetAside, stored_in
from spectre.stream.changes import CHANGE
from spectre.stream.forecast.early import withdrawn
from spectre.stream.hosted import Hosted, HostedRuleStream
from spectre.stream.snapshots import decode, is_snapshot

if TYPE_CHECKING:
    from spectre._core import Time

_LANE = b"lane"
_LANES = pa.schema({"lane": pa.string(), "pages": pa.large_binary()})


@dataclass
class Lanes:
    pages: dict[str, KeyPages] = field(default_factory=dict)
    sources: dict[str, Any] = field(default_factory=dict)
    watermark: Time = None

    @classmethod
    def load(cls, saved: bytes | None) -> Lanes:
        if saved is None:
            return cls()
        table = None if is_snapshot(saved) else from_ipc(saved)
        if table is None or not table.schema.metadata[b"version"].startswith(OF_RULES):
            raise DataError("the checkpoint was written for one query, and this is a rule set")
        if table.schema.metadata[b"version"] != OF_RULES + b" 1":
            raise DataError("the checkpoint was written by a later release")
        pages = {row["lane"]: KeyPages.load(row["pages"]) for row in table.to_pylist()}
        return cls(pages, **json.loads(table.schema.metadata[b"progress"]))

    def save(self) -> bytes:
        progress = json.dumps({"sources": self.sources, "watermark": self.watermark})
        schema = _LANES.with_metadata({"version": OF_RULES + b" 1", "progress": progress})
        columns = [list(self.pages), [each.save() for each in self.pages.values()]]
        return to_ipc(pa.table(columns, schema=schema))


class _RepairingStream(HostedRuleStream):
    def _table_of(self, found: Matches) -> pa.Table:
        tables = {name: found[name] for name in found.matched}
        changes = [chunk for table in tables.values() for chunk in table[CHANGE.name].chunks]
        rows = Matches({}, {name: x.drop_columns(CHANGE.name) for name, x in tables.items()})
        return rows.combined().append_column(CHANGE, pa.chunked_array(changes, CHANGE.type))


@dataclass(frozen=True, kw_only=True)
class _Lane(Matcher):
    rules: CompiledRules
    is_first: bool
    """It alone hands back the late events, which every lane has."""

    @cached_property
    def plan(self) -> Plan:
        """Its keys are in an order that does not depend on the rules."""
        plan = next(iter(self.rules.rules.values())).engine(self.schema).plan
        return replace(plan, partition_by=tuple(sorted(plan.partition_by, key=lambda x: x.name)))

    def _resumed(self, state: KeyPages, workers: int) -> HostedRuleStream:
        kind = _RepairingStream if self.options.late == "repair" else HostedRuleStream
        return kind.resumed(self.rules, self.schema, stored_in(state), self._hosting(workers))

    def last_verdicts(self, gone: KeyPages) -> Iterator[pa.Table]:
        """Of the early alerts of another lane, whose rules were all removed."""
        learned = decode(gone.head)[1].learned if self.early and gone.head else None
        if learned:
            stream = self._resumed(KeyPages(), 1)
            yield from self._output(stream.with_alerts(withdrawn(learned.alerts)), [])

    def _set_aside(self, stream: Hosted[Any], ahead: pa.Table | None) -> Iterator[SetAside]:
        if self.is_first:
            return super()._set_aside(stream, ahead)
        stream.take_late()
        return self._skipped(stream)


@dataclass(frozen=True, kw_only=True)
class RuleMatcher(Matcher):
    rules: CompiledRules

    @property
    def has_functions(self) -> bool:
        return any(rule.checked.functions for rule in self.rules.rules.values())

    @property
    def is_keyed(self) -> bool:
        """A restart may add keys, and cannot change the number of buckets."""
        return True

    @cached_property
    def plan(self) -> Plan:
        return next(iter(self._lanes.values())).plan

    @cached_property
    def _lanes(self) -> dict[str, _Lane]:
        names: dict[str, set[str]] = {}
        for name, engine in self.rules.bound(self.schema).engines.items():
            lane = json.dumps(sorted(key.name for key in engine.plan.partition_by))
            names.setdefault(lane, set()).add(name)
        common = self.job, self.schema, self.options, False, self.on_error, self.early
        return {
            lane: _Lane(*common, rules=self.rules.only(own), is_first=number == 0)
            for number, (lane, own) in enumerate(names.items())
        }

    def check(self) -> None:
        HostedRuleStream.resumed(self.rules, self.schema, None, self._hosting(1))

    def load(self, saved: bytes | None) -> Lanes:
        return Lanes.load(saved)

    def shares(self, events: pa.Table, buckets: int) -> Iterator[dict[int, bytes]]:
        for name, lane in self._lanes.items():
            yield from lane.shares(events.replace_schema_metadata({_LANE: name}), buckets)

    def advance(
        self,
        state: Lanes,
        events: Sequence[pa.Table] = (),
        latest: Time | News = None,
        quiet_seconds: float | None = None,
        *,
        since: Time = None,
    ) -> Advanced:
        steps, known = [], state.pages
        state.pages = {name: known.get(name, KeyPages()) for name in self._lanes}
        for name, lane in self._lanes.items():
            own = [x for x in events if x.schema.metadata[_LANE] == name.encode()]
            own = [each.replace_schema_metadata() for each in own]
            start = since if name in known else state.watermark
            steps.append(lane.advance(state.pages[name], own, latest, quiet_seconds, since=start))
        state.watermark = steps[0].watermark
        verdicts = [lane.last_verdicts(x) for name, x in known.items() if name not in state.pages]
        output = chain(*verdicts, *(step.output for step in steps))
        return steps[0]._replace(output=output, is_waiting=any(x.is_waiting for x in steps))
