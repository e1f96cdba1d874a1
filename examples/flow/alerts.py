"""From ticks to bars to a pattern to alerts per hour, for a batch or a stream of ticks."""

from pyspark.sql import DataFrame

from spectre import flow

RALLY = """
PARTITION BY symbol ORDER BY window_start
MEASURES LAST(UP.window_start) AS ended
AFTER MATCH SKIP PAST LAST ROW
PATTERN (FROM_HERE UP{2})
DEFINE UP AS high > PREV(high)
CONTIGUOUS WITHIN 30 MINUTES FROM FROM_HERE"""


def alerts_per_hour(ticks: DataFrame) -> DataFrame:
    """`ticks` has ts, symbol and close. An alert is two rises in a row of the five-minute high."""
    source = flow.source(ticks, time="ts", lateness="5 minutes").key_by("symbol")
    bars = source.window(flow.tumbling("5 minutes")).aggregate(high=flow.max("close"))
    alerts = bars.sort().match(RALLY, time="ended", lateness="30 minutes")
    return alerts.key_by().window(flow.tumbling("1 hour")).aggregate(alerts=flow.count()).to_df()
