"""Where a topic is, and the clients' settings. No message may show a secret among them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from spectre.errors import DataError
from spectre.files.places import LineError
from spectre.files.text.encoding import decode_text

SCHEME = "kafka://"
_ADDRESS = re.compile(r"(?P<brokers>[\w.:,\[\]-]+)/(?P<topics>[\w.-]+(,[\w.-]+)*)/?", re.ASCII)
_SETTING = re.compile(r"(?P<name>[a-z][\w.-]*)\s*[=:]\s*(?P<value>.*)", re.ASCII | re.IGNORECASE)
_SECRET = re.compile(r"password|passphrase|secret|token$|user\.info|jaas|key\.pem|bearer\.config")
_USER_IN_URL = re.compile(r"://([^/\s]+)@")
_OF_REGISTRY = ("schema.registry.", "basic.auth.", "bearer.auth.")


class Address(NamedTuple):
    brokers: str
    topics: tuple[str, ...]

    @classmethod
    def parse(cls, url: str) -> Address:
        if "@" in url or "?" in url:
            raise DataError("a Kafka address takes no credentials or options; see --kafka-config")
        if not (found := _ADDRESS.fullmatch(url[len(SCHEME) :])):
            raise DataError("a Kafka address is kafka://HOST:PORT/TOPIC[,TOPIC]", url)
        return cls(found["brokers"], tuple(dict.fromkeys(found["topics"].split(","))))

    def __str__(self) -> str:
        return f"{SCHEME}{self.brokers}/{','.join(self.topics)}"


def is_kafka(place: object) -> bool:
    return isinstance(place, str) and place[: len(SCHEME)].lower() == SCHEME


class Settings:
    def __init__(self, given: Mapping[str, object]) -> None:
        values = {x: str(y).lower() if isinstance(y, bool) else str(y) for x, y in given.items()}
        own = {name: x for name, x in values.items() if name.startswith(_OF_REGISTRY)}
        self.registry = {name.removeprefix(_OF_REGISTRY[0]): x for name, x in own.items()}
        self.client = {name: x for name, x in values.items() if name not in own}
        secrets = [x for name, x in values.items() if _SECRET.search(name.lower())]
        secrets += [user for x in values.values() for user in _USER_IN_URL.findall(x)]
        secrets += [x.partition(":")[2] for x in secrets]
        self._secrets = sorted(filter(None, set(secrets)), key=len, reverse=True)

    def __repr__(self) -> str:
        return f"<Kafka settings: {', '.join([*self.client, *self.registry])}>"

    @classmethod
    def read(cls, path: str) -> Settings:
        try:
            text = decode_text(path, Path(path).read_bytes())
        except OSError as error:
            raise DataError(f"cannot be read: {error.strerror}", path) from None
        values = {}
        for number, line in enumerate(map(str.strip, text.splitlines()), 1):
            if found := _SETTING.fullmatch(line):
                values[found["name"]] = found["value"]
            elif line and not line.startswith(("#", "!")):
                raise LineError("a setting is written name=value", path, number)
        return cls(values)

    def scrubbed(self, text: object) -> str:
        shown = str(text)
        for secret in self._secrets:
            shown = shown.replace(secret, "***")
        return shown
