import gzip
import os
import re
from decimal import Decimal
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import spectre
from spectre.cli.arguments.parameters import read_parameters
from spectre.language.parsing.scanner import scan
from tests.cli.conftest import PRICES, RISES

MATCH = "a,b\n01,02\n"


def test_a_pipe_gets_csv_and_nothing_else(run):
    result = run()
    assert (result.stdout, result.stderr) == (MATCH, "")


@pytest.mark.parametrize("strategy", ["auto", "sequential", "speculative"])
def test_stats_go_to_standard_error(run, strategy):
    result = run("--stats", "--strategy", strategy, "--workers", "2")
    assert result.stdout == MATCH
    for line in ["events: +3", "matches: +1", "rollbacks: +[0-9]+", "throughput: .* events/s"]:
        assert re.search(f"^{line}$", result.stderr, re.MULTILINE)


def test_output_formats(run):
    assert run("--format", "jsonl").stdout == '{"a":"01","b":"02"}\n'
    assert run("--format", "table").stdout == "a   b\n--  --\n01  02\n(1 row)\n"
    assert run("-o", "out.parquet").output == ""
    assert pq.read_table("out.parquet").to_pylist() == [{"a": "01", "b": "02"}]


def test_a_table_is_cut_short_openly_and_cannot_steer_the_terminal(run):
    data = "k\n" + "x\x1b[2J\n" * 30
    table = run("--format", "table", query="MEASURES k AS k PATTERN (A)", data=data).stdout
    assert table.count("x\\x1b[2J\n") == 20
    assert "20 of 30 rows" in table


def test_standard_input_holds_the_data_or_the_query(cli):
    assert cli("run", "query.sql", "-", stdin=gzip.compress(PRICES.encode())).stdout == MATCH
    assert cli("run", "-", "data.csv", stdin=RISES.encode("utf-16")).stdout == MATCH
    assert "not both" in cli("run", "-", "-", code=2).stderr


def test_no_matches_is_a_success(run):
    result = run(data="ts,id,price\n")
    assert result.stdout == "a,b\n"
    assert "no matches" in result.stderr


def test_a_query_that_reads_no_column_sees_every_row(run):
    assert run(query="MEASURES COUNT(*) AS n PATTERN (A+)").stdout == "n\n3\n"


def test_as_of_leaves_out_what_is_still_open(run):
    query = "ORDER BY ts MEASURES A.id AS a PATTERN (A NOT B) DEFINE B AS id = '02' "
    query += "WITHIN 1 MINUTE FROM A"
    assert run(query=query).stdout == "a\n02\n03\n"
    assert run("--as-of", "2025-03-04 09:32:00", query=query).stdout == "a\n02\n"
    assert "as_of" in run("--as-of", "noon", query=query, code=3).stderr


@pytest.mark.parametrize(
    ("use", "text", "expected"),
    [
        ("= :p", "-40", -40),
        ("= :p", "0.10", Decimal("0.10")),
        ("= :p", "1e3", 1000.0),
        ("= :p", "True", True),
        ("= :p", "null", None),
        ("= :p", "007", "007"),
        ("= :p", "'42'", "42"),
        ("= :p", "'it''s'", "it's"),
        ("= :p", "@a, b=c", "@a, b=c"),
        ("= :p", "", ""),
        ("IN :p", "AAPL", ["AAPL"]),
        ("not in :P", "AAPL, MSFT,", ["AAPL", "MSFT"]),
        ("IN :p", "1,2", [1, 2]),
        ("IN :p", "7203,AAPL,TRUE", ["7203", "AAPL", "TRUE"]),
        ("IN :p", "'a,b',''", ["a,b", ""]),
        ("IN :p", "@list.txt", ["a,b", "c"]),
        ("IN :p", "", []),
    ],
)
def test_types_of_parameters(use, text, expected):
    Path("list.txt").write_text("a,b\n\nc\n")
    assert repr(read_parameters({"p": text}, scan(f"x {use}", 10))) == repr({"p": expected})


def test_parameters_are_data(run):
    query = "MEASURES :note AS note, id AS id PATTERN (A) DEFINE A AS id IN :ids AND price > :low"
    result = run("-p", "note=x' OR 1=1 --", "-p", "ids=02", "--param", "low=9.75", query=query)
    assert result.stdout == "note,id\nx' OR 1=1 --,02\n"


