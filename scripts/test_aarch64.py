"""Runs the language cases on the aarch64 wheel, under qemu. Further arguments go to pytest."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.build_wheels import HOME, build
from scripts.pythons import ROOT, from_conda_forge, pip

VERSION = "3.11"
TESTS = ["tests/test_language_cases.py", "tests/language/test_functions.py"]
PACKAGES = ["click", "cloudpickle", "lark", "numpy", "pyarrow", "pytest", "setuptools"]


def main(*arguments: str) -> int:
    prefix = ROOT / "build/pythons/aarch64"
    wanted = [f"python={VERSION}", "libstdcxx", "sysroot_linux-aarch64=2.28"]
    python = from_conda_forge(prefix, "--platform=linux-aarch64", *wanted) / "python"
    with tempfile.TemporaryDirectory() as folder:
        platforms = [f"--platform=manylinux_2_{minor}_aarch64" for minor in range(17, 29)]
        install = ["install", "--no-compile", "--only-binary=:all:", "--target", folder, *platforms]
        install += [f"--python-version={VERSION}"]
        pip(sys.executable, *install, *PACKAGES)
        pip(sys.executable, *install, "--no-deps", build("aarch64", VERSION, HOME))
        (Path(folder) / "tests").symlink_to(ROOT / "tests")
        system = prefix / "aarch64-conda-linux-gnu/sysroot"
        qemu = ["qemu-aarch64", "-L", system, "-E", f"LD_LIBRARY_PATH={prefix / 'lib'}", python]
        # From that folder, where the checkout's own package cannot be found.
        command = [*qemu, "-m", "pytest", "-q", "--rootdir", folder, *(arguments or TESTS)]
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.run(command, cwd=folder, env=env).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
