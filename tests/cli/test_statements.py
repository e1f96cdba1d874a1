"""`spectre run` with whole statements, and with workbooks, ORC and Avro."""

import datetime as dt
import random
import sys
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from pyarrow import orc

from tests.cli.conftest import PRICES, RISES

MATCH = "a,b\n01,02\n"
ROWS = [
    {"ts": dt.datetime.fromisoformat(ts), "id": id, "price": float(price)}
    for ts, id, price in (line.split(",") for line in PRICES.splitlines()[1:])
]


def csv_of(result):
    return result.stdout.replace('"', "")


def test_a_statement_joins_a_reference_table(run):
    Path("names.csv").write_text("id,name\n01,first\n02,second\n")
    query = f"SELECT name FROM prices MATCH_RECOGNIZE ({RISES}) JOIN names ON id = b ORDER BY 1"
    assert csv_of(run("--table", "names=names.csv", query=query)) == "name\nsecond\n"


def save_workbook(sheets):
    with xlsxwriter.Workbook("data.xlsx", {"default_date_format": "dd.mm.yy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)


def test_the_sheet_that_has_the_columns_is_read(cli):
    prices = [["Prices of March"], [], list(ROWS[0]), *(list(row.values()) for row in ROWS)]
    save_workbook({"Notes": [["Synthetic"]], "March": prices})
    assert csv_of(cli("run", "query.sql", "data.xlsx")) == MATCH
    save_workbook({"March": prices, "April": prices[:4]})
    assert "--sheet" in cli("run", "query.sql", "data.xlsx", code=4).stderr
    assert csv_of(cli("run", "query.sql", "data.xlsx", "--sheet", "march")) == MATCH


@pytest.mark.parametrize("input", ["orc/data.orc", "avro/data.avro", "orc", "avro"])
def test_orc_and_avro(cli, input):
    Path("orc").mkdir()
    Path("avro").mkdir()
    orc.write_table(pa.Table.from_pylist(ROWS), "orc/data.orc")
    time = {"type": "long", "logicalType": "local-timestamp-micros"}
    kinds = {"ts": time, "id": ["null", "string"], "price": "double"}
    fields = [{"name": name, "type": kind} for name, kind in kinds.items()]
    with open("avro/data.avro", "wb") as file:
        fastavro.writer(file, {"type": "record", "name": "price", "fields": fields}, ROWS)
    assert csv_of(cli("run", "query.sql", input)) == MATCH


@pytest.mark.parametrize(
    ("name", "start"), [("a.xlsx", b"PK\3\4"), ("a.orc", b"ORC"), ("a.avro", b"Obj\1")]
)
def test_a_damaged_file_is_named(cli, name, start):
    Path(name).write_bytes(start + bytes(40))
    assert name in cli("run", "query.sql", name, code=4).stderr


def test_the_name_of_a_file_is_a_column(cli):
    for name in ("AAPL.csv", "BRK.B.csv"):
        Path(name).write_text(PRICES)
    Path("query.sql").write_text(f"PARTITION BY symbol {RISES}")
    result = cli("run", "query.sql", "AAPL.csv", "BRK.B.csv", "--file-column", "symbol")
    assert csv_of(result) == "symbol,a,b\nAAPL,01,02\nBRK.B,01,02\n"


@pytest.mark.parametrize("options", [(), ("--type", "at=timestamp")])
def test_times_of_twelve_digits(run, options):
    query = "ORDER BY at MEASURES B.at AS b PATTERN (A B) WITHIN 5 MINUTES FROM A"
    data = "at\n202505010800\n202505010830\n202505010834\n"
    assert csv_of(run(*options, query=query, data=data)).startswith("b\n2025-05-01 08:34:00")


def test_an_unordered_input_that_memory_cannot_hold_is_sorted_on_disk(cli, monkeypatch):
    times = random.Random(0).sample(range(3000), 3000)
    pq.write_table(pa.table({"t": times, "k": [t % 7 for t in times]}), "data.parquet", 500)
    Path("query.sql").write_text("PARTITION BY k ORDER BY t MEASURES B.t AS b PATTERN (A B)")
    in_memory = cli("run", "query.sql", "data.parquet").stdout
    monkeypatch.setattr(sys.modules["spectre.cli.commands.run"], "_LEAST_ROWS_IN_BATCHES", 1)
    monkeypatch.setattr("spectre.files.memory.usable_memory", lambda: 1000)
    on_disk = cli("run", "query.sql", "data.parquet")
    assert "sorted in temporary files" in on_disk.stderr
    assert sorted(on_disk.stdout.split()) == sorted(in_memory.split())
    Path("query.sql").write_text("ORDER BY t MEASURES 1 / (t - 77) AS b PATTERN (A)")
    assert f"row {times.index(77) + 1}" in cli("run", "query.sql", "data.parquet", code=4).stderr


@pytest.mark.parametrize("extension", ["csv", "jsonl"])
def test_the_name_of_a_watched_file_is_a_column(cli, extension):
    Path("in").mkdir()
    text = {"csv": "t\n1\n2\n", "jsonl": '{"t": 1}\n{"t": 2}\n'}[extension]
    for name in ("007", "8"):
        Path("in", f"{name}.{extension}").write_text(text)
    Path("query.sql").write_text("PARTITION BY agent ORDER BY t MEASURES B.t AS b PATTERN (A B)")
    words = ["stream", "query.sql", "--until-idle=0", "--format=csv", "--lateness=5"]
    found = cli(*words, "--watch=in", "--file-column=agent")
    assert sorted(found.stdout.split()) == ["007,2", "8,2", "agent,b"]
    assert "this column already" in cli(*words, "--watch=in", "--file-column=t", code=4).stderr
    assert "see --watch" in cli(*words[:2], "--file-column=agent", code=4).stderr


def test_what_must_be_read_whole_is_refused_beyond_the_memory(cli, monkeypatch):
    monkeypatch.setattr("spectre.files.memory.usable_memory", lambda: 10)
    Path("data.csv").write_text(PRICES)
    Path("query.sql").write_text(f"SELECT COUNT(*) FROM data MATCH_RECOGNIZE ({RISES}) GROUP BY a")
    assert "spectre.spark.sql" in cli("run", "query.sql", "data.csv", code=4).stderr
    Path("rules").mkdir()
    Path("rules/rises.sql").write_text(RISES)
    assert "write to one file" in cli("run", "rules", "data.csv", "-o", "out/", code=4).stderr
