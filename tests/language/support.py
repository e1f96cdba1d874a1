"""What the tests of the front end share."""

import pyarrow as pa
import pytest

import spectre
from spectre.errors import QueryError
from spectre.language import bind, parse
from spectre.language.expressions import Call, ColumnValue, Constant

SCHEMA = pa.schema(
    {
        "ts": pa.timestamp("s"),
        "symbol": pa.string(),
        "open": pa.float64(),
        "close": pa.float64(),
        "v": pa.int64(),
        "price": pa.decimal128(10, 2),
        "tags": pa.list_(pa.string()),
        "place": pa.struct({"city": pa.string(), "zip": pa.int32()}),
    }
)


def plan(text, schema=SCHEMA, **params):
    return bind(parse(text, params), schema)


def condition(text, schema=SCHEMA, **params):
    """The lowered condition of B, in prefix form."""
    query = f"MEASURES 1 AS one PATTERN (A B) SUBSET U = (A, B) DEFINE B AS {text}"
    return shown(plan(query, schema, **params).variables[1].condition)


def shown(expr):
    match expr:
        case Call():
            return f"{expr.name}({', '.join(map(shown, expr.args))})"
        case ColumnValue():
            return expr.input.name
        case Constant():
            return repr(expr.value)
    return type(expr).__name__


def refusal(marked, schema=SCHEMA, **params):
    """The message for a query in which ► marks where the caret must point."""
    with pytest.raises(QueryError) as caught:
        plan(marked.replace("►", ""), schema, **params)
    assert (caught.value.line, caught.value.column) == (1, marked.index("►") + 1), caught.value
    return caught.value.message


def evaluate(expression, params=None, dialect="trino", **columns):
    """The column of an expression's values, for each row of the columns."""
    table = pa.table(columns or {"row": [0]})
    text = f"MEASURES {expression} AS result PATTERN (A)"
    query = spectre.compile(text, params=params, dialect=dialect)
    return query.run(table).column("result")
