"""The columns of the result, in the standard's order, and the outer SELECT's choice among them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from spectre.language.binding.columns import Names
from spectre.language.binding.scope import Scope
from spectre.language.diagnostics import Mistake
from spectre.language.expressions import Aggregate, Input, Kind, MatchNumber, Place, RowNumber
from spectre.language.plan import Output
from spectre.language.syntax import Name, Node, Query, Reference
from spectre.language.types import Typed

# An output, and where to point if its name is taken.
_Placed = tuple[Output, int | None]


def bind_outputs(
    scope: Scope, partition_by: Sequence[Input], order_by: Sequence[Input]
) -> tuple[Output, ...]:
    query, columns = scope.query.syntax, scope.columns
    leading, rest = dict.fromkeys(partition_by), []
    if query.rows != "one":
        every = columns.every
        leading |= dict.fromkeys(key for key in order_by if key in every)
        rest = [source for source in every if source not in leading]
    measures: list[_Placed] = [(_measure(scope, *m), m[0].start) for m in query.measures]
    if not measures and query.within and query.within.has_from:
        taken = {source.name.casefold() for source in (*leading, *rest)}
        measures = [(output, None) for output in _default_measures(order_by, taken)]
    outputs = [*map(_passed, leading), *measures, *map(_passed, rest)]
    if not outputs:
        advice = "add MEASURES, such as MEASURES COUNT(*) AS n, or write ALL ROWS PER MATCH"
        raise Mistake(f"the result would have no columns; {advice}", query.offsets["pattern"])
    outputs = _selected(query, _renamed(query, outputs))
    check_names(outputs)
    return tuple(output for output, _ in outputs)


def _passed(source: Input) -> _Placed:
    return Output(source.name, source.type, None, source), None


def _measure(scope: Scope, name: Name, node: Node) -> Output:
    value = scope.measures.values[name.text] = scope.bind(node)
    return as_output(name.text, value, node.start)


def as_output(name: str, value: Typed, offset: int) -> Output:
    if value.source and value.rows:
        listed = value.rows.kind is Kind.LIST
        type = pa.list_(value.source.type) if listed else value.source.type
        return Output(name, type, value.rows, value.source)
    if value.family == "months":
        message = "an interval of months or years cannot be output; add it to a date or a timestamp"
        raise Mistake(message, offset)
    return Output(name, value.type.arrow, value.expr)


def _default_measures(order_by: Sequence[Input], taken: set[str]) -> list[Output]:
    def free(name: str) -> str:
        while name.casefold() in taken:
            name += "_"
        return name

    outputs = [Output(free("match_number"), pa.int64(), MatchNumber())]
    for key in order_by[:1]:
        for end, from_last in (("first", False), ("last", True)):
            row = RowNumber(Place(from_last=from_last, running=False))
            outputs.append(Output(free(f"{end}_{key.name}"), key.type, row, key))
    count = Aggregate("count", Kind.INT, (), running=False)
    return [*outputs, Output(free("events"), pa.int64(), count)]


def _renamed(query: Query, outputs: list[_Placed]) -> list[_Placed]:
    names = query.column_aliases
    if not names:
        return outputs
    if len(names) != len(outputs):
        message = f"the alias names {len(names)} columns, but the result has {len(outputs)}"
        raise Mistake(message, names[0].start)
    pairs = zip(names, outputs, strict=True)
    return [(replace(output, name=name.text), name.start) for name, (output, _) in pairs]


def _selected(query: Query, outputs: list[_Placed]) -> list[_Placed]:
    if not query.select or query.computes_result:
        return outputs
    names = Names([output.name for output, _ in outputs], "output column")
    table = query.alias or query.table_alias or next(reversed(query.table), None)
    selected: list[_Placed] = []
    for alias, item in query.select:
        assert isinstance(item, Reference)
        if item.qualifier and not (
            table and item.qualifier.text.casefold() == table.text.casefold()
        ):
            advice = f"write {f'{table.text} or ' if table else ''}nothing before the column"
            raise Mistake(f"{item.qualifier.text} does not name the result; {advice}", item.start)
        if item.name:
            output, _ = outputs[names.index(item.name)]
            selected.append((replace(output, name=alias.text) if alias else output, item.start))
        elif alias:
            raise Mistake("* takes no alias", alias.start)
        else:
            selected.extend(outputs)
    return selected


def check_names(outputs: list[_Placed]) -> None:
    seen: dict[str, int | None] = {}
    for output, offset in outputs:
        if output.name in seen:
            message = f"the result would have two columns named {output.name!r}; rename one"
            raise Mistake(message, seen[output.name] if offset is None else offset)
        seen[output.name] = offset
