import uuid
from pathlib import Path

import pytest
from click.testing import CliRunner
from pyiceberg.catalog.memory import InMemoryCatalog

from spectre.cli import spectre as command
from tests.files.conftest import notes, read  # noqa: F401
from tests.lake.tables import RISES
from tests.servers.s3 import running_s3

# These take too long for every run: `make test-lake`.
collect_ignore = ["test_spark.py", "test_archives.py"]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run():
    def invoke(*words, name="run", query=RISES):
        Path("query.sql").write_text(query)
        return CliRunner().invoke(command, [name, "query.sql", *words], catch_exceptions=False)

    return invoke


@pytest.fixture
def catalog(tmp_path):
    with InMemoryCatalog("tests", warehouse=f"file://{tmp_path}") as catalog:
        catalog.create_namespace("db")
        yield catalog


@pytest.fixture(scope="package")
def s3():
    with running_s3() as server:
        yield server


@pytest.fixture
def bucket(s3):
    s3.files.create_dir(name := uuid.uuid4().hex)
    return name
