"""The meanings that expressions can have. The clause around them is the same in every dialect."""

from typing import Literal, get_args

from spectre.errors import QueryError
from spectre.language.dialects.dialect import TRINO, Dialect

__all__ = ["DIALECT_NAMES", "TRINO", "Dialect", "DialectName", "dialect_named"]

DialectName = Literal["trino", "spark"]
DIALECT_NAMES = get_args(DialectName)


def dialect_named(name: object) -> Dialect:
    """Spark's is loaded when it is first needed."""
    if name not in DIALECT_NAMES:
        raise QueryError(f"dialect is {' or '.join(map(repr, DIALECT_NAMES))}, not {name!r}")
    if name == TRINO.name:
        return TRINO
    from spectre.language.dialects.spark import SPARK

    return SPARK
