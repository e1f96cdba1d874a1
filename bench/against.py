"""Runs the benchmarks on this tree and on an earlier commit, in turns, and compares their times.

    python -m bench.against COMMIT [pytest's arguments, such as bench/test_stream.py or -k q4]

Each tree runs its own version of the tests that both have. The two processes take turns round by
round, so that a noisy machine slows them alike. A time is the median of a test's first contender,
which is SPECTRE; the others are left out.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

from bench.spark_support import DATA
from bench.tables import REAL_QUOTES, ROOT


def built(commit: str) -> Path:
    full = subprocess.check_output(["git", "rev-parse", commit], cwd=ROOT, text=True).strip()
    tree = ROOT / "build/against" / full
    if not any(tree.glob("spectre/_core*.so")):
        tree.mkdir(parents=True, exist_ok=True)
        archive = subprocess.check_output(["git", "archive", full], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=tree, check=True)
        build = [sys.executable, "setup.py", "-q", "build_ext", "--inplace"]
        subprocess.run(build, cwd=tree, check=True)
    shutil.copy(ROOT / "bench/conftest.py", tree / "bench")  # So that both are timed alike.
    return tree


def pytest_in(tree: Path, arguments: list[str], turns: tuple[int, ...] = ()) -> subprocess.Popen:
    own = {"PYTHONPATH": str(tree), "SPECTRE_SHARED": str(REAL_QUOTES.parents[1])}
    own |= {"SPECTRE_BENCH_DATA": str(DATA), "SPECTRE_BENCH_TURNS": " ".join(map(str, turns))}
    command = [sys.executable, "-m", "pytest", "-q", "--benchmark-quiet", *arguments]
    options = {"stdout": subprocess.PIPE, "text": True, "pass_fds": turns}
    return subprocess.Popen(command, cwd=tree, env=os.environ | own, **options)


def tests_of(tree: Path, arguments: list[str]) -> list[str]:
    listed = pytest_in(tree, ["--collect-only", *arguments]).communicate()[0].splitlines()
    # The simulator's test needs both of its contenders, and times nothing.
    return [line for line in listed if "::" in line and "::test_simulator" not in line]


def times(trees: list[Path], tests: list[str], folder: Path) -> list[dict[str, float]]:
    (first_hears, tell_first), (second_hears, tell_second) = os.pipe(), os.pipe()
    os.write(tell_first, b".")
    turns = [(first_hears, tell_second), (second_hears, tell_first)]
    reports = [folder / "then.json", folder / "now.json"]
    runs = [
        pytest_in(tree, [f"--benchmark-json={report}", *tests], pipes)
        for tree, report, pipes in zip(trees, reports, turns, strict=True)
    ]
    for descriptor in (*turns[0], *turns[1]):
        os.close(descriptor)
    with ThreadPoolExecutor() as threads:
        outputs = list(threads.map(lambda run: run.communicate()[0], runs))
    for tree, run, output in zip(trees, runs, outputs, strict=True):
        if run.returncode:
            sys.exit(f"the benchmarks of {tree} failed:\n{output}")
    # There is no report if every test was skipped.
    texts = (report.read_text() if report.exists() else "" for report in reports)
    found = (json.loads(text)["benchmarks"] if text else [] for text in texts)
    return [{each["fullname"]: each["stats"]["median"] for each in own} for own in found]


def main(commit: str, *arguments: str) -> None:
    trees, ratios = [built(commit), ROOT], []
    chosen = [*arguments] if any(".py" in each for each in arguments) else ["bench", *arguments]
    earlier, present = (tests_of(tree, chosen) for tree in trees)
    for _, tests in groupby((x for x in earlier if x in present), lambda x: x.split("::")[0]):
        with tempfile.TemporaryDirectory() as folder:
            then, now = times(trees, list(tests), Path(folder))
        for name in then:
            ratios.append(now[name] / then[name])
            print(f"{name:<90}{then[name]:9.3f} s{now[name]:9.3f} s{ratios[-1]:7.2f}", flush=True)
    print(f"{len(ratios)} times, against those of {commit}: from {min(ratios):.2f} to ", end="")
    print(f"{max(ratios):.2f}, with a geometric mean of {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
