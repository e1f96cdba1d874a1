"""Fixtures for every test."""

import os
from pathlib import Path

import pytest

from tests.building import build_option_pricing

ROOT = Path(__file__).resolve().parent.parent
# Before any client is made, here or in Spark's workers: none may ask the machine for credentials.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# These start a session of their own: `make test-versions`.
collect_ignore = ["versions"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test` runs the marked tests in one process, so that only that one starts Spark."""
    for item in items:
        if "spark" in item.fixturenames:
            item.add_marker(pytest.mark.spark)


@pytest.fixture(scope="session")
def shared_file():
    """Finds a file that may not be redistributed, or skips the test where it is absent."""
    folder = Path(os.environ.get("SPECTRE_SHARED") or ROOT.parent / "shared")

    def find(relative_path):
        path = folder / relative_path
        if not path.exists():
            pytest.skip(f"{relative_path} is not in {folder}; SPECTRE_SHARED names another folder")
        return path

    return find


@pytest.fixture(scope="session")
def option_pricing(tmp_path_factory):
    """The module of the Cython example."""
    return build_option_pricing(tmp_path_factory.mktemp("cython"), "-O0 -g0")


@pytest.fixture(scope="session")
def spark():
    """The one session that all Spark tests share. A test that changes a setting restores it."""
    import spectre.spark

    conf = {
        "spark.sql.session.timeZone": "UTC",
        "spark.driver.memory": "2g",
        # Most plans run once, on a few rows, so the optimising compiler would never pay off.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m",
    }
    session = spectre.spark.session("local[2]", conf=conf)
    yield session
    session.stop()
