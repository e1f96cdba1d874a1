"""A standalone Spark cluster. Each worker has its own network, processes and temporary folder."""

import os
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path

import pyspark

from tests.servers.maven import jars

INSIDE = "SPECTRE_TEST_NETWORK"
APART = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
DRIVER = "10.77.0.1"
MASTER = f"spark://{DRIVER}:7077"
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # Many short-lived JVMs share few cores.
_HOME = Path(pyspark.__file__).parent
_BOOT = """set -e
echo ready; read connected
ip link set lo up; ip address add "$SPARK_LOCAL_IP/24" dev eth0; ip link set eth0 up
mount -t tmpfs none "$TMPDIR"
exec "$@" >&2"""


def s3a_jars():
    (client,) = _HOME.glob("jars/hadoop-client-api-*.jar")
    return jars(f"org.apache.hadoop:hadoop-aws:{client.stem.rpartition('-')[2]}")


def lay_network():
    assert len(_ip("-brief", "address", "show", "up").splitlines()) == 0, "this is a real network"
    _ip("link", "set", "lo", "up")
    # By default, its hardware address would change when the worker that lent it is killed.
    _ip("link", "add", "switch", "address", "02:00:00:00:00:01", "up", "type", "bridge")
    _ip("address", "add", f"{DRIVER}/24", "dev", "switch")


class Cluster:
    def __init__(self, logs):
        self.workers, self._logs, self._numbers = {}, logs, count(2)
        self._master = self._start(DRIVER, [], "master.Master", "--host", DRIVER)

    def add_worker(self):
        number, folder = next(self._numbers), tempfile.gettempdir()
        address, boot = f"10.77.0.{number}", [*APART, "sh", "-c", _BOOT, "boot"]
        options = ["--cores", "1", "--memory", "2g", "--work-dir", folder, MASTER]
        self.workers[address] = worker = self._start(address, boot, "worker.Worker", *options)
        assert worker.stdout.readline() == b"ready\n"
        cable = ["type", "veth", "peer", "name", "eth0", "netns", str(worker.pid)]
        _ip("link", "add", f"port{number}", "up", "master", "switch", *cable)
        worker.stdin.write(b"\n")

    def kill(self, address):
        """With its executor, its Python workers, its files and its address."""
        with self.workers.pop(address) as worker:
            worker.kill()

    def close(self):
        for address in list(self.workers):
            self.kill(address)
        with self._master:
            self._master.kill()

    def _start(self, address, before, role, *options):
        command = [*before, _HOME / "bin/spark-class", f"org.apache.spark.deploy.{role}", *options]
        settings = {
            "SPARK_HOME": str(_HOME),
            "SPARK_LOCAL_IP": address,
            "SPARK_LOCAL_HOSTNAME": address,
            "SPARK_LOCAL_DIRS": tempfile.gettempdir(),
            "SPARK_DAEMON_JAVA_OPTS": JAVA_OPTIONS,
            "PYSPARK_PYTHON": sys.executable,
        }
        with (self._logs / f"{address}.log").open("wb") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE if before else log}
            return subprocess.Popen(command, 0, env=os.environ | settings, stderr=log, **pipes)


def _ip(*words):
    return subprocess.run(["ip", *words], check=True, stdout=subprocess.PIPE).stdout
