"""The address of a database server, which is never shown with its password."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

_URL = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
# A password may hold any character, an @ included. Secrets in the query have names such as sslpassword or access_token.
_SECRETS = re.compile(
    r"^[^/]*?://[^:/]*:(?P<password>.*)@|[?&;][^=&;]*(?:pass|pwd|secret|token|key|credential)[^=&;]*=(?P<value>[^&;]*)",
    re.IGNORECASE | re.DOTALL,
)
_HIDDEN = "***"


def is_url(text: str) -> bool:
    return bool(_URL.match(text))


def without_secrets(word: str) -> str:
    """A word of a command line. If it is a URL, its password is hidden."""
    return _SECRETS.sub(_hidden, word) if _URL.search(word) else word


def _hidden(match: re.Match[str]) -> str:
    start, end = match.span(match.lastgroup or 0)
    return match.string[match.start() : start] + _HIDDEN + match.string[end : match.end()]


@dataclass(frozen=True)
class DatabaseUrl:
    """It stands where a file's path would, and is no file."""

    url: str = field(repr=False)

    def __str__(self) -> str:
        return without_secrets(self.url)

    __fspath__ = __str__

    def is_file(self) -> bool:
        return False

    is_dir = exists = is_file

    def hidden_in(self, text: str) -> str:
        """A driver's message without the secrets, or the parts of one, that it may quote."""
        secrets = (match["password"] or match["value"] or "" for match in _SECRETS.finditer(self.url))
        parts = {each for own in secrets for each in (own, unquote(own), *re.split("[@/?#:]", own)) if each}
        return re.sub("|".join(map(re.escape, sorted(parts, key=len, reverse=True))), _HIDDEN, text) if parts else text
