"""Evaluates row tests by themselves, with the core."""

from __future__ import annotations

from dataclasses import replace

import pyarrow as pa

from spectre.engine.execution import Engine, Prepared
from spectre.language.expressions import Expr
from spectre.language.plan import Variable, plan_of_rows


class Gates:
    def __init__(self, *tests: Expr) -> None:
        variables = tuple(Variable(str(index), test) for index, test in enumerate(tests))
        self._engine = Engine(replace(plan_of_rows(None, ()), variables=variables))

    def on(self, events: pa.Table) -> list[pa.BooleanArray]:
        """For each test, the rows of which it is true."""
        native = Prepared(self._engine, events, workers=1).native
        bitmaps = (native.gate(index)[0] for index in range(len(self._engine.plan.variables)))
        return [
            pa.Array.from_buffers(pa.bool_(), len(events), [None, pa.py_buffer(bits)], 0)
            for bits in bitmaps
        ]
