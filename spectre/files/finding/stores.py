"""Object stores, through pyarrow's file systems, and their URIs, which may hold credentials."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, quote, unquote

import pyarrow as pa

from spectre.errors import DataError

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem

# Few people escape a secret's slashes. HDFS has no secret, but a port, which would look like one.
_URI = re.compile(
    r"(?P<scheme>[A-Za-z][\w+.-]*)://"
    r"(?:(?<!hdfs://)(?P<login>[^/:@?]*:[^@]*(?:@[^/@?]*)*)@)?"
    r"(?P<host>[^/?]*)(?P<path>[^?]*)(?:\?(?P<options>.*))?",
    re.DOTALL,
)
_SECRETS = re.compile(r"(?<=://)[^\s/@]*:[^\s/@]*@|(?<=\S)\?\S+=\S*|<(\?xml|Error>).*", re.DOTALL)
_SAME_SCHEMES = {"s3a": "s3", "s3n": "s3", "gcs": "gs"}


@dataclass(frozen=True)
class Uri:
    scheme: str
    host: str
    path: str = ""
    login: str = field(default="", repr=False)
    """`key:secret`"""
    options: str = field(default="", repr=False)

    @classmethod
    def of(cls, scheme: str, host: str, **rest: str) -> Uri:
        return cls(_SAME_SCHEMES.get(scheme.lower(), scheme.lower()), host, **rest)

    @classmethod
    def parse(cls, text: str) -> Uri | None:
        """`None` for a plain path."""
        found = _URI.fullmatch(text)
        return cls.of(**found.groupdict("")) if found else None


@dataclass(frozen=True)
class ObjectStore:
    """One bucket or container."""

    uri: Uri
    system: FileSystem = field(repr=False, compare=False)
    root: str

    @classmethod
    def at(cls, uri: Uri) -> ObjectStore:
        from pyarrow.fs import FileSystem  # It loads each cloud's library.

        login = uri.login and quote(uri.login, safe=":%") + "@"
        options = uri.options and f"?{uri.options}"
        try:
            system, root = FileSystem.from_uri(f"{uri.scheme}://{login}{uri.host}/{options}")
        except (OSError, ValueError, ImportError, pa.ArrowException) as error:
            # Arrow quotes the URI, and a malformed one cannot be searched for its secrets.
            cause = str(error).replace(options, "").replace(login, "")
            raise DataError(f"cannot be reached: {cause}", f"{uri.scheme}://{uri.host}") from None
        return cls(replace(uri, path=""), system, root)

    @property
    def name(self) -> str:
        return f"{self.uri.scheme}://{self.uri.host}"

    def client_options(self) -> dict[str, str]:
        """They lead a library on Rust's `object_store` to the store that pyarrow reaches."""
        uri, given = self.uri, dict(parse_qsl(self.uri.options))
        if uri.scheme != "s3":
            if uri.login or given:
                raise ValueError("give its credentials in the environment, and not in the URI")
            return {}
        options = {"aws_region": self.system.region or "us-east-1"}
        if endpoint := given.get("endpoint_override"):
            scheme = "" if "://" in endpoint else f"{given.get('scheme', 'https')}://"
            options["aws_endpoint_url"] = scheme + endpoint
        if uri.login:
            key, _, secret = map(unquote, uri.login.partition(":"))
            options |= {"aws_access_key_id": key, "aws_secret_access_key": secret}
        return options

    def beside(self, uri: Uri) -> ObjectStore:
        """Another bucket of the same kind is reached with the same credentials and options."""
        if uri.scheme != self.uri.scheme:
            return self.at(uri)
        return self if uri.host == self.uri.host else self.at(replace(self.uri, host=uri.host))


def shown(path: str) -> str:
    """A path as it is, and a URI without its login and options."""
    uri = Uri.parse(path)
    return f"{uri.scheme}://{uri.host}{uri.path}" if uri else path


def without_credentials(message: str) -> str:
    """A library's message may quote a signed URL, or a reply that repeats the request's headers."""
    return _SECRETS.sub("", message)
