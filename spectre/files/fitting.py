"""Settles what files leave open by what the query needs.

Only the query can tell that 1415625340468 is a time, or that a column of numbers with one word in
it is a mistake and not a list of codes. Compared as text, such a column would give wrong matches
without any error. So a column is read as what it resembles if the query is otherwise wrong, or if
the query depends on its order; a value that does not fit is then reported with its line.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain, combinations

import pyarrow as pa

from spectre.engine.compiled import Compiled
from spectre.engine.rules.compiled import CompiledRules, Faults
from spectre.errors import DataError, QueryError, RulesError
from spectre.files.columns import Column
from spectre.files.needs import Needs, name_key, parts_of, words_in
from spectre.files.options import ReadOptions
from spectre.files.queries import Queries, checked_in, plans_of
from spectre.files.source import Source, open_inputs
from spectre.files.values.type_names import typical_type
from spectre.language import CheckedQuery, Plan, bind
from spectre.language.expressions import Aggregate, Call, ColumnValue, Input
from spectre.older import add_note

_ORDERING = {"lt", "le", "gt", "ge", "min_by", "max_by"}
_MOST_CANDIDATES = 12


@contextmanager
def open_for(
    query: Queries,
    patterns: Sequence[str],
    options: ReadOptions,
    note: Callable[[str], None],
    on_rows: Callable[[int], object] = lambda _: None,
    also: Collection[str] = (),
) -> Iterator[tuple[Source, list[str]]]:
    """Opens inputs as the query needs them, and names the columns that it reads.

    Other columns can be read only if `also` names them. Within this, an error in a row of the
    input is reported with its file.
    """
    needs = Needs.of_all(checked_in(query), [*also, *options.types])
    with open_inputs(patterns, options, needs=needs, note=note, on_rows=on_rows) as opened:
        source, columns = fit(opened, query, note)
        for remark in source.remarks(columns):
            note(remark)
        try:
            yield source, columns
        except DataError as error:
            raise source.locate(error) from error.__cause__


def fit(source: Source, query: Queries, note: Callable[[str], None]) -> tuple[Source, list[str]]:
    """Also names the columns that the query reads. Raises if one of them cannot be read."""
    if isinstance(query, Compiled):
        source = _fit_types(source, query.checked, note)
    else:
        source = _fit_to_rules(source, query, note)
    columns = query.columns(source.schema)
    try:
        plans_of(query, pa.schema(map(source.schema.field, columns)))
    except QueryError:  # A column must exist even where its test folds to a constant.
        named = {word.casefold() for each in checked_in(query) for word in words_in(each.lexemes)}
        read = (name for name, column in source.columns.items() if column.is_read)
        columns = [name for name in read if name in columns or name.casefold() in named]
    source.check(columns)
    return source, columns


def ordered_columns(plans: Sequence[Plan]) -> set[str]:
    """Those whose order matters."""
    keys = (key.input for plan in plans for key in plan.order_by)
    return {name for one in chain(keys, *map(_compared, plans)) for name in one.columns}


def _fit_to_rules(source: Source, rules: CompiledRules, note: Callable[[str], None]) -> Source:
    """A column has one name and one type, so what one rule settles holds for the others."""
    faults = Faults(rules.rules)
    for name, rule in rules.rules.items():
        with faults.of(name):
            source = _fit_types(source, rule.checked, note)
    try:
        faults.raise_any()
    except RulesError as error:
        errors = error.faults.values()
        for advice in dict.fromkeys(x for one in errors for x in getattr(one, "__notes__", ())):
            add_note(error, advice)
        raise error from next((one.__cause__ for one in errors if one.__cause__), None)
    return source


def _fit_types(source: Source, query: CheckedQuery, note: Callable[[str], None]) -> Source:
    try:
        plan = bind(query, source.schema)
    except QueryError:
        words = words_in(query.lexemes)
        source = source.with_names(_respellings(source, words))
        source, plan = _retype_to_bind(source, partial(bind, query), words, note)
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
            add_note(failure, f"If that column holds times: {problem}")
            raise failure from problem
        _tell_retyped(trial, numbers, note)
        source = _retype(trial, {name: types[name] for name in types.keys() - numbers.keys()}, note)
        return source, bind(source.schema)
    for name, column in source.columns.items():
        was_inferred = any(reading.parse for reading in column.readings.values())
        if was_inferred and name.casefold() in used and _binds(bind, source, {name: pa.string()}):
            add_note(failure, f"The column {name!r} was read as {column.type}; see --type.")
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
    for node in parts_of(replace(plan, result=None)):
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
