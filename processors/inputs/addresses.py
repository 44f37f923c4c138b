"""A file has an address, which opens it, and a name, which holds no credentials.

Records, keys and messages get only the name.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from anomaly.core.errors import InputError

_LOGIN = re.compile(r"(?<=://)([^/\s]+)@")
_QUERY = re.compile(r"(://[^\s?]*)\?((?:(?!::)[^\s'\"])*)")
# A shorter value is no token, and blanking it would garble a message.
_SHORTEST_SECRET = 6


def is_url(text: str) -> bool:
    """Tell a URL from a local path."""
    return "://" in text


def public(text: str) -> str:
    """Return text without the logins and queries of its URLs, and fit to be stored as UTF-8."""
    if is_url(text):
        text = _QUERY.sub(r"\1", _LOGIN.sub("", text))
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def local_path(text: str | Path) -> Path:
    """Expand ``~`` in a user's path."""
    with suppress(RuntimeError):
        return Path(text).expanduser()
    raise InputError(f"{text}: there is no such user's home. Check the path.")


@dataclass(frozen=True, slots=True)
class Address:
    """Where a file is, and its tree, if the user named one."""

    url: str = field(repr=False)
    tree: str | None = None

    def __reduce__(self) -> tuple[type, tuple[str, str | None]]:
        # A dataclass's own way lists its fields each time, and every address is sent twice.
        return type(self), (self.url, self.tree)

    @property
    def name(self) -> str:
        """What the file is called in records and messages."""
        return public(self.url)

    @property
    def is_remote(self) -> bool:
        """Whether the address is a URL."""
        return is_url(self.url)

    def secrets(self) -> list[str]:
        """Return the password and the query's values, longest first, as typed and decoded."""
        logins = [login.rpartition(":")[2] for login in _LOGIN.findall(self.url)]
        pairs = [pair for _, query in _QUERY.findall(self.url) for pair in query.split("&")]
        typed = [*logins, *(pair.partition("=")[2] or pair for pair in pairs)]
        forms = {form for each in typed for form in (each, unquote(each))}
        return sorted((each for each in forms if len(each) >= _SHORTEST_SECRET), key=len)[::-1]

    def redacted(self, message: str) -> str:
        """Remove the credentials from a library's message, which may quote any part of a URL."""
        message = public(message)
        for secret in self.secrets():
            message = message.replace(secret, "...")
        return message
