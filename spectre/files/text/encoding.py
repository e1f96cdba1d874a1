"""Turns the bytes of a text, as they come, into UTF-8. What cannot be decoded stays invalid."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable
from typing import Any

import pyarrow as pa

from spectre.errors import DataError
from spectre.files.places import LineError
from spectre.files.text.records import end_of_lines
from spectre.files.values.text import matches

_WESTERN = "cp1252"
# A few accents cannot tell the other legacy encodings apart, so those have to be named.
_CANDIDATES = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", _WESTERN]
_LEAST_HEAD, _MOST_HEAD = 16, 4096
_FIRST_TELLING_LINE = re.compile(rb"[^\x01-\x7f][^\r\n]*")
# A detector takes any bytes for Western text. But whole words of high bytes are another script, a
# UTF-8 sequence is UTF-8, no word begins with 0xff, and five bytes have no meaning.
_NOT_WESTERN = (
    r"[\x80-\xff]{4}|[\xc2-\xd4][\x80-\xbf]|[\xe2-\xe9][\x80-\xbf]{2}|(^|[^A-Za-z])\xff"
    r"|[\x81\x8d\x8f\x90\x9d]"
)
_KEEP_INVALID = "spectre.invalid"
codecs.register_error(_KEEP_INVALID, lambda error: ("\udcff", getattr(error, "end", 0)))


class NotTextError(DataError):
    pass


class Decoder:
    """Unless it is named, the encoding is that of the first line that is not plain ASCII."""

    def __init__(self, name: str, encoding: str | None, note: Callable[[str], None]) -> None:
        self._name, self._note = name, note
        self._is_named = encoding is not None
        self._has_begun = False
        self.held = b""
        """The start of a line whose encoding is not certain."""
        self._use(encoding)

    def decode(self, data: bytes, is_last: bool) -> bytes:
        data, self.held = self.held + data, b""
        if not self._is_certain:
            is_short = not self._has_begun and len(data) < _LEAST_HEAD and b"\0" in data
            end = len(data) if is_last else 0 if is_short else end_of_lines(data)
            self._use(self._encoding or self._detect(data, end))
            self._has_begun |= end > 0
            if not self._is_certain:
                data, self.held = data[:end], data[end:]
        if self._decoder and not self._is_certain and _is_not_western([data])[0]:
            lines = data.splitlines(keepends=True)
            pairs = zip(lines, _is_not_western(lines), strict=True)
            return b"".join(line if other else self._as_utf8(line, True) for line, other in pairs)
        return self._as_utf8(data, is_last)

    def fault(self, text: bytes) -> str | None:
        """Why this part of the result is not text."""
        try:
            if not text.isascii():
                text.decode()
        except UnicodeDecodeError as error:
            fault = f"the byte 0x{text[error.start]:02x} is not utf-8"
            if self._decoder and self._is_certain:
                fault = f"a byte is not {self._encoding}"
            return f"{fault}; name the file's encoding with --encoding, such as --encoding cp1251"
        return None

    def save(self) -> dict[str, Any]:
        begun, mode = self._decoder.getstate() if self._decoder else (b"", 0)
        return {"encoding": self._encoding, "mode": mode, "held": (self.held + begun).hex()}

    def load(self, saved: dict[str, Any], has_begun: bool) -> None:
        self._has_begun, self.held = has_begun, bytes.fromhex(saved["held"])
        self._use(self._encoding or saved["encoding"])
        if self._decoder and self._encoding == saved["encoding"]:
            self._decoder.setstate((b"", saved["mode"]))

    @property
    def _is_certain(self) -> bool:
        return self._is_named or self._encoding not in (None, _WESTERN)

    def _use(self, encoding: str | None) -> None:
        self._encoding = encoding and codecs.lookup(encoding).name
        self._decoder = None
        if self._encoding and not self._encoding.startswith("utf-8"):
            self._decoder = codecs.getincrementaldecoder(self._encoding)(_KEEP_INVALID)

    def _detect(self, data: bytes, end: int) -> str | None:
        """From the whole lines, which end there. `None` if they are plain ASCII."""
        is_plain = data.isascii() and b"\0" not in data
        if is_plain or not (telling := _FIRST_TELLING_LINE.search(data, 0, end)):
            return None
        is_utf8 = not self.fault(telling[0])
        head = data[:_MOST_HEAD].rstrip(b"\0")
        head = head[: len(head) // 4 * 4] or data  # Whole characters, and no padding.
        if not self._has_begun and (b"\0" in head or not is_utf8):
            import chardet

            guess = chardet.detect(head, include_encodings=_CANDIDATES)
            found = guess["encoding"]
            if found is None and self.fault(data[:end]):
                raise NotTextError("this is neither text, Parquet nor Arrow", self._name)
            if found and guess["confidence"] > 0.5 and codecs.lookup(found).name != _WESTERN:
                return found
        if is_utf8 or _is_not_western([data[max(0, telling.start() - 1) : telling.end()]])[0]:
            return "utf-8"
        self._note(f"{self._name}: not UTF-8, so read as Windows-1252; --encoding names another")
        return _WESTERN

    def _as_utf8(self, data: bytes, is_last: bool) -> bytes:
        if self._decoder is None:
            return data
        return self._decoder.decode(data, is_last).encode(errors="surrogateescape")


def _is_not_western(texts: list[bytes]) -> list[bool]:
    return list(matches(pa.array(texts, pa.binary()), _NOT_WESTERN).to_pylist())


def decode_text(name: str, data: bytes) -> str:
    """All of a small file, such as a query."""
    decoder = Decoder(name, None, lambda _: None)
    text = decoder.decode(data, is_last=True)
    for number, line in enumerate(text.splitlines(), 1):
        if fault := decoder.fault(line):
            raise LineError(fault, name, number)
    return text.decode("utf-8-sig")
