"""`make test-versions` runs these on each Spark. The last runs them again, through Connect."""

import os
import socket
import sys

import pyspark
import pytest

import spectre.spark
from tests.servers.maven import jars

RELEASE = tuple(map(int, pyspark.__version__.split(".")[:2]))
REMOTE = os.environ.get("SPECTRE_TEST_REMOTE")
MASTER = REMOTE or "local[2]"


@pytest.fixture(scope="session")
def connect_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(scope="session")
def spark(connect_port):
    conf = {
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": 2,
        "spark.driver.memory": "2g",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # All of it runs only once.
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": connect_port,
    }
    if RELEASE < (4, 0) and not REMOTE:
        server = f"org.apache.spark:spark-connect_2.12:{pyspark.__version__}"
        (conf["spark.jars"],) = jars(server, without=["*"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)  # For the server's workers.
        session = spectre.spark.session(MASTER, conf=None if REMOTE else conf)
    assert ("connect" in type(session).__module__) == bool(REMOTE)
    yield session
    session.stop()
