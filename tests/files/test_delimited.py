import bz2
import gzip
import io
import lzma
import pickle
import zipfile
from datetime import datetime

import pyarrow as pa
import pytest

from spectre.errors import DataError
from spectre.files.formats import text
from spectre.files.source import open_inputs

HEADER = "ts,id,name,price\n"
ROWS = [
    "2025-03-04 09:30:00,007,Café,1234.5\n",
    '2025-03-14 19:31:05,012,"B, x",-2.25\n',
    "2025-03-15 09:32:00,130,NA,\n",
]
CLEAN = HEADER + "".join(ROWS)
EXPECTED = pa.table(
    {
        "ts": [
            datetime(2025, 3, 4, 9, 30),
            datetime(2025, 3, 14, 19, 31, 5),
            datetime(2025, 3, 15, 9, 32),
        ],
        "id": ["007", "012", "130"],
        "name": ["Café", "B, x", "NA"],
        "price": [1234.5, -2.25, None],
    }
)


def separated_by(delimiter):
    return CLEAN.replace(",", delimiter).replace(f"B{delimiter} x", "B, x")


def zipped(text, *names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in names:
            archive.writestr(name, text)
    return buffer.getvalue()


SAME_IN_SILENCE = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "line of spaces": CLEAN.replace("1234.5\n", "1234.5\n   \n"),
    "rows of separators": CLEAN.replace("1234.5\n", "1234.5\n,,,\n") + ",,,\n",
    "tabs": separated_by("\t"),
    "pipes": separated_by("|"),
    "decimal commas": separated_by(";").replace("1234.5", "1.234,5").replace("2.25", "2,25"),
    "separator line": "sep=;\n" + separated_by(";"),
    "space after separator": separated_by(", "),
    "padded header": CLEAN.replace(HEADER, "ts ,id , name,price\xa0\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows only": HEADER + "".join(ROWS).replace("\n", ",\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip in two members": gzip.compress(HEADER.encode()) + gzip.compress("".join(ROWS).encode()),
    "gzip of utf-16": gzip.compress(CLEAN.encode("utf-16")),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zstd": pa.compress(CLEAN.encode(), "zstd", asbytes=True),
    "zip": zipped(CLEAN, "export.csv"),
}
SAME_WITH_NOTE = {
    "Windows-1252": CLEAN.encode("cp1252"),
    "line 3 as the header": "Trades, by time\n\n" + CLEAN,
    "line 4 as the header": "Report,,,\nExported:,2025-04-01,,\n,,,\n" + CLEAN,
    "line 2 as the header": "Event,,Product,\n" + CLEAN,
    "units": HEADER + "[UTC],,,[EUR]\n" + "".join(ROWS),
    "units on line 2": HEADER + ",,,$\n" + "".join(ROWS),
    "totals": CLEAN + "Total,,,1232.25\n",
    "repeat the header": HEADER + ROWS[0] + "\ufeff" + HEADER + "".join(ROWS[1:]),
}


@pytest.mark.parametrize("form", SAME_IN_SILENCE)
def test_forms_that_give_the_clean_result(save, read, notes, form):
    assert read(save(SAME_IN_SILENCE[form])) == EXPECTED
    assert notes == []


@pytest.mark.parametrize("phrase", SAME_WITH_NOTE)
def test_what_is_skipped_or_assumed_is_told(save, read, notes, phrase):
    assert read(save(SAME_WITH_NOTE[phrase])) == EXPECTED
    assert phrase in notes[0]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (separated_by("~"), {"delimiter": "~"}),
        (CLEAN.encode("mac-roman"), {"encoding": "mac-roman"}),
        ("a,b,c,d\n" + CLEAN, {"skip_lines": 1}),
        ("".join(ROWS), {"columns": ("ts", "id", "name", "price")}),
    ],
)
def test_options_settle_the_layout(save, read, content, options):
    assert read(save(content), **options) == EXPECTED


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("kind\nup\na;b\ndown\n", {"kind": ["up", "a;b", "down"]}),
        ("price\n1,5\n2,25\n", {"price": [1.5, 2.25]}),
        (",a,b\n0,x,1\n", {"column_1": [0], "a": ["x"], "b": [1]}),
        ("a,,c\nx,y,z\nu,v,w\n", {"a": ["x", "u"], "column_2": ["y", "v"], "c": ["z", "w"]}),
        ("a,b\nNA,NA\n1,2\n", {"a": [None, 1], "b": [None, 2]}),
        (
            b'\n"t"|"id"|"w"\n"09:54"|"021"|"\xe0"\n\0\0',
            {"t": ["09:54"], "id": ["021"], "w": ["à"]},
        ),
        ("a,a\n1,2\n", {"a": [1], "a_2": [2]}),
        ("id,2024,2025\nx,1,2\n", {"id": ["x"], "2024": [1], "2025": [2]}),
        ("a,b\n", {"a": [], "b": []}),
        ('a,b\n1,"x\n\ny"\n2,5" pipe\n', {"a": [1, 2], "b": ["x\n\ny", '5" pipe']}),
        ("a,b,c\nsum,,1\nsum,,2", {"a": ["sum"] * 2, "b": [None] * 2, "c": [1, 2]}),
        ("a,b,c\ntotal,,1\ntotal,,2\n", {"a": ["total"] * 2, "b": [None] * 2, "c": [1, 2]}),
    ],
)
def test_unusual_tables(save, read, content, expected):
    assert read(save(content)).to_pydict() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "\n2025-03-16,1\n", r"data.csv, line 6: this row has 2 field\(s\)"),
        (CLEAN + "2025-03-16,1,x,1,234\n", r"line 5: this row has 5 field\(s\)"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3: a quote"),
        ('a,b\n1,"x\n2,y\n3,"z\n4,w\n', "line 2: a quote"),
        ("a,b\n1,x\n2,Москва\n".encode("cp1251"), "line 3: .* --encoding"),
        (CLEAN.encode() + b"2025-03-16,1,\xff,1\n", "line 5: the byte 0xff"),
        (gzip.compress(CLEAN.encode())[:-20], "data.csv: cannot be read"),
        (zipped(CLEAN, "a.csv", "b.csv"), "2 files"),
        (zipped("", "[Content_Types].xml"), "this workbook cannot be read"),
        (bytes(range(256)) * 4, "neither text"),
        (" \n", "empty"),
    ],
)
def test_flaws_are_named(save, read, content, message):
    with pytest.raises(DataError, match=message) as caught:
        read(save(content))
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_rows_are_traced_to_their_lines(save):
    name = save('Title\n\na,b\n1,x\n\n,\n2,"y\nz"\na,b\n3,w\n')
    with open_inputs([name]) as source:
        lines = [source.locate(DataError("bad", row=row)).line for row in (1, 2, 3)]
    assert lines == [4, 7, 10]


