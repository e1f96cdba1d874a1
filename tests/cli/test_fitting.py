"""Where a file leaves a column's type open, the query's needs settle it."""

import re

import pytest

from tests.cli.conftest import PRICES, RISES

MATCH = "a,b\n01,02\n"


def with_times(*times):
    remaining = iter(times)
    return re.sub("2025-03-04 [0-9:]+", lambda _: str(next(remaining)), PRICES)


@pytest.mark.parametrize(
    "data",
    [
        with_times(1741080600, 1741080630, 1741080690),
        with_times(1741080600000, 1741080630000, 1741080690000),
        with_times(1741080600.5, 1741080630.5, 1741080690.5),
        with_times(20250304093000, 20250304093030, 20250304093130),
        with_times("9:59:50", "10:00:20", "10:01:20"),
        PRICES.replace(",9.5", ",$9.5"),
    ],
)
def test_columns_are_read_as_the_query_needs(run, data):
    result = run(data=data)
    assert result.stdout == MATCH
    assert "as the query needs" in result.stderr


def test_quoted_numbers_are_compared_as_numbers(run):
    data = """{"ts": "2025-03-04T09:30:00", "id": "01", "price": "9.5"}
{"ts": "2025-03-04T09:30:30", "id": "02", "price": "10.5"}"""
    assert run(data=data, name="data.jsonl").stdout == MATCH


def test_names_may_differ_in_case_and_spaces(run):
    data = PRICES.replace("ts,id,price", "TS , Id,Unit Price")
    assert run(query=RISES.replace("price", "unit_price"), data=data).stdout == MATCH


def test_times_out_of_range_need_a_unit(run):
    data = with_times(0, 30, 90)
    assert "epoch-s" in run(data=data, code=3).stderr
    assert run("--type", "ts=epoch-s", data=data).stdout == MATCH


@pytest.mark.parametrize(
    "condition",
    ["B.price > A.price", "price > 10", "MAX(price) = price", "COALESCE(price, '') > ''"],
)
def test_a_word_among_numbers_is_never_compared_as_text(run, condition):
    query = f"MEASURES id AS id PATTERN (A B) DEFINE B AS {condition}"
    result = run(query=query, data=PRICES.replace("11.5", "#DIV/0!"), code=4)
    assert "data.csv, line 4, column 'price': '#DIV/0!' is not a number" in result.stderr


def test_a_bad_time_is_never_sorted_as_text(run):
    query = "ORDER BY ts MEASURES id AS id PATTERN (A)"
    result = run(query=query, data=PRICES.replace("09:30:30", "25:30:30"), code=4)
    assert "line 3, column 'ts'" in result.stderr


def test_codes_may_be_partly_numeric(run):
    query = "PARTITION BY id MEASURES COUNT(*) AS n PATTERN (A+) DEFINE A AS id <> 'x'"
    result = run(query=query, data="id\n1\n2\n1\nA17\n")
    assert sorted(result.stdout.split()) == ["1,2", "2,1", "A17,1", "id,n"]
    assert "line 5, column 'id'" in result.stderr


def test_padded_identifiers_keep_their_zeros_when_sorted(run):
    query = "ORDER BY id DESC MEASURES id AS id PATTERN (A)"
    assert run(query=query).stdout == "id\n03\n02\n01\n"
    assert run(query=query, data="id\n099\n1000\n100\n").stdout == "id\n1000\n100\n99\n"


def test_an_ambiguous_date_names_the_option(run):
    data = PRICES.replace("2025-03-04", "03/04/2025")
    assert re.search("line 2, column 'ts'.*--date-order dmy", run(data=data, code=4).stderr)
    assert run("--date-order", "dmy", data=data).stdout == MATCH


def test_values_of_an_unknown_form_are_not_compared_in_silence(run):
    data = PRICES.replace(".5\n", " kg\n")
    assert "'price' is ordered as text" in run(data=data).stderr
    assert "as text" not in run("--type", "price=text", data=data).stderr
