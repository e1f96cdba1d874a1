"""The session and the files of the Spark benchmarks. All the data is synthetic."""

import os
import time
from pathlib import Path

import spectre.spark
from bench.tables import ROOT
from bench.workloads import shipped
from spectre import synthetic
from spectre.files.output import Output

DATA = Path(os.environ.get("SPECTRE_BENCH_DATA") or ROOT / "build/bench")


def quotes_file(millions: int) -> str:
    """Generated when it is first needed, at 7.5 MB for a million quotes."""
    path = DATA / f"nyse{millions}m.parquet"
    if not path.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        Output.to(str(path), None, False).write(synthetic.nyse(millions * 1_000_000))
    return str(path)


def query(name: str, q: int) -> spectre.Query:
    return shipped(name, list, q=q).compile()


def drain(frame):
    frame.write.format("noop").mode("overwrite").save()
    return frame


def seconds(run) -> float:
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def compare(benchmark, ours, baseline, rounds: int = 3) -> float:
    """Our best time over the baseline's best. They take turns, so that both meet the same noise."""
    times = []
    benchmark.pedantic(ours, setup=lambda: times.append(seconds(baseline)), rounds=rounds)
    best, ratio = benchmark.stats["min"], benchmark.stats["min"] / min(times)
    benchmark.extra_info |= {"baseline_seconds": min(times), "ratio": ratio}
    print(f"\n{benchmark.name}: {best:.2f} s against {min(times):.2f} s, {ratio:.2f}x")
    return ratio
