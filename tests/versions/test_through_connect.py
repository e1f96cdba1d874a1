"""The other tests of this folder, through a Spark Connect server in the JVM that ran them."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.versions.conftest import RELEASE, REMOTE


def serve(context, port):
    """Gives what stops it."""
    java = context._jvm
    service = java.org.apache.spark.sql.connect.service.SparkConnectService
    if RELEASE >= (4, 0):
        service.start(context._jsc.sc())
        return lambda: service.stop(java.scala.Option.empty(), java.scala.Option.empty())
    # The server of 3.5 would listen on every interface.
    netty = java.org.sparkproject.connect.grpc.netty.NettyServerBuilder
    builder = netty.forAddress(java.java.net.InetSocketAddress("127.0.0.1", port))
    return builder.addService(service(False)).build().start().shutdownNow


@pytest.mark.skipif(bool(REMOTE), reason="this is that run")
def test_all_of_it_passes_through_spark_connect(spark, connect_port):
    stop = serve(spark.sparkContext, connect_port)
    try:
        sockets = [s for jvm in psutil.Process().children() for s in jvm.net_connections()]
        assert all(s.laddr.ip.endswith("127.0.0.1") for s in sockets if s.status == "LISTEN")
        env = os.environ | {"SPECTRE_TEST_REMOTE": f"sc://127.0.0.1:{connect_port}"}
        command = [sys.executable, "-m", "pytest", "-q", "--tb=short", Path(__file__).parent]
        assert subprocess.run(command, env=env).returncode == 0
    finally:
        stop()
