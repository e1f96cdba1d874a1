"""Builds the Cython example, for its tests and its benchmark."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).parents[1] / "examples" / "cython" / "option_pricing.pyx"


def build_option_pricing(folder, flags):
    """Imports it, but leaves `folder` off the path, as it is for another process."""
    shutil.copy(SOURCE, folder)
    command = [sys.executable, "-m", "Cython.Build.Cythonize", "--inplace", "--quiet", SOURCE.name]
    subprocess.run(command, cwd=folder, env={**os.environ, "CFLAGS": flags}, check=True)
    spec = importlib.util.spec_from_file_location(SOURCE.stem, next(folder.glob("*.so")))
    module = sys.modules[SOURCE.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
