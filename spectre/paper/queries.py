"""The paper's queries, as in queries/ of the source tree."""

from __future__ import annotations

from collections.abc import Sequence

from spectre.query import Query, compile

_Q1 = """ORDER BY ts, symbol MEASURES MLE.ts AS opened, LAST(RE.ts) AS closed
PATTERN (MLE RE{:q})
DEFINE MLE AS close > open AND symbol IN :leaders, RE AS close > open AND symbol NOT IN :leaders
WITHIN 8000 EVENTS FROM MLE CONSUME ALL"""
_Q1_ANY = _Q1.replace(" AND symbol NOT IN :leaders", "")

_ZONES = {
    "AEIM": "close < :low",
    "CGK": "close > :high",
    "BDFHJL": "close > :low AND close < :high",
}
_Q2 = f"""ORDER BY ts, symbol MEASURES A.ts AS opened, M.ts AS closed, COUNT(*) AS size
PATTERN (A B+ C D+ E F+ G H+ I J+ K L+ M)
DEFINE {", ".join(f"{name} AS {zone}" for names, zone in _ZONES.items() for name in names)}
WITHIN 8000 EVENTS FROM EVERY 1000 EVENTS LIMIT 1 PER WINDOW CONSUME ALL"""


def q1(q: int, leaders: Sequence[str]) -> Query:
    return compile(_Q1, params={"q": q, "leaders": list(leaders)})


def q1_any(q: int, leaders: Sequence[str]) -> Query:
    """The paper's own form, in which the leaders' rises count too."""
    return compile(_Q1_ANY, params={"q": q, "leaders": list(leaders)})


def q2(low: float, high: float) -> Query:
    return compile(_Q2, params={"low": low, "high": high})


def q3(members: int) -> Query:
    return compile(q3_text(members))


def q3_text(members: int) -> str:
    numbers = range(1, members + 1)
    return f"""ORDER BY ts MEASURES A.ts AS opened, LAST(ts) AS closed
    PATTERN (A SET({" ".join(f"X{n}" for n in numbers)}))
    DEFINE A AS symbol = 'S000', {", ".join(f"X{n} AS symbol = 'S{n:03}'" for n in numbers)}
    WITHIN 1000 EVENTS FROM EVERY 100 EVENTS LIMIT 1 PER WINDOW CONSUME ALL"""
