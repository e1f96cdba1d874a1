"""Lends DuckDB to a statement."""

from __future__ import annotations

import json
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from spectre.engine.arrow import as_table
from spectre.errors import DataError, QueryError
from spectre.query import Query, compiled_of
from spectre.statements.clauses import DUCKDB, Token, tokenize
from spectre.statements.rewriting import Rewriter, Statement

Matcher = Callable[[Query, pa.Table], pa.Table]
_SETTINGS: dict[str, Any] = {
    "python_enable_replacements": False,  # Else a table could be one of our own variables.
    "autoinstall_known_extensions": False,
}
_OF_QUERY = (duckdb.ProgrammingError, duckdb.NotSupportedError)


class _Relation(NamedTuple):
    text: str
    offset: int | None
    schema: pa.Schema
    rows: pa.Table | None = None


def quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


class OnDuckDb(Rewriter[_Relation]):
    def __init__(
        self, statement: Statement, table_named: Callable[[str], pa.Table], match: Matcher
    ) -> None:
        super().__init__(statement, DUCKDB)
        while self.tokens and self.tokens[-1].tag == ";":
            self.tokens.pop()
        for token in (each for each in self.tokens if each.tag == ";"):
            raise QueryError(
                "this takes one statement, and another follows here", statement.text, token.start
            )
        if not self.tokens:
            raise QueryError("the statement is empty", statement.text, 0)
        self._table_named, self._matcher = table_named, match
        self._connection = duckdb.connect(config=_SETTINGS)
        self._connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        self._tables: dict[str, pa.Table] = {}

    def result(self) -> pa.Table:
        with self._connection:
            return self._fetch(self.run(), None)

    def _spell(self, token: Token) -> str:
        """`:name` is a parameter only if it was given, since slices and structs have colons too."""
        name = token.text[1:].casefold()
        return f"${name}" if token.kind == "parameter" and name in self._params else token.text

    @property
    def _params(self) -> Mapping[str, object]:
        return {str(name).casefold(): value for name, value in self.statement.params.items()}

    def _query(self, text: str, offset: int | None) -> _Relation:
        with self._explaining(offset):
            for name in self._tables_in(text):
                if name.casefold() not in self._tables:
                    self._keep(name, self._table_named(name))
            # A table that is matched as it is keeps its types, and is not copied.
            alone = re.fullmatch(r"SELECT \* FROM (\w+)(?:\s+(?i:AS\s+)?\w+)?", text)
            if alone and (rows := self._tables.get(alone[1].casefold())) is not None:
                return _Relation(text, offset, rows.schema, rows)
            return _Relation(
                text, offset, self._executed(f"SELECT * FROM ({text}\n) LIMIT 0").schema
            )

    def _match(self, events: _Relation, query: Query) -> _Relation:
        if (rows := events.rows) is None:
            names = compiled_of(query).columns(events.schema) or events.schema.names[:1]
            with self._explaining(events.offset):
                read = self._executed(
                    f"SELECT {', '.join(map(quoted, names))} FROM ({events.text}\n)"
                )
            columns = (
                read[x.name] if x.name in names else pa.nulls(len(read), x.type)
                for x in events.schema
            )
            rows = pa.Table.from_arrays(list(columns), names=events.schema.names)
        matches = self._matcher(query, rows)
        return _Relation("", None, matches.schema, matches)

    def _register(self, matches: _Relation) -> str:
        name = f"spectre_matches_{uuid.uuid4().hex}"
        self._keep(name, matches.rows)
        return name

    def _fetch(self, frame: _Relation, most: int | None) -> pa.Table:
        if frame.rows is not None:
            return frame.rows
        with self._explaining(frame.offset):
            return self._executed(
                f"SELECT * FROM ({frame.text}\n) LIMIT {most}" if most else frame.text
            )

    def _keep(self, name: str, rows: pa.Table) -> None:
        self._tables[name.casefold()] = rows
        self._connection.register(name, rows)

    def _executed(self, text: str) -> pa.Table:
        tokens = tokenize(text, spelling=DUCKDB)
        named = {token.text[1:] for token in tokens if token.kind == "marker"}
        given = {name: _plain(value) for name, value in self._params.items() if name in named}
        return as_table(self._connection.sql(text, params=given or None))

    def _tables_in(self, text: str) -> list[str]:
        """But for those of its WITHs, and those that are files or functions."""
        ((tree,),) = self._connection.execute("SELECT json_serialize_sql(?)", [text]).fetchall()
        if (parsed := json.loads(tree))["error"]:
            self._connection.extract_statements(text)
            raise QueryError(
                "a statement is a query, such as SELECT or WITH", self.statement.text, 0
            )
        return list(dict.fromkeys(_base_tables(parsed, frozenset())))

    @contextmanager
    def _explaining(self, offset: int | None) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            message = " ".join(str(error).partition("\n\nLINE")[0].split())
            if isinstance(error, _OF_QUERY) and not isinstance(error, duckdb.InvalidInputException):
                raise QueryError(message, self.statement.text, offset) from error
            raise DataError(message) from error


def _base_tables(node: Any, hidden: frozenset[str]) -> Iterator[str]:
    if isinstance(node, list):
        for each in node:
            yield from _base_tables(each, hidden)
    if not isinstance(node, dict):
        return
    for table in node.get("cte_map", {}).get("map", []):
        yield from _base_tables(table["value"], hidden)
        hidden |= {table["key"].casefold()}
    hidden |= {node.get("cte_name", "").casefold()}
    if node.get("type") == "BASE_TABLE" and not node["schema_name"]:
        name = node["table_name"]
        yield from [name] * (name.casefold() not in hidden and not re.search(r"[./]", name))
    yield from _base_tables([value for key, value in node.items() if key != "cte_map"], hidden)


def _plain(value: Any) -> Any:
    if isinstance(value, pa.Array | pa.ChunkedArray):
        return value.to_pylist()
    return list(value) if isinstance(value, set | frozenset) else value
