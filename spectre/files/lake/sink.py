"""The folder of Structured Streaming's file sink. A lost micro-batch leaves files in it.

`_spark_metadata/N` lists the files of batch N, and `N.compact` those of all batches up to N.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import takewhile
from urllib.parse import unquote

from spectre.files.lake.table import Member, Table


class SinkFolder(Table):
    noun = "folder of a streaming sink"

    def _read_log(self) -> list[Member]:
        own = _last_partitions(self.folder.real().key.split("/"))
        members = []
        for name in self._logs():
            for path in self._paths(name):
                # The paths are those that the writer saw, and the folder may have moved since.
                *above, file = path.split("/")
                folders = _last_partitions(above)
                if folders[: len(own)] == own:
                    folders = folders[len(own) :]
                members.append(Member(self.folder / "/".join([*folders, file]), None, folders))
        if not members:
            raise self._refusal("no micro-batch has committed a file yet")
        return members

    def _logs(self) -> list[str]:
        """From the last compacted one on."""
        names = (self.folder / "_spark_metadata").children()
        found = filter(None, (re.fullmatch(r"(\d+)(\.compact)?", name) for name in sorted(names)))
        logs = {int(log[1]): log[0] for log in found}
        first = max((batch for batch, name in logs.items() if name.endswith("compact")), default=0)
        batches = range(first, max(logs, default=-1) + 1)
        for batch in batches:
            if batch not in logs:
                raise self._refusal(f"_spark_metadata lacks the log of batch {batch}")
        return [logs[batch] for batch in batches]

    def _paths(self, log: str) -> Iterator[str]:
        with (self.folder / "_spark_metadata" / log).open() as file:
            version, _, lines = file.read().partition(b"\n")
        if version.strip() != b"v1":
            raise self._refusal(f"_spark_metadata/{log} is no log of version 1")
        try:
            entries = [json.loads(line) for line in lines.splitlines()]
        except ValueError:
            raise self._refusal(f"_spark_metadata/{log} is damaged") from None
        return (unquote(entry["path"]) for entry in entries if not entry["isDir"])


def _last_partitions(folders: list[str]) -> list[str]:
    return list(takewhile(lambda name: "=" in name, reversed(folders)))[::-1]