@pytest.mark.parametrize(
    ("options", "changes", "code", "message"),
    [
        ([], {"query": "PATTERN (A\n  B))"}, 3, r"line 2, column 5: .*\n    B\)\)\n      \^"),
        (
            [],
            {"query": RISES.replace("B.price", "B.prize")},
            3,
            "ts, id, price. Did you mean price",
        ),
        (["-p", "q=1"], {}, 3, "no parameter :q"),
        (["-p", "q"], {}, 2, "NAME=VALUE"),
        (["--limit", "query_length=5"], {}, 5, "--limit query_length=N"),
        (["--limit", "steps=5"], {}, 3, "search_steps"),
        (["--limit", "nesting=many"], {}, 2, "integer"),
        (["--ranges", "2"], {}, 2, "needs --master"),
        (["missing.csv"], {}, 4, "missing.csv: there is no such file"),
        (["--encoding", "rot13"], {}, 4, "no text encoding"),
        (["-o", "./data.csv"], {}, 4, "an input too"),
        (["-o", "query.sql", "--format", "csv"], {}, 4, "an input too"),
        (["-o", "out.parquet", "--spreadsheet-safe"], {}, 4, "CSV and TSV only"),
        ([], {"data": PRICES + "\n,04,1\n"}, 4, "data.csv, line 6, column 'ts'"),
    ],
)
def test_failures_have_a_message_and_a_code(run, options, changes, code, message):
    result = run(*options, **changes, code=code)
    assert re.search(message, result.stderr)
    assert result.stdout == ""
    assert sorted(os.listdir()) == ["data.csv", "query.sql"]
    assert Path("data.csv").read_text() == changes.get("data", PRICES)


def test_swapped_arguments(cli):
    assert "comes first" in cli("run", "data.csv", "query.sql", code=2).stderr


def test_explain_shows_the_plan_and_the_types(cli):
    Path("wide.csv").write_text("ts,id,price,other\n2025-03-04 09:30:00,01,9.5,x\n")
    output = cli("explain", "query.sql", "wide.csv").stdout
    assert re.search(r"price +double\n +other +string +\(not read\)", output)
    assert "PATTERN" in output.upper()


def test_generate_gives_the_same_rows_in_every_format(cli):
    for name in ["q.parquet", "q.csv.gz", "q.jsonl"]:
        result = cli("generate", "nyse", "-o", name, "--events", "3000", "--seed", "5")
        assert "3,000 synthetic quotes" in result.stderr
    Path("all.sql").write_text("ALL ROWS PER MATCH PATTERN (A)")
    outputs = {cli("run", "all.sql", name).stdout for name in ["q.parquet", "q.csv.gz", "q.jsonl"]}
    assert outputs == {cli("generate", "nyse", "-o-", "--events=3000", "--seed=5").stdout}
    assert b"Synthetic" in pq.read_metadata("q.parquet").metadata[b"spectre.synthetic"]


def test_version_and_help(cli):
    assert cli("--version").stdout == f"spectre {spectre.__version__}\n"
    for command in [[], ["run"], ["explain"], ["generate"]]:
        assert "Examples:" in cli(*command, "--help").stdout


def test_stats_count_ties_and_unsettled_matches(run):
    query = "ORDER BY t MEASURES COUNT(*) AS n PATTERN (A+)"
    figures = run("--stats", query=query, data="t\n1\n1\n1\n2\n").stderr
    assert re.search(r"ties: +2 ", figures) and re.search(r"unsettled: +1 ", figures)


def test_a_plot_can_show_a_column_that_the_query_does_not_read(run):
    data = "ts,id,price,Unit Cost\n2025-03-04 09:30:00,1,1,5\n2025-03-04 09:30:01,2,2,6\n"
    run("--plot", "out.svg", "--plot-column", "unit_cost", data=data)
    assert "Unit Cost" in Path("out.svg").read_text()


def test_a_wrong_plot_is_refused_before_the_run(run):
    assert run("--plot", "out.csv", code=4).stdout == ""
    assert run("--plot", "missing/out.png", code=4).stdout == ""
    assert "Did you mean price?" in run("--plot", "a.png", "--plot-column", "prize", code=3).stderr


def test_the_dialect_is_an_option_of_every_command_with_a_query(run, cli):
    query = r"ORDER BY ts MEASURES COUNT(*) / 2 AS half, 'it\'s :no' AS s PATTERN (A+)"
    assert run("--dialect", "spark", query=query).stdout == "half,s\n1.5,it's :no\n"
    assert "Dialect     spark" in cli("explain", "query.sql", "data.csv", "--dialect=spark").stdout
    Path("in").mkdir()
    Path("in/data.csv").write_text(PRICES)
    cli("stream", "query.sql", "--dialect=spark", "--watch=in", "--until-idle=0", "-o", "out.csv")
    assert Path("out.csv").read_text() == "half,s\n1.5,it's :no\n"
