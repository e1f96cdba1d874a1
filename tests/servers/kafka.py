"""One Kafka broker that is its own controller, and Spark's connector for it."""

import os
import socket
import subprocess
from contextlib import ExitStack, contextmanager

from confluent_kafka.admin import AdminClient, NewTopic

from tests.servers.maven import jars

BROKER = "org.apache.kafka:kafka_2.13:4.1.0"
_SETTINGS = """process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{control}
controller.listener.names=CONTROLLER
controller.quorum.voters=1@127.0.0.1:{control}
log.dirs={folder}/log
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
auto.create.topics.enable=false
"""


def spark_connector():
    """The value of `spark.jars`."""
    import pyspark

    scala = "2.12" if pyspark.__version__.startswith("3.") else "2.13"
    connector = f"org.apache.spark:spark-sql-kafka-0-10_{scala}:{pyspark.__version__}"
    return ",".join(jars(connector, without=["org.apache.hadoop", "org.scala-lang", "org.slf4j"]))


@contextmanager
def running_kafka(folder, **partitions_by_topic):
    """Gives its address."""
    with ExitStack() as probes:
        servers = [probes.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
        port, control = (each.getsockname()[1] for each in servers)
    settings = folder / "server.properties"
    settings.write_text(_SETTINGS.format(port=port, control=control, folder=folder))
    java = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", os.pathsep.join(jars(BROKER))]
    with (folder / "kafka.log").open("wb") as log:
        output = {"stdout": log, "stderr": log}
        storage = ["kafka.tools.StorageTool", "format", "-t", "A" * 21 + "Q", "-c", settings]
        subprocess.run([*java, *storage], check=True, **output)
        with subprocess.Popen([*java, "kafka.Kafka", settings], **output) as broker:
            try:
                address = f"127.0.0.1:{port}"
                admin = AdminClient({"bootstrap.servers": address, "log_level": 0})
                topics = [NewTopic(name, count) for name, count in partitions_by_topic.items()]
                for made in admin.create_topics(topics, request_timeout=120).values():
                    made.result()
                del admin
                yield address
            finally:
                broker.kill()
