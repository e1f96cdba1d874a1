"""Prints what it takes to `build`, `run` or `develop`, so that this installs without a build."""

import sys
from pathlib import Path

if sys.version_info >= (3, 11):
    import tomllib
else:  # Nothing is installed yet, but pip is.
    from pip._vendor import tomli as tomllib

_SETTINGS = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text("utf-8"))
TO_BUILD = _SETTINGS["build-system"]["requires"]
TO_RUN = _SETTINGS["project"]["dependencies"]
TO_DEVELOP = _SETTINGS["project"]["optional-dependencies"]["dev"]

if __name__ == "__main__":
    for purpose in sys.argv[1:]:
        print(*{"build": TO_BUILD, "run": TO_RUN, "develop": TO_DEVELOP}[purpose], sep="\n")
