"""The ways around an old pyarrow, on whichever is installed."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import spectre


@pytest.fixture
def extract(monkeypatch):
    monkeypatch.delattr(pc, "extract_regex_span", raising=False)

    def run(pattern, group, texts):
        query = f"MEASURES REGEXP_EXTRACT(s, '{pattern}', {group}) AS x PATTERN (A)"
        return spectre.compile(query).run(pa.table({"s": texts}))["x"].to_pylist()

    return run


@pytest.mark.parametrize(
    ("pattern", "group", "expected"),
    [
        ("(a)?b", 1, ["a", None, None]),
        ("(a*)b", 1, ["a", "", None]),
        (r"((?:a|[)]|\()*)(b)", 1, ["a", "", None]),
        ("(a(x)?)?b", 2, [None, None, None]),
        ("a*", 0, ["a", "", ""]),
        (r"(\b)a?b", 1, ["", "", None]),
    ],
)
def test_an_empty_group_is_told_from_one_that_took_no_part(extract, pattern, group, expected):
    assert extract(pattern, group, ["ab", "b", "c"]) == expected


def test_where_they_cannot_be_told_apart_that_is_an_error(extract):
    with pytest.raises(spectre.DataError, match="pyarrow 20 or later"):
        extract("(a*)?b", 1, ["ab", "b"])
