"""Each function, on mixes of types and on extreme values: it fails only if it says that it can."""

import random
from collections import Counter
from decimal import Decimal
from itertools import product

import pyarrow as pa
import pytest

import spectre
from spectre.language import bind, parse
from spectre.language.dialects import TRINO
from spectre.language.dialects.spark import SPARK
from spectre.language.expressions import Call, HostCall, Kind
from spectre.language.types import type_of

EXTREMES = [-(2**63), -1, 0, 2, 2**63 - 1, None]
TABLE = pa.table(
    {
        "i": pa.array(EXTREMES),
        "j": pa.array([-1, 127, 0, -128, 3, 1], pa.int8()),
        "u": pa.array([2**64 - 1, 0, 1, 2, None, 3], pa.uint64()),
        "f": [float("nan"), float("-inf"), -0.0, 1e308, 5e-324, None],
        "d": [Decimal(n) for n in ("-" + "9" * 35 + ".999", "9" * 35 + ".5", 0, 1, "0.5", 2)],
        "s": ["", "é%", "2024-01-01", "1", None, "("],
        "x": [b"\xff", b"", b"\x80\x80", b"a", b"\xe2\x82", None],
        "b": [True, False, None] * 2,
        "y": pa.array([-(2**31), 2**31 - 1, 0, 1, -1, None], pa.date32()),
        "t": pa.array(EXTREMES, pa.timestamp("s")),
        "z": pa.array(EXTREMES, pa.timestamp("ns", "Europe/Berlin")),
        "w": pa.array(EXTREMES, pa.duration("ms")),
        "h": pa.array([0, 86399, 1, 2, 3, None], pa.time32("s")),
        "l": [[1], None, [], [2], [3], [4]],
    }
)
OPERANDS = [
    *TABLE.column_names,
    *("NULL", "2", "0.5", "'month'", "'hour'", "'UTC'", "'%Y'", "INTERVAL '1' YEAR", "ARRAY[i, j]"),
]
TYPES = ["BOOLEAN", "INT", "UBIGINT", "REAL", "DECIMAL(38, 37)", "VARCHAR", "VARBINARY", "DATE",
         "TIME(3)", "TIMESTAMP(0)", "TIMESTAMP(9) WITH TIME ZONE"]  # fmt: skip
FORMS = [
    *(f"{{}} {operator} {{}}" for operator in (*"+-*/%=<", "IS DISTINCT FROM", "ILIKE")),
    *(f"CAST({{}} AS {type})" for type in TYPES),
    *("-{}", "{} IN ({}, {})", "({})[{}]", "ARRAY[{}, {}]", "ARRAY[{}] = ARRAY[{}]"),
]
# A lowering that both dialects have is tried once, in the default.
NAMED = {
    (name, entry): dialect.name
    for dialect in (SPARK, TRINO)
    for name, entry in (dialect.functions | dialect.aggregates).items()
}
# Names that share their lowering share its trials, too.
SHARERS = Counter(entry for _, entry in NAMED)
CALLS = [
    (f"{name}({', '.join(['{}'] * count)})", SHARERS[entry], dialect)
    for (name, entry), dialect in NAMED.items()
    if name.isidentifier()
    for count in {entry.least, entry.least + 1 if entry.most is None else entry.most}
]
ONE_KIND = {"add", "sub", "mul", "div", "neg", "abs", "coalesce", "try", "and", "or", "not"}
COMPARISONS = {"eq", "ne", "lt", "le", "gt", "ge", "in"}
TRIED, RUN = {"trino": 200, "spark": 60}, 8


def nodes(expr):
    yield expr
    for argument in getattr(expr, "args", ()):
        yield from nodes(argument)


def can_fail(node):
    return isinstance(node, HostCall) or (isinstance(node, Call) and node.can_fail)


def check_kinds(call):
    kinds = [argument.kind for argument in call.args]
    if call.name == "if":
        assert kinds == [Kind.BOOL, call.kind, call.kind]
    elif call.name in ONE_KIND:
        assert set(kinds) == {call.kind}
    elif call.name in COMPARISONS:
        assert len(set(kinds)) == 1
        assert kinds[0] is not Kind.LIST


@pytest.mark.parametrize(
    ("form", "sharers", "dialect"), [*product(FORMS, [1], ["trino", "spark"]), *CALLS]
)
def test_it_is_refused_or_runs(form, sharers, dialect):
    chance = random.Random(form)
    mixes = list(product(OPERANDS, repeat=form.count("{}")))
    accepted = []
    trials = max(len(OPERANDS), TRIED[dialect] // sharers)
    for operands in chance.sample(mixes, min(len(mixes), trials)):
        text = f"MEASURES {form.format(*operands)} AS r PATTERN (A)"
        try:
            (output,) = bind(parse(text, dialect=dialect), TABLE.schema).outputs
        except spectre.QueryError:
            continue
        may_fail = any(map(can_fail, nodes(output.value)))
        accepted.append((f"TRY({form})" if may_fail else form).format(*operands))
        kind = Kind.LIST if pa.types.is_list(output.type) else type_of(output.type).kind
        assert output.source or output.value.kind is kind, text
        for node in nodes(output.value):
            if isinstance(node, Call):
                check_kinds(node)
    if chosen := chance.sample(accepted, min(len(accepted), RUN)):
        measures = ", ".join(f"{each} AS r{number}" for number, each in enumerate(chosen))
        result = spectre.compile(f"MEASURES {measures} PATTERN (A)", dialect=dialect).run(TABLE)
        result.validate(full=True)
        assert result.num_rows == TABLE.num_rows, measures
