import csv
import json
import math
import os
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

from spectre.errors import DataError
from spectre.files.writing.output import Output

TABLE = pa.table(
    {
        "ts": [datetime(2025, 3, 4, 9, 30), datetime(2025, 3, 4, 9, 30, 0, 250), None],
        "utc": [datetime(2025, 3, 4, 9, 30, tzinfo=timezone.utc), None, None],
        "day": [date(2025, 3, 4), None, date(1999, 12, 31)],
        'a, "b"': ['say "é"\tand\nmore', "x,y\\", None],
        "id": ["007", "1", None],
        "whole": [12.0, -3.0, None],
        "big": [2**63 - 1, None, -1],
        "ok": [True, None, False],
    }
)


def write(table, name, **options):
    Output.to(name, None, **options).write(table.to_reader())
    return Path(name)


pytestmark = pytest.mark.usefixtures("save")


@pytest.mark.parametrize(
    "suffix",
    [
        *["csv", "tsv", "parquet", "arrow", "arrows", "jsonl"],
        *["csv.gz", "tsv.bz2", "jsonl.xz", "csv.zst", "csv.lz4", "parquet.gz"],
    ],
)
def test_what_is_written_reads_back(read, suffix):
    write(TABLE, f"out.{suffix}")
    assert os.listdir() == [f"out.{suffix}"]
    assert read(f"out.{suffix}") == TABLE


def test_every_type_has_a_spelling():
    table = pa.table(
        {
            "list": [[1.5, None], None],
            "struct": [{"a": ["x"], "t": date(2025, 3, 4)}, None],
            "map": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int8())),
            "coded": pa.array(["x", None]).dictionary_encode(),
            "bytes": [b"\x00\xff", None],
            "exact": [Decimal("12345678901234567890.10"), None],
            "span": [timedelta(seconds=2), None],
            "clock": [time(9, 30), None],
            "odd": [math.inf, math.nan],
            "null": [None, None],
        }
    )
    lines = write(table, "out.jsonl").read_text().splitlines()
    assert json.loads(lines[0], parse_float=Decimal) == {
        "list": [Decimal("1.5"), None],
        "struct": {"a": ["x"], "t": "2025-03-04"},
        "map": [{"key": "k", "value": 1}],
        "coded": "x",
        "bytes": "00ff",
        "exact": Decimal("12345678901234567890.10"),
        "span": "2000000 us",
        "clock": "09:30:00",
        "odd": "inf",
        "null": None,
    }
    assert json.loads(lines[1]) == {**dict.fromkeys(table.column_names), "map": [], "odd": "nan"}
    rows = list(csv.reader(write(table, "out.csv").read_text().splitlines()))
    assert rows[1][:2] == ["[1.5,null]", '{"a":["x"],"t":"2025-03-04"}']
    assert rows[2] == ["", "", "[]", "", "", "", "", "", "nan", ""]


def test_dictionaries_may_change_between_batches(read):
    coded = pa.chunked_array([pa.array([word]).dictionary_encode() for word in "xy"])
    assert read(str(write(pa.table({"k": coded}), "out.arrow")))["k"].to_pylist() == ["x", "y"]


def test_spreadsheet_safe_disarms_text_and_leaves_numbers():
    table = pa.table({"=name": ["=1+1", " @x", "-2", "a;=b"], "n": [-1, -2, -3, -4]})
    safe = write(table, "safe.csv", spreadsheet_safe=True).read_text("utf-8")
    assert safe == "\ufeff'=name,n\n'=1+1,-1\n' @x,-2\n'-2,-3\n\"a;=b\",-4\n"
    assert write(table, "plain.csv").read_text().startswith("=name,n\n=1+1,-1\n")


@pytest.mark.parametrize("failure", [DataError("late"), KeyboardInterrupt()])
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_failure_leaves_the_old_file_and_nothing_else(save, name, failure):
    def batches():
        yield from TABLE.to_batches()
        raise failure

    save("old", name)
    with pytest.raises(type(failure)):
        Output.to(name, None).write(pa.RecordBatchReader.from_batches(TABLE.schema, batches()))
    assert os.listdir() == [name]
    assert Path(name).read_text() == "old"


def test_replacing_keeps_the_link_and_the_permissions(save):
    os.chmod(save("old", "real.csv"), 0o600)
    os.symlink("real.csv", "link.csv")
    assert write(TABLE, "link.csv").is_symlink()
    assert Path("real.csv").read_text().startswith("ts,")
    assert os.stat("real.csv").st_mode & 0o777 == 0o600


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_protected_under_any_name(save, link):
    link(save("a\n1\n"), "alias.csv")
    with pytest.raises(DataError, match="an input too"):
        Output.to("alias.csv", None).protect(["other.csv", "data.csv"])


@pytest.mark.parametrize(
    ("name", "message"),
    [("out.xlsx", "must end in"), (".", "a folder"), ("no/out.csv", "does not exist")],
)
def test_unusable_outputs(name, message):
    with pytest.raises(DataError, match=message):
        Output.to(name, None)
