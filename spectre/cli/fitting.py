"""Settles what files leave open by what the query needs.

Only the query can tell that 1415625340468 is a time, or that a column of numbers with one word in
it is a mistake and not a list of codes. Compared as text, such a column would give wrong matches
without any error. So a column is read as what it resembles if the query is otherwise wrong, or if
the query depends on its order; a value that does not fit is then reported with its line.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import fields, is_dataclass
from itertools import chain, combinations

import pyarrow as pa

from spectre.errors import QueryError
from spectre.files.columns import Column, name_key
from spectre.files.source import Source
from spectre.files.values.type_names import typical_type
from spectre.language import Plan
from spectre.language.expressions import Aggregate, Call, ColumnValue, Input

_ORDERING = {"lt", "le", "gt", "ge", "min_by", "max_by"}
_MOST_CANDIDATES = 12


def fit(
    source: Source,
    bind: Callable[[pa.Schema], Plan],
    words: Collection[str],
    note: Callable[[str], None],
) -> Source:
    """`words` are the names and keywords in the query."""
    try:
        plan = bind(source.schema)
    except QueryError:
        source = source.with_names(_respellings(source, words))
        source, plan = _retype_to_bind(source, bind, words, note)
    keys, compared = [key.input for key in plan.order_by], list(_compared(plan))
    for name in _text_columns(keys[:1] + compared):
        column = source.columns[name]
        if not column.resembles and any(reading.is_guess for reading in column.readings.values()):
            note(f"the column {name!r} is ordered as text; if it holds something else, see --type")
    misordered = {
        name: column.resembles
        for name in _text_columns(keys + compared)
        if (column := source.columns[name]).resembles and not column.sorts_alike
    }
    return _retype(source, misordered, note)


def _respellings(source: Source, words: Collection[str]) -> dict[str, str]:
    """Lets `close_price` in the query stand for `Close Price` in the file."""
    names = {name.casefold() for name in source.columns}
    unknown = {name_key(word): word for word in words if word.casefold() not in names}
    keys = list(map(name_key, source.columns))
    used = {word.casefold() for word in words}
    return {
        name: unknown[key]
        for name, key in zip(source.columns, keys, strict=True)
        if key in unknown and keys.count(key) == 1 and name.casefold() not in used
    }


def _retype_to_bind(
    source: Source,
    bind: Callable[[pa.Schema], Plan],
    words: Collection[str],
    note: Callable[[str], None],
) -> tuple[Source, Plan]:
    try:
        return source, bind(source.schema)
    except QueryError as error:
        failure = error
    used = {word.casefold() for word in words}
    candidates = [
        (name, other)
        for name, column in source.columns.items()
        if name.casefold() in used
        for other in _other_types(column)
    ]
    # Text that resembles something else is the likelier cause, so it is tried first.
    candidates.sort(key=lambda candidate: source.columns[candidate[0]].resembles is None)
    resembling = [(name, one) for name, one in candidates if source.columns[name].resembles == one]
    few = (combinations(candidates[:_MOST_CANDIDATES], size) for size in (1, 2, 3))
    for types in map(dict, chain(*few, [resembling])):
        if not _binds(bind, source, {name: typical_type(one) for name, one in types.items()}):
            continue
        numbers = {name: one for name, one in types.items() if not source.columns[name].resembles}
        trial = source.with_types(numbers)
        if problem := next(filter(None, (trial.columns[n].problem() for n in numbers)), None):
            failure.add_note(f"If that column holds times: {problem}")
            raise failure
        _tell_retyped(trial, numbers, note)
        source = _retype(trial, {name: types[name] for name in types.keys() - numbers.keys()}, note)
        return source, bind(source.schema)
    for name, column in source.columns.items():
        was_inferred = any(reading.parse for reading in column.readings.values())
        if was_inferred and name.casefold() in used and _binds(bind, source, {name: pa.string()}):
            failure.add_note(f"The column {name!r} was read as {column.type}; see --type.")
    raise failure


def _other_types(column: Column) -> list[str]:
    if column.resembles:
        return list(dict.fromkeys([column.resembles, "timestamp"]))
    is_number = column.type in (pa.int32(), pa.int64(), pa.uint32(), pa.uint64(), pa.float64())
    return ["timestamp"] if is_number else []


def _binds(
    bind: Callable[[pa.Schema], Plan], source: Source, types: dict[str, pa.DataType]
) -> bool:
    try:
        bind(pa.schema([(one.name, types.get(one.name, one.type)) for one in source.schema]))
    except QueryError:
        return False
    return True


def _retype(source: Source, types: dict[str, str], note: Callable[[str], None]) -> Source:
    if not types:
        return source
    source = source.with_types(types)
    for name in types:
        if problem := source.columns[name].problem():
            raise problem
    _tell_retyped(source, types, note)
    return source


def _tell_retyped(source: Source, types: dict[str, str], note: Callable[[str], None]) -> None:
    for name, type_name in types.items():
        note(f"the column {name!r} is read as a {type_name}, as the query needs; see --type")


def _text_columns(inputs: list[Input]) -> list[str]:
    return sorted({name for one in inputs if one.type == pa.string() for name in one.columns})


def _compared(plan: Plan) -> Iterator[Input]:
    """The columns whose order a condition or a measure depends on."""
    for node in _nodes(plan):
        operands = []
        if isinstance(node, Call) and node.name in _ORDERING:
            operands = list(node.args)
        elif isinstance(node, Aggregate) and node.function in _ORDERING:
            operands = [node.args[-1]]
        # Text from a function is the user's own doing, but these only pass a value on.
        for operand in operands:
            if isinstance(operand, ColumnValue):
                yield operand.input
            elif isinstance(operand, Call) and operand.name in ("coalesce", "if"):
                operands.extend(operand.args)


def _nodes(plan: Plan) -> Iterator[object]:
    """Every part of the plan, once: expressions may be shared."""
    seen: set[int] = set()
    waiting: list[object] = [plan]
    while waiting:
        node = waiting.pop()
        if isinstance(node, tuple):
            waiting += node
        elif is_dataclass(node) and id(node) not in seen:
            seen.add(id(node))
            yield node
            waiting += (getattr(node, field.name) for field in fields(node))
