"""Writes each match to a topic as JSON, with its first column as the key.

With a checkpoint, matches are written ahead in numbered batches. Each batch is one transaction,
which also stores its number, as the offset of a consumer group. A new producer first settles any
transaction that the last one left open, so that number then tells whether the batch is out.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

import pyarrow as pa
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition

from spectre.engine.arrow import from_ipc, to_ipc
from spectre.engine.spelling import json_objects, to_text
from spectre.service.kafka.cluster import AwayError, Cluster
from spectre.service.parts import Sink, State, Voice

_MESSAGES = pa.schema({"key": pa.string(), "value": pa.string()})
_ROWS_AT_ONCE = 1 << 16
_PATIENCE_SECONDS = 10
_PAUSE_SECONDS = 0.1
_DEFAULTS = {"linger.ms": 0, "compression.type": "lz4", "retry.backoff.ms": 10}


class _TopicSink(Sink):
    def __init__(self, cluster: Cluster, should_stop: Callable[[], bool]) -> None:
        self._cluster, self._should_stop = cluster, should_stop
        (self._topic,) = cluster.address.topics

    @property
    def trouble(self) -> str | None:  # type: ignore[override]
        return self._cluster.trouble

    def _pause(self, fate: str) -> None:
        if self._should_stop():
            raise self._cluster.error(f"stopped while the broker was away; {fate}")
        time.sleep(_PAUSE_SECONDS)

    def _produce(self, producer: Producer, topic: str, messages: pa.Table) -> None:
        for key, value in zip(*(column.to_pylist() for column in messages.columns), strict=True):
            while True:
                try:
                    producer.produce(topic, value, key)
                    break
                except BufferError:
                    if not producer.poll(_PAUSE_SECONDS) and self._should_stop():
                        self._pause("a restart sends its matches again")

    def _check(self, error: KafkaError) -> None:
        """Raises if it is no use to try again."""
        if error.code() == KafkaError.MSG_SIZE_TOO_LARGE:
            raise self._cluster.error(
                "a match is too large for a message; raise message.max.bytes in --kafka-config, "
                "and max.message.bytes of the topic"
            )
        if error.code() == KafkaError.INVALID_RECORD:
            raise self._cluster.error(f"the topic refuses a match: {error.str()}")
        self._cluster.on_failure(error)


class KafkaSink(_TopicSink):
    """Without transactions. After a crash it repeats what followed the checkpoint."""

    def __init__(self, cluster: Cluster, should_stop: Callable[[], bool]) -> None:
        super().__init__(cluster, should_stop)
        self._failure: KafkaError | None = None
        fixed = {"on_delivery": self._on_failure, "delivery.report.only.error": True}
        defaults = {**_DEFAULTS, "enable.idempotence": True, "message.timeout.ms": 0}
        self._producer = cluster.client(Producer, defaults, fixed)

    def open(self, state: State | None) -> None:
        super().open(state)
        while not self._is_there():
            self._pause("nothing was read")

    def write(self, rows: pa.Table) -> None:
        try:
            self._produce(self._producer, self._topic, _as_messages(rows))
        except KafkaException as error:
            self._failure = error.args[0]
        self._producer.poll(0)
        self._raise_failure()

    def flush(self) -> None:
        while self._producer.flush(1):
            if not self._is_there():
                self._pause("a restart from a checkpoint sends its matches again")
        self._raise_failure()
        self._cluster.on_success()

    def close(self) -> None:
        del self._producer

    def _is_there(self) -> bool:
        try:
            self._cluster.topics()
        except AwayError:
            return False
        self._cluster.on_success()
        return True

    def _on_failure(self, error: KafkaError | None, _: object) -> None:
        self._failure = self._failure or error

    def _raise_failure(self) -> None:
        if self._failure:
            self._check(self._failure)
            raise self._cluster.error(f"a match was not delivered: {self._failure.str()}")


class ExactKafkaSink(_TopicSink):
    kind = "topic"

    def __init__(
        self, cluster: Cluster, name: str, should_stop: Callable[[], bool], voice: Voice
    ) -> None:
        super().__init__(cluster, should_stop)
        self._name, self._voice = cluster.settings.client.get("transactional.id", name), voice
        self._producer: Producer | None = None
        self._group: Any = None
        self._failure: KafkaError | None = None
        self._batch = 0
        self._is_restarting = True
        self._waiting: list[pa.Table] = []
        self._prepared: pa.Table | None = None

    def open(self, state: State | None) -> None:
        own = state if state and state.get("kind") == self.kind else {}
        is_same = own.get("topic") == self._topic
        super().open(state if is_same or not own else {**own, "kind": f"topic {own['topic']}"})
        self._batch = own["batch"] if is_same else 0
        self._deliver(from_ipc(own["pending"]) if own.get("pending") else None)

    def write(self, rows: pa.Table) -> None:
        if rows.num_rows:
            self._waiting.append(_as_messages(rows))
            self.undelivered += self._waiting[-1].nbytes

    def prepare(self) -> State:
        self._prepared = pa.concat_tables(self._waiting) if self._waiting else None
        self._batch += bool(self._waiting)
        self._waiting, self.undelivered = [], 0
        pending = to_ipc(self._prepared) if self._prepared else b""
        return {"kind": self.kind, "topic": self._topic, "batch": self._batch, "pending": pending}

    def commit(self) -> None:
        if self._prepared:
            self._deliver(self._prepared)

    def close(self) -> None:
        self._producer = None

    def _deliver(self, messages: pa.Table | None) -> None:
        while True:
            try:
                is_out = self._producer is None and self._connect(is_pending=bool(messages))
                if messages and not is_out:
                    self._send(messages)
                return self._cluster.on_success()
            except KafkaException as failure:
                error, self._producer = failure.args[0], None
                if error.code() == KafkaError._FENCED and error.fatal():
                    message = f"another producer has taken over the transactional.id {self._name}"
                    raise self._cluster.error(message) from None
                self._check(error if self._failure is None else self._failure)
            except AwayError:
                self._producer = None
            self._pause("the checkpoint keeps its matches for the next run")

    def _connect(self, *, is_pending: bool) -> bool:
        """Whether the batch in hand is out."""
        self._cluster.topics()
        self._failure = None
        fixed = {"on_delivery": self._on_failure, "delivery.report.only.error": True}
        producer = self._cluster.client(
            Producer, _DEFAULTS, {**fixed, "transactional.id": self._name}
        )
        producer.init_transactions(_PATIENCE_SECONDS)
        own = {"group.id": f"{self._name}-sent", "isolation.level": "read_committed"}
        with closing(self._cluster.client(Consumer, {}, own)) as group:
            (stored,) = group.committed([TopicPartition(self._topic, 0)], _PATIENCE_SECONDS)
            self._group = group.consumer_group_metadata()
        if stored.error:
            raise KafkaException(stored.error)
        self._producer, last = producer, max(stored.offset, 0)
        is_restart, self._is_restarting = self._is_restarting, False
        if (
            is_restart
            and self._batch
            and (last > self._batch or (is_pending and last < self._batch - 1))
        ):
            cause = "the checkpoint is older than it" if last else "it has forgotten this stream"
            self._voice.warn(f"{self._cluster.address}: {cause}, so matches may come again")
        if not is_pending or last > self._batch:
            self._batch = max(self._batch, last)
        return last >= self._batch

    def _send(self, messages: pa.Table) -> None:
        assert self._producer is not None
        self._producer.begin_transaction()
        self._produce(self._producer, self._topic, messages)
        number = [TopicPartition(self._topic, 0, self._batch)]
        self._producer.send_offsets_to_transaction(number, self._group, _PATIENCE_SECONDS)
        self._producer.commit_transaction(_PATIENCE_SECONDS + len(messages) / 10_000)

    def _on_failure(self, error: KafkaError | None, _: object) -> None:
        self._failure = self._failure or error


def _as_messages(rows: pa.Table) -> pa.Table:
    batches = [
        pa.record_batch(
            [to_text(x.column(0)), json_objects(x.schema.names, x.columns, len(x))],
            schema=_MESSAGES,
        )
        for x in rows.to_batches(_ROWS_AT_ONCE)
        if len(x)
    ]
    return pa.Table.from_batches(batches, _MESSAGES)
