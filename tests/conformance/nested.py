"""Compares generated expressions over nested data with Trino, row by row."""

import json
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import click
import pyarrow as pa

import spectre
from tests.conformance.server import TrinoError, running_trino
from tests.generators.nested import TRINO_TYPES, nested_expression, nested_table

_ROWS = 24
_SHOWN = 25
_FAILS = "an error"
_SKIPPED_FAILURE = "an error where Trino gives NULL"
_NOT_OF_A_ROW = (
    "SYNTAX",
    "TYPE_MISMATCH",
    "FUNCTION_NOT_FOUND",
    "AMBIGUOUS",
    "COMPILER",
    "GENERIC",
)


@click.command(help=__doc__)
@click.option("--expressions", default=1000, show_default=True)
@click.option("--first-seed", default=0)
def main(expressions, first_seed):
    table = nested_table(random.Random(first_seed), _ROWS)
    seeds = range(first_seed, first_seed + expressions)
    texts = [nested_expression(random.Random(seed)) for seed in seeds]
    tally = Counter()
    with running_trino() as trino, ThreadPoolExecutor(3) as pool:
        trino.execute(f"CREATE TABLE events AS {_as_select(table)}")
        answers = pool.map(lambda text: _trinos(trino, text), texts)
        for seed, text, theirs in zip(seeds, texts, answers, strict=True):
            verdict, detail = _judge(table, text, theirs)
            tally[verdict] += 1
            if detail and tally[verdict] <= _SHOWN:
                click.echo(f"\n{verdict}, seed {seed}:\n{text}\n{detail}")
    click.echo(f"\n{expressions} generated expressions over nested data, on {_ROWS} rows each:")
    for verdict, count in tally.most_common():
        click.echo(f"{count:6}  {verdict}")
    unconfirmed = tally["no answer from Trino"] + tally[_SKIPPED_FAILURE]
    if tally["different"] or unconfirmed > 0.02 * expressions:
        raise SystemExit(1)


def _as_select(table):
    rows = [[_plain(row[name], name) for name in TRINO_TYPES] for row in table.to_pylist()]
    fields = ", ".join(f"{name} {type}" for name, type in TRINO_TYPES.items())
    literal = json.dumps(rows).replace("'", "''")
    source = f"CAST(JSON_PARSE('{literal}') AS ARRAY(ROW({fields})))"
    return f"SELECT * FROM UNNEST({source}) AS input ({', '.join(TRINO_TYPES)})"


def _plain(value, column):
    return dict(value) if TRINO_TYPES[column].startswith("MAP") and value is not None else value


def _trinos(trino, text):
    """TRY tells the rows that fail, but it lets some errors through: then each row is asked."""
    try:
        query = f"SELECT TRY(ARRAY[{text}]) FROM events ORDER BY id"
        return [cell[0] if cell else _FAILS for (cell,) in trino.execute(query)[1]]
    except TrinoError as error:
        if error.name.startswith(_NOT_OF_A_ROW):
            return error
    found = []
    for row in range(_ROWS):
        try:
            found.append(trino.execute(f"SELECT {text} FROM events WHERE id = {row}")[1][0][0])
        except TrinoError:
            found.append(_FAILS)
    return found


def _ours(table, text):
    query = spectre.compile(f"MEASURES {text} AS result PATTERN (A)")

    def values(rows):
        return [_as_trino(each) for each in query.run(rows, workers=1)["result"]]

    try:
        return values(table)
    except spectre.DataError:
        found = []
    for row in range(len(table)):
        try:
            found += values(table.slice(row, 1))
        except spectre.DataError:
            found.append(_FAILS)
    return found


def _as_trino(scalar):
    if not scalar.is_valid:
        return None
    if pa.types.is_map(scalar.type):
        return dict(scalar.as_py())
    if pa.types.is_struct(scalar.type):
        return [_as_trino(scalar[field]) for field in range(len(scalar))]
    return list(map(_as_trino, scalar)) if pa.types.is_nested(scalar.type) else scalar.as_py()


def _judge(table, text, theirs):
    if isinstance(theirs, TrinoError):
        return "no answer from Trino", str(theirs)
    try:
        ours = _ours(table, text)
    except Exception as error:  # One expression that breaks must not hide the others.
        return "different", f"{type(error).__name__}: {error}"
    differing = [row for row in range(len(table)) if ours[row] != theirs[row]]
    if not differing:
        return "same values and errors" if _FAILS in ours else "same values", None
    # Trino skips an operand after one that is NULL, and with it any failure.
    unexplained = [row for row in differing if (theirs[row], ours[row]) != (None, _FAILS)]
    row = (unexplained or differing)[0]
    used = {name: value for name, value in table.to_pylist()[row].items() if name in text}
    detail = f"on {used}\nTrino gives {theirs[row]!r}, and the engine {ours[row]!r}"
    return "different" if unexplained else _SKIPPED_FAILURE, detail


if __name__ == "__main__":
    main()
