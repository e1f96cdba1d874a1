"""The stored form of a stream. Every later release reads every version.

    magic (8 bytes), version (uint32), length of the whole (uint64), sections, SHA-256 of the rest

Each section is its length (uint64) and its bytes. All numbers are little-endian. Version 1 has:

    header     JSON: what identifies the query, the settings, the sources' progress
    schema     Arrow IPC
    events     Arrow IPC: those that the stream holds, in the columns that the query reads
    arrivals   int64, one for each of them
    keys       int64: see native/stream/saved_keys.hpp
    set aside  Arrow IPC: the late events that were not taken yet

Its header may have the query's `source`, from which it can be retuned. Version 2 adds, as needed:

    rule_list  in the header, in place of the query: for a rule set, or a query that was retuned.
               See rules/stored.py. Its events have all columns.
    ahead      in the header, and as a last section: what `max_ahead` holds in doubt
    skipped    likewise, after that: what `on_error="skip"` has to report, and has reported
    forecast   likewise, after that: the sightings that forecasts go by, in Zstandard.
               See forecast/sightings.py. For a rule set, the header lists them under `rules`.
    alerts     likewise, after that: the windows that were given out early. See forecast/alerts.py.
"""

from __future__ import annotations

import hashlib
import json
import struct
from dataclasses import asdict
from typing import Any, NamedTuple

import pyarrow as pa

from spectre.engine.arrow import from_ipc, to_ipc
from spectre.errors import DataError, LimitError, QueryError
from spectre.language import CheckedQuery, stored_values
from spectre.language.dialects import TRINO
from spectre.language.types import Typed
from spectre.stream.ahead.guard import Guard
from spectre.stream.holder import Held, Learned
from spectre.stream.progress import Progress, Settings
from spectre.stream.skipped import Skipped
from spectre.stream.storage import with_schema

VERSION = 2
_MAGIC = b"SPECTRE\x1a"
_HEAD = struct.Struct("<8sIQ")
_LENGTH = struct.Struct("<Q")
_DIGEST_BYTES = hashlib.sha256().digest_size


class Snapshot(NamedTuple):
    schema: pa.Schema
    settings: Settings
    progress: Progress
    held: Held
    set_aside: pa.Table
    is_closed: bool
    guard: Guard | None = None
    skipped: Skipped | None = None
    learned: Learned | None = None

    def widened(self, schema: pa.Schema) -> Snapshot:
        """With other types for columns that are not the clock. A column that is new is NULL."""
        read = pa.schema(field for field in schema if field.name in self.held.events.schema.names)
        held = self.held._replace(events=with_schema(self.held.events, read))
        guard, skipped = self.guard, self.skipped
        return self._replace(
            schema=schema,
            held=held,
            set_aside=with_schema(self.set_aside, schema),
            guard=guard and guard._replace(held=with_schema(guard.held, schema)),
            skipped=skipped and skipped._replace(events=with_schema(skipped.events, schema)),
        )

    def with_settings(self, settings: Settings) -> Snapshot:
        settings.check_follows(self.settings)
        progress = self.progress.hastened(self.settings.lateness - settings.lateness)
        return self._replace(settings=settings, progress=progress)


def encode(described: dict[str, Any], snapshot: Snapshot) -> bytes:
    settings = asdict(snapshot.settings)
    if snapshot.settings.max_ahead is None:
        del settings["max_ahead"]
    header = {
        **described,
        "settings": settings,
        "progress": snapshot.progress._asdict(),
        "arrived": snapshot.held.arrived,
        "closed": snapshot.is_closed,
    }
    held, more = snapshot.held, []
    if snapshot.guard:
        header["ahead"] = snapshot.guard.described()
        more.append(to_ipc(snapshot.guard.held))
    if snapshot.skipped:
        header["skipped"] = snapshot.skipped.described()
        more.append(to_ipc(snapshot.skipped.events))
    if snapshot.learned:
        header["forecast"] = snapshot.learned.described
        more.append(pa.compress(snapshot.learned.sightings, "zstd", asbytes=True))
    if snapshot.learned and snapshot.learned.alerts:
        header["alerts"] = True
        more.append(snapshot.learned.alerts)
    sections = [json.dumps(header).encode(), snapshot.schema.serialize(), to_ipc(held.events)]
    sections += [held.arrivals, held.words, to_ipc(snapshot.set_aside), *more]
    body = b"".join(part for each in sections for part in (_LENGTH.pack(len(each)), each))
    version = 2 if more or "rule_list" in header else 1  # Earlier releases read what they can run.
    body = _HEAD.pack(_MAGIC, version, _HEAD.size + len(body) + _DIGEST_BYTES) + body
    return body + hashlib.sha256(body).digest()


