"""SQL's operators, scalar functions and aggregates, on Python values. NULL is None."""

import math
import operator
import re
from datetime import timedelta
from decimal import ROUND_HALF_UP, Decimal

from tests.reference.outcomes import EvaluationError

_FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond")


def checked(value):
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise EvaluationError("integer overflow")
    return value


def _divide(left, right):
    if isinstance(left, float) or isinstance(right, float):
        return left / right if right else left * math.copysign(math.inf, right)
    if right == 0:
        raise EvaluationError("division by zero")
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


def _remainder(left, right):
    if isinstance(left, float) or isinstance(right, float):
        return math.fmod(left, right) if right and math.isfinite(left) else math.nan
    return left - right * _divide(left, right)


def _rounding(rule):
    return lambda value: type(value)(rule(value)) if math.isfinite(value) else value


def _nearest(value):
    return int(Decimal(value).to_integral_value(ROUND_HALF_UP))


def _substring(text, start, length=None):
    if start == 0 or abs(start) > len(text):
        return ""
    rest = text[start - 1 if start > 0 else start :]
    return rest if length is None else rest[: max(length, 0)]


def _like(text, pattern):
    expression = "".join({"%": ".*", "_": "."}.get(char) or re.escape(char) for char in pattern)
    return re.fullmatch(expression, text, re.DOTALL) is not None


def _truncate(unit, time):
    finer = _FIELDS[_FIELDS.index(unit.lower()) + 1 :]
    return time.replace(**{name: int(name in ("month", "day")) for name in finer})


def _to_integer(value):
    try:
        return _nearest(value) if isinstance(value, float) else int(value)
    except (ValueError, OverflowError) as error:
        raise EvaluationError(f"{value!r} is no integer") from error


# Each of these gives NULL if an argument is NULL.
SCALARS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": _remainder,
    "||": operator.add,
    "=": operator.eq,
    "<>": operator.ne,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "NEGATIVE": operator.neg,
    "NOT": operator.not_,
    "LIKE": _like,
    "ABS": abs,
    "MOD": _remainder,
    "SIGN": lambda value: type(value)((value > 0) - (value < 0)),
    "FLOOR": _rounding(math.floor),
    "CEIL": _rounding(math.ceil),
    "ROUND": _rounding(_nearest),
    "SQRT": lambda value: math.sqrt(value) if value >= 0 else math.nan,
    "POWER": math.pow,
    "GREATEST": max,
    "LEAST": min,
    "LENGTH": len,
    "LOWER": str.lower,
    "UPPER": str.upper,
    "TRIM": str.strip,
    "REPLACE": str.replace,
    "SUBSTR": _substring,
    "STRPOS": lambda text, part: text.find(part) + 1,
    "STARTS_WITH": str.startswith,
    "CONCAT": lambda *parts: "".join(parts),
    "REGEXP_LIKE": lambda text, pattern: re.search(pattern, text) is not None,
    "DATE_TRUNC": _truncate,
    "DATE_DIFF": lambda unit, start, end: int((end - start) / timedelta(**{f"{unit}s": 1})),
    **{name.upper(): operator.attrgetter(name) for name in _FIELDS},
    "AS BIGINT": _to_integer,
    "AS DOUBLE": float,
    "AS VARCHAR": lambda value: str(value).lower() if isinstance(value, bool) else str(value),
}


def apply(name, *arguments):
    return None if None in arguments else checked(SCALARS[name](*arguments))


def _sum(values):
    total = 0
    for value in values:
        total = checked(total + value)
    return total


def _standard_deviation(values):
    if len(values) < 2:
        return None
    mean = sum(values) / len(values)
    return math.sqrt(sum((value - mean) ** 2 for value in values) / (len(values) - 1))


def _of_values(function):
    """An aggregate that ignores NULLs, and is NULL without values."""

    def aggregate(rows):
        values = [value for (value,) in rows if value is not None]
        return function(values) if values else None

    return aggregate


def _by_key(choose):
    def aggregate(rows):
        keyed = [row for row in rows if row[1] is not None]
        return choose(keyed, key=operator.itemgetter(1))[0] if keyed else None

    return aggregate


# Each takes one tuple of arguments for each row.
AGGREGATES = {
    "COUNT": lambda rows: sum(None not in row for row in rows),
    "SUM": _of_values(_sum),
    "AVG": _of_values(lambda values: sum(values) / len(values)),
    "MIN": _of_values(min),
    "MAX": _of_values(max),
    "STDDEV": _of_values(_standard_deviation),
    "ARRAY_AGG": lambda rows: [value for (value,) in rows] or None,
    "MIN_BY": _by_key(min),
    "MAX_BY": _by_key(max),
}
