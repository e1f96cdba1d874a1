"""How the front end reports a wrong query."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from spectre.errors import LimitError, QueryError

_LISTED_NAMES = 60
_QUOTED_CHARACTERS = 120
WHOLE_STATEMENTS = "spectre.sql, spectre.spark.sql and spectre run take whole statements"


class Mistake(Exception):
    """A `QueryError` that has yet to meet the query's text."""

    def __init__(self, message: str, offset: int | None = None) -> None:
        super().__init__(message, offset)
        self.message = message
        self.offset = offset


@contextmanager
def reported_in(text: str) -> Iterator[None]:
    try:
        yield
    except Mistake as mistake:
        raise QueryError(mistake.message, text, mistake.offset) from None
    except RecursionError:
        # The default limit keeps far from this; a raised one may not.
        message = "the query is nested too deeply for Python's stack (see sys.setrecursionlimit)"
        raise LimitError(message, "nesting") from None


def too_deep(limit: int) -> LimitError:
    return LimitError(f"the query is nested more than {limit} levels deep", "nesting")


def shortened(text: str) -> str:
    return text if len(text) <= _QUOTED_CHARACTERS else text[:_QUOTED_CHARACTERS] + "..."


def suggestion(word: str, candidates: Iterable[str], spell: Callable[[str], str] = str) -> str:
    """A sentence to append to a message, or nothing if no candidate is near."""
    from difflib import get_close_matches

    spellings = {candidate.casefold(): candidate for candidate in candidates}
    nearest = get_close_matches(shortened(word).casefold(), spellings, n=1)
    return f". Did you mean {spell(spellings[nearest[0]])}?" if nearest else ""


def listed(names: Sequence[str]) -> str:
    rest = len(names) - _LISTED_NAMES
    return ", ".join(names[:_LISTED_NAMES]) + (f" and {rest} more" if rest > 0 else "")


def either(choices: Sequence[str]) -> str:
    return " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]]))
