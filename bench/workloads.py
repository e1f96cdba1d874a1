"""What is measured: a query and a table for each name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa

import spectre
from bench import tables
from spectre.paper.queries import q3_text
from spectre.synthetic import LEADERS


@dataclass(frozen=True)
class Workload:
    sql: str
    table: Callable[[], pa.Table]
    params: Mapping[str, object] = field(default_factory=dict)

    def compile(self) -> spectre.Query:
        return spectre.compile(self.sql, params=self.params)


def shipped(name: str, table: Callable[[], pa.Table], **params: object) -> Workload:
    if "q" in params:
        params["leaders"] = LEADERS
    return Workload((tables.ROOT / "queries" / f"{name}.sql").read_text(), table, params)


# These are standard SQL, so that the peers run the very same text.
V_SHAPE = """PARTITION BY symbol ORDER BY ts
    MEASURES s.ts AS opened, LAST(d.price) AS bottom, LAST(u.ts) AS closed
    PATTERN (s d+ u+)
    DEFINE d AS price < PREV(price), u AS price > PREV(price)"""
FUNNEL = """PARTITION BY visitor ORDER BY ts
    MEASURES v.ts AS opened, b.ts AS closed
    PATTERN (v x*? c y*? b)
    DEFINE v AS v.action = 'view', c AS c.action = 'cart', b AS b.action = 'buy'"""
RUNNING_SUM = """PARTITION BY symbol ORDER BY ts
    MEASURES FIRST(a.ts) AS opened, SUM(a.volume) AS total, b.ts AS closed
    PATTERN (a+ b)
    DEFINE a AS SUM(a.volume) < 500"""
EXCURSION = """PARTITION BY symbol ORDER BY ts
    MEASURES a.ts AS opened, c.ts AS closed
    PATTERN (a b+ c)
    DEFINE b AS b.price > a.price, c AS c.price <= a.price"""

PAIRS = """ORDER BY ts MEASURES A.ts AS opened, B.ts AS closed
    PATTERN (A B) DEFINE A AS kind = 'request', B AS kind = 'reply' AND B.id = A.id
    WITHIN 1000000 EVENTS FROM A CONSUME ALL"""

_plain_nyse = partial(tables.nyse, dictionary=False)

WORKLOADS = {
    **{f"q1_{q}": shipped("q1", tables.nyse, q=q) for q in (40, 640, 2560)},
    "q2": shipped("q2", tables.nyse, low=5, high=500),
    **{f"q1_{q}_plain": shipped("q1", _plain_nyse, q=q) for q in (40, 640, 2560)},
    "q2_plain": shipped("q2", _plain_nyse, low=5, high=500),
    **{f"q3_{n}": Workload(q3_text(n), tables.rand) for n in (2, 100)},
    **{f"q4_{q}": shipped("q4", tables.real_quotes, q=q) for q in (20, 80)},
    "q5": shipped("q5", tables.real_quotes, q=40),
    "v_shape_300": Workload(V_SHAPE, partial(tables.walks, 300)),
    "v_shape_1": Workload(V_SHAPE, partial(tables.walks, 1)),
    "funnel": Workload(FUNNEL, tables.clicks),
    "running_sum": Workload(RUNNING_SUM, partial(tables.walks, 300)),
    "excursion": Workload(EXCURSION, partial(tables.walks, 300)),
    "pairs": Workload(PAIRS, tables.requests),
    "short_partitions": Workload(V_SHAPE, tables.short_lives),
}


def funnel(clauses: str) -> str:
    return f"""PARTITION BY visitor ORDER BY ts MEASURES v.ts AS opened, b.ts AS closed
    PATTERN (v c b)
    DEFINE v AS action = 'view', c AS action = 'cart', b AS action = 'buy' {clauses}"""
