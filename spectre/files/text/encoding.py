"""Turns the bytes of a text, as they come, into UTF-8. What cannot be decoded stays invalid."""

from __future__ import annotations

import codecs
import re
from collections.abc import Callable
from typing import Any

from spectre.errors import DataError
from spectre.files.places import LineError
from spectre.files.text.records import end_of_lines

_HEAD_BYTES = 4096
_WESTERN = "cp1252"
# A few accents cannot tell the other legacy encodings apart, so those have to be named.
_CANDIDATES = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", _WESTERN]
# A detector takes any bytes for Western text. But whole words of high bytes are another script, a
# UTF-8 sequence is UTF-8, no word begins with 0xff, and five bytes have no meaning.
_NOT_WESTERN = re.compile(
    rb"[\x80-\xff]{4}|[\xc2-\xd4][\x80-\xbf]|[\xe2-\xe9][\x80-\xbf]{2}|\xff(?<![A-Za-z].)"
    rb"|[\x81\x8d\x8f\x90\x9d]"
)
_TELLING = re.compile(rb"[^\x01-\x7f][^\r\n]*")
_MARK_INVALID = "spectre.invalid"
codecs.register_error(_MARK_INVALID, lambda error: ("\udcff", getattr(error, "end", 0)))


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

    @property
    def _is_certain(self) -> bool:
        return self._is_named or self.encoding not in (None, _WESTERN)

    def decode(self, data: bytes, is_last: bool) -> bytes:
        if self._is_certain:
            return self._transcode(data, is_last)
        data = self.held + data
        end = len(data) if is_last else end_of_lines(data)
        lines, self.held = data[:end], data[end:]
        if self.encoding is None and not (lines.isascii() and b"\0" not in lines):
            self._use(self._detect(lines))
        self._has_begun |= bool(lines)
        if self.encoding is None:
            return lines
        if self._is_certain:
            self.held = b""
            return self._transcode(data, is_last)
        if not _NOT_WESTERN.search(lines):
            return self._transcode(lines, is_last)
        each = lines.splitlines(keepends=True)
        return b"".join(x if _NOT_WESTERN.search(x) else self._transcode(x, True) for x in each)

    def fault(self, text: bytes) -> str | None:
        """Why this part of the result is not text."""
        try:
            text.isascii() or text.decode()
        except UnicodeDecodeError as error:
            is_marked = self._decoder and self._is_certain
            byte = "a byte" if is_marked else f"the byte 0x{text[error.start]:02x}"
            return (
                f"{byte} is not {self.encoding if is_marked else 'utf-8'}; "
                "name the file's encoding with --encoding, such as --encoding cp1251"
            )
        return None

    def save(self) -> dict[str, Any]:
        begun, mode = self._decoder.getstate() if self._decoder else (b"", 0)
        return {"encoding": self.encoding, "mode": mode, "held": (self.held + begun).hex()}

    def load(self, saved: dict[str, Any], has_begun: bool) -> bytes:
        """Gives what it can decode of the bytes that were held."""
        self._has_begun = has_begun
        self._use(self.encoding or saved["encoding"])
        if self._decoder and self.encoding == saved["encoding"]:
            self._decoder.setstate((b"", saved["mode"]))
        return self.decode(bytes.fromhex(saved["held"]), is_last=False)

    def _use(self, encoding: str | None) -> None:
        self.encoding = encoding and codecs.lookup(encoding).name
        self._decoder = None
        if self.encoding and self.encoding not in ("utf-8", "utf-8-sig"):
            self._decoder = codecs.getincrementaldecoder(self.encoding)(_MARK_INVALID)

    def _detect(self, lines: bytes) -> str:
        telling = _TELLING.search(lines)
        assert telling
        is_utf8 = not self.fault(telling[0])
        if is_utf8 and (self._has_begun or b"\0" not in lines[:_HEAD_BYTES]):
            return "utf-8"
        found: str | None = _WESTERN
        if not self._has_begun:
            import chardet

            head = lines[: min(len(lines) // 4 * 4, _HEAD_BYTES)] or lines  # Whole characters.
            found = chardet.detect(head, include_encodings=_CANDIDATES)["encoding"]
        if found is None and self.fault(lines):
            raise NotTextError("this is neither text, Parquet nor Arrow", self._name)
        if found and codecs.lookup(found).name != _WESTERN:
            return found
        if is_utf8 or _NOT_WESTERN.search(telling[0]):
            return "utf-8"
        self._note(f"{self._name}: not UTF-8, so read as Windows-1252; --encoding names another")
        return _WESTERN

    def _transcode(self, data: bytes, is_last: bool) -> bytes:
        if self._decoder is None:
            return data
        return self._decoder.decode(data, is_last).encode(errors="surrogateescape")


def decode_text(name: str, data: bytes) -> str:
    """All of a small file, such as a query."""
    decoder = Decoder(name, None, lambda _: None)
    text = decoder.decode(data, is_last=True)
    for number, line in enumerate(text.splitlines(), 1):
        if fault := decoder.fault(line):
            raise LineError(fault, name, number)
    return text.decode("utf-8-sig")
