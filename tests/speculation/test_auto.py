import pytest

import spectre

RISE = """ORDER BY ts MEASURES B.ts AS closed PATTERN (A B) DEFINE B AS close > A.close
WITHIN 20 EVENTS FROM A"""


@pytest.mark.parametrize(
    ("text", "workers", "strategy", "reason"),
    [
        (RISE, 2, "parallel", "windows are independent"),
        (f"PARTITION BY symbol {RISE} CONSUME ALL", 2, "parallel", "partitions are independent"),
        (f"{RISE} CONSUME ALL", 2, "sequential", "too little work"),
        (RISE, 1, "sequential", "one worker"),
    ],
)
def test_auto_says_what_it_chose_and_why(quotes, text, workers, strategy, reason):
    query = spectre.compile(text)
    matches, stats = query.profile(quotes, workers=workers)
    assert stats.strategy == strategy
    assert reason in stats.reason
    assert matches == query.run(quotes, strategy="sequential")


def test_auto_tries_speculation_where_windows_are_work(quotes):
    query = spectre.compile(
        """MEASURES LAST(ts) AS closed PATTERN (A B{9}) DEFINE A AS symbol = 'IBM',
        B AS SIN(close - A.close) > 0.99999 WITHIN 8000 EVENTS FROM A CONSUME ALL"""
    )
    matches, stats = query.profile(quotes, workers=4)
    assert stats.versions_created > 0
    assert "of the pace of one" in stats.reason
    assert matches == query.run(quotes, strategy="sequential")
