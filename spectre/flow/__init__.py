"""The operator graph around a pattern. It compiles to Spark DataFrames, batch or streaming.

Imports point down: graph/, archive/, aggregate/, runtime/. docs/flow.md is the manual.
"""

from spectre.flow.aggregate.aggregates import (
    Aggregate,
    count,
    distinct_count,
    max,
    mean,
    median,
    min,
    sum,
)
from spectre.flow.aggregate.modules import UserAggregate, UserOperator
from spectre.flow.aggregate.monoids import Monoid, check_monoid
from spectre.flow.aggregate.windows import (
    Window,
    counted,
    hopping,
    landmark,
    sliding,
    snapshot,
    tumbling,
)
from spectre.flow.graph.flows import (
    Archive,
    Flow,
    Ordered,
    Unordered,
    Windowed,
    open_archive,
    source,
)
from spectre.flow.graph.joins import Band, band
from spectre.flow.runtime.events import Event, Span

__all__ = [
    "Aggregate",
    "Archive",
    "Band",
    "Event",
    "Flow",
    "Monoid",
    "Ordered",
    "Span",
    "Unordered",
    "UserAggregate",
    "UserOperator",
    "Window",
    "Windowed",
    "band",
    "check_monoid",
    "count",
    "counted",
    "distinct_count",
    "hopping",
    "landmark",
    "max",
    "mean",
    "median",
    "min",
    "open_archive",
    "sliding",
    "snapshot",
    "source",
    "sum",
    "tumbling",
]
