"""Cuts the text into words, literals and punctuation. Which words are keywords is decided later."""

from __future__ import annotations

import re
from typing import NamedTuple

from spectre.language.diagnostics import Mistake, too_deep

_LEXEME = re.compile(
    r"""
    (?P<skipped>    [\s\ufeff]+ | (?:--|//)[^\r\n]* | /\*.*?\*/ )
  | (?P<BYTES>      [xX]'[^']*' )
  | (?P<word>       [^\W\d]\w* )
  | (?P<NAME>       "[^"]*(?:""[^"]*)*"(?!") | `[^`]*(?:``[^`]*)*`(?!`) )
  | (?P<STRING>     '[^']*(?:''[^']*)*'(?!') )
  | (?P<NUMBER>     (?:[0-9]+(?:_[0-9]+)*(?:\.[0-9]*)? | \.[0-9]+) (?:[eE][+-]?[0-9]+)? (?!\w) )
  | (?P<PARAMETER>  :\w+ )
  | (?P<COMPARISON> <=> | <> | [<>!=^]= | [<>] )
  | (?P<symbol>     \{- | -\} | -> | \|\| | :: | /(?!\*) | [-+*%=(){}\[\],.;|?^$] )
    """,
    re.VERBOSE | re.DOTALL,
)
_UNFINISHED = {
    "'": "this string has no closing '",
    '"': 'this name has no closing "',
    "`": "this name has no closing `",
    "/": "this comment has no closing */",
    ":": "a parameter is written :name",
    **dict.fromkeys("\u2018\u2019\u201c\u201d", "this is a typographic quote; write ' or \""),
    "&": "unexpected character '&'; write AND",
    "!": "unexpected character '!'; write NOT",
}
# MATCH_RECOGNIZE ( and PATTERN ( are no nesting of the user's.
_FREE_PARENTHESES = 2


class Lexeme(NamedTuple):
    kind: str
    """`word`, `symbol`, `end`, or a terminal of the grammar."""
    text: str
    start: int
    tag: str
    """A word in upper case, a symbol itself, and otherwise the kind in angle brackets."""


def scan(text: str, nesting: int, strings: re.Pattern[str] | None = None) -> list[Lexeme]:
    """The last lexeme is of kind `end`. A dialect may have its own `strings`, in a group STRING."""
    lexemes = []
    offset = depth = 0
    while offset < len(text):
        found = (strings and strings.match(text, offset)) or _LEXEME.match(text, offset)
        if found is None or found.lastgroup is None:
            raise Mistake(_complaint(text[offset]), offset)
        kind, spelling = found.lastgroup, found.group()
        if kind != "skipped":
            tag = spelling.upper() if kind in ("word", "symbol") else f"<{kind}>"
            lexemes.append(Lexeme(kind, spelling, offset, tag))
            depth += (tag == "(") - (tag == ")")
            if depth > nesting + _FREE_PARENTHESES:
                raise too_deep(nesting)
        offset = found.end()
    end = lexemes[-1].start + len(lexemes[-1].text) if lexemes else 0
    return [*lexemes, Lexeme("end", "", end, "<end>")]


def _complaint(character: str) -> str:
    if character in "0123456789":
        return "a letter follows this number; put a space between them, or quote the name"
    return _UNFINISHED.get(character, f"unexpected character {character!r}")
