import json
import os
from datetime import date, datetime, timezone
from decimal import Decimal
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from spectre.errors import DataError
from spectre.files.formats import text
from spectre.files.options import ReadOptions
from spectre.files.source import open_inputs


def parquet(**columns):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink)
    return sink.getvalue().to_pybytes()


def jsonl(*items):
    return "".join(json.dumps(item) + "\n" for item in items)


def test_folders_and_globs_are_read_once_and_by_name(save, read, notes):
    save(parquet(n=[3]), "in/c/d.parquet")
    save(jsonl({"n": 2}), "in/b.jsonl")
    save("n\n1\n", "in/a [1].CSV")
    for name in ("_SUCCESS", ".a.crc", "README.md", "empty.csv"):
        save("", f"in/{name}")
    assert read("in")["n"].to_pylist() == [1, 2, 3]
    assert [note.split(":")[0] for note in notes] == ["in/README.md", "in/empty.csv"]
    assert read("in/**/*.parquet", "in/b.*", "in/a [1].CSV", "in/c")["n"].to_pylist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("in/**", [1, 2, 3]),
        ("in/**/c/*.csv", [3]),
        ("in/*/", [2, 3]),
        ("in/_*/*", [4]),
        ("in/?/../a.csv", [1]),
        ("~/in/*.csv", [1]),
    ],
)
def test_globs(save, read, pattern, expected, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for n, name in enumerate(["a", "b/a", "b/c/a", "_d/a", "b/.e/a"], 1):
        save(f"n\n{n}\n", f"in/{name}.csv")
    os.symlink("..", "in/b/c/back")
    assert read(pattern)["n"].to_pylist() == expected


def test_partition_folders_are_columns(save, read):
    save(parquet(n=[1, 2]), "in/day=2025-03-04/shop=a%2Fb/part.parquet")
    save(parquet(n=[3]), "in/day=2025-03-05/shop=__HIVE_DEFAULT_PARTITION__/part.parquet")
    assert read("in").to_pydict() == {
        "n": [1, 2, 3],
        "day": [date(2025, 3, 4)] * 2 + [date(2025, 3, 5)],
        "shop": ["a/b", "a/b", None],
    }


def test_files_differ_in_names_order_types_and_conventions(save, read, notes):
    save("Close Price,id,day\n1,12,13/04/2025\n", "a.csv")
    save("ID;close_price;day\n007;2,5;05/04/2025\n", "b.csv")
    save(
        parquet(closePrice=pa.array([3], pa.int32()), id=pa.array(["x"]).dictionary_encode()),
        "c.pq",
    )
    assert read("*").to_pydict() == {
        "Close Price": [1.0, 2.5, 3.0],
        "id": ["12", "007", "x"],
        "day": [date(2025, 4, 13), date(2025, 4, 5), None],
    }
    assert notes == ["c.pq: there is no column 'day', so it is NULL in these rows"]


def test_conflicting_types_name_both_files(save, read):
    save(parquet(id=[1]), "a.parquet")
    save(parquet(id=["x"]), "b.parquet")
    with pytest.raises(DataError, match=r"b.parquet, column 'id': .* int64 in a.parquet; --type"):
        read("*")
    assert read("*", types={"id": "text"})["id"].to_pylist() == ["1", "x"]


def test_a_flaw_matters_only_in_a_column_that_is_read(save):
    with open_inputs([save("n,day\n1,03/04/2025\n2,\n")]) as source:
        assert source.batches(["n"]).read_all().to_pydict() == {"n": [1, 2]}
        assert source.batches([]).read_all().num_rows == 2
        with pytest.raises(DataError, match="ambiguous"):
            source.batches(["day"])


def test_rows_are_traced_to_their_files(save):
    save(parquet(n=[1, 2]), "a.parquet")
    save('\n{"n": 3}\n', "b.jsonl")
    with open_inputs(["*"]) as source:
        places = [str(source.locate(DataError("bad", row=row, column="n"))) for row in (2, 3)]
    assert places == ["a.parquet, row 2, column 'n': bad", "b.jsonl, line 2, column 'n': bad"]


def test_parquet_paths_only_where_others_would_read_the_same(save):
    def paths(*patterns, **types):
        with open_inputs(patterns, ReadOptions(types=types)) as source:
            files = source.as_parquet(["n"])
            return files and [file.stored.location.path for file in files]

    save(parquet(n=[1]), "a.parquet")
    save(parquet(n=[2]), "b.parquet")
    assert paths("*") == [os.path.abspath("a.parquet"), os.path.abspath("b.parquet")]
    assert paths("*", n="epoch-s") is None
    assert paths("a.parquet", save(parquet(n=[1.5]), "c.parquet")) is None
    assert paths("a.parquet", save("n\n1\n")) is None


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("dta.csv", "did you mean data.csv"),
        ("*.tsv", "no file matches"),
        ("notes", "holds no CSV"),
        ("cut.parquet", "cut.parquet: cannot be read"),
        ("text.parquet", "neither Parquet nor Arrow"),
        ("other.csv", "other.csv: it has none of the columns n"),
    ],
)
def test_unusable_inputs(save, pattern, message):
    save("", "notes/a.md")
    save(parquet(n=[1])[:-9], "cut.parquet")
    save("n\n1\n", "text.parquet")
    save("m\n1\n", "other.csv")
    with pytest.raises(DataError, match=message), open_inputs([save("n\n1\n"), pattern]) as source:
        source.batches(["n"])


