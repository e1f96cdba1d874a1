"""A throwaway Trino on the loopback interface, with the memory catalog."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

VERSION = "434"
BUILD = Path(__file__).resolve().parents[2] / "build"
_STARTUP_SECONDS = 300
_JVM_OPTIONS = [
    "-XX:+UseG1GC",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:ReservedCodeCacheSize=256m",
    "-Djdk.attach.allowAttachSelf=true",
    "-Dfile.encoding=UTF-8",
    "-Duser.timezone=UTC",
]


class TrinoError(Exception):
    def __init__(self, name, message):
        super().__init__(f"{name}: {message}")
        self.name = name
        self.message = message


class Trino:
    def __init__(self, port):
        self._address = f"http://127.0.0.1:{port}"
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def execute(self, sql):
        """The columns as (name, type), and the rows in Trino's JSON form."""
        columns, rows = [], []
        page = self._request(f"{self._address}/v1/statement", sql.encode())
        while True:
            if "error" in page:
                raise TrinoError(page["error"]["errorName"], page["error"].get("message"))
            columns = page.get("columns", columns)
            rows += page.get("data", [])
            if "nextUri" not in page:
                return [[column["name"], column["type"]] for column in columns], rows
            page = self._request(page["nextUri"])

    def is_ready(self):
        try:
            return bool(
                self.execute("SELECT 1 FROM system.runtime.nodes WHERE state = 'active'")[1]
            )
        except (OSError, TrinoError):
            return False

    def _request(self, url, body=None):
        headers = {"X-Trino-User": "test", "X-Trino-Catalog": "memory", "X-Trino-Schema": "default"}
        with self._opener.open(urllib.request.Request(url, body, headers), timeout=120) as reply:
            return json.load(reply)


def install(prefix):
    """Makes sure that the conda environment `prefix` holds Trino."""
    if (prefix / "opt/trino-server").exists():
        return
    command = ["micromamba", "create", "-y", "-p", str(prefix), "-c", "conda-forge"]
    command += [f"trino-server={VERSION}", "openjdk=17"]
    if shutil.which("micromamba") is None:
        raise SystemExit(
            "This needs Trino. Set TRINO_PREFIX to a conda environment that has it, or install "
            f"micromamba and run:\n  {' '.join(command)}"
        )
    subprocess.run(command, check=True)


def trino_prefix():
    return Path(os.environ.get("TRINO_PREFIX") or BUILD / "trino").resolve()


@contextmanager
def running_trino(*, for_speed=False):
    """`for_speed` sets it up for a few large queries, and not for many small ones."""
    prefix = trino_prefix()
    install(prefix)
    home = prefix / "opt/trino-server"
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory(prefix="trino-") as name:
        folder = Path(name)
        _configure(folder, home, port, for_speed)
        command = [prefix / "bin/java", "-cp", home / "lib/*", *_JVM_OPTIONS]
        # Planning many small queries never repays the optimising compiler.
        command += ["-Xmx8g"] if for_speed else ["-Xmx2g", "-XX:TieredStopAtLevel=1"]
        command += ["-Dconfig=etc/config.properties", "io.trino.server.TrinoServer"]
        log = folder / "server.log"
        with log.open("w") as output:
            process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=output)
        try:
            trino, deadline = Trino(port), time.monotonic() + _STARTUP_SECONDS
            while not trino.is_ready():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise SystemExit(f"Trino did not start:\n{log.read_text()[-4000:]}")
                time.sleep(1)
            yield trino
        finally:
            process.kill()
            process.wait()


def _configure(folder, home, port, for_speed):
    # Loading the other fifty plugins would take most of the start-up time.
    (folder / "plugin").mkdir()
    (folder / "plugin/memory").symlink_to(home / "plugin/memory")
    (folder / "etc/catalog").mkdir(parents=True)
    (folder / "etc/catalog/memory.properties").write_text(
        "connector.name=memory\nmemory.max-data-per-node=1GB\n"
    )
    settings = {
        "node.environment": "conformance",
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "http-server.http.port": port,
        "http-server.log.enabled": "false",
        "discovery.uri": f"http://127.0.0.1:{port}",
        "web-ui.enabled": "false",
        "query.max-history": 10,
        "query.min-expire-age": "10s",
    }
    if for_speed:
        settings["query.max-length"] = 100_000_000
    else:
        counts = [
            "task.concurrency",
            "query.max-hash-partition-count",
            "query.min-hash-partition-count",
        ]
        settings |= {**dict.fromkeys(counts, 1), "query.max-execution-time": "12s"}
    lines = [f"{name}={value}\n" for name, value in settings.items()]
    (folder / "etc/config.properties").write_text("".join(lines))
