"""Finds an interpreter of a given version, or else installs one into build/pythons."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSIONS = ["3.10", "3.11", "3.12", "3.13"]


def from_conda_forge(prefix: Path, *arguments: str) -> Path:
    """The folder of its programs."""
    if not (prefix / "conda-meta/history").exists():
        if not shutil.which("micromamba"):
            sys.exit(f"{' '.join(arguments)} is missing. Install it, or micromamba, which does so.")
        command = ["micromamba", "create", "--quiet", "--yes", "-c", "conda-forge", "-p", prefix]
        subprocess.run([*command, *arguments], check=True)
    return prefix / "bin"


def python(version: str) -> Path:
    """With its headers and venv."""
    if found := shutil.which(f"python{version}"):
        check = "import ensurepip, sysconfig; open(sysconfig.get_path('include') + '/Python.h')"
        if subprocess.run([found, "-c", check], capture_output=True).returncode == 0:
            return Path(found)
    return from_conda_forge(ROOT / "build/pythons" / version, f"python={version}") / "python"


def environment(folder: Path, version: str, *requirements: str) -> Path:
    """The Python of a virtual environment with these packages, kept while they stay the same."""
    record, wanted = folder / "requirements.txt", "\n".join([f"# Python {version}", *requirements])
    if not record.exists() or record.read_text() != wanted:
        subprocess.run([python(version), "-m", "venv", "--clear", folder], check=True)
        pip(folder / "bin/python", "install", "--no-compile", *requirements)
        record.write_text(wanted)
    return folder / "bin/python"


def pip(interpreter: Path | str, *arguments: object, env: dict[str, str] | None = None) -> None:
    command = [interpreter, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments]
    subprocess.run(list(map(str, command)), check=True, env=env)
