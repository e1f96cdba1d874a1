"""An object that is written only if nobody else has meanwhile. pyarrow cannot, and obstore can."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from spectre.files.finding.locations import ObjectPath

_SCHEMES = ("s3", "gs", "abfs", "abfss")


class ConditionalObject:
    """Every failure is an `OSError`."""

    def __init__(self, location: ObjectPath) -> None:
        self._key, store = location.key, location.store
        if store.uri.scheme not in _SCHEMES:
            raise OSError("it needs a mounted folder, or one in S3, GCS or ABFS")
        try:
            from obstore.store import from_url
        except ImportError:
            raise OSError(
                "in an object store, it needs pip install 'spectre-cep[stores]'"
            ) from None
        with _as_os_errors():
            config: Any = store.client_options()
            self._client = from_url(store.name, config=config, client_options={"allow_http": True})

    def read(self) -> tuple[bytes, Any]:
        """The content, and its version."""
        with _as_os_errors():
            found = self._client.get(self._key)
            version = {
                name: x for name, x in found.meta.items() if name in ("e_tag", "version") and x
            }
            return bytes(found.bytes()), version

    def create(self, content: bytes) -> None:
        """Unless it exists. Some S3 servers ignore conditions, and would silently lose writes."""
        if self._put(content, "create") and self.replace({"e_tag": '"0"', "version": "1"}, content):
            with _as_os_errors():
                self._client.delete(self._key)
            raise OSError("this store ignores the condition of a write (If-Match)")

    def replace(self, version: Any, content: bytes) -> bool:
        """False if it has another version by now."""
        return self._put(content, version)

    def _put(self, content: bytes, mode: Any) -> bool:
        from obstore.exceptions import AlreadyExistsError, PreconditionError

        with _as_os_errors():
            try:
                self._client.put(self._key, content, mode=mode)
            except (AlreadyExistsError, PreconditionError):
                return False
            return True


@contextmanager
def _as_os_errors() -> Iterator[None]:
    from obstore.exceptions import BaseError

    try:
        yield
    except (BaseError, FileNotFoundError, ValueError) as error:
        raise OSError(str(error).partition("\n\nDebug source")[0]) from None
