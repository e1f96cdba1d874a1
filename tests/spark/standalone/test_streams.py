"""Streams whose input, checkpoint and output are on S3, and which lose a worker."""

import pyarrow.compute as pc
from pyspark.sql import functions as sf

import spectre
from spectre import flow
from spectre.spark import match_recognize
from tests.spark.standalone.test_seams import EVENTS, upload
from tests.stream.feeding import bag

PEAKS = """PARTITION BY k ORDER BY id MEASURES A.id AS a, C.id AS c
PATTERN (A B+ C) DEFINE B AS v > PREV(v), C AS v < PREV(v)"""


def run_twice(spark, s3, bucket, kill_my_worker, writer_of):
    """The worker is killed in the second run, when it holds state of the first."""

    def passing(batches):
        for batch in batches:
            if pc.max(batch["id"]).as_py() > 60_000:
                kill_my_worker()
            yield batch

    for number in range(2):
        upload(s3, f"{bucket}/in/{number}.parquet", EVENTS.slice(60_000 * number, 60_000))
        rows = spark.readStream.schema("id long, k long, v long").parquet(f"s3a://{bucket}/in")
        writer = writer_of(rows.mapInArrow(passing, rows.schema), f"s3a://{bucket}/state")
        writer.trigger(availableNow=True).start().awaitTermination()


def test_a_pattern(spark, s3, bucket, kill_my_worker):
    def writer_of(rows, state):
        writer = match_recognize(rows, PEAKS).writeStream
        return writer.options(checkpointLocation=state, path=f"s3a://{bucket}/out")

    run_twice(spark, s3, bucket, kill_my_worker, writer_of)
    found = spark.read.parquet(f"s3a://{bucket}/out").where(sf.col("a") < 119_000).toArrow()
    expected = spectre.compile(PEAKS).run(EVENTS).filter(pc.field("a") < 119_000)
    assert bag(found.to_pylist()) == bag(expected.to_pylist())


def test_an_archive(spark, s3, bucket, kill_my_worker):
    def writer_of(rows, state):
        windows = flow.source(rows, time="id").key_by("k").window(flow.tumbling(50_000))
        return windows.archive(f"s3://{bucket}/archive", total=flow.sum("v")).write_stream(state)

    run_twice(spark, s3, bucket, kill_my_worker, writer_of)
    (archive := flow.open_archive(spark, f"s3://{bucket}/archive")).compact(keep=0)
    groups = EVENTS.append_column("window", pc.divide(EVENTS["id"], 50_000))
    expected = groups.group_by(["k", "window"]).aggregate([("v", "sum")]).to_pylist()
    found = [(x.k, x.window_start // 50_000, x.total) for x in archive.view().to_df().collect()]
    assert sorted(found) == sorted((x["k"], x["window"], x["v_sum"]) for x in expected)
