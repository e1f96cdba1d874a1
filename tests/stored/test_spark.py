"""What a released version stored on Spark goes on to the result of a run that was never stopped."""

import json

import pytest

from tests.flow.conftest import session  # noqa: F401
from tests.stored import spark_jobs

pytestmark = [
    pytest.mark.spark,
    pytest.mark.usefixtures("session"),
    pytest.mark.parametrize("release", sorted(spark_jobs.FIXTURES.iterdir()), ids=lambda x: x.name),
]


def results_in(rows):
    return {json.loads(row)["of"] for row in rows}


@pytest.mark.parametrize("job", [spark_jobs.match_recognize, spark_jobs.flows])
def test_a_checkpoint_resumes(spark, tmp_path, release, job):
    before, whole = spark_jobs.unpack(release / f"{job.__name__}.zip", tmp_path)
    after = job(spark_jobs.events(spark, is_streaming=True), tmp_path)
    assert results_in(after) == results_in(whole)
    assert sorted(before + after) == whole


def test_an_archive_takes_the_next_batch_of_its_writer(spark, tmp_path, release):
    before, whole = spark_jobs.unpack(release / "archive.zip", tmp_path)
    writers = json.loads((tmp_path / "archive/archive.json").read_text())["writers"]
    assert spark_jobs.archive(spark_jobs.events(spark, is_streaming=True), tmp_path) == whole
    assert before != whole
    now = json.loads((tmp_path / "archive/archive.json").read_text())["writers"]
    assert now == dict.fromkeys(writers, 1)