def is_snapshot(stored: bytes) -> bool:
    return stored.startswith(_MAGIC)


def decode(stored: object) -> tuple[dict[str, Any], Snapshot]:
    """The header tells what the stream ran."""
    text, stored_schema, events, arrivals, words, set_aside, *more = _sections(stored)
    header, schema = json.loads(text), pa.ipc.read_schema(pa.py_buffer(stored_schema))
    progress = header["progress"]
    return header, Snapshot(
        schema,
        Settings(**header["settings"]),
        Progress(progress["watermark"], tuple(progress["promised"]), tuple(progress["idle"])),
        Held(from_ipc(events), arrivals, words, header["arrived"]),
        from_ipc(set_aside),
        header["closed"],
        Guard.of(from_ipc(more.pop(0)), header["ahead"]) if "ahead" in header else None,
        Skipped.of(from_ipc(more.pop(0)), header["skipped"]) if "skipped" in header else None,
        _learned(header, more) if "forecast" in header else None,
    )


def _learned(header: dict[str, Any], sections: list[bytes]) -> Learned:
    sightings = pa.input_stream(pa.py_buffer(sections[0]), "zstd").read()
    return Learned(header["forecast"], sightings, sections[1] if "alerts" in header else None)


def check_schema(stored: pa.Schema, expected: pa.Schema, *, may_resize: bool = False) -> None:
    then, now = ({field.name: field.type for field in schema} for schema in (stored, expected))
    for name in then | now:
        if then.get(name) != now.get(name) and not (may_resize and (name in then) != (name in now)):
            was, is_ = then.get(name, "absent"), now.get(name, "absent")
            message = f"the snapshot was taken with another schema: this was {was}, and is {is_}"
            raise DataError(message, column=name)


def _sections(stored: object) -> list[bytes]:
    if not isinstance(stored, bytes | bytearray | memoryview | pa.Buffer):
        raise DataError(f"a snapshot is bytes, not a {type(stored).__name__}")
    whole = bytes(stored)
    if not whole or not _MAGIC.startswith(whole[: len(_MAGIC)]):
        raise DataError("this is no snapshot of a stream" + ("" if whole else ": it is empty"))
    if len(whole) < _HEAD.size:
        raise DataError(f"the snapshot is cut short: it has {len(whole)} bytes")
    _, version, length = _HEAD.unpack_from(whole)
    if len(whole) != length:
        fault = "cut short" if len(whole) < length else "too long"
        raise DataError(f"the snapshot is {fault}: it has {len(whole)} bytes, and says {length}")
    end = length - _DIGEST_BYTES
    if hashlib.sha256(memoryview(whole)[:end]).digest() != whole[end:]:
        raise DataError("the snapshot is damaged: its checksum does not match")
    if not 1 <= version <= VERSION:
        raise DataError(
            f"the snapshot has format version {version}, and this release reads up to {VERSION}"
        )
    sections, at = [], _HEAD.size
    while at < end:
        start = at + _LENGTH.size
        at = start + _LENGTH.unpack_from(whole, at)[0]
        sections.append(whole[start:at])
    return sections


def identity(query: CheckedQuery) -> dict[str, str]:
    """Layout, comments, the case of words, the order of a list and limits are no part of it."""
    words = [
        each.text.upper() if each.kind in ("word", "PARAMETER") else each.text
        for each in query.lexemes
    ]
    values = {
        name.upper(): stored_values.spelled(value)
        if isinstance(value, Typed)
        else sorted(stored_values.spellings(value))
        for name, value in query.values.used.items()
    }
    # The default goes unnamed, as it was before there were dialects. Any other is in the digest
    # too, so that a release which does not know it refuses the snapshot.
    named = {} if query.dialect is TRINO else {"dialect": query.dialect.name}
    return named | {
        name: hashlib.sha256(json.dumps(part, sort_keys=True).encode()).hexdigest()
        for name, part in [("query", [*words, *named.values()]), ("parameters", values)]
    }


def source_of(query: CheckedQuery) -> dict[str, Any]:
    """Enough to check the query again, given its functions."""
    values = stored_values.store(query.values.used)
    return {"text": query.text, "values": values, "dialect": query.dialect.name}


def query_from(source: dict[str, Any], like: CheckedQuery) -> CheckedQuery | None:
    """With the functions and the limits of `like`. `None` if it cannot be such a query."""
    if source == source_of(like):
        return like
    if source["dialect"] != like.dialect.name:
        return None
    try:
        return like.with_source(source["text"], stored_values.load(source["values"]))
    except (QueryError, LimitError):
        return None
