"""Makes the clients of one cluster, and tells a broker that is away from one that refuses."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, TypeVar

from confluent_kafka import (
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from spectre.errors import DataError
from spectre.service.kafka.settings import Address, Settings
from spectre.service.parts import Voice

_Client = TypeVar("_Client")
Partition = tuple[str, int]

_PATIENCE_SECONDS = 2.0
_DEFAULTS = {
    "client.id": "spectre",
    "log_level": "0",
    "reconnect.backoff.max.ms": "1000",
    "socket.nagle.disable": "true",
}
_REFUSALS = {
    KafkaError._AUTHENTICATION,
    KafkaError._SSL,
    KafkaError.SASL_AUTHENTICATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
}


class AwayError(Exception):
    """The cluster cannot answer now, and may later."""


class Topic(NamedTuple):
    id: str
    partitions: int


class Cluster:
    def __init__(self, address: Address, settings: Settings, voice: Voice) -> None:
        self.address, self.settings, self._voice = address, settings, voice
        self.trouble: str | None = None
        self._last_error: KafkaError | None = None
        self._has_answered = False
        self._admin = self.client(AdminClient, {}, {})

    def client(
        self,
        kind: Callable[..., _Client],
        defaults: Mapping[str, object],
        fixed: Mapping[str, object],
    ) -> _Client:
        given = {x: y for x, y in self.settings.client.items() if x != "transactional.id"}
        own = {"bootstrap.servers": self.address.brokers, "error_cb": self._on_error}
        try:
            return kind({**_DEFAULTS, **defaults, **given, **own, **fixed}, logger=self)
        except KafkaException as error:
            raise self.error(f"a setting is wrong: {error.args[0].str()}") from None

    def log(self, level: int, form: str, *values: object) -> None:
        """For the library, if the user asks for its log by `debug` or `log_level`."""
        self._voice.note(self.settings.scrubbed(form % values))

    def error(self, message: str) -> DataError:
        return DataError(self.settings.scrubbed(message), str(self.address))

    def topics(self) -> dict[str, Topic]:
        names = TopicCollection(list(self.address.topics))
        answers = self._admin.describe_topics(names, request_timeout=_PATIENCE_SECONDS)
        found = {name: self._answer(answer, name) for name, answer in answers.items()}
        return {name: Topic(str(x.topic_id), len(x.partitions)) for name, x in found.items()}

    def starts(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        return self._offsets(partitions, OffsetSpec.earliest())  # type: ignore[no-untyped-call]

    def ends(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """With the records of open transactions, which are yet to be read."""
        return self._offsets(partitions, OffsetSpec.latest())  # type: ignore[no-untyped-call]

    def on_failure(self, error: KafkaError) -> None:
        """Raises if waiting will not help. Credentials that have worked may be under renewal."""
        self._admin.poll(0)
        cause = self._last_error or error
        for each in (error, cause):
            if each.code() in _REFUSALS and (each is error or not self._has_answered):
                raise self.error(f"{each.str()}; see --kafka-config")
        if self.trouble is None:
            self.trouble = self.settings.scrubbed(f"{self.address}: {cause.str()}")
            self._voice.warn(f"{self.trouble}; waiting for the broker")

    def on_success(self) -> None:
        if self.trouble:
            self._voice.note(f"{self.address}: the broker is back")
        self.trouble, self._last_error, self._has_answered = None, None, True

    def close(self) -> None:
        del self._admin  # It refers to this, so nothing else would end its threads.

    def _offsets(self, partitions: Collection[Partition], which: Any) -> dict[Partition, int]:
        if not partitions:
            return {}
        answers = self._admin.list_offsets(
            {TopicPartition(*each): which for each in partitions},
            isolation_level=IsolationLevel.READ_UNCOMMITTED,
            request_timeout=_PATIENCE_SECONDS,
        )
        return {(x.topic, x.partition): self._answer(y, None).offset for x, y in answers.items()}

    def _answer(self, future: Any, topic: str | None) -> Any:
        try:
            return future.result()
        except KafkaException as failure:
            error = failure.args[0]
            # A broker that has just started may not know its topics yet.
            if (
                topic
                and error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART
                and not self._has_answered
            ):
                raise self.error(f"there is no topic {topic!r}") from None
            self.on_failure(error)
            raise AwayError from None

    def _on_error(self, error: KafkaError) -> None:
        is_refused = self._last_error is not None and self._last_error.code() in _REFUSALS
        if error.code() != KafkaError._ALL_BROKERS_DOWN and not is_refused:
            self._last_error = error
