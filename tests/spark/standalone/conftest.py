import os
import socket
import sys
import threading
import time
from contextlib import closing, suppress

import pytest

from spectre.spark import session
from spectre.spark.cluster.spark_cluster import SparkCluster
from tests.lake.conftest import bucket  # noqa: F401
from tests.servers.s3 import KEY, REGION, SECRET, running_s3
from tests.spark.standalone import machines
from tests.spark.standalone.machines import DRIVER


@pytest.fixture(scope="session")
def s3():
    if machines.INSIDE not in os.environ:
        pytest.skip("these need a network of their own: make test-standalone")
    machines.lay_network()
    with running_s3(DRIVER) as server:
        yield server


@pytest.fixture(scope="session")
def cluster(s3, tmp_path_factory):
    with closing(machines.Cluster(tmp_path_factory.mktemp("logs"))) as started:
        yield started


@pytest.fixture(scope="session")
def driver(cluster, s3):
    s3a = {
        "endpoint": f"http://{s3.address}",
        "endpoint.region": REGION,
        "path.style.access": True,
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": KEY,
        "secret.key": SECRET,
    }
    conf = {f"spark.hadoop.fs.s3a.{name}": value for name, value in s3a.items()}
    for role in ("driver", "executor"):
        conf[f"spark.{role}.extraClassPath"] = ":".join(machines.s3a_jars())
        conf[f"spark.{role}.extraJavaOptions"] = machines.JAVA_OPTIONS
    conf |= {"spark.sql.session.timeZone": "UTC", "spark.sql.shuffle.partitions": 2}
    conf |= {"spark.ui.enabled": False, "spark.shuffle.io.maxRetries": 0}
    cluster.add_worker(), cluster.add_worker()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_LOCAL_IP", DRIVER)
        patch.setenv("SPARK_LOCAL_HOSTNAME", DRIVER)
        started = session(machines.MASTER, conf=conf)
    yield started
    started.stop()


@pytest.fixture
def spark(driver, cluster):
    """With two workers, whatever became of the last test's."""
    while len(cluster.workers) < 2:
        cluster.add_worker()
    tracker, deadline = driver.sparkContext._jsc.statusTracker(), time.monotonic() + 300
    while {each.host() for each in tracker.getExecutorInfos()} != {DRIVER, *cluster.workers}:
        assert time.monotonic() < deadline, "the executors did not start"
        time.sleep(0.2)
    return driver


@pytest.fixture
def kill_my_worker(cluster):
    """For tasks to call. The first call kills the worker that it comes from, and no other does."""
    server, killed = socket.create_server((DRIVER, 0)), []
    address = server.getsockname()

    def listen():
        with server.accept()[0] as caller, server:
            killed.append(caller.getpeername()[0])
            cluster.kill(killed[0])

    def call():
        with suppress(ConnectionError), socket.create_connection(address) as connection:
            connection.recv(1)

    threading.Thread(target=listen, daemon=True).start()
    yield call
    assert killed, "no worker was killed"


@pytest.fixture
def kill_in_pass(kill_my_worker, monkeypatch):
    """Once one of its tasks has sent an output."""
    stage, stages = SparkCluster._stage, []

    def arm(number):
        def staged(cluster, frame, serve, *rest):
            def serve_and_die(batches):
                for batch in serve(batches):
                    yield batch
                    kill_my_worker()

            stages.append(serve)
            return stage(cluster, frame, serve_and_die if len(stages) == number else serve, *rest)

        monkeypatch.setattr(SparkCluster, "_stage", staged)

    return arm
