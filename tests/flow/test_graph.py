"""What is refused when the graph is built."""

import pytest

from spectre import QueryError, flow
from tests.flow import order_types
from tests.flow.cases import SQUARES

pytestmark = pytest.mark.spark
PAIRS = "PARTITION BY k ORDER BY t MEASURES B.t AS t PATTERN (A B)"
ALIGNED = flow.UserOperator(lambda rows: rows, "x long")
STAMPED = flow.UserOperator(lambda events, _: events, "x long", timed=True, output="stamped")


def counts(events, window=None):
    return events.window(window or flow.tumbling(5)).aggregate(n=flow.count())


def test_order_is_in_the_types(session):
    ordered = flow.source(session.sql("SELECT 1 t, 2 v"), time="t").sort()
    for step in order_types.REFUSED:
        with pytest.raises(QueryError, match=r"call sort\(\) first"):
            step(ordered)
    assert all(callable(step(ordered)) for step in order_types.ACCEPTED)


def test_mistakes_and_what_spark_cannot_stream(session, tmp_path):
    table = session.sql("SELECT 'a' k, 1L t, 2L v")
    rows = session.readStream.schema(table.schema).parquet(str(tmp_path))
    batch, live = (flow.source(each, time="t").key_by("k") for each in (table, rows))
    changes = flow.source(table, time="t", change="v")
    plain = flow.Monoid(**vars(SQUARES) | {"inverse": None})
    refusals = {
        "cannot stream a union with a batch": lambda: live.union(batch),
        "cannot stream a join with a batch": lambda: live.join(batch, flow.band()),
        "has a watermark already": lambda: flow.source(live.to_df(), time="t"),
        "band join without keys": lambda: live.key_by().join(live.key_by(), flow.band()),
        "bound that with match": lambda: counts(live.sort().match(PAIRS, time="t")),
        "a stamped operator": lambda: counts(live.window(flow.tumbling(5)).apply(STAMPED)),
        "may be of any length": lambda: counts(live.window(flow.counted(5)).apply(ALIGNED)),
        "needs a time": lambda: counts(live.sort().match(PAIRS)),
        "PARTITION BY must name": lambda: batch.key_by().sort().match(PAIRS),
        "ORDER BY must begin": lambda: batch.sort().match(PAIRS.replace("BY t", "BY v")),
        "no column 'T'": lambda: flow.source(table, time="T"),
        "a date or an integer": lambda: flow.source(table, time="k"),
        "give a bare number": lambda: batch.window(flow.tumbling("1 minute")),
        "positive whole number": lambda: batch.window(flow.hopping(5, 0)),
        "two columns would be named 't'": lambda: batch.select(t="t + 1"),
        "cannot be resolved": lambda: batch.filter("w > 1"),
        "sum cannot take 'k'": lambda: batch.window(flow.tumbling(5)).aggregate(x=flow.sum("k")),
        "ordering on type": lambda: batch.select(m="map(1, 2)").sort(),
        "within flow.tumbling": lambda: batch.join(batch, flow.hopping(4, 2)),
        "cannot take retractions": lambda: counts(changes, flow.sliding(5)),
        "Spark cannot stream this: .*[Ss]orting": lambda: flow.source(rows.orderBy("t"), time="t"),
        "for OVER, use a window": lambda: batch.select(p="first(v) OVER (PARTITION BY k)"),
        "must be a Column or a text": lambda: batch.select(x=1),
        "map takes a function": lambda: batch.map("v + 1", "v long"),
        "has a collation": lambda: batch.select(s="k COLLATE UTF8_LCASE").key_by("s"),
        "a union needs the same keys": lambda: batch.union(batch.key_by()),
        "'v' is both bigint and string": lambda: batch.union(batch.select(v="'x'")),
        "'k' is both bigint and string": lambda: batch.join(batch.key_by("v"), flow.band()),
        "needs an inverse": lambda: changes.window(flow.tumbling(5)).aggregate(x=plain),
        "tumbling or hopping": lambda: batch.window(flow.counted(5)).archive(tmp_path, n=plain),
    }
    for fault, build in refusals.items():
        with pytest.raises(QueryError, match=fault):
            build()
    session.conf.set("spark.sql.streaming.stateStore.providerClass", "HDFSBackedStateStoreProvider")
    with pytest.raises(QueryError, match="on this state store"):
        counts(live, flow.sliding(5))
