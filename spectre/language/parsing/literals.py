"""The nodes that single tokens stand for."""

from __future__ import annotations

from decimal import Decimal

from spectre.language.diagnostics import Mistake
from spectre.language.parsing.automaton import Token
from spectre.language.syntax import Name, Node, Parameter, Value

_MOST_DIGITS = 38
_TRUTHS = {"NULL": None, "TRUE": True, "FALSE": False}


def name_of(token: Token) -> Name:
    if token[0] not in '"`':
        return Name(str(token), token.start)
    text = _unquoted(token)
    if not text or "\0" in text:
        raise Mistake("a quoted name can neither be empty nor hold a NUL", token.start)
    return Name(text, token.start, quoted=True)


def literal_of(token: Token) -> Node:
    start, end = token.start, token.end
    match token.type:
        case "PARAMETER":
            return Parameter(start, end, (), token[1:])
        case "STRING":
            return Value(start, end, (), _unquoted(token))
        case "TRUTH":
            return Value(start, end, (), _TRUTHS[token.upper()])
        case "BYTES":
            try:
                return Value(start, end, (), bytes.fromhex(token[2:-1]))
            except ValueError:
                raise Mistake("X'...' takes pairs of hexadecimal digits", start) from None
    return Value(start, end, (), _number(token))


def whole_number(token: Token) -> int:
    number = _number(token)
    if not isinstance(number, int):
        raise Mistake("expected a whole number", token.start)
    return number


def _unquoted(token: Token) -> str:
    return token[1:-1].replace(token[0] * 2, token[0])


def _number(token: Token) -> int | float | Decimal:
    if "e" in token.lower():
        return float(token)
    digits = token.replace("_", "").lstrip("0")
    if len(digits.replace(".", "")) > _MOST_DIGITS:
        message = f"a number has at most {_MOST_DIGITS} digits; write a DOUBLE, such as 1.5e40"
        raise Mistake(message, token.start)
    return Decimal("0" + digits) if "." in digits else int("0" + digits)
