"""The operator graph around a pattern. It compiles to Spark DataFrames, batch or streaming."""

from spectre.flow.aggregates import Aggregate, count, distinct_count, max, mean, median, min, sum
from spectre.flow.archive import Archive, open_archive
from spectre.flow.flows import Flow, Ordered, Unordered, source
from spectre.flow.joins import Band, band
from spectre.flow.modules import Event, Span, UserAggregate, UserOperator
from spectre.flow.monoids import Monoid, check_monoid
from spectre.flow.windowed import Windowed
from spectre.flow.windows import Window, counted, hopping, landmark, sliding, snapshot, tumbling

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
