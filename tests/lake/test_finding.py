"""However a table is reached, its dead files are not read."""

import glob
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from spectre import DataError
from tests.lake.tables import events, overwritten_iceberg, write_parquet, write_sink_log


@pytest.fixture(params=["delta", "iceberg", "sink"])
def kind(request, catalog):
    """Of the table in db/t. Each has dead files, and the rows from 5 to 19."""
    if request.param == "delta":
        write_deltalake("db/t", events(range(10)))
        write_deltalake("db/t", events(range(5, 20)), mode="overwrite")
    elif request.param == "iceberg":
        overwritten_iceberg(catalog)
    else:
        write_parquet("db/t/part-0.parquet", events(range(10)))
        write_parquet("db/t/part-1.parquet", events(range(5, 20)))
        write_sink_log("db/t", "0", "part-1.parquet")
    return request.param


def ways():
    Path("link").symlink_to("db/t")
    patterns = ["db/t/", "db", "link", "db/*", "d?/t", "**", "db/t/*", "db/t/**", "db/**/*.parquet"]
    by_the_shell = glob.glob("db/t/**/*.parquet", recursive=True)
    return [*([pattern] for pattern in patterns), by_the_shell, ["db", "db/t"]]


def test_every_way_leads_to_the_current_rows(kind, read, monkeypatch):
    for patterns in ways():
        assert read(*patterns) == events(range(5, 20)), patterns
    monkeypatch.chdir("db/t")
    assert read(".") == read("**/*.parquet") == events(range(5, 20))


@pytest.mark.parametrize("kind", ["delta", "iceberg"], indirect=True)
def test_a_missing_library_is_an_error_that_names_the_extra(kind, read, monkeypatch):
    for name in [name for name in sys.modules if name.startswith(("deltalake", "pyiceberg"))]:
        monkeypatch.setitem(sys.modules, name, None)
    for patterns in ways():
        with pytest.raises(DataError, match=rf"pip install 'spectre-cep\[{kind}\]'"):
            read(*patterns)


def test_a_dead_file_by_itself_is_refused_and_a_stranger_is_read(kind, read):
    refused = []
    for path in glob.glob("db/t/**/*.parquet", recursive=True):
        try:
            assert read(path)["t"][0].as_py() >= 5
        except DataError as error:
            refused.append(error.message)
    assert ["no current part of the table" in message for message in refused] == [True]
    Path("db/t/notes.csv").write_text("n\n1\n")
    assert read("db/t/notes.csv").to_pydict() == {"n": [1]}


def test_folders_above_a_table_add_columns_and_those_inside_select_files(read):
    for region in ("eu", "us"):
        rows = pa.table({"n": [1, 2], "code": ["01", "2"]})
        write_deltalake(f"in/region={region}", rows, partition_by=["code"])
        write_deltalake(f"in/region={region}", rows, partition_by=["code"], mode="overwrite")
    write_parquet("in/region=af/a.parquet", pa.table({"n": [0], "code": ["x"]}))
    assert read("in")["region"].to_pylist() == ["af", "eu", "eu", "us", "us"]
    assert read("in/region=eu/code=01").to_pylist() == [{"n": 1, "code": "01"}]
    expected = {"n": [2, 2], "code": ["2", "2"], "region": ["eu", "us"]}
    assert read("in/*/code=2").to_pydict() == expected


def test_a_folder_named_metadata_makes_no_table(read):
    Path("in/metadata").mkdir(parents=True)
    Path("in/metadata/shop.metadata.json").write_text('{"n": 1}\n')
    assert read("in").to_pydict() == {"n": [1]}


def test_a_sink_is_read_from_its_last_compacted_log(read):
    for n, name in enumerate(["k=a%2Fb/part-z", "k=c/part-y", "k=c/part-x", "k=c/part-lost"]):
        write_parquet(f"out/{name}.parquet", pa.table({"n": [n]}))
    write_sink_log("out", "8", "k=c/part-y.parquet")
    write_sink_log("out", "9.compact", "k=a%252Fb/part-z.parquet", "k=c/part-y.parquet")
    write_sink_log("out", "10")
    write_sink_log("out", "11", "k=c/part-x.parquet")
    write_sink_log("out", ".12.f3a1.tmp", "k=c/part-lost.parquet")
    assert read("out").to_pydict() == {"n": [0, 1, 2], "k": ["a/b", "c", "c"]}
    Path("out/_spark_metadata/10").write_text('v1\n{"path": "file:///out/par')
    with pytest.raises(DataError, match="_spark_metadata/10 is damaged"):
        read("out")
    Path("out/_spark_metadata/10").unlink()
    with pytest.raises(DataError, match="lacks the log of batch 10"):
        read("out")


def test_a_sink_that_has_committed_nothing(read):
    write_parquet("out/part-0.parquet", events(range(3)))
    Path("out/_spark_metadata").mkdir()
    with pytest.raises(DataError, match="no micro-batch has committed"):
        read("out")
