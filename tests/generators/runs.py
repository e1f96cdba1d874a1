"""The ways to run a case on the engine, and the check that each gives what the reference gives."""

from dataclasses import dataclass

import pytest

import spectre
from spectre.engine.tuning import tuned
from tests.generators.shrinking import shrink
from tests.reference.comparison import ERROR, difference

ACCELERATORS = ("vector", "bulk", "memo", "index", "lookahead", "buckets")


@dataclass(frozen=True)
class Run:
    strategy: str = "auto"
    workers: int | None = None
    without: tuple = ()
    bucketed_rows: int = 1 << 20

    def result(self, case):
        """The engine's rows, or `ERROR`."""
        try:
            return self._rows(case)
        except spectre.DataError:
            return ERROR

    def fault(self, case, expected):
        """How the engine departs from `expected`, in words, or None."""
        try:
            return difference(expected, self._rows(case), case.partition_by)
        except spectre.DataError as error:
            return None if expected == ERROR else f"expected {len(expected)} rows, got: {error}"
        except Exception as error:  # Reported like a wrong row, so that it is shrunk like one.
            return f"{type(error).__name__}: {error}"

    def _rows(self, case):
        switches = dict.fromkeys(self.without, False)
        with tuned(oversubscribe=True, bucketed_rows=self.bucketed_rows, **switches):
            query = spectre.compile(case.sql, params=case.params)
            options = {"strategy": self.strategy, "workers": self.workers, "as_of": case.as_of}
            return query.run(case.table, **options).to_pylist()


def runs_for(seed):
    """The plainest run comes first, so that a failure names the least that it takes."""
    return [
        Run("sequential", without=ACCELERATORS),
        Run("sequential"),
        Run("sequential", without=(ACCELERATORS[seed % 6],)),
        Run("speculative", 2),
        Run(
            "speculative",
            5,
            without=[(), (), ACCELERATORS, (ACCELERATORS[seed // 4 % 6],)][seed % 4],
        ),
        Run("auto", bucketed_rows=0),
    ]


def assert_engine_gives(expected, case, runs):
    """Fails with the seed, the query and the fewest rows that still show a fault."""
    for run in runs:
        if fault := run.fault(case, expected):
            small = shrink(case, lambda smaller, run=run: run.fault(smaller, smaller.expected()))
            if len(small.table) < len(case.table):
                fault = run.fault(small, small.expected()) or f"before shrinking, {fault}"
            pytest.fail(f"{run}\n{fault}\n{small}", pytrace=False)
