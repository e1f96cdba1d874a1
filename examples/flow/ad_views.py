"""The Yahoo streaming benchmark's query: the views of each campaign over 10 s, every second."""

from pyspark.sql import DataFrame

from spectre import flow


def views_per_campaign(events: DataFrame, campaigns: DataFrame) -> DataFrame:
    """`events` has event_time, event_type and ad_id; `campaigns` has ad_id and campaign_id."""
    return (
        flow.source(events, time="event_time", lateness="2 seconds")
        .filter("event_type = 'view'")
        .select("ad_id")
        .lookup(campaigns, "ad_id")
        .key_by("campaign_id")
        .window(flow.hopping("10 seconds", "1 second"))
        .aggregate(views=flow.count())
        .to_df()
    )
