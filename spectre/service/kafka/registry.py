"""Turns a value that names its schema in a registry into JSON, which is then read as any other."""

from __future__ import annotations

import datetime as dt
import json
from http import HTTPStatus

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.error import SchemaRegistryError
from confluent_kafka.serialization import MessageField, SerializationContext

from spectre.errors import DataError
from spectre.service.kafka.cluster import AwayError
from spectre.service.kafka.settings import Settings

_HEAD_BYTES = 5
_REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
_MOST_SCHEMAS = 10_000


class Registry:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        given = {
            name: int(x) if x.isdigit() and "auth" not in name else x
            for name, x in settings.registry.items()
        }
        given.pop("basic.auth.credentials.source", None)  # Only Java's client needs it.
        try:
            self._client = SchemaRegistryClient({"timeout": 5, "max.retries": 0, **given})
        except (TypeError, ValueError) as error:
            raise DataError(
                settings.scrubbed(f"a setting of the registry is wrong: {error}")
            ) from None
        self._avro = AvroDeserializer(self._client)
        self._kinds: dict[int, str | None] = {}

    def as_json(self, value: bytes, topic: str) -> bytes:
        """Raises `ValueError` if the value is at fault, and `AwayError` if the registry is."""
        number = int.from_bytes(value[1:_HEAD_BYTES], "big")
        if number not in self._kinds:
            self._kinds = self._kinds if len(self._kinds) < _MOST_SCHEMAS else {}
            self._kinds[number] = self._kind_of(number)
        if (kind := self._kinds[number]) == "JSON":
            return value[_HEAD_BYTES:]
        if kind != "AVRO":
            fault = "is not in the registry" if kind is None else f"is {kind}, and not Avro or JSON"
            raise ValueError(f"its schema, {number}, {fault}")
        try:
            decoded = self._avro(value, SerializationContext(topic, MessageField.VALUE))
        except Exception as error:  # The decoder raises whatever the bytes lead it to.
            if type(error).__module__.startswith("http") or isinstance(error, SchemaRegistryError):
                raise self._away(error) from None
            raise ValueError(f"it is not Avro of the schema {number}: {error!r}") from None
        return json.dumps(decoded, default=_as_text).encode()

    def _kind_of(self, number: int) -> str | None:
        try:
            return str(self._client.get_schema(number).schema_type or "AVRO")
        except Exception as error:  # Each release of the client has another HTTP library.
            if getattr(error, "http_status_code", None) == HTTPStatus.NOT_FOUND:
                return None
            raise self._away(error) from None

    def _away(self, error: Exception) -> Exception:
        message = self._settings.scrubbed(f"the schema registry: {error}")
        is_refused = getattr(error, "http_status_code", None) in _REFUSALS
        return DataError(f"{message}; see --kafka-config") if is_refused else AwayError(message)


def _as_text(value: object) -> str:
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    return value.hex() if isinstance(value, bytes) else str(value)
