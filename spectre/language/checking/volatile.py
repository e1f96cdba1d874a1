"""What other engines have, but would make a result depend on more than the input."""

from __future__ import annotations

from spectre.language.diagnostics import Mistake

# SQL writes these without parentheses.
_WORDS = {
    "current_date", "current_time", "current_timestamp", "localtime", "localtimestamp", "sysdate",
    "systimestamp", "current_user", "session_user",
}  # fmt: skip
_CALLS = {*_WORDS, "now", "today", "getdate", "curdate", "rand", "random", "uuid"}


def refuse_volatile(name: str, offset: int, *, is_call: bool) -> None:
    if name.lower() in (_CALLS if is_call else _WORDS):
        advice = "pass its value as a :parameter"
        raise Mistake(f"{name.upper()} would give each run another result; {advice}", offset)
