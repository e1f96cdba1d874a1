"""No word is reserved: a word is a keyword only where the grammar can take it as one.

Where it could be a name as well, the lexemes around it decide.
"""

from __future__ import annotations

from collections.abc import Sequence

from spectre.language.parsing.scanner import Lexeme
from spectre.language.units import UNIT_SPELLINGS

# Terminals that stand for several words.
WORD_CLASSES = {
    "LIKE": ("LIKE", "ILIKE", "RLIKE", "REGEXP"),
    "TRUTH": ("NULL", "TRUE", "FALSE"),
    "LITERAL_TYPE": ("DATE", "TIME", "TIMESTAMP", "DECIMAL", "REAL", "DOUBLE", "BIGINT", "INTEGER",
                     "SMALLINT", "TINYINT", "VARCHAR", "BOOLEAN", "IPADDRESS"),
    "SEMANTICS": ("RUNNING", "FINAL"),
    "CAST": ("CAST", "TRY_CAST"),
    "SIDE": ("BOTH", "LEADING", "TRAILING"),
    "UNIT": tuple(spelling.upper() for spelling in UNIT_SPELLINGS),
    "ZONED": ("WITH", "WITHOUT"),
    "WITHIN_GROUP": ("WITHIN",),
}  # fmt: skip

_AMOUNT = {"<NUMBER>", "<PARAMETER>", "<STRING>"}
_NEEDS_NEXT = {
    "LITERAL_TYPE": {"<STRING>", "<PARAMETER>"},
    "CAST": {"("},
    "POSITION": {"("},
    "PERMUTE": {"("},
    "SET": {"("},
    "FILTER": {"("},
    "JSON_VALUE": {"("},
    "UNION": {"ALL"},
    "ARRAY": {"["},
    "AT": {"TIME"},
    "ZONED": {"TIME", "LOCAL"},
    "WITHIN_GROUP": {"GROUP"},
    "NEXT": {"ROW"},
    "EVERY": _AMOUNT | {"INTERVAL", "-"},
}
_ENDS_AN_OPERAND = {
    "<end>", "<COMPARISON>", ",", ")", "]", "=", ".", "*", "/", "%", "||", "::", ";", "[",
    "AND", "OR", "AS", "IS", "IN", "LIKE", "BETWEEN", "THEN", "ELSE", "ASC", "DESC", "NULLS",
    "FROM", "ORDER", "MEASURES", "ONE", "ALL", "AFTER", "PATTERN", "WITHIN", "CONSUME",
    "CONTIGUOUS", "SKIP", "UNTIL", "->",
}  # fmt: skip
_CLAUSE_STARTS = {
    ("ORDER", "BY"), ("ONE", "ROW"), ("ALL", "ROWS"), ("AFTER", "MATCH"), ("SKIP", "TILL"),
    ("WITHIN", "<NUMBER>"), ("WITHIN", "<PARAMETER>"),
}  # fmt: skip


def reads_as(terminal: str, lexemes: Sequence[Lexeme], index: int) -> bool:
    """Whether the word at `index` is this terminal rather than a name."""
    following, second = (lexemes[min(index + step, len(lexemes) - 1)] for step in (1, 2))
    if terminal in _NEEDS_NEXT:
        return following.tag in _NEEDS_NEXT[terminal]
    match terminal:
        case "INTERVAL":
            signed = following.tag in ("+", "-") and second.tag == "<STRING>"
            return signed or following.tag in _AMOUNT
        case "SEMANTICS":
            operator = following.tag in _ENDS_AN_OPERAND or following.tag in ("NOT", "WHEN")
            return following.kind == "word" and not operator and second.tag in ("(", ".")
        case "CASE":
            negated = following.tag == "NOT" and second.tag in ("IN", "LIKE", "BETWEEN")
            return not negated and following.tag not in _ENDS_AN_OPERAND
        case "DISTINCT" | "ALL" if lexemes[index - 1].tag == "(":
            return following.tag not in _ENDS_AN_OPERAND
        case "HAVING":  # Or it is the name of a measure, written without AS.
            return following.tag not in _ENDS_AN_OPERAND
        case "SIDE":
            return lexemes[index - 2].tag == "TRIM" and following.tag not in (")", ",")
        case "EACH":
            return following.kind in ("word", "NAME") or following.tag == "("
        case "FIRST" | "LAST":
            return (following.tag, second.tag) != ("PATTERN", "(")
        case "TRUTH":
            return following.tag != "."
    return True


def begins_clause(lexemes: Sequence[Lexeme], index: int) -> bool:
    """Whether a word plainly begins a clause. Read as a name, it would move the error too far."""
    pair = (lexemes[index].tag, lexemes[index + 1].tag)
    if pair == ("PATTERN", "("):
        return lexemes[index - 1].tag in (",", "AS", "BY", "MEASURES", "TO")
    return pair in _CLAUSE_STARTS
