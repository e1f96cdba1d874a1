"""One Kafka broker that is its own controller, and Spark's connector for it."""

import os
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

from confluent_kafka.admin import AdminClient, NewTopic

from tests.servers.maven import jars

BROKER = "org.apache.kafka:kafka_2.13:4.1.0"
PASSWORD = "only-for-tests"
_JAVA_OPTIONS = ["-Xmx512m", "-XX:TieredStopAtLevel=1"]
_SETTINGS = """process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://127.0.0.1:{0},SASL_PLAINTEXT://127.0.0.1:{1},CONTROLLER://127.0.0.1:{2}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT,\\
  CONTROLLER:PLAINTEXT
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:{2}
sasl.enabled.mechanisms=PLAIN
listener.name.sasl_plaintext.plain.sasl.jaas.config=\\
  org.apache.kafka.common.security.plain.PlainLoginModule required user_spectre="{password}";
log.dirs={folder}/topics
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=3000
auto.create.topics.enable=false
"""


def spark_connector():
    """The value of `spark.jars`."""
    import pyspark

    scala = "2.12" if pyspark.__version__.startswith("3.") else "2.13"
    connector = f"org.apache.spark:spark-sql-kafka-0-10_{scala}:{pyspark.__version__}"
    return ",".join(jars(connector, without=["org.apache.hadoop", "org.scala-lang", "org.slf4j"]))


class Broker:
    """It also listens on `secured`, for the user "spectre" with the password `PASSWORD`."""

    def __init__(self, folder):
        with ExitStack() as probes:
            free = [probes.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
            ports = [each.getsockname()[1] for each in free]
        self.address, self.secured = (f"127.0.0.1:{port}" for port in ports[:2])
        self._folder, self._settings = folder, folder / "server.properties"
        self._settings.write_text(_SETTINGS.format(*ports, folder=folder, password=PASSWORD))
        self._process = self._java("kafka.tools.StorageTool", "format", "-t", "A" * 21 + "Q", "-c")
        assert self._process.wait() == 0, (folder / "kafka.log").read_text()

    def start(self):
        self._process = self._java("kafka.Kafka")

    def kill(self):
        self._process.kill()
        self._process.wait()

    def admin(self):
        return AdminClient({"bootstrap.servers": self.address, "log_level": 0})

    def create(self, **partitions_by_topic):
        """Returns once they can be read."""
        admin, topics = self.admin(), [NewTopic(*each) for each in partitions_by_topic.items()]
        for made in admin.create_topics(topics, request_timeout=120).values():
            made.result()
        while not all(map(_has_leaders, map(admin.list_topics().topics.get, partitions_by_topic))):
            time.sleep(0.02)

    def _java(self, *words):
        java = ["java", *_JAVA_OPTIONS, "-cp", os.pathsep.join(jars(BROKER))]
        with (self._folder / "kafka.log").open("ab") as log:
            return subprocess.Popen([*java, *words, self._settings], stdout=log, stderr=log)


def _has_leaders(topic):
    return topic and topic.partitions and all(x.leader >= 0 for x in topic.partitions.values())


@contextmanager
def running_broker(folder):
    broker = Broker(folder)
    try:
        broker.start()
        yield broker
    finally:
        broker.kill()


@contextmanager
def running_kafka(folder, **partitions_by_topic):
    """Gives its address."""
    with running_broker(folder) as broker:
        broker.create(**partitions_by_topic)
        yield broker.address