@pytest.mark.parametrize("block_size", [1, 1 << 20])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, None, 2.5], [1.0, None, 2.5]),
        ([1, "A17", True], ["1", "A17", "true"]),
        ([1.5, "n/a", "2"], [1.5, None, 2.0]),
        ([1, 2**64 + 1], [Decimal(1), Decimal(2**64 + 1)]),
        (["12", "", " x "], ["12", "", " x "]),
        (["2025-03-14T22:05:00+01:00"], [datetime(2025, 3, 14, 21, 5, tzinfo=timezone.utc)]),
        ([{"a": 1}, {"b": "2025-03-14"}], [{"a": 1, "b": None}, {"a": None, "b": "2025-03-14"}]),
        ([[], [1], [2.5]], [[], [1.0], [2.5]]),
        ([{"a": 1}, [2]], ['{"a": 1}', "[2]"]),
    ],
)
def test_json_fields_may_change_type(save, read, monkeypatch, block_size, values, expected):
    monkeypatch.setattr(text, "_BLOCK_SIZE", block_size)
    name = save(jsonl({}, *({"v": value} for value in values)), "data.jsonl")
    assert read(name)["v"].to_pylist() == [None, *expected]


@pytest.mark.parametrize(
    "content",
    [
        '\ufeff{"a": 1}\r\n  \r\n {"a": 2}',
        '[\n  {"a": 1},\n  {"a": 2}\n]\n',
        '{"a": 1}\r{"a": 2}\r'.encode("utf-16"),
    ],
)
def test_json_as_it_is_saved(save, read, content):
    assert read(save(content, "export")).to_pydict() == {"a": [1, 2]}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"a": 2', "not JSON"),
        ('{"a": 2} {"a": 3}', "Extra data"),
        ("null", "one object"),
        ('{"a": 2, "a": 3}', "'a' twice"),
    ],
)
def test_bad_json_is_placed(save, read, line, message):
    with pytest.raises(DataError, match=f"^data.jsonl, line 3: .*{message}"):
        read(save(f'{{"a": 1}}\n\n{line}\n', "data.jsonl"))


def test_a_parquet_file_needs_no_extension(save, read, notes):
    save(parquet(n=[1]), "in/000000_0")
    save(parquet(n=[2]), "in/a.parquet")
    save(parquet(n=[2]), "in/a.parquet.bak")
    save("notes", "in/README")
    assert read("in")["n"].to_pylist() == [1, 2]
    assert [note.split(":")[0] for note in notes] == ["in/README", "in/a.parquet.bak"]


def test_a_glob_skips_hidden_folders_unless_it_names_them(save, read):
    save(parquet(n=[1]), "out/a/x.parquet")
    save(parquet(n=[2]), "out/_temporary/0/x.parquet")
    save(parquet(n=[3]), "out/a/.staging/x.parquet")
    for pattern in ("out/**/*.parquet", "out/**", "out/*", "*/*/*"):
        assert read(pattern)["n"].to_pylist() == [1]
    for pattern in ("out/_temporary/*/*.parquet", "*/_temp*/0/*"):
        assert read(pattern)["n"].to_pylist() == [2]


@pytest.mark.parametrize("name", ["k", "_k"])
@pytest.mark.parametrize("pattern", ["t", "t/*/*.parquet", "t/*k=*", "./t/**/*.parquet"])
def test_partition_folders_below_a_wildcard_are_columns(save, read, name, pattern):
    for key in (1, 2):
        save(parquet(n=[0]), f"t/{name}={key}/part.parquet")
    assert read(pattern).to_pydict() == {"n": [0, 0], name: [1, 2]}


@pytest.mark.parametrize(
    "keys", [[" a", "a", "a "], ["-", "1", "NA"], [" 1", "01", "1"], ["", "null", "true"]]
)
def test_the_name_of_a_partition_folder_is_exact(save, read, keys):
    for key in keys:
        save(parquet(n=[0]), f"t/k={quote(key)}/part.parquet")
    assert sorted(read("t")["k"].to_pylist()) == keys


@pytest.mark.parametrize(
    "times",
    [
        pa.array([datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2025, 3, 4, 0, 0, 0, 1)]),
        pa.array([[datetime(9999, 12, 31)]], pa.list_(pa.field("element", pa.timestamp("us")))),
        pa.array([1741080600_000000001], pa.timestamp("ns")),
    ],
)
def test_int96_keeps_far_years_and_nanoseconds(save, read, times):
    name = save("", "data.parquet")
    pq.write_table(pa.table({"t": times}), name, use_deprecated_int96_timestamps=True)
    assert read(name)["t"].combine_chunks() == times


def test_int96_joins_times_with_a_zone(save, read):
    times = pa.array([0], pa.timestamp("us", "UTC"))
    table = pa.table({"t": times, "s": pa.StructArray.from_arrays([times], ["at"])})
    pq.write_table(
        table, save("", "a.pq"), use_deprecated_int96_timestamps=True, store_schema=False
    )
    pq.write_table(table, "b.pq")
    assert read("a.pq")["t"].type.tz is None
    assert read("*.pq") == pa.concat_tables([table, table])
