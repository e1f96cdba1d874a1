"""Jars from Maven Central, by way of Maven."""

import subprocess
import zlib
from pathlib import Path

ROOT = Path(__file__).parents[2]
_POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>tests</groupId><artifactId>jars</artifactId><version>1</version>
<dependencies>{}</dependencies></project>"""
_DEPENDENCY = """<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>
<exclusions>{}</exclusions></dependency>"""
_EXCLUSION = "<exclusion><groupId>{}</groupId><artifactId>*</artifactId></exclusion>"


def jars(*coordinates, without=()):
    """With all that they need to run, but for the groups `without`."""
    excluded = "".join(map(_EXCLUSION.format, without))
    pom = _POM.format("".join(_DEPENDENCY.format(*x.split(":"), excluded) for x in coordinates))
    folder = ROOT / f"build/jars/{zlib.crc32(pom.encode()):08x}"
    if not (folder / "done").exists():
        subprocess.run([ROOT / "scripts/require", "maven"], check=True)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "pom.xml").write_text(pom)
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=."]
        subprocess.run(["mvn", "--batch-mode", "--quiet", *goal], cwd=folder, check=True)
        (folder / "done").touch()
    return sorted(map(str, folder.glob("*.jar")))
