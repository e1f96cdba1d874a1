"""Coverage-guided fuzzing of `parse` and `bind`: any text gives a plan, QueryError or LimitError.

Run it with `make fuzz`. Arguments go to libFuzzer; a finding is saved under build/fuzz/.
"""

from __future__ import annotations

import datetime as dt
import json
import random
import re
import sys
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import atheris
import pyarrow as pa

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "build" / "fuzz"
sys.path.insert(0, str(ROOT))

with atheris.instrument_imports(include=["spectre"]):
    from spectre.errors import LimitError, QueryError
    from spectre.language import bind, parse
    from spectre.language.lowering import AGGREGATES, FUNCTIONS
    from spectre.language.parsing.automaton import table
    from spectre.language.parsing.keywords import WORD_CLASSES

SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "k": pa.int8(),
        "t": pa.timestamp("s"),
        "kind": pa.string(),
        "v": pa.int64(),
        "u": pa.uint64(),
        "f": pa.float32(),
        "d": pa.decimal128(20, 4),
        "z": pa.timestamp("ns", "Europe/Berlin"),
        "y": pa.date64(),
        "b": pa.bool_(),
        "n": pa.null(),
        "s": pa.struct({"x": pa.float64(), "l": pa.list_(pa.int32())}),
        "m": pa.map_(pa.string(), pa.list_(pa.struct({"q": pa.int16()}))),
    }
)
PARAMS = {"n": 3, "l": ["a", "b"], "d": dt.timedelta(seconds=5), "x": Decimal("0.5"), "z": None}
EXPRESSIONS = [
    "CASE k WHEN 1 THEN d * :x ELSE -u % 7 END",
    "TRY_CAST(kind || 'x' AS DECIMAL(10, 2))::DOUBLE / f",
    "z - INTERVAL '1 02:30' DAY TO MINUTE BETWEEN y + INTERVAL '1' MONTH AND '2024-01-01 10:00Z'",
    "EXTRACT(hour FROM z AT TIME ZONE 'Asia/Tokyo') IN (1, 2.5, NULL) OR kind NOT IN :l",
    "REGEXP_EXTRACT(UPPER(CLASSIFIER()), '(a)|b', 1) LIKE 'a!_%' ESCAPE '!'",
    "FINAL ARRAY_AGG(DISTINCT A.v) = ARRAY[1, 2.5] IS NOT TRUE",
    "REDUCE(FILTER(m['a'], x -> x.q > A.v), 0, (r, x) -> r + x.q, r -> ROW(r, s.l[1]))",
    "SUM(v) FILTER (WHERE JSON_VALUE(kind, 'lax $.a[0]' RETURNING INT DEFAULT 1 ON ERROR) > 0)",
    "COALESCE(PREV(FIRST(A.s.l, :n), 2), B.s.l)",
    "DATEDIFF(day, t, DATE '2024-02-29') + LENGTH(TRIM(BOTH 'x' FROM DATE_FORMAT(z, '%Y')))",
]

OPERANDS = [
    *SCHEMA.names,
    *(f":{name}" for name in PARAMS),
    *("A.v", "s.x", "0", "-1", "9223372036854775807", "9" * 38, f"0.{'1' * 38}", "1e308", "NULL"),
    *("''", "'day'", "'0001-01-01'", "'9999-12-31 23:59:59.999999999'", "'UTC'", "X'ff'", "TRUE"),
    *("INTERVAL '1' YEAR", "INTERVAL '1' NANOSECOND", "TIME '23:59'", "ARRAY[]", "ARRAY_AGG(s)"),
]
CALLS = {name: entry for name, entry in (FUNCTIONS | AGGREGATES).items() if name.isidentifier()}
OPERATORS = ["+", "-", "*", "/", "%", "||", "=", "<", "IS DISTINCT FROM", "LIKE", "AND"]
TYPES = ["INT", "REAL", "DECIMAL(38, 37)", "VARCHAR", "DATE", "TIME(0)", "TIMESTAMPTZ(9)", "BOOL"]


def expression(chance: random.Random, depth: int) -> str:
    form = chance.randrange(6) if depth else None
    if form in (0, 1):
        name, entry = chance.choice(list(CALLS.items()))
        count = chance.randint(entry.least, 4 if entry.most is None else entry.most)
        return f"{name}({', '.join(expression(chance, depth - 1) for _ in range(count))})"
    if form == 2:
        left, right = expression(chance, depth - 1), expression(chance, depth - 1)
        return f"({left} {chance.choice(OPERATORS)} {right})"
    if form == 3:
        return f"CAST({expression(chance, depth - 1)} AS {chance.choice(TYPES)})"
    return chance.choice(OPERANDS)


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    """Few changes of bytes get past the parser, so half of the changes are of whole operands."""
    chance = random.Random(seed)
    operands = list(re.finditer(rb"'[^']*'|\b(?:[a-z]+|[0-9]+)\b(?![(.])", data))
    if not operands or chance.random() < 0.5:
        return atheris.Mutate(data, max_size)
    start, end = chance.choice(operands).span()
    return (data[:start] + expression(chance, 2).encode() + data[end:])[:max_size]


def check(data: bytes) -> None:
    with suppress(QueryError, LimitError):
        bind(parse(data.decode(errors="surrogateescape"), PARAMS), SCHEMA)


def seeds() -> list[str]:
    cases = (ROOT / "tests" / "cases" / "language.jsonl").read_text().splitlines()
    return [
        *(json.loads(case)["sql"] for case in cases[::10]),
        *(f"MEASURES {expression} m PATTERN (A B)" for expression in EXPRESSIONS),
        "MEASURES v AS V PATTERN (A)",
        "SELECT m.q AS r FROM a.b MATCH_RECOGNIZE (MEASURES 1 q PATTERN (^{-A-}PERMUTE(B,()))) m;",
        "ORDER BY z PATTERN (A{:n,}? B) SUBSET U = (A, B) WITHIN :d FROM EVERY 1 MS CONSUME (U)",
    ]


def dictionary() -> str:
    classes = (word for words in WORD_CLASSES.values() for word in words)
    calls = (f"{name}(" for name in CALLS)
    return "".join(f'" {word} "\n' for word in (*table().spellings.values(), *classes, *calls))


def main() -> None:
    corpus = WORK / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(seeds()):
        (corpus / f"seed-{index}").write_text(seed)
    (WORK / "words").write_text(dictionary())
    options = [f"-dict={WORK / 'words'}", f"-artifact_prefix={WORK}/", "-timeout=10"]
    atheris.Setup([sys.argv[0], *options, *sys.argv[1:], str(corpus)], check, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
