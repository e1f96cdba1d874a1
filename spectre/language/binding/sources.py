"""What stands between FROM and the clause: a WHERE, a select list, and a UNION ALL of sources.

No row is moved. A select list renames columns or computes them, and WHERE becomes a test of the
row, by which the binder keeps the other rows out of sight.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from spectre.language import types
from spectre.language.binding.columns import Columns
from spectre.language.binding.scope import Scope
from spectre.language.checking.checker import CheckedQuery
from spectre.language.diagnostics import Mistake, listed
from spectre.language.expressions import Input, Place, may_fail
from spectre.language.lowering.ahead import as_column
from spectre.language.lowering.logic import all_of, any_of
from spectre.language.origins import ORIGIN_COLUMNS, origins_in
from spectre.language.syntax import Name, Node, Reference, Source
from spectre.language.types import Typed


class Events(NamedTuple):
    columns: Columns
    test: Typed | None
    """The rows of which it is not true are no events."""


class _Branch(NamedTuple):
    scope: Scope
    test: Typed | None
    values: list[tuple[str, Typed]]


def bind_sources(query: CheckedQuery, stored: Columns) -> Events:
    sources = query.syntax.sources
    if not sources:
        return Events(stored, None)
    branches = [_branch(query, stored, source) for source in sources]
    scope, at, tests = branches[0].scope, sources[0].node, [each.test for each in branches]
    site = scope.site(at, "UNION ALL")
    for source, branch in zip(sources, branches, strict=True):
        if len(branch.values) != len(branches[0].values):
            counts = f"{len(branch.values)} columns, and the first {len(branches[0].values)}"
            raise Mistake(f"this side of UNION ALL has {counts}", source.node.start)
    test = tests[0] if len(branches) == 1 else _of_one_branch(scope, at, tests)
    columns = []
    for place, (name, value) in enumerate(branches[0].values):
        if len(branches) > 1 or (test and may_fail(value.expr)):
            parts = (x for each in branches for x in (each.test, each.values[place][1]))
            value = query.dialect.functions["<case>"].lower(site, *parts)
        columns.append(renamed(as_column(site, value, name), name))
    return Events(stored.showing(columns, (query.syntax.table_alias,)), test)


def renamed(source: Input, name: str) -> Input:
    if source.name == name:
        return source
    return replace(source, name=name, is_derived=True, derivation=source.identity)


def selected(scope: Scope, items: tuple[tuple[Name | None, Node], ...]) -> list[tuple[str, Typed]]:
    """No items stand for `*`."""
    columns, found = scope.columns, []
    every = [(each.name, columns.value(each, Place())) for each in columns.every]
    for alias, node in items:
        if isinstance(node, Reference) and node.name is None:
            if alias:
                raise Mistake("* takes no alias", alias.start)
            found += every
            continue
        value, name = scope.bind(node), alias or getattr(node, "name", None)
        is_column = not alias and value.source in columns.every
        own = name.text if isinstance(name, Name) else scope.site(node, "").source
        found.append((value.source.name if is_column and value.source else own, value))
    return found or every


def _branch(query: CheckedQuery, stored: Columns, source: Source) -> _Branch:
    scope = Scope(query, stored.showing(stored.every, (source.table[-1], source.alias)), {})
    tests = [_is_from(scope, source)]
    if source.where:
        tests.append(Typed(scope.condition(source.where), types.BOOLEAN))
    given = list(filter(None, tests))
    test = all_of(scope.site(source.node, "WHERE"), *given) if given else None
    return _Branch(scope, test, selected(scope, source.items))


def _is_from(scope: Scope, source: Source) -> Typed | None:
    """`None` where the table's name means nothing, as it does with one input."""
    schema, name = scope.columns.schema, source.table_name
    tables = {each.table_name.casefold() for each in scope.query.syntax.sources}
    origins = origins_in(schema)
    own = [each for each in origins or [] if each.casefold() == name.casefold()]
    if not own and len(tables) == 1:
        return None
    column = next((each for each in ORIGIN_COLUMNS if each in schema.names), None)
    if column is None:
        advice = (
            "give a table or a schema for each by name, or use spectre.sql or spectre.spark.sql"
        )
        raise Mistake(
            f"this query reads several tables, but has one input; {advice}", source.node.start
        )
    if origins and not own:
        raise Mistake(
            f"there is no source {name!r}; the sources are {listed(origins)}", source.node.start
        )
    origin = scope.columns.value(scope.columns.inputs.column(schema.field(column)), Place())
    wanted = types.constant(name if name in own or not own else own[0], types.VARCHAR)
    return scope.query.dialect.functions["="].lower(scope.site(source.node, "="), origin, wanted)


def _of_one_branch(scope: Scope, at: Node, tests: list[Typed | None]) -> Typed:
    site, given = scope.site(at, "UNION ALL"), list(filter(None, tests))
    advice = "so it would come twice; let the WHEREs exclude each other, or use spectre.sql"
    if len(given) < len(tests):
        raise site.error(f"a row can be on both sides of UNION ALL, {advice}")
    tables = [each.table_name.casefold() for each in scope.query.syntax.sources]
    pairs = ((a, b) for b in range(len(given)) for a in range(b) if tables[a] == tables[b])
    overlaps = [all_of(site, given[a], given[b]) for a, b in pairs]
    if not overlaps:
        return any_of(site, *given)
    fault = site.failure(types.BOOLEAN, f"a row is on both sides of UNION ALL, {advice},")
    return site.test("if", any_of(site, *overlaps), fault, any_of(site, *given))
