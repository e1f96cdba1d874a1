"""`match_files` on real Spark, and a sink that Spark itself wrote."""

from pathlib import Path

import pytest

from spectre.spark import match_files
from tests.lake.tables import (
    RISES,
    changed_delta,
    events,
    overwritten_iceberg,
    rises,
    write_parquet,
)
from tests.spark.test_dataframes import setting

pytestmark = pytest.mark.spark


def matches(spark, path):
    return [row.asDict() for row in match_files(spark, path, RISES).collect()]


def test_tables_give_the_matches_of_their_current_rows(spark, catalog, s3, bucket, tmp_path):
    current = changed_delta("t", partition_by=["k"])
    s3.upload(tmp_path / "t", f"{bucket}/t")
    assert matches(spark, "t") == matches(spark, s3.uri(f"{bucket}/t")) == rises(current)
    _, current = overwritten_iceberg(catalog)
    with pytest.warns(UserWarning, match="without asking the catalog"):
        assert matches(spark, "db/t") == rises(current)


def test_a_sink_after_a_crash_and_a_restart(spark, read, tmp_path):
    def stream():
        rows = spark.readStream.schema("t long, v long, k string").option("maxFilesPerTrigger", 1)
        writer = rows.parquet(str(tmp_path / "in")).writeStream.partitionBy("k")
        writer.option("checkpointLocation", str(tmp_path / "state")).trigger(availableNow=True)
        with setting(spark, "spark.sql.streaming.fileSink.log.compactInterval", "2"):
            writer.start(str(tmp_path / "run=1")).awaitTermination()

    for n in range(3):
        write_parquet(f"in/{n}.parquet", events(range(4 * n, 4 * n + 4)))
    stream()
    # As after a crash between writing the last batch's files and committing them.
    for folder in ("run=1/_spark_metadata", "state/commits"):
        Path(folder, "2").unlink()
        Path(folder, ".2.crc").unlink(missing_ok=True)
    stream()
    assert Path("run=1/_spark_metadata/1.compact").exists()
    assert len(list(Path("run=1").glob("*/*.parquet"))) == 8
    assert read("run=1").sort_by("t") == events(range(12))
    assert matches(spark, "run=1") == rises(events(range(12)))
