"""Java's regular expressions, translated for Python's `re`, which searches in the same order."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise

_TOKEN = re.compile(
    r"(?s)\\Q.*?(?:\\E|\Z)|\\.|\(\?<(?=[A-Za-z])|\(\?[:=!]|\(\?<[=!]|\(\?|&&|--|\[\^?\]?|."
)
_LINE_ENDS = "\n\r\x85\u2028\u2029"
_AT_END = f"(?=(?:\r\n|(?<!\r)\n|[{_LINE_ENDS[1:]}])?\\Z)"
_OUTSIDE_CLASSES = {"$": _AT_END, r"\Z": _AT_END, r"\z": r"\Z", r"\s": "[\t-\r ]", "(?<": "(?P<"}
# Python reserves doubled punctuation in a class.
_INSIDE_CLASSES = {r"\s": "\t-\r ", "|": r"\|", "~": r"\~"}
_SAME_ESCAPES = "dDwWsStnrfaxu"
_SAME_OUTSIDE_CLASSES = "bBAZz123456789"


def translated(pattern: str) -> str:
    """Raises `ValueError` for what would not mean the same."""
    flags = re.match(r"(?:\(\?[is]+\))*", pattern)
    assert flags is not None
    pieces, in_class = ["(?i)" * ("i" in flags[0])], False
    any_character = r"[\d\D]" if "s" in flags[0] else f"[^{_LINE_ENDS}]"
    for before, token in pairwise(["", *_TOKEN.findall(pattern, flags.end())]):
        if token.startswith(r"\Q"):
            pieces.append(re.escape(token[2:].removesuffix(r"\E")))
        elif not _is_known(token, in_class):
            known = "flags other than a leading (?i) or (?s), nested classes, and escapes like \\p"
            raise ValueError(f"the Spark dialect cannot read {token!r} here; it lacks {known}")
        elif in_class and token == "-" and before.lower() in (r"\d", r"\s", r"\w"):
            pieces.append(r"\-")  # No range begins at a class.
        elif in_class:
            pieces.append(_INSIDE_CLASSES.get(token, token))
            in_class = token != "]"
        else:
            pieces.append(any_character if token == "." else _OUTSIDE_CLASSES.get(token, token))
            in_class = token[0] == "["
    return "".join(pieces)


def _is_known(token: str, in_class: bool) -> bool:
    if token[0] == "\\" and token[1:2].isascii() and token[1:2].isalnum():
        return token[1] in _SAME_ESCAPES or (not in_class and token[1] in _SAME_OUTSIDE_CLASSES)
    if in_class:
        return token not in ("&&", "--") and token[0] != "["
    return token != "(?"


@lru_cache(maxsize=256)
def compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(translated(pattern), re.ASCII)
    except (re.error, OverflowError) as error:
        raise ValueError(f"invalid regular expression: {getattr(error, 'msg', error)}") from None


def matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Unlike Python, Java looks for no second match where it has found an empty one."""
    at = 0
    while at <= len(text) and (found := pattern.search(text, at)):
        yield found
        at = found.end() + (found.end() == found.start())


def expansion(pattern: re.Pattern[str], replacement: str) -> Callable[[re.Match[str]], str]:
    """$1 and ${name} are groups, and a backslash quotes the next character."""
    pieces: list[str | int] = []
    for found in re.finditer(r"(?sa)\\(.)|\$(\d+)|\$\{(\w+)\}|(.)", replacement):
        quoted, digits, name, plain = found.groups()
        if digits:
            # As many digits count as name a group that exists.
            used = max(
                n for n in range(1, len(digits) + 1) if n == 1 or int(digits[:n]) <= pattern.groups
            )
            pieces += [int(digits[:used]), digits[used:]]
        elif name:
            pieces.append(pattern.groupindex.get(name, pattern.groups + 1))
        elif plain in ("$", "\\"):
            raise ValueError(f"write a backslash before the {plain} in the replacement")
        else:
            pieces.append(quoted or plain)
    if any(isinstance(piece, int) and piece > pattern.groups for piece in pieces):
        raise ValueError("the replacement names a group that the regular expression lacks")
    return lambda found: "".join(p if isinstance(p, str) else found[p] or "" for p in pieces)
