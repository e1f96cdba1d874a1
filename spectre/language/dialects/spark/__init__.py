"""Expressions as Spark SQL 4 computes them in ANSI mode.

Only what departs from the default dialect is here. Where that can change a value, the lowering
calls `differs`, from which `spectre.spark.sql` takes its warnings.
"""

from spectre.language.dialects.dialect import TRINO, Dialect

# A module registers its functions as it is imported.
from spectre.language.dialects.spark import (  # noqa: F401
    aggregates,
    arithmetic,
    arrays,
    casts,
    comparisons,
    literals,
    maths,
    registry,
)
from spectre.language.dialects.spark.text import regexes, strings  # noqa: F401
from spectre.language.dialects.spark.times import conversions, dates  # noqa: F401

SPARK = Dialect(
    name="spark",
    strings=literals.STRINGS,
    builder=literals.Builder,
    literal=literals.retyped_literal,
    calculate=arithmetic.calculate,
    cast=casts.cast_to,
    functions={**TRINO.functions, **registry.FUNCTIONS},
    aggregates={**TRINO.aggregates, **registry.AGGREGATES},
    zone="UTC",
)
