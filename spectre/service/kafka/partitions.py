"""The partitions that are read: how far, and whether each has anything to read.

A position is the next offset, and the id of the topic, which tells it from a later one of its name.
"""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from spectre.service.kafka.cluster import Cluster, Partition, Topic
from spectre.service.parts import State

_FROM_THE_END = ("latest", "largest", "end")


@dataclass
class _Progress:
    topic_id: str
    offset: int
    heard: float = field(default_factory=time.monotonic)
    """When it last gave a record."""


def name_of(partition: Partition) -> str:
    return "{}/{}".format(*partition)


def partition_named(name: str) -> Partition:
    topic, _, number = name.rpartition("/")
    return topic, int(number)


class Partitions:
    def __init__(self, cluster: Cluster, stored: Mapping[str, State], patience: float) -> None:
        """One that has given nothing for `patience` seconds is idle, if it has nothing more."""
        self._cluster, self._stored, self._patience = cluster, dict(stored), patience
        self._own: dict[Partition, _Progress] = {}
        self._moved: set[Partition] = set()
        self._topic_ids: dict[str, str] = {}
        self.lag: dict[str, int] = {}

    def offset(self, partition: Partition) -> int:
        return self._own[partition].offset

    def move(self, partition: Partition, offset: int, *, has_records: bool) -> None:
        own = self._own[partition]
        if own.offset != offset:
            own.offset = offset
            self._moved.add(partition)
        if has_records:
            own.heard = time.monotonic()

    def take_positions(self) -> dict[str, State]:
        moved, self._moved = self._moved, set()
        own = ((name_of(each), self._own[each]) for each in moved)
        return {name: {"offset": x.offset, "topic": x.topic_id} for name, x in own}

    def review(self) -> tuple[list[Partition], list[Partition]]:
        """Gives the partitions that are new, and those whose topic was deleted and made again."""
        topics = self._cluster.topics()
        every = [(name, number) for name, x in topics.items() for number in range(x.partitions)]
        ends = self._cluster.ends(every)
        new = [each for each in every if each not in self._own]
        starts = self._cluster.starts(new)
        policy = self._cluster.settings.client.get("auto.offset.reset")
        for each in new:
            self._own[each] = self._begun(
                each, topics, ends if policy in _FROM_THE_END else starts, starts
            )
            self._moved.add(each)
        self._topic_ids = {name: topic.id for name, topic in topics.items()}
        self.lag = {name_of(each): max(0, ends[each] - self._own[each].offset) for each in every}
        return new, [x for x in every if self._own[x].topic_id != self._topic_ids[x[0]]]

    def restart(self, partition: Partition, offset: int) -> None:
        self._own[partition] = _Progress(self._topic_ids[partition[0]], offset)
        self._moved.add(partition)

    def awaited(self) -> dict[str, bool]:
        """The broker is asked after the records in hand were fetched, so none lies before them."""
        quiet = [
            x for x, own in self._own.items() if time.monotonic() - own.heard >= self._patience
        ]
        ends = self._cluster.ends(quiet)
        return {name_of(x): x not in ends or ends[x] > own.offset for x, own in self._own.items()}

    def all_awaited(self) -> dict[str, bool]:
        return dict.fromkeys(map(name_of, self._own), True)

    def are_read(self) -> bool:
        return all(end <= self.offset(x) for x, end in self._cluster.ends(self._own).items())

    def _begun(
        self,
        partition: Partition,
        topics: Mapping[str, Topic],
        chosen: Mapping[Partition, int],
        starts: Mapping[Partition, int],
    ) -> _Progress:
        """A partition that was added to a known topic is read whole, whatever the user chose."""
        if stored := self._stored.get(name_of(partition)):
            return _Progress(stored["topic"], stored["offset"])
        topic = partition[0]
        is_known = topic in self._topic_ids or name_of((topic, 0)) in self._stored
        return _Progress(topics[topic].id, (starts if is_known else chosen)[partition])
