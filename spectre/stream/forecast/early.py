"""Early alerts as rows among the matches: when to look at the open windows, and what to write."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from spectre.engine.arrow import take
from spectre.engine.results import output_schema
from spectre.engine.rules.matches import COMBINED, Matches
from spectre.errors import QueryError
from spectre.language.plan import Plan
from spectre.stream.forecast.alerts import ID, STATUS, Alerts, codes_of
from spectre.stream.forecast.columns import keys_of
from spectre.stream.forecast.sightings import is_among
from spectre.stream.holder import NAME_OF_QUERY
from spectre.stream.storage import with_schema

if TYPE_CHECKING:
    from spectre._core import Time
    from spectre.stream.forecast.forecaster import Forecaster

_EVENTS_PER_RULE = 1000
_REST_PER_LOOK = 4


class Early(NamedTuple):
    probability: float
    learned: Sequence[str] = ()
    """The columns whose latest values count too."""

    @classmethod
    def checked(cls, probability: object, learned: object, late: str) -> Early | None:
        names = [learned] if isinstance(learned, str) else learned or []
        if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
            raise QueryError(f"learn is a list of column names, not {learned!r}")
        if probability is None:
            if names:
                raise QueryError("learn is for early alerts, and needs early")
            return None
        is_number = isinstance(probability, Real) and not isinstance(probability, bool)
        if not is_number or not 0 < (least := float(probability)) <= 1:  # type: ignore[arg-type]
            raise QueryError(f"early is a probability above 0, up to 1, not {probability!r}")
        if late == "repair":
            raise QueryError(
                "early alerts do not go with repairs, which could overturn a verdict; raise the "
                "lateness instead"
            )
        return cls(least, tuple(names))


def added_fields(plan: Plan, *, is_rule: bool) -> list[pa.Field]:
    """What early alerts add to the output. All rules of a set give the same."""
    own = COMBINED if is_rule else output_schema(plan)
    shown = {} if is_rule else _key_columns(plan)
    keys = [
        (shown[x.name], x.type) for x in keys_of(plan) if shown and shown[x.name] not in own.names
    ]
    opened = [(f"{STATUS}_opened", key.input.type) for key in plan.order_by[:1]]
    rest = [(f"{STATUS}_variable", pa.string()), (f"{STATUS}_probability", pa.float64())]
    added = [pa.field(*x) for x in [(STATUS, pa.string()), (ID, pa.int64()), *keys, *opened, *rest]]
    if taken := {field.name.casefold() for field in added} & set(map(str.casefold, own.names)):
        raise QueryError(f"early alerts need a column named {min(taken)}; rename the result's own")
    return added


def withdrawn(stored: bytes | None) -> list[pa.Table]:
    """The last verdicts, for a stream that is given up."""
    return Alerts.load(stored).settle(np.zeros(0, np.uint64))


@dataclass
class Lookout:
    """A look goes through all open windows. So it waits for as many events, or else for a while."""

    early: Early
    has_news: bool = True
    _events: int = 0
    _rested_at: float = 0

    @staticmethod
    def events_per_look(forecaster: Forecaster, open_windows: int) -> int:
        return max(_EVENTS_PER_RULE * forecaster.rules, open_windows, 1)

    def note(self, events: int) -> None:
        self._events, self.has_news = self._events + events, True

    def end_rest(self) -> None:
        self._rested_at = 0

    def is_due(self, events_per_look: int) -> bool:
        is_rested = time.monotonic() >= self._rested_at
        return self.has_news and (is_rested or self._events >= events_per_look)

    def look(self, forecaster: Forecaster, watermark: Time, *, is_closed: bool) -> list[pa.Table]:
        """The verdicts, and then the new alerts. Each table has some of the output's columns."""
        started = time.monotonic()
        found, alerts = forecaster.forecast(watermark, is_closed=is_closed), forecaster.alerts
        codes = {x: codes_of(forecaster.serial_of(x), found[x].undecided) for x in found}
        tables = alerts.settle(np.concatenate([np.zeros(0, np.uint64), *codes.values()]))
        rows, new_codes = [], []
        for name, (table, _, _) in found.items():
            likely = np.flatnonzero(table["probability"].to_numpy() >= self.early.probability)
            if len(new := likely[~is_among(codes[name][likely], alerts.codes)]):
                rows.append(_alert_rows(name, forecaster.plan_of(name), take(table, new)))
                new_codes.append(codes[name][new])
        if rows:
            tables.append(alerts.add(pa.concat_tables(rows), np.concatenate(new_codes)))
        now = time.monotonic()
        self.has_news, self._events = False, 0
        self._rested_at = now + _REST_PER_LOOK * (now - started)
        return tables


def in_one_table(
    matches: pa.Table, alerts: Sequence[pa.Table], added: Sequence[pa.Field]
) -> pa.Table:
    schema = pa.schema([*matches.schema, *added])
    return pa.concat_tables(with_schema(each, schema) for each in [matches, *alerts])


def _alert_rows(name: str, plan: Plan, forecasts: pa.Table) -> pa.Table:
    keys = forecasts.select([key.name for key in keys_of(plan)])
    if name == NAME_OF_QUERY:
        columns = {shown: keys[key] for key, shown in _key_columns(plan).items()}
    elif keys.num_columns:
        columns = dict(zip(COMBINED.names, Matches({}, {name: keys}).combined(), strict=True))
    else:
        columns = {
            "rule": pa.repeat(name, len(forecasts)),
            "match": pa.repeat("{}", len(forecasts)),
        }
    own = forecasts.column_names[keys.num_columns :]
    return pa.table(columns | {f"{STATUS}_{each}": forecasts[each] for each in own})


def _key_columns(plan: Plan) -> dict[str, str]:
    """For each key, the output column that has it, or else one of the alerts' own."""
    shown = {}
    for key in keys_of(plan):
        names = [x.name for x in plan.outputs if x.source == key and x.value is None]
        if plan.result:
            passed = (x for x in plan.result.outputs if x.source and not x.source.is_derived)
            names = [x.name for x in passed if x.source and x.source.name in names]
        shown[key.name] = names[0] if names else f"{STATUS}_{key.name}"
    return shown
