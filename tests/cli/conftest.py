from pathlib import Path

import pytest

from spectre.cli import spectre
from tests.older import cli_runner

RISES = """ORDER BY ts MEASURES A.id AS a, B.id AS b
PATTERN (A B) DEFINE B AS B.price > A.price WITHIN 1 MINUTE FROM A"""
PRICES = """ts,id,price
2025-03-04 09:30:00,01,9.5
2025-03-04 09:30:30,02,10.5
2025-03-04 09:31:30,03,11.5
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A new current folder with query.sql and data.csv, whose one match is (01, 02)."""
    monkeypatch.chdir(tmp_path)
    Path("query.sql").write_text(RISES)
    Path("data.csv").write_text(PRICES)


@pytest.fixture
def cli():
    def invoke(*arguments, code=0, stdin=None):
        result = cli_runner().invoke(spectre, arguments, input=stdin, catch_exceptions=False)
        assert result.exit_code == code, result.stderr
        return result

    return invoke


@pytest.fixture
def run(cli):
    def run_query(*options, query=RISES, data=PRICES, name="data.csv", code=0):
        Path("query.sql").write_text(query)
        Path(name).write_text(data)
        return cli("run", "query.sql", name, *options, code=code)

    return run_query
