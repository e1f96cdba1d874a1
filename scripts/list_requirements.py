"""Prints what building, running and developing need, so that it installs without a build."""

import sys
from pathlib import Path

if sys.version_info >= (3, 11):
    import tomllib
else:  # Nothing is installed yet, but pip is.
    from pip._vendor import tomli as tomllib

settings = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))
print(
    *settings["build-system"]["requires"],
    *settings["project"]["dependencies"],
    *settings["project"]["optional-dependencies"]["dev"],
    sep="\n",
)
