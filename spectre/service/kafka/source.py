"""Reads every partition of some topics. It joins no group: the checkpoint says where to go on."""

from __future__ import annotations

import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from spectre.files.text.records import BadRecord, Records, only_bad
from spectre.service.kafka.cluster import AwayError, Cluster, Partition
from spectre.service.kafka.partitions import Partitions, name_of, partition_named
from spectre.service.kafka.values import Values, stretches_of
from spectre.service.parts import Delivery, Source, State, Voice

_MOST_MESSAGES = 200_000
_REVIEW_SECONDS = 1.0
_DEFAULTS = {
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": 100,
    "queued.min.messages": _MOST_MESSAGES,
}
_FIXED = {
    "auto.offset.reset": "error",
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "enable.partition.eof": True,
}


class Reading(NamedTuple):
    group: str
    patience: float
    """The seconds for which a partition that has nothing to read still holds the watermark."""
    accepts_loss: bool


class KafkaSource(Source):
    kind, unit = "kafka", "offset"

    def __init__(self, cluster: Cluster, values: Values, reading: Reading, voice: Voice) -> None:
        self._cluster, self._values, self._reading, self._voice = cluster, values, reading, voice
        self._consumer = cluster.client(Consumer, {**_DEFAULTS, "group.id": reading.group}, _FIXED)
        self._partitions = Partitions(cluster, {}, reading.patience)
        self._undecoded: list[Message] = []
        self._out_of_range: set[Partition] = set()
        self._paused: set[str] = set()
        self._committed: Mapping[str, State] = {}
        self._next_review = 0.0
        self.trouble = f"{cluster.address}: it has not answered yet"

    def open(self, positions: Mapping[str, State]) -> None:
        self._partitions = Partitions(self._cluster, positions, self._reading.patience)

    def read(self, seconds: float) -> Delivery:
        records: list[Records] = []
        inputs, is_read = None, False
        try:
            self._review(records)
            records += self._consume(seconds)
            inputs = self._partitions.awaited()
            is_read = not records and (not any(inputs.values()) or self._partitions.are_read())
            self.trouble = self._cluster.trouble
        except AwayError as error:
            if error.args and self.trouble != error.args[0]:
                self._voice.warn(f"{error}; waiting for it")
            self.trouble = str(error) or self._cluster.trouble
            self._next_review = 0
            time.sleep(0 if records else seconds)
        inputs = inputs or self._partitions.all_awaited()
        is_current = is_read and not any(inputs.values())
        return Delivery(records, self._partitions.take_positions(), inputs, is_read, is_current)

    def pause(self, inputs: Collection[str]) -> None:
        before, self._paused = self._paused, set(inputs)
        changes = self._consumer.pause, self._consumer.resume
        for change, names in zip(
            changes, (self._paused - before, before - self._paused), strict=True
        ):
            if names:
                change([TopicPartition(*partition_named(name)) for name in names])

    def commit(self, positions: Mapping[str, State]) -> None:
        """Only for those who watch the group's lag, so a failure does no harm."""
        if positions != self._committed:
            self._committed = positions
            own = ((partition_named(name), x["offset"]) for name, x in positions.items())
            topics = self._cluster.address.topics
            offsets = [TopicPartition(*x, offset) for x, offset in own if x[0] in topics]
            with suppress(KafkaException):
                self._consumer.commit(offsets=offsets, asynchronous=True)

    def close(self) -> None:
        self._consumer.close()

    def _review(self, losses: list[Records]) -> None:
        if time.monotonic() < self._next_review:
            return
        new, replaced = self._partitions.review()
        self._consumer.incremental_assign([self._at_its_offset(each) for each in new])
        self.lag = self._partitions.lag
        if lost := sorted({*replaced, *self._out_of_range}):
            starts, ends = self._cluster.starts(lost), self._cluster.ends(lost)
            for each in lost:
                losses += self._go_past_loss(each, starts[each], ends[each], each in replaced)
            self._out_of_range.clear()
        self._cluster.on_success()
        self._next_review = time.monotonic() + _REVIEW_SECONDS

    def _go_past_loss(
        self, partition: Partition, start: int, end: int, is_replaced: bool
    ) -> list[Records]:
        name, offset, loss = name_of(partition), self._partitions.offset(partition), None
        if is_replaced:
            loss = (
                f"its topic was deleted and made again; what it had from offset {offset} on is lost"
            )
        elif offset < start:
            loss = f"the offsets {offset} to {start - 1} were removed before they were read"
            loss += f", so up to {start - offset:,} events are lost"
        elif offset > end:
            loss, start = f"it ends at offset {end}, and was read up to {offset}", end
        if loss and not self._reading.accepts_loss:
            raise self._cluster.error(f"{name}: {loss}; --accept-loss goes on with what is there")
        self._partitions.restart(partition, start if loss else offset)
        self._consumer.incremental_unassign([TopicPartition(*partition)])
        self._consumer.incremental_assign([self._at_its_offset(partition)])
        return [only_bad(BadRecord(name, offset, loss, b""))] if loss else []

    def _at_its_offset(self, partition: Partition) -> TopicPartition:
        return TopicPartition(*partition, self._partitions.offset(partition))

    def _consume(self, seconds: float) -> list[Records]:
        """Messages wait here for as long as their schema cannot be had."""
        every = self._undecoded or self._consumer.consume(_MOST_MESSAGES, 0)
        if not every and (first := self._consumer.poll(seconds)) is not None:
            every = [first, *self._consumer.consume(_MOST_MESSAGES, 0)]
        self._undecoded = messages = every
        events: list[Message] = []
        if any(map(Message.error, every)):
            events = [each for each in every if each.error()]
            messages = [each for each in every if not each.error()]
        stretches = stretches_of(messages, self._cluster.address.topics)
        records = self._values.records(messages, stretches) if messages else []
        self._undecoded = []
        for partition, _, offsets in stretches:
            self._partitions.move(partition, int(offsets[-1]) + 1, has_records=True)
        for each in events:
            self._hear(each)
        return records

    def _hear(self, event: Message) -> None:
        error, partition = event.error(), (str(event.topic()), event.partition() or 0)
        assert error
        if error.code() == KafkaError._PARTITION_EOF:  # It may lie past a transaction's markers.
            offset = max(event.offset() or 0, self._partitions.offset(partition))
            self._partitions.move(partition, offset, has_records=False)
        elif error.code() == KafkaError._AUTO_OFFSET_RESET:
            self._out_of_range.add(partition)
            self._next_review = 0
        elif error.fatal():
            raise self._cluster.error(error.str())
        else:
            self._cluster.on_failure(error)
