"""Runs tests/versions on each Spark, in an environment of its own under build/versions.

    python -m scripts.test_versions [3.5] [4.0] ...      by default, all of them

Each is the first release of its series, with libraries of its time. The oldest has every library
at the floor that pyproject.toml gives, and also runs a cut of the tests that need no Spark.
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from scripts.list_requirements import TO_BUILD, TO_RUN
from scripts.pythons import ROOT, environment, from_conda_forge, pip


class Setting(NamedTuple):
    python: str
    requirements: list[str]
    tests: tuple[str, ...] = ()
    """Besides tests/versions."""


FLOORS = [requirement.replace(">=", "==") for requirement in TO_RUN]
# The extra `connect` of PySpark 3.5 would upgrade protobuf, though these are enough for it.
OLDEST_GRPC = ["grpcio==1.48.1", "grpcio-status==1.48.1", "googleapis-common-protos==1.56.4"]
IN_PROCESS = (
    "tests/cli/test_fitting.py",
    "tests/cli/test_run.py",
    "tests/files/test_output.py",
    "tests/files/test_source.py",
    "tests/language/test_types.py",
    "tests/stream/test_columns.py",
    "tests/test_api.py",
    "tests/test_language_cases.py",
    "tests/test_older.py",
)
SETTINGS = {
    "3.5": Setting("3.10", [*FLOORS, *OLDEST_GRPC, "duckdb", "polars"], IN_PROCESS),
    "4.0": Setting(
        "3.11", ["pyspark[connect]==4.0.0", "pyarrow==17.*", "pandas==2.0.*", "numpy<2"]
    ),
    "4.1": Setting("3.12", ["pyspark[connect]==4.1.0", "pyarrow==21.*", "pandas==2.2.*"]),
    "4.2": Setting("3.13", ["pyspark[connect]==4.2.0", "pandas==2.3.*"]),
    "4.3": Setting("3.13", ["pyspark[connect]==4.3.0"]),
}
TOOLS = ["hypothesis", "lark", "psutil", "pytest"]


def install(spark: str) -> Path:
    setting = SETTINGS[spark]
    requirements = [*TO_BUILD, *TO_RUN, *TOOLS, *setting.requirements]
    python = environment(ROOT / "build/versions" / spark, setting.python, *requirements)
    pip(python, "install", "--no-deps", "--no-build-isolation", "--editable", ROOT)
    return python


def java_17() -> dict[str, str]:
    """The settings that lead to it. No other Java runs every one of these Sparks."""
    home = os.environ.get("JAVA_HOME")
    shown = subprocess.run(
        [f"{home}/bin/java" if home else "java", "-version"], capture_output=True
    )
    if re.search(rb'version "17\b', shown.stderr):
        return {}
    programs = from_conda_forge(ROOT / "build/java-17", "openjdk=17")
    return {"JAVA_HOME": str((programs / "java").resolve().parents[1])}


def passes(spark: str) -> bool:
    print(f"Spark {spark}, on Python {SETTINGS[spark].python}", flush=True)
    command = [install(spark), "-m", "pytest", "-q", "tests/versions", *SETTINGS[spark].tests]
    # These would lead to another Spark or Python.
    others = ["SPARK_HOME", "PYSPARK_PYTHON", "PYSPARK_DRIVER_PYTHON", "PYTHONPATH"]
    others += ["PYTHONDONTWRITEBYTECODE"]  # Every worker would compile pandas anew.
    env = {name: value for name, value in os.environ.items() if name not in others}
    return subprocess.run(command, cwd=ROOT, env=env | java_17()).returncode == 0


if __name__ == "__main__":
    if not {*sys.argv[1:]} <= {*SETTINGS}:
        sys.exit(__doc__)
    if failed := [spark for spark in sys.argv[1:] or SETTINGS if not passes(spark)]:
        sys.exit(f"Failed on Spark {', '.join(failed)}")
