"""The core of a stream that runs one query."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa

import spectre._core as _core
from spectre.engine.compiled import Compiled
from spectre.engine.lowering import CorePlan, lower
from spectre.engine.overtaking import Overtaking
from spectre.engine.places import PLACE
from spectre.engine.tuning import current_tuning
from spectre.language.expressions import Input
from spectre.language.plan import Plan
from spectre.stream import snapshots
from spectre.stream.changes import net_changes, with_change
from spectre.stream.clock import Clock, has_clock
from spectre.stream.core import Core
from spectre.stream.forecast.columns import columns_to_learn, shown_inputs
from spectre.stream.holder import NAME_OF_QUERY, Effort, Holder
from spectre.stream.result_columns import ResultColumns
from spectre.stream.storage import empty_table

if TYPE_CHECKING:
    from typing_extensions import Self

    from spectre._core import Time


def lower_live(plan: Plan, *, repairs: bool, skips_errors: bool, keeps_order: bool) -> CorePlan:
    # A repair must find again just what came out, and `by_rows` depends a little on the pushes.
    overtaking: Overtaking = "never" if keeps_order else "by_tie" if repairs else "by_rows"
    return replace(lower(plan, is_open=True, overtaking=overtaking), skips_errors=skips_errors)


def fetched_by(plan: Plan) -> list[Input]:
    return [output.source for output in plan.outputs if output.source is not None]


class PlanHolder(Holder):
    def __init__(
        self,
        plan: Plan,
        schema: pa.Schema,
        effort: Effort,
        *,
        clocked: bool,
        repairs: bool = False,
        skips_errors: bool = False,
        is_live: bool = True,
        also_kept: Sequence[Input] = (),
    ) -> None:
        """Unless it `is_live`, it has no snapshots, and a key's matches come in a table's order."""
        core_plan = lower_live(
            plan, repairs=repairs, skips_errors=skips_errors, keeps_order=not is_live
        )
        kept = [*fetched_by(plan), *also_kept]
        names = {name for each in [*core_plan.inputs, *kept] for name in each.columns}
        names |= set(schema.names) if skips_errors else {PLACE.name}  # A report has whole events.
        saved = [field for field in schema if is_live and field.name in names]
        super().__init__(schema, core_plan.inputs, kept, saved)
        tuning = current_tuning()
        if is_live:  # Keys that could be packed may take a tenth of the limit.
            most = plan.limits.stream_memory // 4096
            tuning = replace(tuning, resident_keys=min(tuning.resident_keys, most))
        self.results = ResultColumns(plan.outputs, self.storage, self.arrow, plan.result)
        self.native: _core.QueryStream = _core.QueryStream(
            _core.Plan(core_plan),
            self.storage.fields,
            self.results.native,
            clocked,
            core_plan.windows_wait or not is_live,
            repairs,
            any(each.is_derived for each in self.storage.stored),
            tuning,
            *effort,
        )


class QueryCore(PlanHolder, Core[pa.Table]):
    def __init__(
        self,
        query: Compiled,
        schema: pa.Schema,
        effort: Effort,
        *,
        repairs: bool,
        skips_errors: bool,
        forecast: object = None,
    ) -> None:
        plan = query.engine(schema).plan
        learned = columns_to_learn(forecast, schema)
        super().__init__(
            plan,
            schema,
            effort,
            clocked=has_clock(plan),
            repairs=repairs,
            skips_errors=skips_errors,
            also_kept=() if learned is None else [*shown_inputs(plan), *learned],
        )
        if learned is not None:
            from spectre.stream.forecast.forecaster import Forecaster, Subject

            self.forecaster = Forecaster(self, learned)
            self.forecaster.follow({NAME_OF_QUERY: Subject(plan)})
        self.skips_errors = skips_errors
        if skips_errors:
            self.native.report_skipped_as(self.own_rows.native)
        self._query, self._effort, self._repairs = query, effort, repairs
        self.clock = Clock(plan) if has_clock(plan) else None
        own = self.results.schema
        self._nothing = empty_table(with_change(own) if repairs else own)

    @property
    def limit(self) -> int:
        return self._query.checked.limits.stream_memory

    def advance(self, watermark: Time, horizon: Time, closes: bool) -> pa.Table:
        pieces = self.native.advance(watermark, horizon, closes)
        if not self._repairs:
            return self.results.table(pieces)
        retracted = self.results.table([piece for piece in pieces if piece[2]])
        return net_changes(retracted, self.results.table([x for x in pieces if not x[2]]))

    def nothing(self) -> pa.Table:
        return self._nothing

    def plan_of(self, rule: str) -> Plan:
        return self._query.engine(self.schema).plan

    def described(self) -> dict[str, Any]:
        checked = self._query.checked
        policy = {"on_error": "skip"} if self.skips_errors else {}
        return {**snapshots.identity(checked), "source": snapshots.source_of(checked), **policy}

    def reopened(self, schema: pa.Schema) -> Self:
        forecast = self.forecaster and [column.name for column in self.forecaster.columns]
        core = type(self)(
            self._query,
            schema,
            self._effort,
            repairs=self._repairs,
            skips_errors=self.skips_errors,
            forecast=forecast,
        )
        core.has_all_keys = self.has_all_keys
        return core
