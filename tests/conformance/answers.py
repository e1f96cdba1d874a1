"""Trino's answers to cases: asked once, then kept in a file."""

import hashlib
import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime

from tqdm import tqdm

from tests.conformance.server import BUILD, VERSION, TrinoError, running_trino
from tests.reference.comparison import ERROR

_CACHE = BUILD / "conformance/answers.jsonl"
_SQL_TYPES = {
    "int64": "BIGINT",
    "double": "DOUBLE",
    "string": "VARCHAR",
    "bool": "BOOLEAN",
    "timestamp[s]": "TIMESTAMP(3)",
    "date32[day]": "DATE",
}
_DECODERS = {"timestamp": datetime.fromisoformat, "date": date.fromisoformat, "double": float}
_EVALUATION_ERRORS = {"DIVISION_BY_ZERO", "NUMERIC_VALUE_OUT_OF_RANGE", "INVALID_FUNCTION_ARGUMENT"}


class NoAnswerError(Exception):
    """Trino refused the query, or broke on it."""


def answers_to(cases):
    """For each case, {"columns", "rows"} or {"error", "message"}. Starts Trino only if it must."""
    selects = {
        key: _as_select(table) for key, table in {id(c.table): c.table for c in cases}.items()
    }
    keys = [_digest(_for_trino(case.sql) + selects[id(case.table)]) for case in cases]
    cache = {}
    if _CACHE.exists():
        with _CACHE.open() as lines:
            cache = dict(json.loads(line) for line in lines)
    missing = {key: case for key, case in zip(keys, cases, strict=True) if key not in cache}
    _CACHE.parent.mkdir(parents=True, exist_ok=True)
    with _CACHE.open("a") as file, tqdm(None, "Trino", len(missing), disable=None) as progress:
        while missing:
            with running_trino() as trino:
                for key, answer in _ask_while_healthy(trino, dict(missing), selects):
                    del missing[key]
                    cache[key] = answer
                    print(json.dumps([key, answer]), file=file, flush=True)
                    progress.update()
    return [cache[key] for key in keys]


def result_of(answer):
    """The answer in the form in which the reference gives it."""
    if "error" not in answer:
        names, kinds = zip(*answer["columns"], strict=True)
        return [dict(zip(names, map(_decode, row, kinds), strict=True)) for row in answer["rows"]]
    if answer["error"] in _EVALUATION_ERRORS or "AFTER MATCH SKIP failed" in answer["message"]:
        return ERROR
    raise NoAnswerError(f"{answer['error']}: {answer['message']}")


def _ask_while_healthy(trino, cases, selects):
    """Stops after a time-out: Trino cannot interrupt its matcher, so it needs a restart then."""
    names = {table: f"events_{number}" for number, table in enumerate(selects)}
    for table in {id(case.table) for case in cases.values()}:
        trino.execute(f"CREATE TABLE {names[table]} AS {selects[table]}")

    def ask(case):
        try:
            columns, rows = trino.execute(
                _for_trino(case.sql).replace("events", names[id(case.table)], 1)
            )
        except TrinoError as error:
            return {"error": error.name, "message": error.message}
        return {"columns": columns, "rows": rows}

    # A query spends much of its time waiting between Trino's stages.
    pool = ThreadPoolExecutor(3)
    try:
        for key, answer in zip(cases, pool.map(ask, cases.values()), strict=True):
            yield key, answer
            if answer.get("error") == "EXCEEDED_TIME_LIMIT":
                return
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _for_trino(sql):
    """Steps around a fault of Trino 434, where a condition that is a bare column can hold on NULL.

    It reads the value without looking at the null flag, so the outcome depends on leftover bytes.
    """
    return re.sub(r"\b([A-Z]) AS ((?:[A-Z]\.)?ok)(?=,|\s*\))", r"\1 AS COALESCE(\2, FALSE)", sql)


def _decode(value, kind):
    if value is None:
        return None
    if kind.startswith("array("):
        return [_decode(item, kind[len("array(") : -1]) for item in value]
    return _DECODERS.get(kind.partition("(")[0], lambda same: same)(value)


def _as_select(table):
    """One JSON literal, which Trino plans far faster than a long VALUES."""
    rows = json.dumps([list(row.values()) for row in table.to_pylist()], default=str)
    literal = rows.replace("'", "''")
    columns = ", ".join(
        f'CAST(cells[{number}] AS {_SQL_TYPES[str(field.type)]}) AS "{field.name}"'
        for number, field in enumerate(table.schema, start=1)
    )
    source = f"CAST(JSON_PARSE('{literal}') AS ARRAY(ARRAY(VARCHAR)))"
    return f"SELECT {columns} FROM UNNEST({source}) AS input (cells)"


def _digest(text):
    return hashlib.sha256(f"{VERSION} {text}".encode()).hexdigest()[:24]
