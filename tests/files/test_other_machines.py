"""A source still reads where its temporary folder is missing, as on a Spark executor."""

import io
import pickle
import sys
import zipfile

import cloudpickle
import pyarrow as pa
import pytest

from spectre import DataError
from spectre.files.source import open_inputs
from spectre.files.writing.output import Output

TABLE = pa.table({"t": [1, 2, 3], "k": ["a", None, "c"]})


def moved(path):
    with open_inputs([str(path)]) as source:
        pickled = cloudpickle.dumps(source)
    return pickle.loads(pickled)


@pytest.mark.parametrize("name", ["jsonl", "jsonl.xz", "csv.xz", "parquet.gz", "arrow.zst"])
@pytest.mark.parametrize("is_zipped", [False, True])
def test_what_was_unpacked_or_parsed_is_so_again(tmp_path, name, is_zipped):
    path = tmp_path / f"in.{name.partition('.')[0] if is_zipped else name}"
    Output.to(str(path), None).write(TABLE.to_reader())
    if is_zipped:
        with zipfile.ZipFile(tmp_path / "in.zip", "w") as packed:
            packed.write(path, path.name)
    assert moved(tmp_path / "in.zip" if is_zipped else path).batches().read_all() == TABLE


@pytest.mark.parametrize("content", [b"t\n1\n", b'{"t": 1}\n'])
def test_a_pipe_says_what_to_do(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    with pytest.raises(DataError, match=r"^standard input: .* set TMPDIR"):
        moved("-").batches().read_all()
