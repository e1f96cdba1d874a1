"""What a file's name, or its start, says about its format and its compression."""

from __future__ import annotations

from pathlib import PurePath

COLUMNAR_STARTS = (b"PAR1", b"ARROW1")
_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".ipc": "arrow",
    ".arrows": "arrows",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
}
_COMPRESSIONS = {
    ".gz": "gzip",
    ".bz2": "bz2",
    ".zst": "zstd",
    ".lz4": "lz4",
    ".xz": "xz",
    ".zip": "zip",
}


def split_suffixes(name: str) -> tuple[str | None, str | None]:
    """The format and the compression: `("csv", "gzip")` for `a.csv.gz`."""
    path = PurePath(name.lower())
    compression = _COMPRESSIONS.get(path.suffix)
    return _FORMATS.get(PurePath(path.stem).suffix if compression else path.suffix), compression