@pytest.mark.parametrize("flaw", ["  \n", '7000, "x"\n'])
def test_no_row_is_lost_or_repeated_when_the_careful_reader_takes_over(
    save, read, monkeypatch, flaw
):
    monkeypatch.setattr(text, "_BLOCK_SIZE", 1_000)
    rows = [f"{n},x\n" + ",\n" * (n % 100 == 0) for n in range(9_000)]
    rows[7_000] = flaw if "x" in flaw else flaw + rows[7_000]
    table = read(save("n,k\n" + "".join(rows)))
    assert table.to_pydict() == {"n": list(range(9_000)), "k": ["x"] * 9_000}


@pytest.mark.parametrize("block_size", [16, 1 << 20])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([r'"a\\b, c"', r'"say \"hi\""', r"C:\dir"], [r"a\b, c", 'say "hi"', r"C:\dir"]),
        ([r'"5\""', "x", r'"a\", b"'], ['5"', "x", 'a", b']),
        (['"one \\"x\ntwo\\\\"'], ['one "x\ntwo\\']),
        # These are well-formed without escapes, so their backslashes are text.
        ([r'"C:\dir\"', r'"\\host"', r'"a\""b"'], ["C:\\dir\\", r"\\host", r"a\"b"]),
    ],
)
def test_quotes_may_be_escaped_as_spark_does(
    save, read, notes, monkeypatch, block_size, cells, expected
):
    monkeypatch.setattr(text, "_BLOCK_SIZE", block_size)
    assert read(save("v,n\n" + "".join(f"{x},1\n" for x in cells)))["v"].to_pylist() == expected
    assert bool(notes) == (expected[0] != "C:\\dir\\")


@pytest.mark.parametrize("form", [*SAME_IN_SILENCE, *SAME_WITH_NOTE])
def test_blocks_may_end_anywhere(save, read, monkeypatch, form):
    monkeypatch.setattr(text, "_HEAD_SIZE", 7)
    monkeypatch.setattr(text, "_BLOCK_SIZE", 7)
    assert read(save((SAME_IN_SILENCE | SAME_WITH_NOTE)[form])) == EXPECTED
