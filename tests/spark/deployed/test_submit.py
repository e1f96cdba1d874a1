"""A script under spark-submit, with and without the package on the executors."""

import os
import subprocess
import sys
from pathlib import Path

SCRIPT = """
import spectre, spectre.spark

spark = spectre.spark.session()
query = "MEASURES A.id AS a AFTER MATCH SKIP TO NEXT ROW PATTERN (A) DEFINE A AS id % 9 = 0"
try:
    matches = spectre.spark.match_recognize(spark.range(90_000), query, ranges=1)
    print(spark.sparkContext.master, matches.count(), spectre.spark.stats(matches).workers)
except spectre.SpectreError as error:
    print(error)
"""


def submit(folder, *options, executor_python=sys.executable):
    (folder / "job.py").write_text(SCRIPT)
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_DRIVER_PYTHON": sys.executable,
        "PYSPARK_PYTHON": str(executor_python),
    }
    command = ["spark-submit", "--conf", "spark.ui.enabled=false", *options, "job.py"]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_master_and_the_cores_of_a_task_are_those_of_the_command_line(tmp_path):
    printed = submit(tmp_path, "--master", "local[3]", "--conf", "spark.task.cpus=3")
    assert "local[3] 10000 3" in printed


def test_a_missing_package_is_named(tmp_path):
    """The executors' Python finds this module first, which fails as a missing one does."""
    (tmp_path / "bare").mkdir()
    (tmp_path / "bare/spectre.py").write_text("raise ImportError(\"No module named 'spectre'\")")
    python = tmp_path / "python"
    python.write_text(
        f'#!/bin/sh\nPYTHONPATH={tmp_path}/bare:$PYTHONPATH exec {sys.executable} "$@"'
    )
    python.chmod(0o755)
    printed = submit(tmp_path, "--master", "local[1]", executor_python=python)
    assert "cannot import spectre (No module named 'spectre'). Install spectre-cep" in printed
