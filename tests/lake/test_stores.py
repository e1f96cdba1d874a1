"""S3, on a server of our own."""

import io
import traceback
import zipfile
from pathlib import Path

import deltalake
import pyarrow as pa
import pytest
from pyiceberg.catalog.memory import InMemoryCatalog

from spectre import DataError
from spectre.files.finding.stores import shown, without_credentials
from spectre.files.writing.output import Output
from tests.lake.tables import (
    RISES,
    changed_delta,
    events,
    overwritten_iceberg,
    printed,
    rises,
    write_parquet,
    write_sink_log,
)
from tests.servers.s3 import KEY, REGION, SECRET
from tests.spark.simulation import SimulatedCluster

NAMES = ["csv", "tsv.gz", "jsonl.zst", "csv.xz", "parquet", "parquet.bz2", "arrow", "arrows"]


def test_every_format_is_written_and_read_as_it_is_locally(s3, bucket, read):
    for n, name in enumerate(NAMES):
        Path(f"in/day={n}").mkdir(parents=True)
        for path in (f"in/day={n}/a b.{name}", s3.uri(f"{bucket}/in/day={n}/a b.{name}")):
            Output.to(path, None).write(events([2 * n, 2 * n + 1]).to_reader())
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("z.csv", "t;v;k\n99;1;z\n")
    for name, content in {"z.zip": packed.getvalue(), "_SUCCESS": b"", "README.md": b"?"}.items():
        Path("in", name).write_bytes(content)
        s3.put(f"{bucket}/in/{name}", content)
    assert read("in")["t"].to_pylist() == [*range(16), 99]
    for pattern in ("in", "in/day=[14]/*", "in/**/*.arrow*", "in/day=0/a b.csv"):
        assert read(s3.uri(f"{bucket}/{pattern}")) == read(pattern)
    with pytest.warns(UserWarning, match=f"^s3://{bucket}/in/README.md: left out"):
        matches, _ = SimulatedCluster().match_files(RISES, s3.uri(bucket))
    assert matches.to_pylist() == rises(read("in"))


def test_parquet_is_read_in_place_with_the_settings_of_the_environment(s3, bucket, tmp_path):
    write_parquet("in/a.parquet", events(range(20)), row_group_size=5)
    s3.upload(tmp_path / "in", bucket)
    matches, stats = SimulatedCluster().match_files(RISES, f"s3a://{bucket}/*?region={REGION}")
    assert matches.to_pylist() == rises(events(range(20)))
    assert stats.route.startswith("read in place")


def test_a_delta_table(s3, bucket, run, tmp_path, monkeypatch):
    current = changed_delta("t", partition_by=["k"])
    s3.upload(tmp_path / "t", f"{bucket}/my lake/t")
    given, usual = [], deltalake.DeltaTable

    def opening(uri, storage_options):
        given.append(storage_options)
        return usual(uri, storage_options=storage_options)

    monkeypatch.setattr(deltalake, "DeltaTable", opening)
    for pattern in ("my lake", "my%20lake/t/*/*.parquet"):
        assert printed(run(s3.uri(f"{bucket}/{pattern}"), "--format", "jsonl")) == rises(current)
    assert {f"http://{s3.address}", REGION, KEY, SECRET} <= {*given[0].values()}


def test_an_iceberg_table(s3, bucket, read):
    settings = {
        "s3.endpoint": f"http://{s3.address}",
        "s3.region": REGION,
        "s3.access-key-id": KEY,
        "s3.secret-access-key": SECRET,
    }
    with InMemoryCatalog("tests", warehouse=f"s3://{bucket}", **settings) as catalog:
        catalog.create_namespace("db")
        table, current = overwritten_iceberg(catalog)
    assert read(s3.uri(f"{bucket}/db/t")) == current
    assert read(s3.uri(table.metadata_location.removeprefix("s3://"))) == current


def test_a_sink(s3, bucket, read, tmp_path):
    for n in (0, 1):
        write_parquet(f"out/k=a/part-{n}.parquet", pa.table({"n": [n]}))
    write_sink_log("out", "0", "k=a/part-1.parquet")
    s3.upload(tmp_path / "out", f"{bucket}/out")
    assert read(s3.uri(f"{bucket}/out")).to_pylist() == [{"n": 1, "k": "a"}]


def test_an_output_appears_whole_and_never_in_place_of_an_input(s3, bucket, run):
    s3.put(f"{bucket}/in.csv", b"t,v,k\n1,1,x\n2,2,y\n")
    source, target = s3.uri(f"{bucket}/in.csv"), s3.uri(f"{bucket}/out/m.csv")
    assert run(source, "-o", target).exit_code == 0
    assert "this is an input too" in run(s3.uri(f"{bucket}/*.csv"), "-o", source).stderr
    assert "this is a folder" in run(source, "-o", s3.uri(f"{bucket}/out")).stderr

    def failing():
        yield from events(range(3)).to_batches()
        raise DataError("midway")

    with pytest.raises(DataError, match="midway"):
        Output.to(target, None).write(
            pa.RecordBatchReader.from_batches(events([0]).schema, failing())
        )
    assert s3.get(f"{bucket}/out/m.csv") == b"a,b,k\n1,2,y\n"


def test_no_message_shows_a_credential(s3, bucket, run, read):
    s3.put(f"{bucket}/bad.csv", b"t,v,k\n1,2\n3,4,5,6\n")
    s3.put(f"{bucket}/cut.parquet", b"PAR1...")
    s3.put(f"{bucket}/t/_delta_log/{0:020}.json", b"{")
    good = s3.uri(f"{bucket}/bad.csv")
    inputs = {
        good: f"s3://{bucket}/bad.csv",
        s3.uri(f"{bucket}/bda.csv"): f"did you mean s3://{bucket}/bad.csv?",
        s3.uri(f"{bucket}/cut.parquet"): "cut.parquet: cannot be read",
        s3.uri(f"{bucket}/t"): "this Delta table cannot be read",
        s3.uri("no-bucket/*.csv"): "no file matches",
        f"{good}&token={SECRET}": "cannot be reached",
        f"{good}&token=a {SECRET}": "cannot be reached",
    }
    for uri, expected in inputs.items():
        with pytest.raises(DataError) as caught:
            read(uri)
        told = "".join(traceback.format_exception(caught.value)) + run(uri).stderr
        assert expected in told and "dummy" not in told, told
    for expected, result in {
        "its bucket does not exist": run(good, "-o", s3.uri("no-bucket/m.csv")),
        "the name must end in": run(good, "-o", s3.uri(f"{bucket}/m.doc")),
        "appends to a local file": run("-o", good, name="stream"),
    }.items():
        assert expected in result.stderr and "dummy" not in result.stderr, result.stderr


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("s3://key:12/a?b@c@bucket/a@b.csv?region=x", "s3://bucket/a@b.csv"),
        ("s3://bucket/at=10:30@home/a.csv", "s3://bucket/at=10:30@home/a.csv"),
        ("what?.csv", "what?.csv"),
    ],
)
def test_the_name_of_a_uri(text, name):
    assert shown(text) == name


def test_a_librarys_message_loses_what_may_be_secret():
    message = "GET http://me:pw@host/a?sig=x&b=y failed: 403 <?xml ?>\n<Error>token</Error>"
    assert without_credentials(message) == "GET http://host/a failed: 403 "
