"""Words a syntax error."""

from __future__ import annotations

from collections.abc import Sequence

from spectre.language.diagnostics import WHOLE_STATEMENTS, Mistake, either, shortened, suggestion
from spectre.language.parsing.keywords import WORD_CLASSES
from spectre.language.parsing.scanner import Lexeme

_DESCRIPTIONS = {
    "$END": "the end of the query", "NAME": "a name", "NUMBER": "a number", "STRING": "a string",
    "PARAMETER": "a :parameter", "UNIT": "a unit of time", "TRUTH": "NULL, TRUE, FALSE",
}  # fmt: skip
_OPERATORS = {
    "AND", "OR", "NOT", "IS", "IN", "LIKE", "BETWEEN", "COMPARISON", "AT", "ESCAPE", "UNIT", "TO",
    "WITHIN_GROUP", "ZONED", "PRECISION", "=", "+", "-", "*", "/", "%", "||", "::", ".", "[", "(",
    "->", "FILTER",
}  # fmt: skip
_CLAUSES = {
    "PARTITION", "ORDER", "MEASURES", "ONE", "ALL", "AFTER", "PATTERN", "SUBSET", "DEFINE",
    "HAVING", "CONTIGUOUS", "SKIP", "WITHIN", "CONSUME",
}  # fmt: skip
_PATTERN_HINTS = {
    "||": "an alternation is written A | B, and an empty branch ()",
    "|": "an empty branch is written ()",
    ",": "variables that follow each other are separated by spaces",
    **dict.fromkeys("*+?{", "a quantifier follows a variable or a group, as in (A+)*"),
}
_HINTS = {
    "OVER": "window functions are not supported; write PREV, NEXT or an aggregate without OVER",
    "FILTER": "FILTER (WHERE ...) directly follows the call of an aggregate",
    "SIMILAR": "instead of SIMILAR TO, write LIKE or REGEXP_LIKE",
    "IGNORE": "IGNORE NULLS is not supported; define a variable for the rows that have a value",
    "?": "a parameter is written :name",
    "BEFORE": "BEFORE follows WITHIN and its FROM, and comes before UNTIL",
    "UNTIL": "UNTIL follows WITHIN and its FROM",
    "LIMIT": "LIMIT n PER WINDOW follows WITHIN, its FROM and its UNTIL",
}
_OUTER_CLAUSES = {"ORDER", "GROUP", "HAVING", "LIMIT", "FETCH", "JOIN", "QUALIFY", "UNION", "OVER"}


def unexpected(lexemes: Sequence[Lexeme], index: int, expected: Sequence[str]) -> Mistake:
    found = lexemes[index]
    if len(lexemes) == 1:
        return Mistake("the query is empty; it needs at least PATTERN (...)", 0)
    if outer := _outer_query(lexemes, index):
        return outer
    what = "the end of the query" if found.kind == "end" else repr(shortened(found.text))
    message = f"expected {either(_describe(set(expected)))}, but found {what}"
    if hint := _hint(lexemes, index, expected):
        return Mistake(f"{message}; {hint}", found.start)
    words = [word for name in expected for word in _words_of(name)]
    if found.kind == "word" and (hint := suggestion(found.text, words)):
        return Mistake(message + hint, found.start)
    # A misspelt clause reads as an alias or a unit, and the error shows one lexeme later.
    before = lexemes[index - 1]
    misspelt = index > 0 and before.kind == "word" and before.tag not in _CLAUSES
    if misspelt and "PATTERN" in expected and (hint := suggestion(before.text, _CLAUSES)):
        return Mistake(f"{message} after {shortened(before.text)}{hint}", before.start)
    return Mistake(message, found.start)


def _words_of(terminal: str) -> Sequence[str]:
    """What a query can write for it. PARAMETER, for one, is no word of the language."""
    is_word = terminal.isalpha() and terminal not in (*_DESCRIPTIONS, "BYTES", "COMPARISON")
    return WORD_CLASSES.get(terminal, [terminal] * is_word)


def needless_comma(lexemes: Sequence[Lexeme], index: int) -> int | None:
    """The last comma, up to an error at `index`, that stands where a list has ended."""
    ends = {*_CLAUSES, "FROM", "BEFORE", "UNTIL", "LIMIT", ")", "]", ",", ";", "<end>"}
    commas = (at for at in range(index, -1, -1) if lexemes[at].tag == ",")
    return next((at for at in commas if lexemes[at + 1].tag in ends), None)


def _outer_query(lexemes: Sequence[Lexeme], index: int) -> Mistake | None:
    """A pasted statement often has more around its clause. The keyword may pass for an alias."""
    for at in (index - 1, index) if index else (0,):
        tags = [lexeme.tag for lexeme in lexemes[: at + 1]]
        if (_is_outside(lexemes, at) and tags[-1] in _OUTER_CLAUSES) or tags in (
            ["WITH"],
            ["INSERT"],
            ["CREATE"],
        ):
            word = f"{tags[-1]} BY" if tags[-1] in ("ORDER", "GROUP") else tags[-1]
            message = f"a query is one MATCH_RECOGNIZE clause, without an outer {word}"
            return Mistake(f"{message}; {WHOLE_STATEMENTS}", lexemes[at].start)
    return None


def _is_outside(lexemes: Sequence[Lexeme], index: int) -> bool:
    """Whether there is a MATCH_RECOGNIZE (...), and this lexeme stands before or after it."""
    tags = [lexeme.tag for lexeme in lexemes]
    if "MATCH_RECOGNIZE" not in tags:
        return False
    since = tags[tags.index("MATCH_RECOGNIZE") : index]
    return not since or 0 < since.count("(") <= since.count(")")


def _describe(expected: set[str]) -> list[str]:
    if "CASE" in expected:
        return ["an expression"]
    groups = []
    if "PERMUTE" in expected:
        groups.append("a pattern")
        expected &= {")", "-}"}
    if {"::", "OR", "||"} & expected:
        groups.append("an operator")
        expected -= _OPERATORS
    if expected >= _CLAUSES:
        groups.append("a clause such as PATTERN" if "SELECT" in expected else "another clause")
        expected -= _CLAUSES
    names = sorted(expected - {";", "BYTES"})
    return groups + [_DESCRIPTIONS.get(n, n if n.isupper() else f"'{n}'") for n in names]


def _hint(lexemes: Sequence[Lexeme], index: int, expected: Sequence[str]) -> str | None:
    found, before = lexemes[index].tag, ["", "", *(lexeme.tag for lexeme in lexemes[:index])]
    if (found, "NUMBER" in expected) == ("-", True) or (before[-1], found) == ("{-", "<NUMBER>"):
        return "a size or a bound cannot be negative"
    if "PERMUTE" in expected:
        return _PATTERN_HINTS.get("|" if (before[-1], found) == ("|", ")") else found)
    if _is_outside(lexemes, index):
        return (
            f"around its clause, a query has only a select list and WHERE, but {WHOLE_STATEMENTS}"
        )
    if "SELECT" in before[-3:] and "(" in before[-4:]:
        return f"a query has no subqueries, but {WHOLE_STATEMENTS}"
    if before[-2] in ("RUNNING", "FINAL") and lexemes[index - 1].kind == "word":
        return f"{before[-2]} goes before FIRST(...), LAST(...) or an aggregate"
    if "," in expected and [lexeme.tag for lexeme in lexemes[index + 1 : index + 2]] == ["AS"]:
        return "a comma may be missing before it"
    return _HINTS.get(before[-1] if found == "(" else found)
