"""`compile` and `Query`: the way into SPECTRE from Python."""

from __future__ import annotations

import os
import time
import warnings
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

from spectre.engine.arrow import as_events, as_schema, table_at_hand
from spectre.engine.compiled import Compiled
from spectre.engine.execution import Engine, Prepared, Strategy, check_strategy, count_workers
from spectre.engine.lowering import lower
from spectre.engine.stats import Stats, stats_from
from spectre.errors import QueryError
from spectre.language import CheckedQuery, Limits, parse
from spectre.language.binding.whole_days import window_within_a_day
from spectre.language.dialects import TRINO, DialectName

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from spectre.insight.subject import Subject
    from spectre.stream.live import Stream
    from spectre.stream.progress import LatePolicy


def compile(
    text: str,
    *,
    params: Mapping[str, object] | None = None,
    functions: Mapping[str, object] | None = None,
    limits: Mapping[str, int] | None = None,
    dialect: DialectName = "trino",
) -> Query:
    """Parses and checks a query.

    `params` gives the values of `:name` parameters, `functions` the user's own functions by name
    (see `function`), and `limits` raises or lowers the budgets of the query and its searches.
    With `dialect="spark"`, expressions mean what they mean in Spark SQL 4 in ANSI mode.
    Raises `QueryError`, or `LimitError` for a query that is too large.
    """
    if not isinstance(text, str):
        raise QueryError(f"a query is a string, not a {type(text).__name__}")
    if not isinstance(limits, Mapping | None):
        raise QueryError(f"limits maps names to numbers; it cannot be a {type(limits).__name__}")
    return Query(parse(text, params, Limits.with_overrides(limits), functions, dialect))


