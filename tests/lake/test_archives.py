"""Archives on S3, on real Spark. The events are synthetic."""

import random

import pyarrow as pa
import pytest

from spectre import QueryError, flow
from tests.flow import naive
from tests.flow.cases import SQUARES, aggregated, aggregates
from tests.flow.conftest import session  # noqa: F401
from tests.flow.running import add_file, read_stream
from tests.flow.test_archive import bag, rows_of
from tests.stored import spark_jobs

pytestmark = pytest.mark.usefixtures("session")


def test_a_stream_is_archived_compacted_and_taken_over(spark, s3, bucket, tmp_path):
    events = naive.random_events(random.Random(0), 300, [None, "a", "b"], 400)
    for part in (events[:200], events[200:]):
        add_file(tmp_path / "in", pa.Table.from_pylist(part))
    source = flow.source(read_stream(spark, tmp_path / "in"), time="t", end="e")
    windows, uri = source.key_by("k").window(flow.hopping(6, 4)), s3.uri(f"{bucket}/an archive")
    archive = windows.archive(uri, **aggregates())
    assert not rows_of(archive.view())
    archive.write_stream(tmp_path / "state").trigger(availableNow=True).start().awaitTermination()
    before, reopened = archive.view(), flow.open_archive(spark, uri, squares=SQUARES)
    reopened.compact()
    assert rows_of(before) == bag(aggregated("hopping", 6, 4, events))
    mounted = windows.archive(tmp_path / "mounted", **aggregates())
    assert mounted.start_from(reopened) and rows_of(mounted.view()) == rows_of(before)
    with pytest.raises(QueryError, match="another archive"):
        reopened.start_from(flow.open_archive(spark, f"s3a://{bucket}/an archive", squares=SQUARES))


def test_keys_keep_their_types_also_in_a_copy_of_a_folder(spark, s3, bucket, tmp_path):
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    rows = spark.sql(
        """SELECT id AS t, TIMESTAMP '2500-01-01 09:00:00' AS instant, 1.5BD AS amount, X'00' AS b,
        TIMESTAMP_NTZ '2025-03-09 02:30:00' AS clock, DATE '2025-01-01' AS day, tinyint(1) AS tiny,
        array(named_struct('at', TIMESTAMP '2025-01-01 09:00:00')) AS nested FROM range(9)"""
    )
    windows = flow.source(rows, time="t").key_by(*rows.columns[1:]).window(flow.tumbling(5))
    assert windows.archive(tmp_path / "a", n=flow.count()).write("first")
    s3.upload(tmp_path / "a", bucket)
    archive = windows.archive(s3.uri(bucket), n=flow.count())
    assert [archive.write("first"), archive.write("second")] == [False, True]
    found = archive.view().to_df().orderBy("window_start").collect()
    assert [tuple(x) for x in found] == [(*rows.first()[1:], *x) for x in [(0, 5, 10), (5, 10, 8)]]


@pytest.mark.parametrize("release", sorted(spark_jobs.FIXTURES.iterdir()), ids=lambda x: x.name)
def test_a_released_archive_opens(spark, s3, bucket, tmp_path, release):
    spark_jobs.unpack(release / "archive.zip", tmp_path)
    s3.upload(tmp_path / "archive", bucket)
    squares = flow.Monoid(zero=0, lift=lambda row: row["v"] ** 2, combine=int.__add__, type="long")
    mounted, remote = (
        flow.open_archive(spark, path, squares=squares) for path in ("archive", s3.uri(bucket))
    )
    assert rows_of(remote.view()) == rows_of(mounted.view()) != bag([])
