import math
from datetime import date, datetime, timezone
from decimal import Decimal

import pyarrow as pa
import pytest

from spectre.errors import DataError
from spectre.files.formats import text

EVENING = datetime(2025, 3, 14, 21, 5)


@pytest.fixture
def column(save, read):
    def read_column(*cells, delimiter=",", type=None, **options):
        rows = "".join(f'x{delimiter}"{cell}"\n' for cell in cells)
        types = {"v": type} if type else {}
        return read(save(f"k{delimiter}v\n{rows}"), types=types, **options)["v"]

    return read_column


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2", "+3", "NA", ""], [1, -2, 3, None, None]),
        (["9007199254740993"], [9007199254740993]),
        (["18446744073709551615", "1"], [Decimal(2**64 - 1), Decimal(1)]),
        (["1", "2.5", "1e3", ".5", "-inf"], [1.0, 2.5, 1000.0, 0.5, -math.inf]),
        (["12.0"], [12.0]),
        (["1.234"], [1.234]),
        (["1,234.5", "12,34,567.5"], [1234.5, 1234567.5]),
        (["1,234", "1,234,567"], [1234, 1234567]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1\u202f234,5", "1.234,5"], [1234.5, 1234.5]),
        (["1'234.5"], [1234.5]),
        (["(2.5)", "3-", "\u22124", "\uff15"], [-2.5, -3.0, -4.0, 5.0]),
        (["TRUE", "false", "True"], [True, False, True]),
        (["2025-03-14", "14 Mar 2025"], [date(2025, 3, 14)] * 2),
        (["03/04/2025", "13/04/2025"], [date(2025, 4, 3), date(2025, 4, 13)]),
        (["03/04/2025", "04/13/2025"], [date(2025, 3, 4), date(2025, 4, 13)]),
        (["03.04.2025"], [date(2025, 4, 3)]),
        (["03-Apr-25"], [date(2025, 4, 3)]),
        (["2025-03-14", "2025-03-14 21:05", ""], [datetime(2025, 3, 14), EVENING, None]),
        (["3/14/2025 12:05 AM", ""], [datetime(2025, 3, 14, 0, 5), None]),
        (["14.03.2025 21:05:00,25"], [EVENING.replace(microsecond=250_000)]),
    ],
)
def test_spellings(column, cells, expected):
    values = column(*cells).to_pylist()
    assert values == expected
    assert list(map(type, values)) == list(map(type, expected))


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "130"],
        ["+4930123456"],
        ["0x1F", "0x20"],
        ["1" * 40],
        ["1234567890123456789", "1.23457E+18"],
        ["NA", "DE"],
        ["NA", "null"],
        ["10.0.0.1", "192.168.100.200"],
        ["1.2.10"],
        ["555-1234"],
        ["$5", "$6"],
        ["yes", "no"],
        ["9:30", "10:00"],
        ["2025-02-30"],
        ["1", "2", "A17"],
    ],
)
def test_text_stays_text(column, cells):
    assert column(*cells).to_pylist() == cells


@pytest.mark.parametrize(
    "cell",
    [
        "2025-03-14T21:05:00",
        "2025/3/14 21:05",
        "14/03/2025 21:05:00",
        "3/14/2025 9:05:00 PM",
        "14 Mar 2025 21:05",
        "March 14th, 2025 at 9:05 p.m.",
        "Fri, 14 Mar 2025 21:05:00",
        "14MAR2025:21:05:00",
        "20250314T210500",
        "2025年3月14日 21:05",
    ],
)
def test_one_time_in_many_spellings(column, cell):
    assert column(cell).to_pylist() == [EVENING]


def test_zones_become_utc(column):
    cells = ["2025-03-14T21:05:00Z", "2025-03-14 22:05+01", "14/Mar/2025:16:05:00 -0500"]
    assert (
        column(*cells, "2025-03-14 21:05:00 UTC").to_pylist()
        == [EVENING.replace(tzinfo=timezone.utc)] * 4
    )


def test_nanoseconds_are_kept(column):
    exact = [1741986300123456789]
    assert column("2025-03-14 21:05:00.123456789").cast(pa.int64()).to_pylist() == exact
    assert column("1741986300.123456789", type="timestamp").cast(pa.int64()).to_pylist() == exact


