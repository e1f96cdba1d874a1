"""Writes and reads topics, for the tests, the benchmarks and the kills."""

import json

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition


def producer(broker, **settings):
    return Producer({"bootstrap.servers": broker.address, "log_level": 0, **settings})


def send(broker, topic, partition, *values, **more):
    own = producer(broker)
    for value in values:
        text = json.dumps(value) if isinstance(value, dict) else value
        own.produce(topic, text, partition=partition, **more)
    assert own.flush(60) == 0


def consumer(broker, **settings):
    own = {"bootstrap.servers": broker.address, "group.id": "tests", "log_level": 0}
    return Consumer({**own, "enable.auto.commit": False, "fetch.wait.max.ms": 20, **settings})


def committed_values(broker, topic):
    """Of a topic with one partition, as a `read_committed` reader sees them."""
    reader, values = consumer(broker, **{"enable.partition.eof": True}), []
    reader.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])
    while not (error := (message := reader.poll(60)).error()):
        values.append(json.loads(message.value()))
    reader.close()
    assert error.code() == KafkaError._PARTITION_EOF
    return values
