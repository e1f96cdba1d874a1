"""Learns from a query's stream, and gives its forecasts."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from spectre.errors import QueryError
from spectre.language.diagnostics import listed, suggestion
from spectre.language.expressions import Input
from spectre.language.plan import Output, Plan
from spectre.stream.core import Holder, Learned
from spectre.stream.forecast.evidence import MOST_KEPT, Evidence
from spectre.stream.forecast.model import Model
from spectre.stream.forecast.sightings import MATCH, Records, record_type, records_of, variables_of
from spectre.stream.result_columns import ResultColumns
from spectre.stream.storage import column_input, is_flat

if TYPE_CHECKING:
    from spectre._core import QueryStream, Time

_OWN_COLUMNS = ("opened", "variable", "probability")
_MOST_COLUMNS = 16
_LEAST_TO_TAKE = 60_000
_GROWTH_TO_REFIT = 0.15
_FEW_SIGHTINGS = 20_000


def columns_to_learn(given: object, schema: pa.Schema) -> list[Input]:
    names = [] if given is True else [given] if isinstance(given, str) else given
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise QueryError(f"forecast is True, False or a list of column names, not {given!r}")
    if len(names) > _MOST_COLUMNS:
        raise QueryError(f"forecasts learn from at most {_MOST_COLUMNS} columns")
    fields = {}
    for name in names:
        alike = [x for x in schema if x.name == name] or [
            x for x in schema if x.name.casefold() == name.casefold()
        ]
        if len(alike) != 1:
            known = f"the columns are {listed(schema.names)}{suggestion(name, schema.names)}"
            raise QueryError(f"forecast names no column with {name!r}; {known}")
        if not is_flat(alike[0].type):
            raise QueryError(f"forecasts learn from plain values, and {name} is {alike[0].type}")
        fields[alike[0].name] = alike[0]
    return list(map(column_input, fields.values()))


def shown_inputs(plan: Plan) -> list[Input]:
    """Of a window's first row: its keys, and then the first column of ORDER BY."""
    keys = plan.partition_by[: len(plan.partition_by) - plan.sets_rows_apart]
    for key in keys:
        if key.name in _OWN_COLUMNS:
            raise QueryError(f"a forecast has its own column {key.name}; give the key another name")
    return [*keys, *(key.input for key in plan.order_by[:1])]


class Forecaster:
    def __init__(
        self, plan: Plan, holder: Holder, native: QueryStream, columns: Sequence[Input]
    ) -> None:
        self.columns, self._holder, self._native = columns, holder, native
        self._variables = pa.array([variable.name for variable in plan.variables], pa.string())
        outputs = [Output(x.name, x.type, None, x) for x in shown_inputs(plan)]
        if plan.order_by:
            outputs[-1] = Output("opened", outputs[-1].type, None, outputs[-1].source)
        self._has_order = bool(plan.order_by)
        self._first_rows = ResultColumns(outputs, holder.storage, holder.arrow)
        self._evidence = Evidence.none(len(columns))
        self._model: Model | None = None
        self._fitted_at = 0
        """How much had ever been known when the model was fitted."""
        self.on_matches: Callable[[Records], object] = lambda _: None
        """It hears of the matches of all windows that were sampled or forecast."""
        self._begin(None)

    def after_push(self, watermark: Time) -> None:
        """Learning goes through all open windows, so it waits until there is as much to learn."""
        logged = self._native.sightings_logged()
        if logged > _LEAST_TO_TAKE and logged > self._native.open_windows():
            self._learn(self._survey()[0], watermark)

    def forecast(self, watermark: Time, *, is_closed: bool) -> tuple[pa.Table, Records]:
        """Also gives what it saw of each row's window."""
        seen, table = self._nothing() if is_closed else self._survey()
        if not is_closed:
            self._learn(seen, watermark)
        chances = self._fitted().probabilities(seen)
        columns = dict(zip(table.column_names, table.columns, strict=True))
        columns |= {} if self._has_order else {"opened": pa.nulls(len(seen))}
        columns["variable"] = self._variables.take(variables_of(seen))
        columns["probability"] = pa.array(chances, mask=np.isnan(chances))
        return pa.table(columns), seen

    def save(self) -> Learned:
        balance, evidence = self._take_log(), self._evidence
        described = {
            "columns": [column.name for column in self.columns],
            "known": len(evidence.known),
            "records": len(evidence.known) + len(evidence.waiting),
            "ever_known": evidence.ever_known,
            "patience": evidence.patience,
            "arrived": evidence.arrived,
            "fitted_at": self._fitted_at,
            "balance": balance,
        }
        records = evidence.known.tobytes() + evidence.waiting.tobytes()
        return Learned(described, pa.compress(records, "zstd", asbytes=True))

    def load(self, learned: Learned) -> None:
        own, type_ = learned.described, record_type(len(self.columns))
        stored = pa.decompress(learned.sightings, own["records"] * type_.itemsize, "zstd", True)
        known, waiting = np.split(np.frombuffer(stored, type_), [own["known"]])
        self._evidence = Evidence(
            waiting, known, own["ever_known"], own["patience"], own["arrived"]
        )
        self._fitted_at = own["fitted_at"]
        self._begin(own["balance"])

    def _begin(self, balance: float | None) -> None:
        stored = [self._holder.storage.stored_at(column) or 0 for column in self.columns]
        self._native.begin_forecasts(stored, balance)

    def _nothing(self) -> tuple[Records, pa.Table]:
        return self._evidence.known[:0], self._first_rows.empty

    def _survey(self) -> tuple[Records, pa.Table]:
        sightings, codes, pieces = self._native.survey(self._first_rows.native)
        return records_of(sightings, codes, len(self.columns)), self._first_rows.table(pieces)

    def _take_log(self) -> float:
        sightings, codes, logged, balance = self._native.take_sightings()
        matches = np.frombuffer(memoryview(logged), MATCH)
        self.on_matches(matches)
        self._evidence = self._evidence.adding(
            records_of(sightings, codes, len(self.columns)), matches
        )
        return balance

    def _learn(self, seen: Records, watermark: Time) -> None:
        self._take_log()
        time = -math.inf if watermark is None else float(watermark)
        self._evidence = self._evidence.released(seen["window"], time, self._holder.arrived)

    def _fitted(self) -> Model:
        """A stream and one that was restored from it fit the same evidence."""
        known, ever = self._evidence.known, self._evidence.ever_known
        new, most = ever - self._fitted_at, int(MOST_KEPT * (1 - _GROWTH_TO_REFIT))
        if new <= _GROWTH_TO_REFIT * len(known):
            model = self._model = self._model or Model(known[: len(known) - new][-most:])
            has_grown = new > _GROWTH_TO_REFIT * model.since_change
            if not new or not (
                has_grown or model.is_surprised_by(known[-min(new, _FEW_SIGHTINGS) :])
            ):
                return model
        model = self._model = Model(known[-most:])
        self._fitted_at = ever
        if model.since_change < min(_FEW_SIGHTINGS, len(known)):
            self._native.learn_faster()
        return model