@pytest.mark.parametrize(
    ("cell", "type", "expected"),
    [
        ("1741986300", "timestamp", EVENING),
        ("1741986300000", "timestamp", EVENING),
        ("1741986300000000", "timestamp", EVENING),
        ("1741986300000000000", "timestamp", EVENING),
        ("1741986300.5", "timestamp", EVENING.replace(microsecond=500_000)),
        ("20250314210500", "timestamp", EVENING),
        ("60", "epoch-s", datetime(1970, 1, 1, 0, 1)),
        ("45730.8784722222", "spreadsheet-days", EVENING),
        ("9:30 pm", "time", datetime(1970, 1, 1, 21, 30)),
        ("20250314", "date", date(2025, 3, 14)),
        ("007", "number", 7),
        ("$1,200.50", "number", 1200.5),
        ("12.0", "integer", 12),
        ("0,10", "decimal(9,2)", Decimal("0.10")),
        ("yes", "boolean", True),
        (" 12 ", "text", "12"),
        (" 12 ", "raw", " 12 "),
        ("", "epoch-ms", None),
    ],
)
def test_types_by_name(column, cell, type, expected):
    assert column(cell, type=type).to_pylist() == [expected]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["01/01/2025", "03/04/2025"], {}, "'03/04/2025' is ambiguous: .*dmy or --date-order mdy"),
        (["12", "1,234"], {}, "'1,234' is ambiguous: pass --decimal point or --decimal comma"),
        (["12", "1.250"], {}, "'1.250' is ambiguous"),
        (["12", "1.234"], {"delimiter": ";"}, "'1.234' is ambiguous"),
        (["1", "about 2"], {"type": "number"}, "'about 2' is not a number"),
        (["1", "1.5"], {"type": "integer"}, "'1.5' is not a 64-bit integer"),
        (["1", "0.125"], {"type": "decimal(9,2)", "decimal": "."}, "is not a decimal"),
        (["13/04/2025", "04/13/2025"], {"type": "timestamp"}, "'04/13/2025' is not a date"),
        (["2025-03-14 09:00", "2025-03-14 09:00Z"], {"type": "timestamp"}, "is not a date"),
        (["2025-03-14", "2025-03-14 09:00"], {"type": "date"}, "is not a date"),
        (["1741986300", "1741986300000"], {"type": "timestamp"}, "epoch-ms"),
    ],
)
def test_bad_values_are_placed(column, cells, options, message):
    with pytest.raises(DataError, match=f"^data.csv, line 3, column 'v': .*{message}"):
        column(*cells, **options)


def test_options_settle_ambiguity(column):
    assert column("03/04/2025", date_order="mdy").to_pylist() == [date(2025, 3, 4)]
    assert column("25/03/04", date_order="ymd").to_pylist() == [date(2025, 3, 4)]
    assert column("1,234", decimal=",").to_pylist() == [1.234]
    assert column("1,234", decimal=".").to_pylist() == [1234]


def test_another_column_settles_ambiguity(save, read):
    table = read(save("a;b;c;d\n1.234;2,5;03/04/2025;04/13/2025\n"))
    assert table.select(["a", "c"]).to_pylist() == [{"a": 1234, "c": date(2025, 3, 4)}]


def test_unknown_names_list_the_known(save, read):
    with pytest.raises(DataError, match="the types are text, "):
        read(save("a\n1\n"), types={"a": "nmber"})
    with pytest.raises(DataError, match="the columns are a"):
        read(save("a\n1\n"), types={"b": "text"})


@pytest.mark.parametrize(
    ("early", "late", "first", "last"),
    [
        ("1", "2.5", 1.0, 2.5),
        ("1", "A17", "1", "A17"),
        ("1", "007", "1", "007"),
        ("1", str(2**64), Decimal(1), Decimal(2**64)),
        ("", "2.5", None, 2.5),
        ("NA", "DE", "NA", "DE"),
        ("1,234", "2,5", 1.234, 2.5),
        ("2025-03-14", "2025-03-14 21:05", datetime(2025, 3, 14), EVENING),
        ("03/04/2025", "04/13/2025", date(2025, 3, 4), date(2025, 4, 13)),
    ],
)
def test_type_changes_late(column, monkeypatch, early, late, first, last):
    monkeypatch.setattr(text, "_BLOCK_SIZE", 2_000)
    values = column(*[early] * 3_000, late)
    assert values.num_chunks > 3
    assert values.to_pylist() == [first] * 3_000 + [last]
