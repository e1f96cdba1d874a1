"""Runs this folder's tests in a network of their own. `make test-standalone` does.

The namespaces have no names and no way out, so all of them end with the run, however that ends.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.spark.standalone.machines import APART, INSIDE, s3a_jars


def main(arguments):
    apart = [*APART, *(["--map-root-user"] if os.geteuid() else [])]
    probe = ["env", *apart, "ip", "link", "add", "type", "veth"]
    if (tried := subprocess.run(probe, capture_output=True, text=True)).returncode:
        print(f"Skipped: this needs Linux namespaces and iproute2, but: {tried.stderr.strip()}")
        return 0
    s3a_jars()  # While there is a network.
    with tempfile.TemporaryDirectory() as folder:
        command = [*apart, sys.executable, "-m", "pytest", Path(__file__).parent, *arguments]
        return subprocess.run(command, env=os.environ | {INSIDE: "1", "TMPDIR": folder}).returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
