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
_ONLY_READ = (".orc", ".avro", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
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


def stem_of(name: str) -> str:
    """`AAPL` for `quotes/AAPL.csv.gz`, and `BRK.B` for `BRK.B.csv`."""
    path = PurePath(name)
    if path.suffix.lower() in _COMPRESSIONS:
        path = PurePath(path.stem)
    return (
        path.stem if path.suffix.lower() in (*_FORMATS, *_ONLY_READ, ".txt", ".log") else path.name
    )


def is_input_name(name: str) -> bool:
    return bool(split_suffixes(name)[0]) or is_only_read(name)


def is_only_read(name: str) -> bool:
    """Whether it names a binary format that is never written."""
    return PurePath(name.lower()).suffix in _ONLY_READ
