"""Two user modules that see time: an aggregate, and an operator."""

from itertools import pairwise

from pyspark.sql.types import StructType

from spectre import flow


def time_weighted_average(column):
    """Each value counts for as long as it lives within the window."""

    def average(events, window):
        shares = [(event.end - event.start) / (window.end - window.start) for event in events]
        weighted = (share * event.row[column] for share, event in zip(shares, events, strict=True))
        return sum(weighted) / sum(shares)

    return flow.UserAggregate(average, "double", timed=True, clip="full")


def interpolation(column, step):
    """The events, and in each gap between two of a window a point every `step`, on their line."""

    def fill(events, window):
        for before, after in pairwise(events):
            time, rise = before.start, after.row[column] - before.row[column]
            while time < after.start:
                share = (time - before.start) / (after.start - before.start)
                yield flow.Event({column: before.row[column] + share * rise}, time)
                time += step
        yield flow.Event({column: events[-1].row[column]}, events[-1].start)

    schema = StructType().add(column, "double")
    return flow.UserOperator(fill, schema, timed=True, output="clipped")
