"""Hashes of keys. Those that the core takes for one key have the same."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence

import numpy as np
import numpy.typing as npt
import pyarrow as pa

Hashes = npt.NDArray[np.uint64]

_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
# Beyond this, a call for each text is cheaper than a step for each word.
_LONGEST_IN_WORDS = 128
_ROWS_IN_CACHE = 1 << 14


def lasting_hashes(keys: Sequence[pa.ChunkedArray], rows: int) -> Hashes:
    """These are stored, and so must never change."""
    return _mixed(keys, rows, _checksums)


def quick_hashes(keys: Sequence[pa.ChunkedArray], rows: int) -> Hashes:
    """Their cost does not grow with the number of different texts."""
    parts = (
        _mixed(
            [key.slice(at, _ROWS_IN_CACHE) for key in keys],
            min(_ROWS_IN_CACHE, rows - at),
            _word_by_word,
        )
        for at in range(0, rows, _ROWS_IN_CACHE)
    )
    return np.concatenate([np.zeros(0, np.uint64), *parts])


def _mixed(
    keys: Sequence[pa.ChunkedArray], rows: int, of_texts: Callable[[pa.Array], Hashes]
) -> Hashes:
    mixed = np.zeros(rows, np.uint64)
    for column in keys:
        mixed ^= _bits(column.combine_chunks(), of_texts)
        _stir(_stir(mixed))
    return mixed


def _stir(hashes: Hashes) -> Hashes:
    hashes *= _FACTOR
    hashes ^= hashes >> np.uint64(32)
    return hashes


def _bits(values: pa.Array, of_texts: Callable[[pa.Array], Hashes]) -> Hashes:
    arrow = values.type
    bits: npt.NDArray[np.generic]
    if values.null_count == len(values):
        bits = np.zeros(len(values))
    elif pa.types.is_floating(arrow):
        # The sum turns -0 into 0, and all NaNs are one key.
        reals = values.cast(pa.float64()).fill_null(0).to_numpy() + 0.0
        bits = np.where(np.isnan(reals), 1, reals.view(np.uint64))
    elif pa.types.is_boolean(arrow):
        bits = values.fill_null(False).to_numpy(zero_copy_only=False)
    elif pa.types.is_primitive(arrow):
        bits = values.view(pa.type_for_alias(f"uint{arrow.bit_width}")).fill_null(0).to_numpy()
    else:
        stored = values.view(pa.binary(arrow.byte_width)) if pa.types.is_decimal(arrow) else values
        bits = of_texts(stored.cast(pa.large_binary()).fill_null(b""))
    return bits.astype(np.uint64)


def _checksums(texts: pa.Array) -> Hashes:
    encoded = texts.dictionary_encode()
    checksums = np.fromiter(map(zlib.crc32, encoded.dictionary.to_pylist()), np.uint64)
    hashes: Hashes = checksums[encoded.indices.to_numpy()]
    return hashes


def _word_by_word(texts: pa.Array) -> Hashes:
    """0 for the empty text, as for a column that is all NULL."""
    _, ends, data = texts.buffers()
    offsets = np.frombuffer(ends, np.int64, len(texts) + 1, 8 * texts.offset)
    padded = b"".join([memoryview(data or b"")[offsets[0] : offsets[-1]], bytes(8)])
    words: Hashes = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    starts, lengths = offsets[:-1] - offsets[0], np.diff(offsets)
    hashes = _stir(words[starts] & _FIRST_BYTES[np.minimum(lengths, 8)])
    for done in range(8, min(int(lengths.max()), _LONGEST_IN_WORDS), 8):
        rows = slice(None) if lengths.min() > done else np.flatnonzero(lengths > done)
        word = words[starts[rows] + done] & _FIRST_BYTES[np.minimum(lengths[rows] - done, 8)]
        hashes[rows] = _stir(hashes[rows] ^ word)
    if len(long := np.flatnonzero(lengths > _LONGEST_IN_WORDS)):
        hashes[long] = _checksums(texts.take(long))
    return hashes
