"""One JSON call to one service. It follows no redirect and uses no proxy, so a token goes nowhere else."""

import json
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import PurePath
from ssl import SSLCertVerificationError, SSLContext
from urllib.parse import urlsplit
from uuid import UUID

LOOPBACK = ("localhost", "127.0.0.1", "::1")


class RemitError(Exception):
    """Remit refused a call, or could not answer it. A denial is an outcome, and raises nothing."""

    def __init__(self, message: str, *, retry: bool = False) -> None:
        super().__init__(message)
        self.retry = retry
        """Whether the same call may work later."""


@dataclass(frozen=True)
class Service:
    """Where the issuer or the intake is, and how to prove who is calling."""

    url: str
    token: str | Callable[[], str] | None = field(default=None, repr=False)
    """A bearer token whose audience is `url`, or a function that gives a current one."""
    tls: SSLContext | None = None
    """The authorities to trust, and an X.509 SVID if there is no token."""
    timeout_s: float = 600

    def __post_init__(self) -> None:
        parts = urlsplit(self.url)
        if not (parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in LOOPBACK)):
            raise ValueError("the URL must start with https://. Plain http:// is for loopback only")

    def call(self, path: str, body: Mapping[str, object] | None = None, *, contract: str | None = None) -> str:
        """Posts `body`, or gets `path` if there is none, and returns the reply's JSON text."""
        headers = {"Content-Type": "application/json"}
        if token := self.token() if callable(self.token) else self.token:
            headers["Authorization"] = f"Bearer {token.strip()}"
        if contract is not None:
            headers["Remit-Contract"] = contract.strip()
        sent = None if body is None else json.dumps(body, default=_exact_text, allow_nan=False)
        target = urlsplit(self.url).path.rstrip("/") + path
        doubt = ""
        try:
            with closing(self._connect()) as connection:
                connection.connect()
                doubt = ". This may or may not have run. If running it twice would do harm, check first"
                connection.request("GET" if sent is None else "POST", target, sent, headers)
                response = connection.getresponse()
                text = response.read().decode(errors="replace")
        except SSLCertVerificationError as error:
            raise RemitError(f"{self.url} is not trusted, so nothing was sent: {error}") from error
        except (OSError, HTTPException) as error:
            raise RemitError(f"{self.url} gave no answer: {error}{doubt}", retry=True) from error
        if response.status != 200:
            raise _refusal(response.status, text)
        return text

    def _connect(self) -> HTTPConnection:
        parts = urlsplit(self.url)
        if parts.scheme == "https":
            return HTTPSConnection(parts.netloc, timeout=self.timeout_s, context=self.tls)
        return HTTPConnection(parts.netloc, timeout=self.timeout_s)


def _exact_text(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal | PurePath | UUID):
        return str(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent to Remit")


def _refusal(status: int, text: str) -> RemitError:
    try:
        failure = json.loads(text)
        return RemitError(failure["error"], retry=failure["retry"])
    except (ValueError, KeyError, TypeError):
        return RemitError(f"something in front of Remit answered {status}", retry=status in (429, 502, 503, 504))
