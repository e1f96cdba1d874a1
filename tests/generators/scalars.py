"""Random scalar expressions of a given type, which cannot fail and lose no precision.

In a template, {int}, {float}, {text}, {bool} and {time} are subexpressions; the other fields are
constants. Every template has a subexpression, so every expression reads a column.
"""

import re

from tests.generators.tables import WORDS

COLUMNS = {
    "int": [*["v"] * 10, "id", "tick"],
    "float": [*["x"] * 8, "pos"],
    "text": ["kind", "s"],
    "bool": ["ok"],
    "time": ["t"],
}

_ANY_TYPE = [
    "CASE WHEN {bool} THEN {same} ELSE {same} END",
    "CASE WHEN {bool} THEN {same} WHEN {bool} THEN {same} END",
    "CASE {int} WHEN {digit} THEN {same} WHEN {digit} THEN NULL ELSE {same} END",
    "COALESCE({same}, {same})",
    "NULLIF({same}, {same})",
]

_TEMPLATES = {
    "int": [
        "({int} + {int})",
        "({int} - {int})",
        "({int} * {digit} - {digit})",
        "(({int} - 5) / {divisor})",
        "(({int} - 5) % {divisor})",
        "MOD({int}, {divisor})",
        "(-{int})",
        "ABS({int} - {int})",
        "SIGN({int} - {digit})",
        "GREATEST({int}, {int})",
        "LEAST({int}, {digit})",
        "COALESCE({int}, {digit})",
        "NULLIF({int}, {digit})",
        "LENGTH({text})",
        "STRPOS({text}, 'b')",
        "CAST({bool} AS BIGINT)",
        "CAST({float} AS BIGINT)",
        "EXTRACT(SECOND FROM {time})",
        "MINUTE({time})",
        "DATE_DIFF('second', {time}, {time})",
    ],
    "float": [
        "({float} + {float})",
        "({float} - {int})",
        "({float} * {quarter})",
        "({float} / 4)",
        "({float} % 2)",
        "(-{float})",
        "ABS({float} - {float})",
        "FLOOR({float})",
        "CEIL({float})",
        "ROUND({float})",
        "GREATEST({float}, {quarter})",
        "CAST({int} AS DOUBLE)",
    ],
    "text": [
        "({text} || {text})",
        "CONCAT({text}, {word})",
        "UPPER({text})",
        "LOWER({text})",
        "TRIM({text})",
        "SUBSTR({text}, {divisor}, {digit})",
        "REPLACE({text}, 'a', {word})",
        "COALESCE({text}, {word})",
        "CAST({int} AS VARCHAR)",
    ],
    "bool": [
        *["({int} {compare} {digit})", "({int} {compare} {int})"] * 3,
        "({float} {compare} {quarter})",
        "({float} {compare} {float})",
        "({float} {compare} 0.5)",
        "({int} {compare} {float})",
        "({text} {compare} {text})",
        "({text} {compare} {word})",
        "({time} {compare} {time} + {interval})",
        "({time} - {time} {compare} {interval})",
        "({time} {compare} TIMESTAMP '1970-01-01 00:01:00')",
        "({bool} AND {bool})",
        "({bool} OR {bool})",
        "(NOT {bool})",
        "({bool} = {bool})",
        "({int} {not}BETWEEN 2 AND {digit} + 3)",
        "({int} {not}BETWEEN {int} AND {int})",
        "({int} {not}IN {digits})",
        "({int} {not}IN ({digit}, {int}, NULL))",
        "({text} {not}LIKE {like})",
        "REGEXP_LIKE({text}, '^[ab]|c$')",
        "STARTS_WITH({text}, 'a')",
        "({int} IS {not}NULL)",
        "({text} IS {not}NULL)",
        "({int} IS {not}DISTINCT FROM {int})",
    ],
    "time": ["({time} + {interval})", "({time} - {interval})", "DATE_TRUNC('minute', {time})"],
}

_CONSTANTS = {
    "digit": lambda rng: rng.constant(rng.randint(1, 7)),
    "digits": lambda rng: rng.constant(rng.sample(range(10), rng.randint(3, 6))),
    "divisor": lambda rng: rng.constant(rng.pick(1, 2, 3, -2)),
    "quarter": lambda rng: rng.constant(rng.randint(-2, 5) / 4),
    "word": lambda rng: rng.constant(rng.choice(WORDS)),
    "like": lambda rng: rng.constant(rng.pick("a%", "%b%", "_", "%_c", "n_e", "%")),
    "interval": lambda rng: rng.pick(*(f"INTERVAL '{n}' SECOND" for n in (1, 3, 10, 45))),
    "compare": lambda rng: rng.pick("<", "<=", ">", ">=", "<=", ">=", "<>", "="),
    "not": lambda rng: rng.pick("", "NOT "),
}


def scalar(rng, kind, depth, leaf):
    """An expression of type `kind`, whose leaves come from `leaf(kind)`."""
    if depth == 0:
        return leaf(kind)
    template = rng.choice(_ANY_TYPE if rng.maybe(0.12) else _TEMPLATES[kind])
    return fill(rng, template.replace("{same}", f"{{{kind}}}"), depth - 1, leaf)


def fill(rng, template, depth, leaf):
    def field(match):
        if match[1] in _CONSTANTS:
            return _CONSTANTS[match[1]](rng)
        return scalar(rng, match[1], rng.randint(0, depth), leaf)

    return re.sub(r"\{(\w+)\}", field, template)


def columns_of(rng, variable=None):
    """Leaves that are columns of one variable, or unqualified."""
    prefix = f"{variable}." if variable else ""
    return lambda kind: prefix + rng.choice(COLUMNS[kind])
