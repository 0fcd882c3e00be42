"""Another machine's listener: its address, and the token that lets this one in."""

import contextlib
import ipaddress
import re
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from mendcode.system.errors import UsageError

NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,59}")  # without a colon, so never an address
_IS_SECURE = {"http": False, "ws": False, "https": True, "wss": True}
_HOST = re.compile(r"[a-z0-9_.-]{1,253}|[0-9a-f:.]{2,45}")
_TOKEN = re.compile(r"[!-~]{1,1000}")


class Address(NamedTuple):
    host: str
    port: int
    is_secure: bool

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port == (443 if self.is_secure else 80) else f"{host}:{self.port}"

    @property
    def url(self) -> str:
        return f"http{'s' * self.is_secure}://{self.authority}"

    @property
    def is_loopback(self) -> bool:
        return _is_loopback(self.host)

    @property
    def is_exposed(self) -> bool:
        """Whether others on the network could read what is sent there."""
        return not (self.is_secure or self.is_loopback)


@dataclass(frozen=True)
class SignIn:
    name: str  # what `--connect` takes: a saved name, or else the address
    address: Address
    token: str = field(repr=False)

    def __post_init__(self) -> None:
        if not _TOKEN.fullmatch(self.token):
            raise UsageError("The token is empty, or has a space or a character that no token has. Copy it again.")

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}


def address_of(written: str, *, allows_plain: bool) -> Address:
    """HOST:PORT means TLS, except on loopback or with `allows_plain`. No error repeats the text: it may be a secret."""
    if not (address := _parsed(written.strip(), allows_plain)):
        raise UsageError(
            "An address is HOST:PORT, or http(s):// or ws(s):// and a host, with no path, user or token in it."
        )
    if address.is_exposed and not allows_plain:
        raise UsageError(
            f"{address.url} is not encrypted, so anybody on the network could read your token, password and sessions. "
            "Use https:// or an SSH tunnel, or accept that with --insecure."
        )
    return address


def _parsed(text: str, allows_plain: bool) -> Address | None:
    with contextlib.suppress(ValueError, KeyError):
        parts = urlsplit(text if "://" in text else f"//{text}")
        host, port = parts.hostname or "", parts.port
        has_more = "@" in parts.netloc or parts.path not in ("", "/", "/rpc") or parts.query or parts.fragment
        if _HOST.fullmatch(host) and host.encode("idna") and not has_more and port != 0 and (parts.scheme or port):
            is_secure = _IS_SECURE[parts.scheme] if parts.scheme else not (allows_plain or _is_loopback(host))
            return Address(host, port or (443 if is_secure else 80), is_secure)
    return None


def _is_loopback(host: str) -> bool:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def why_unreachable(address: Address, error: BaseException, listener: str) -> str:
    """Libraries wrap the error that says most. `listener` is what to call the thing that should answer."""
    import errno
    import socket
    import ssl

    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return (
                f"The certificate of {address.url} is not trusted: {cause.verify_message.rstrip('.')}. "
                "For a private authority, set SSL_CERT_FILE to its certificate."
            )
        if isinstance(cause, ssl.SSLError):
            return f"{address.url} did not answer with TLS. If it serves plain HTTP, begin the address with http://."
        if isinstance(cause, socket.gaierror):
            return f"The name {address.host} was not found. Check the address and the network."
        if isinstance(cause, OSError) and cause.errno == errno.ECONNREFUSED:
            return f"Nothing listens at {address.url}. Start {listener} on that machine."
        cause = cause.__cause__ or cause.__context__
    hint = "" if address.is_secure else " If it serves TLS, begin the address with https://."
    return f"{address.url} does not answer. Check the network, and that {listener} runs there.{hint}"
