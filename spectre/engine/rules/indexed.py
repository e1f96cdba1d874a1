"""Bound rules as the core takes them: numbered, over one list of columns, and indexed."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import pyarrow as pa

import spectre._core as _core
from spectre.engine.arrow import readable
from spectre.engine.execution import Engine
from spectre.engine.tuning import current_tuning
from spectre.errors import DataError, LimitError, QueryError
from spectre.language.diagnostics import listed
from spectre.language.expressions import Input
from spectre.language.inputs import reading_with

Group = tuple[str, ...]


class IndexedRules:
    def __init__(self, engines: Mapping[str, Engine], groups: Sequence[Group]) -> None:
        """`groups` holds each rule once. The members of a larger one are lowered `as_member`."""
        self.engines = engines
        self.numbers = {name: number for number, name in enumerate(engines)}
        self.arrangements: dict[Hashable, list[Group]] = {}
        """The groups, by their PARTITION BY and ORDER BY."""
        for group in groups:
            self.arrangements.setdefault(engines[group[0]].plan.arrangement, []).append(group)
        self.inputs: list[tuple[Input, str]] = []
        """Each column that some rule reads, with the first such rule."""

        places: dict[Hashable, int] = {}
        members = {name for group in groups if len(group) > 1 for name in group}
        rules = []
        for name, engine in engines.items():
            for source in engine.core_plan.inputs:
                if places.setdefault(source.identity, len(places)) == len(self.inputs):
                    self.inputs.append((source, name))
            columns = [places[source.identity] for source in engine.core_plan.inputs]
            ignores = engine.ignores_other_rows(in_group=name in members)
            rules.append((engine.native, columns, ignores))
        self.native = _core.IndexedRules(tuple(rules))

    def read(
        self, events: pa.Table, workers: int, *, offset: int = 0, is_open: bool = False
    ) -> _core.RuleInput:
        columns = []
        for source, name in self.inputs:
            with blaming((name,)), reading_with(workers):
                columns.append(readable(source.read(events)))
        return _core.RuleInput(
            self.native, columns, events.num_rows, offset, is_open, current_tuning(), workers
        )

    def numbered(self, group: Group) -> list[int]:
        return [self.numbers[name] for name in group]


@contextmanager
def blaming(group: Group) -> Iterator[None]:
    """Makes an error of a run say whose it is."""
    try:
        yield
    except Exception as error:
        names = listed([repr(name) for name in group])
        whose = f"rule {names}" if len(group) == 1 else f"the share group of {names}"
        if isinstance(error, DataError | LimitError | QueryError):
            error.message = f"{error.message} (in {whose})"
            error.args = (error.message, *error.args[1:])
        else:  # That of a user's function. From Python 3.11 on, a traceback shows its notes.
            vars(error).setdefault("__notes__", []).append(f"in {whose}")
        raise
