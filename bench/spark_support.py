"""The session and the files of the Spark benchmarks. All the data is synthetic."""

import os
from pathlib import Path

import pyarrow.parquet as pq

import spectre.spark
from bench.tables import ROOT, named_clicks
from bench.workloads import shipped
from spectre import synthetic
from spectre.files.writing.output import Output

DATA = Path(os.environ.get("SPECTRE_BENCH_DATA") or ROOT / "build/bench")


def quotes_file(millions: int) -> str:
    """Generated when it is first needed, at 7.5 MB for a million quotes."""
    path = DATA / f"nyse{millions}m.parquet"
    if not path.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        Output.to(str(path), None, False).write(synthetic.nyse(millions * 1_000_000))
    return str(path)


def clicks_file(millions: int) -> str:
    """Of 100,000 visitors with plain strings for names, at 10 MB for a million clicks."""
    path = DATA / f"clicks{millions}m.parquet"
    if not path.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        pq.write_table(named_clicks(100_000, millions * 1_000_000), path)
    return str(path)


def query(name: str, q: int) -> spectre.Query:
    return shipped(name, list, q=q).compile()


def drain(frame):
    frame.write.format("noop").mode("overwrite").save()
    return frame
