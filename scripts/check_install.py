"""Installs the project as a user would, into new environments outside the checkout, and tries it.

check_install.py wheel sdist git   each with its own dependencies; git installs the last commit
check_install.py quick             the wheel, with this environment's dependencies
"""

import os
import shutil
import site
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
SHIPPED = ["spectre/py.typed", "spectre/_core.pyi", "spectre_cep-*.dist-info/licenses/LICENSE"]
QUERY = """ORDER BY ts MEASURES A.ts AS opened, rise(B.open, B.close) AS rise
PATTERN (A B) DEFINE A AS symbol = 'S000', B AS rise(open, close) > 0
WITHIN 100 EVENTS FROM A CONSUME ALL"""
FUNCTIONS = "def rise(open, close):\n    return close - open\n"


def run(*command: object, cwd: Path = ROOT) -> str:
    """Without any variable that could lead back to the checkout."""
    clean = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")}
    return subprocess.check_output(list(map(str, command)), cwd=cwd, env=clean, text=True)


def build(kind: str, folder: Path) -> str:
    """What to give to pip."""
    if kind == "git":
        return f"git+{ROOT.as_uri()}"
    if kind == "sdist":
        script = "import sys, setuptools.build_meta as b; b.build_sdist(sys.argv[1], {'quiet': ''})"
        run(sys.executable, "-c", script, folder)
        return str(next(folder.glob("*.tar.gz")))
    # Object files are reused, but copies of modules that have since been removed must not be.
    for stale in ROOT.glob("build/lib.*"):
        shutil.rmtree(stale)
    run(*PIP, "wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, ROOT)
    return str(next(folder.glob("*.whl")))


def check(kind: str, folder: Path) -> None:
    home = folder / "environment"
    venv.create(home, symlinks=True)
    packages = next(home.glob("lib/python*/site-packages"))
    options = ["--no-deps"] if kind == "quick" else []
    target = build(kind, folder)
    run(*PIP, "--python", home / "bin/python", "install", "--no-compile", *options, target)
    if kind == "quick":
        # The .pth files in there, such as that of an editable install, stay unread.
        (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    if missing := [pattern for pattern in SHIPPED if not any(packages.glob(pattern))]:
        sys.exit(f"{kind}: the package lacks {', '.join(missing)}")

    (folder / "query.sql").write_text(QUERY)
    (folder / "own.py").write_text(FUNCTIONS)
    spectre = home / "bin/spectre"
    run(spectre, "generate", "rand", "--events", 20_000, "-o", "quotes.parquet", cwd=folder)
    command = [spectre, "run", "query.sql", "quotes.parquet", "--functions", "own.py"]
    here = run(*command, "--plot", "plot.png", cwd=folder)
    on_spark = run(*command, "--master", "local[2]", cwd=folder)
    if here != on_spark or here.count("\n") < 10:
        sys.exit(f"{kind}: in process it gave\n{here}\nand on Spark\n{on_spark}")


if __name__ == "__main__":
    if not sys.argv[1:] or not {*sys.argv[1:]} <= {"wheel", "sdist", "git", "quick"}:
        sys.exit(__doc__)
    for kind in sys.argv[1:]:
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as folder:
            check(kind, Path(folder))
        print(f"{kind}: installs and runs ({time.monotonic() - started:.0f} s)", flush=True)
