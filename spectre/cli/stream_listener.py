"""`spectre stream --listen`: any number of TCP connections, each a channel of its own."""

from __future__ import annotations

import selectors
import socket

import click

from spectre.cli.stream_inputs import READ_BYTES, Channel, Input, Lines
from spectre.cli.terminal import tell
from spectre.errors import DataError
from spectre.files.places import LineError

_MOST_CONNECTIONS = 256


class Listener(Input):
    def __init__(self, address: str, longest_line: int) -> None:
        super().__init__(longest_line)
        host, _, port = address.rpartition(":")
        host = host.strip("[]") or "127.0.0.1"
        if not (port.isascii() and port.isdigit() and int(port) < 1 << 16):
            raise click.UsageError(f"--listen takes a port, or HOST:PORT, not {address!r}")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._server = socket.create_server((host, int(port)), family=family)
        except OSError as error:
            raise DataError(f"cannot listen on {address}: {error.strerror}") from None
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._server, selectors.EVENT_READ)
        self._pending: dict[socket.socket, tuple[Channel, bytes]] = {}
        tell("note: listening on {}:{}".format(*self._server.getsockname()[:2]))

    def read(self, seconds: float) -> list[Lines]:
        ready = {key.fileobj for key, _ in self._selector.select(seconds)}
        found = []
        for connection in [each for each in self._pending if each in ready]:
            found += self._receive(connection)
        if self._server in ready:
            connection, peer = self._server.accept()
            self._pending[connection] = Channel("connection from {}:{}".format(*peer[:2])), b""
            self._selector.register(connection, selectors.EVENT_READ)
            if len(self._pending) == _MOST_CONNECTIONS:
                self._selector.unregister(self._server)
        return found

    def rest(self) -> list[Lines]:
        return [lines for each in list(self._pending) for lines in self._take(each, b"")]

    def close(self) -> None:
        self._selector.close()
        for each in [*self._pending, self._server]:
            each.close()

    def _receive(self, connection: socket.socket) -> list[Lines]:
        try:
            return self._take(connection, connection.recv(READ_BYTES // len(self._pending)))
        except OSError as error:
            channel, pending = self._pending[connection]
            lost = f", and with it the start of line {channel.lines + 1}" if pending else ""
            tell(f"warning: {channel.name}: lost{lost}: {error.strerror}")
            self._drop(connection)
            return []

    def _take(self, connection: socket.socket, data: bytes) -> list[Lines]:
        channel, pending = self._pending[connection]
        found: list[Lines] = []
        try:
            found, pending = self._cut(channel, pending + data, is_last=not data)
            self._cut(channel, pending, is_last=False)
        except LineError as error:
            tell(f"warning: {error}; the connection is closed")
            data = b""
        self._pending[connection] = channel, pending
        if not data:
            self._drop(connection)
        return found

    def _drop(self, connection: socket.socket) -> None:
        if len(self._pending) == _MOST_CONNECTIONS:
            self._selector.register(self._server, selectors.EVENT_READ)
        del self._pending[connection]
        self._selector.unregister(connection)
        connection.close()
