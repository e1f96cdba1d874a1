"""Two user modules that see time: an aggregate, and an operator."""

from itertools import pairwise

from pyspark.sql.types import StructType

from spectre import flow


def time_weighted_average(column):
    """Each value counts for as long as it lives within the window."""

    def average(events, window):
        shares = [(event.end - event.start) / (window.end - window.start) for event in events]
        weighted = (share * float(x.row[column]) for share, x in zip(shares, events, strict=True))
        return sum(weighted) / sum(shares)

    return flow.UserAggregate(average, "double", timed=True, clip="full")


def interpolation(column, step):
    """The events, and in each gap between two of a window a point every `step`, on their line."""

    def fill(events, window):
        for before, after in pairwise(events):
            time, low = before.start, float(before.row[column])
            rise = float(after.row[column]) - low
            while time < after.start:
                share = (time - before.start) / (after.start - before.start)
                yield flow.Event({column: low + share * rise}, time)
                time += step
        yield flow.Event({column: float(events[-1].row[column])}, events[-1].start)

    schema = StructType().add(column, "double")
    return flow.UserOperator(fill, schema, timed=True, output="clipped")