class Query:
    """A checked query, made by `compile`. It can be pickled, and run from many threads at once."""

    def __init__(self, checked: CheckedQuery) -> None:
        self._compiled = Compiled(checked)

    def __reduce__(self) -> tuple[Any, ...]:
        return Query, (self._compiled.checked,)

    def __repr__(self) -> str:
        checked = self._compiled.checked
        dialect = "" if checked.dialect is TRINO else f", dialect={checked.dialect.name!r}"
        return f"spectre.compile({checked.text!r}{dialect})"

    def run(
        self,
        data: object,
        *,
        workers: int | None = None,
        strategy: Strategy = "auto",
        as_of: object = None,
    ) -> pa.Table:
        """The matches in `data`, a table with the Arrow PyCapsule interface.

        `workers=None` uses the cores that this process may use. Every strategy gives the same
        result. With `as_of`, rows from that time on are ignored, and only the matches that no
        later row could change come out.
        """
        check_strategy(strategy)  # Before a reader is used up.
        workers, events = count_workers(workers), as_events(data)
        matches, _ = self.profile(events, workers=workers, strategy=strategy, as_of=as_of)
        for warning in window_within_a_day(self._compiled.engine(events.schema).plan):
            warnings.warn(warning, stacklevel=2)
        return matches

    def profile(
        self,
        data: object,
        *,
        workers: int | None = None,
        strategy: Strategy = "auto",
        as_of: object = None,
    ) -> tuple[pa.Table, Stats]:
        """As `run`, with the run's statistics."""
        check_strategy(strategy)
        workers = count_workers(workers)
        events = as_events(data)
        started = time.perf_counter()
        engine = self._compiled.engine(events.schema)
        past = None
        if as_of is not None:
            from spectre.engine.as_of import past_of

            past = past_of(engine.plan, events, as_of)
            events = past.events
            engine = Engine(engine.plan, lower(engine.plan, is_open=True, watermark=past.watermark))
        with past.in_input_rows() if past else nullcontext():
            found = Prepared(
                engine, events, workers=workers, is_open=bool(past), only_matches=True
            ).match(strategy)
            matches = found.table()
        seconds = time.perf_counter() - started
        return matches, stats_from(found.counters, events=events.num_rows, seconds=seconds)

    def stream(
        self,
        schema: object,
        *,
        lateness: object = 0,
        late: LatePolicy = "error",
        retention: object = None,
        sources: Sequence[str] | None = None,
        max_ahead: object = None,
        on_error: Literal["raise", "skip"] = "raise",
        forecast: bool | Sequence[str] = False,
        workers: int | None = None,
        strategy: Strategy = "auto",
    ) -> Stream:
        """A live stream of events of this schema, which gives the rows that `run` would.

        An event may come up to `lateness` behind the latest: "5 seconds", a timedelta, or a number
        on a numeric column. For a later one, `late` says what happens: "error" refuses its batch,
        "set_aside" keeps it for `take_late`, and "repair" corrects the output, up to `retention`
        behind the watermark (by default, however far). With `sources`, each push names one, and
        the slowest sets the watermark. `schema` may map each of them to a schema of its own.

        An event more than `max_ahead` beyond the latest goes to `take_late`, unless those after it
        show that the stream has moved on. With `on_error="skip"`, an evaluation that raises counts
        as NULL, and its event goes to `take_skipped`.

        With `forecast`, it learns from its windows for `Stream.forecast`: if that names columns,
        also from their latest values in the partition.
        """
        from spectre.stream.holder import Effort
        from spectre.stream.live import Stream
        from spectre.stream.opening import new_query, with_sources
        from spectre.stream.progress import Lateness, Settings

        effort = Effort.checked(workers, strategy)
        schema, sources = with_sources(as_schema(schema), sources, [self._compiled.checked])
        given = Lateness(lateness, late, retention, max_ahead)
        settings = Settings.checked(self._compiled.engine(schema).plan, given, sources)
        return Stream(new_query(self._compiled, schema, late, effort, on_error, forecast), settings)

    def restore(
        self,
        snapshot: bytes,
        *,
        schema: object = None,
        retune: bool = False,
        lateness: object = None,
        retention: object = None,
        max_ahead: object = None,
        on_error: Literal["raise", "skip"] | None = None,
        workers: int | None = None,
        strategy: Strategy = "auto",
    ) -> Stream:
        """The stream that gave this snapshot, with its options, as it was then.

        Raises `DataError` if the snapshot is damaged, or of another query, or not of `schema`.
        With `retune`, this query may have other values in DEFINE, HAVING and MEASURES. The windows
        that were open then end with the old ones. Any other option that is given replaces the
        stream's own, but a retention cannot grow.
        """
        from spectre.stream.holder import Effort
        from spectre.stream.live import Stream
        from spectre.stream.opening import Restoring, restored_query

        how = Restoring.checked(snapshot, schema, Effort.checked(workers, strategy), on_error)
        core, saved = restored_query(self._compiled, how, retune=retune)
        plan = self._compiled.engine(saved.schema).plan
        saved = saved.with_settings(saved.settings.amended(plan, lateness, retention, max_ahead))
        return Stream(core, saved.settings, saved)

    def explain(self, schema: object) -> str:
        """How the query would run on data of this schema, or on this data, and likely mistakes."""
        from spectre.engine.explain import explain
        from spectre.insight.warnings import likely_mistakes

        events = table_at_hand(schema)
        engine = self._compiled.engine(as_schema(schema if events is None else events))
        checked = self._compiled.checked
        return explain(engine, checked.dialect, likely_mistakes(checked, engine, events))

    def diagnose(self, data: object, *, workers: int | None = None, as_of: object = None) -> str:
        """In words, why `data` has few matches or none, and what those that it has rest on."""
        from spectre.insight.attempts import describe_attempts
        from spectre.insight.fragility import describe_fragility
        from spectre.insight.variables import describe_variables

        subject = self._subject(data, workers, as_of)
        parts = (describe_fragility, describe_variables, describe_attempts)
        return "\n".join(line for describe in parts for line in describe(subject))

    def plot(
        self,
        data: object,
        path: str | os.PathLike[str] | None = None,
        *,
        column: str | None = None,
        workers: int | None = None,
        as_of: object = None,
    ) -> Figure:
        """Draws `column` over time, with the matches in it, and saves that if `path` is given."""
        from spectre.insight.plot import draw, save

        figure = draw(self._subject(data, workers, as_of), column)
        if path is not None:
            save(figure, path)
        return figure

    def _subject(self, data: object, workers: int | None, as_of: object) -> Subject:
        from spectre.insight.subject import Subject

        events = as_events(data)
        return Subject.of(
            self._compiled.engine(events.schema).plan, events, count_workers(workers), as_of
        )


def compiled_of(query: Query) -> Compiled:
    """For SPECTRE's own layers above this one. It is no part of the public interface."""
    return query._compiled
