"""Runs the benchmarks on this tree and on an earlier commit, in turns, and compares their times.

    python -m bench.against COMMIT [pytest's arguments, such as bench/test_stream.py or -k q4]

Each tree runs its own benchmarks, file by file. A time is the median of a test's first contender,
which is SPECTRE; the others are left out. Only what both trees measure is compared.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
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


def times(tree: Path, arguments: list[str]) -> dict[str, float]:
    own = {"PYTHONPATH": str(tree), "SPECTRE_SHARED": str(REAL_QUOTES.parents[1])}
    own |= {"SPECTRE_BENCH_DATA": str(DATA), "SPECTRE_BENCH_FIRST_ONLY": "1"}
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = [sys.executable, "-m", "pytest", "-q", f"--benchmark-json={report}", *arguments]
        command += ["--deselect", "bench/test_speculation.py::test_simulator"]  # It times nothing.
        done = subprocess.run(command, cwd=tree, env=os.environ | own, capture_output=True)
        if done.returncode not in (0, 5):  # 5: no test was chosen.
            sys.exit(f"the benchmarks of {tree} failed:\n{done.stdout.decode()}")
        found = json.loads(report.read_text() or "{}").get("benchmarks", [])
    return {each["fullname"]: each["stats"]["median"] for each in found}


def main(commit: str, *arguments: str) -> None:
    earlier, ratios = built(commit), []
    files = [each for each in arguments if each.endswith(".py")]
    options = [each for each in arguments if each not in files]
    files = files or sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("bench/test_*.py"))
    for number, file in enumerate(each for each in files if (earlier / each).exists()):
        turns = [earlier, ROOT] if number % 2 else [ROOT, earlier]
        measured = {tree: times(tree, [file, *options]) for tree in turns}
        for name, then in measured[earlier].items():
            if now := measured[ROOT].get(name):
                ratios.append(now / then)
                print(f"{name:<90}{then:9.3f} s{now:9.3f} s{now / then:7.2f}", flush=True)
    print(f"{len(ratios)} times, against those of {commit}: from {min(ratios):.2f} to ", end="")
    print(f"{max(ratios):.2f}, with a geometric mean of {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
