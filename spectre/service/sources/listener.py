"""Any number of TCP connections. They cannot be read again."""

from __future__ import annotations

import selectors
import socket
from collections.abc import Callable

from spectre.errors import DataError
from spectre.files.text.reader import Setup, TextReader
from spectre.files.text.records import Records
from spectre.service.parts import Delivery, Source

_MOST_CONNECTIONS = 256
_RECEIVED_BYTES = 4 << 20


class Listener(Source):
    kind = "socket"

    def __init__(self, host: str, port: int, setup: Setup, warn: Callable[[str], None]) -> None:
        self._setup, self._warn = setup, warn
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._server = socket.create_server((host, port), family=family)
        except OSError as error:
            raise DataError(f"cannot listen on {host}:{port}: {error.strerror}") from None
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._server, selectors.EVENT_READ)
        self._readers: dict[socket.socket, TextReader] = {}
        setup.note("listening on {}:{}".format(*self._server.getsockname()[:2]))

    def read(self, seconds: float) -> Delivery:
        ready = {key.fileobj for key, _ in self._selector.select(seconds)}
        found = []
        for connection in [each for each in self._readers if each in ready]:
            found += self._receive(connection)
        if self._server in ready:
            connection, peer = self._server.accept()
            name = "connection from {}:{}".format(*peer[:2])
            self._readers[connection] = TextReader(name, self._setup)
            self._selector.register(connection, selectors.EVENT_READ)
            if len(self._readers) == _MOST_CONNECTIONS:
                self._selector.unregister(self._server)
        return Delivery(found)

    def rest(self) -> Delivery:
        return Delivery([x for each in list(self._readers) for x in self._take(each, b"")])

    def close(self) -> None:
        self._selector.close()
        for each in [*self._readers, self._server]:
            each.close()

    def _receive(self, connection: socket.socket) -> list[Records]:
        try:
            return self._take(connection, connection.recv(_RECEIVED_BYTES // len(self._readers)))
        except OSError as error:
            reader = self._readers[connection]
            lost = f", and with it all from line {reader.lines + 1} on" if reader.waiting else ""
            self._warn(f"{reader.name}: lost{lost}: {error.strerror}")
            self._drop(connection)
            return []

    def _take(self, connection: socket.socket, data: bytes) -> list[Records]:
        """One bad sender must not stop the others."""
        reader, found = self._readers[connection], []
        try:
            found = reader.read(data, is_last=not data)
            if reader.overlong:
                raise reader.overlong
        except DataError as error:
            self._warn(f"{error}; the connection is closed")
            data = b""
        if not data:
            self._drop(connection)
        return found

    def _drop(self, connection: socket.socket) -> None:
        if len(self._readers) == _MOST_CONNECTIONS:
            self._selector.register(self._server, selectors.EVENT_READ)
        del self._readers[connection]
        self._selector.unregister(connection)
        connection.close()
